package tools

import (
	"context"
	"os"

	"cairn/agent"
	"cairn/agent/workspace"
)

type lsArgs struct {
	Path string `json:"path,omitempty"`
}

func ls() agent.Tool {
	return agent.Define("ls", "List a folder. Subfolders end in /.", func(call *agent.Call, in lsArgs) (agent.Step, error) {
		path := call.Workspace.Abs(in.Path)
		name := call.Workspace.Rel(path)
		step := readStep(agent.KindRead, "List "+name, path)
		if name == "." {
			step.Title = "List the project folder"
		}
		step.Run = func(ctx context.Context) (agent.Result, error) {
			// Rules about read_file would not hold if ls showed a file's content.
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				return agent.Result{Text: name + " is a file of " + workspace.Size(info.Size()) + "."}, nil
			}
			text, _, err := call.Workspace.Read(ctx, path, workspace.Span{Bytes: call.Limit})
			return agent.Result{Text: text}, err
		}
		return step, nil
	})
}
