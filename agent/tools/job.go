package tools

import (
	"context"
	"fmt"

	"cairn/agent"
	"cairn/agent/workspace"
	"cairn/permissions"
)

type jobArgs struct {
	ID   string `json:"id"`
	Wait int    `json:"wait_seconds,omitempty" jsonschema:"First wait this long for it to end"`
	Stop bool   `json:"stop,omitempty"`
}

func job() agent.Tool {
	return agent.Define("job", "Read a background job's new output, or stop it.", func(call *agent.Call, in jobArgs) (agent.Step, error) {
		j, err := findJob(call.Workspace, in.ID)
		if err != nil {
			return agent.Step{}, err
		}
		verb := "Check"
		if in.Stop {
			verb = "Stop"
		}
		return agent.Step{
			Label:  agent.Label{Title: verb + ` the job "` + brief(j.Script) + `"`},
			Action: permissions.Action{Kind: permissions.Internal},
			Run: func(ctx context.Context) (agent.Result, error) {
				j.Wait(ctx, seconds(in.Wait), nil)
				running := j.Running()
				status := "Still running."
				if code, _ := j.Exit(); !running {
					status = fmt.Sprintf("Exit code %d.", code)
				} else if in.Stop {
					j.Stop()
					status = "Stopped."
				}
				return agent.Result{Text: withStatus(j.Unread(), status), Secret: j.Secret}, nil
			},
		}, nil
	})
}

func findJob(w *workspace.Workspace, id string) (workspace.Job, error) {
	known := ""
	for _, j := range w.Jobs() {
		if j.ID == id {
			return j, nil
		}
		known += fmt.Sprintf("\n%s: %s", j.ID, brief(j.Script))
	}
	if known != "" {
		known = ". There are:" + known
	}
	return workspace.Job{}, fmt.Errorf("there is no job %q; jobs end when cairn does%s", id, known)
}
