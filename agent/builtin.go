package agent

import (
	"context"
	"slices"
	"sync"

	"cairn/permissions"
)

// threadTools act on the thread and not on the workspace. The one for skills comes last.
var threadTools = sync.OnceValue(func() []Tool {
	return []Tool{
		Define("write_todos", "Set the plan that the user sees. Send the whole list each time, with one todo in_progress.", planTodos),
		Define("task", "Give a self-contained task to a sub-agent with a fresh context, and get its report. Several in one reply run in parallel.", planTask),
		Define(proposeTool, "In plan mode only: ask the user to approve your plan.", planProposal),
		Define("skill", "Load a skill's instructions.", planSkill),
	}
})

func (t *Thread) ownTools() []Tool {
	tools := slices.Clip(threadTools())
	if len(t.setup.Load().skills) == 0 {
		return slices.Clip(tools[:len(tools)-1])
	}
	return tools
}

// internal is a step that touches nothing but the thread.
func internal(label Label, run func() (Result, error)) Step {
	return Step{
		Label: label, Effect: Reads, Action: permissions.Action{Kind: permissions.Internal},
		Run: func(context.Context) (Result, error) { return run() },
	}
}
