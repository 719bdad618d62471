package cmd

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"cairn/agent"
	"cairn/cmd/terminal"
)

func (a *app) durableCommand() *cobra.Command {
	c := group("durable", "List, inspect, continue and delete threads",
		a.listCommand(),
		a.threadCommand("show ID", "Show a thread's goal, plan, approvals and changes", a.show),
		a.threadCommand("watch ID", "Follow a thread that runs elsewhere, until its turn ends", a.watch),
		a.resumeCommand(),
		a.threadCommand("discard ID", "Delete a thread; its changes to files stay", a.discard),
	)
	c.Example = `  cairn durable list
  cairn durable resume 3f2a    any unique start of an id will do`
	return c
}

func (a *app) show(ctx context.Context, t stored) error {
	thread, err := t.open(ctx, terminal.NewTranscript(a.console, t.Cwd))
	if err != nil {
		return err
	}
	defer thread.Close()
	report, err := thread.Report(ctx)
	if err != nil {
		return err
	}
	if t.Holder != "" {
		report.Stopped = "" // it is still at work
	}
	facts := [][]string{
		{"Thread", t.ID}, {"State", string(agent.StateOf(t.Thread))}, {"Folder", t.Cwd}, {"Owner", t.Owner},
		{"Holder", t.Holder}, {"Updated", t.Updated.Local().Format(time.DateTime)},
	}
	if err := a.console.Out.Table(slices.DeleteFunc(facts, func(f []string) bool { return f[1] == "" })); err != nil {
		return err
	}
	a.console.Out.Report(t.Cwd, report)
	if report.Damage != nil {
		return fmt.Errorf("%w\nOnly the intact part is shown. In an editor, /fork starts a new thread from it", report.Damage)
	}
	return nil
}

func (a *app) watch(ctx context.Context, t stored) error {
	transcript := terminal.NewTranscript(a.console, t.Cwd)
	thread, err := t.open(ctx, transcript)
	if err != nil {
		return err
	}
	defer thread.Close()
	transcript.Begin("")
	err = thread.Watch(ctx)
	transcript.End(agent.StopEnd, err)
	if err != nil {
		return err
	}
	now, err := t.agent.Store.Find(ctx, t.ID)
	if err == nil {
		a.console.Err.Printf("state: %s\n", terminal.Line(string(agent.StateOf(now))))
	}
	return err
}

func (a *app) discard(ctx context.Context, t stored) error {
	if err := t.agent.Discard(ctx, t.ID); err != nil {
		return err
	}
	a.console.Out.Printf("Discarded %s.\n", terminal.Line(t.ID))
	return nil
}
