package cmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) runCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "run [flags] TASK",
		Short: "Do a task in this folder",
		Long: `Do a task in this folder, on a new thread. The answer goes to stdout; the
thread's id and progress go to stderr. Piped input is the task or, beside a
TASK, its context.

Exit codes:
  0  completed
  1  failed
  2  bad usage or settings
  3  waits for an approval that nobody can give here
  4  the workspace changed, or another process holds the thread`,
		Example: `  cairn run "fix the failing test in ./parser"
  git diff | cairn run --mode plan "review this change"
  cairn run --mode auto --json < task.md`,
	}
	flags := a.addTurnFlags(c)
	c.RunE = func(c *cobra.Command, args []string) error { return a.run(c.Context(), flags, strings.Join(args, " ")) }
	return c
}

func (a *app) run(ctx context.Context, flags *turnFlags, task string) error {
	prompt, err := a.readPrompt(ctx, task)
	if err != nil {
		return err
	}
	dir, err := workDir()
	if err != nil {
		return err
	}
	opts, show, err := a.options(ctx, flags, dir)
	if err != nil {
		return err
	}
	if err := a.checkModel(ctx, dir, flags.model); err != nil {
		return err
	}
	ag, err := a.agent(ctx, dir)
	if err != nil {
		return err
	}
	thread, err := ag.New(ctx, opts)
	if err != nil {
		return err
	}
	return runTurn(ctx, thread, show, prompt)
}

// checkModel refuses a task that could only fail, before it leaves a thread behind.
func (a *app) checkModel(ctx context.Context, dir, name string) error {
	c, err := a.home.Load(dir)
	if err != nil || c.Models.Check(name) == nil {
		return err
	}
	c.Models.Discover(ctx) // a local server may name a default
	if err := c.Models.Check(name); err != nil {
		a.warn(c)
		return usagef("%w", err)
	}
	return nil
}
