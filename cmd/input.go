package cmd

import (
	"context"
	"os"
	"strings"
	"time"

	"cairn/agent"
	"cairn/agent/workspace"
)

const maxInput = 16 << 20

// readPrompt joins the task and what was piped in. A task of "-" is none.
func (a *app) readPrompt(ctx context.Context, task string) ([]agent.Block, error) {
	var prompt []agent.Block
	if strings.TrimSpace(task) != "" && task != "-" {
		prompt = append(prompt, agent.Block{Text: strings.ToValidUTF8(task, "\uFFFD")})
	}
	input, err := a.readInput(ctx)
	switch {
	case err != nil:
		return nil, err
	case input != "" && prompt == nil:
		return []agent.Block{{Text: strings.TrimSpace(input)}}, nil
	case input != "":
		return append(prompt, agent.Block{Text: input, Mention: &agent.Mention{URI: "stdin:", Name: "stdin"}}), nil
	case prompt == nil:
		return nil, usagef("give a task as an argument or on stdin, as in: cairn run \"fix the failing test\"")
	}
	return prompt, nil
}

// readInput returns the text that was piped in, or "" if there is none.
func (a *app) readInput(ctx context.Context) (string, error) {
	if !a.console.Piped() {
		return "", nil
	}
	// A slow program looks the same as a pipe that was left open by accident.
	slow := time.AfterFunc(2*time.Second, func() {
		a.console.Warn("Waiting for the end of stdin. If there is no input, add < " + os.DevNull)
	})
	defer slow.Stop()
	data, err := a.console.ReadAll(ctx, maxInput+1)
	if err != nil {
		return "", err
	}
	text, isText := workspace.Decode([]byte(data))
	switch {
	case len(data) > maxInput:
		return "", usagef("the input is over the limit of 16 MiB; save it as a file and name that in the task")
	case !isText:
		return "", usagef("the input is not text")
	case strings.TrimSpace(text) == "":
		return "", nil
	}
	return text, nil
}
