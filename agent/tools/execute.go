package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"cairn/agent"
	"cairn/agent/workspace"
	"cairn/permissions"
)

const (
	defaultTimeout = 2 * time.Minute
	maxSeconds     = 24 * 60 * 60
	// startTime is how long a background command is watched, so that one that fails at once says so.
	startTime = 200 * time.Millisecond
	// maxCommand stays under Linux's limit for one argument.
	maxCommand = 120 << 10
)

type executeArgs struct {
	Command        string `json:"command"`
	Timeout        int    `json:"timeout_seconds,omitempty" jsonschema:"Default 120"`
	Background     bool   `json:"background,omitempty" jsonschema:"For servers and watchers; returns a job id"`
	OutsideSandbox bool   `json:"outside_sandbox,omitempty" jsonschema:"Only after the sandbox blocked it"`
}

func execute() agent.Tool {
	doc := "Run a " + workspace.Shell() + " command in the working folder, with no stdin or terminal. " +
		"cd and export do not persist between calls. Use the file tools to read, search and edit."
	return agent.Define("execute", doc, func(call *agent.Call, in executeArgs) (agent.Step, error) {
		switch {
		case strings.TrimSpace(in.Command) == "":
			return agent.Step{}, errors.New("command is empty")
		case strings.ContainsRune(in.Command, 0):
			return agent.Step{}, errors.New(`the command holds a NUL byte; write it as printf '\0'`)
		case len(in.Command) > maxCommand:
			return agent.Step{}, errors.New("the command is over the 120 KiB limit; put it in a script file and run that")
		}
		step := agent.Step{
			Label:  agent.Label{Title: in.Command, Kind: agent.KindExecute},
			Action: permissions.Action{Kind: permissions.Command, Command: in.Command, Unconfined: in.OutsideSandbox},
			Run:    func(ctx context.Context) (agent.Result, error) { return runCommand(ctx, call, in) },
		}
		if in.Background {
			step.Detail = "It runs in the background, until it is stopped or the thread closes."
		}
		return step, nil
	})
}

func runCommand(ctx context.Context, call *agent.Call, in executeArgs) (agent.Result, error) {
	if err := ctx.Err(); err != nil {
		return agent.Result{}, err
	}
	command := workspace.Command{Script: in.Command, Env: call.Verdict.Env, CallID: call.ID, Secret: call.Verdict.Secret}
	if call.Verdict.Confined {
		command.Confine = call.Policy.Confine
	}
	p, err := call.Workspace.Start(command)
	if err != nil {
		return agent.Result{}, err
	}
	timeout := defaultTimeout
	if in.Background {
		timeout = startTime
	} else if in.Timeout > 0 {
		timeout = seconds(in.Timeout)
	}

	switch {
	case p.Wait(ctx, timeout, call.Progress):
		return finished(p, call.Verdict.Confined), nil
	case ctx.Err() != nil:
		p.Stop()
		return agent.Result{Text: strings.TrimSuffix(p.Unread(), "\n"), Failed: true}, nil // the loop adds the status
	case in.Background:
		return agent.Result{Text: withStatus(p.Unread(), "Running as job "+p.Background()+".")}, nil
	}
	p.Stop()
	status := fmt.Sprintf("Timed out after %v and was killed. Raise timeout_seconds, or use background.", timeout)
	return agent.Result{Text: withStatus(p.Unread(), status), Failed: true}, nil
}

func finished(p *workspace.Process, confined bool) agent.Result {
	code, _ := p.Exit()
	status := fmt.Sprintf("Exit code %d.", code)
	if confined && code != 0 {
		status += " It ran in the sandbox, with no network and no writes outside the workspace; if that is why it failed, retry with outside_sandbox."
	}
	if p.Running() {
		status += " What it started still runs, as job " + p.Background() + "."
	}
	return agent.Result{Text: withStatus(p.Unread(), status), Exit: &code}
}

func withStatus(output, status string) string {
	if output == "" {
		output = "(no output)"
	}
	return strings.TrimSuffix(output, "\n") + "\n[" + status + "]"
}

func seconds(n int) time.Duration { return time.Duration(min(max(n, 0), maxSeconds)) * time.Second }
