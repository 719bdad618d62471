package cmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"cairn/agent"
	"cairn/checkpoint"
)

// stored is a thread that a command's first argument names.
type stored struct {
	checkpoint.Thread
	agent *agent.Agent
}

// threadCommand makes a command that takes a thread's id.
func (a *app) threadCommand(use, short string, run func(context.Context, stored) error) *cobra.Command {
	return &cobra.Command{
		Use:               use,
		Short:             short,
		Args:              takes(1, 1),
		ValidArgsFunction: a.completeThread,
		RunE: func(c *cobra.Command, args []string) error {
			t, err := a.find(c.Context(), args[0])
			if err != nil {
				return err
			}
			return run(c.Context(), t)
		},
	}
}

func (a *app) find(ctx context.Context, prefix string) (stored, error) {
	if prefix == "" {
		return stored{}, usagef("the thread's id is empty")
	}
	ag, _, err := a.agentHere(ctx)
	if err != nil {
		return stored{}, err
	}
	t, err := ag.Store.Resolve(ctx, prefix)
	if errors.Is(err, checkpoint.ErrNotFound) {
		err = usagef("no thread's id starts with %q; `cairn durable list --all` shows them", prefix)
	}
	return stored{t, ag}, err
}

// open opens the thread for looking at, in its own folder.
func (t stored) open(ctx context.Context, front agent.Frontend) (*agent.Thread, error) {
	return t.agent.Open(ctx, t.ID, agent.Options{Front: front, Batch: true})
}
