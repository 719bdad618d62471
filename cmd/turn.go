package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"cairn/agent"
	"cairn/checkpoint"
	"cairn/cmd/terminal"
	"cairn/permissions"
)

// turnFlags are the flags of the commands that run a turn.
type turnFlags struct {
	mode, model string
	addDirs     []string
	json        bool
}

func (a *app) addTurnFlags(c *cobra.Command) *turnFlags {
	f := &turnFlags{}
	addModeFlag(c, &f.mode)
	c.Flags().StringVar(&f.model, "model", "", "the model, as `provider/model`")
	c.Flags().StringArrayVar(&f.addDirs, "add-dir", nil, "a further `folder` of the workspace; repeatable")
	c.Flags().BoolVar(&f.json, "json", false, "print events as JSON lines, and ask nothing")
	_ = c.MarkFlagDirname("add-dir") // these fail only for a flag that does not exist
	_ = c.RegisterFlagCompletionFunc("model", a.completeModel)
	return f
}

func addModeFlag(c *cobra.Command, mode *string) {
	c.Flags().StringVar(mode, "mode", "", "the permission `mode`: ask, accept-edits, plan,\nauto or unrestricted")
	_ = c.RegisterFlagCompletionFunc("mode", completeMode)
}

// parseMode returns the empty mode for an empty flag.
func parseMode(flag string) (permissions.Mode, error) {
	if flag == "" {
		return "", nil
	}
	mode, err := permissions.ParseMode(flag)
	if err != nil {
		return "", usagef("--mode: %w", err)
	}
	return mode, nil
}

// front is a front end that also marks a turn's start and end.
type front interface {
	agent.Frontend
	Begin(thread string)
	End(agent.Stop, error)
}

// options checks the flags and the settings of dir, and asks for trust if someone is there. That
// comes before the store is opened, because a project may name its own.
func (a *app) options(ctx context.Context, f *turnFlags, dir string) (agent.Options, front, error) {
	opts := agent.Options{Dir: dir, Model: f.model, Batch: true}
	var err error
	if opts.Mode, err = parseMode(f.mode); err != nil {
		return opts, nil, err
	}
	for _, extra := range f.addDirs {
		path, err := filepath.Abs(extra)
		if err != nil || !isFolder(path) {
			return opts, nil, usagef("--add-dir: %s is not a folder", extra)
		}
		opts.ExtraDirs = append(opts.ExtraDirs, agent.RealPath(path))
	}
	c, err := a.load(dir, func(title, text string) (bool, error) {
		if f.json || !a.console.Interactive() {
			return false, agent.ErrNobodyToAsk
		}
		a.console.Err.Printf("%s\n", terminal.Plain(text))
		yes, err := a.console.Confirm(ctx, title)
		if errors.Is(err, io.EOF) {
			err = agent.ErrNobodyToAsk
		}
		return yes, err
	})
	if err != nil {
		return opts, nil, err
	}
	if f.model != "" {
		if err := c.Models.Check(f.model); err != nil {
			return opts, nil, usagef("--model: %w", err)
		}
	}
	var show front = terminal.NewPrinter(a.console, dir)
	if f.json {
		show = terminal.NewEvents(a.console, dir)
	}
	opts.Front = show
	return opts, show, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// runTurn runs one prompt and closes the thread. Its error says how to go on.
func runTurn(ctx context.Context, thread *agent.Thread, show front, prompt []agent.Block) error {
	show.Begin(thread.ID())
	stop, err := thread.Prompt(ctx, prompt)
	thread.Close()
	show.End(stop, err)

	resume := "cairn durable resume " + thread.ID()
	switch {
	case ctx.Err() != nil && (err != nil || stop == agent.StopCancelled):
		return fmt.Errorf("%w\nTo go on: %s", context.Cause(ctx), resume)
	case errors.Is(err, agent.ErrNobodyToAsk):
		return fmt.Errorf("%w\nTo answer, open the thread in your editor, or run in a terminal: %s", err, resume)
	case is[*agent.ChangedError](err):
		return fmt.Errorf("%w\nTo go on with the files as they are: %s --accept-changes\n"+
			"In a fresh clone, to bring the thread's changes along: %[2]s --restore-files", err, resume)
	case is[*checkpoint.HeldError](err):
		return fmt.Errorf("%w\nTo follow it: cairn durable watch %s\nTo stop it there and go on here: %s --take-over", err, thread.ID(), resume)
	case err != nil:
		return fmt.Errorf("%w\nTo try again: %s", err, resume)
	case stop == agent.StopMaxTokens:
		return errors.New("the answer was cut off at the model's output limit")
	case stop == agent.StopRefusal:
		return errors.New("the model refused the task")
	case stop == agent.StopCancelled:
		return fmt.Errorf("stopped\nTo go on: %s", resume)
	}
	return nil
}
