package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"cairn/agent"
	"cairn/checkpoint"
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

// listed is a thread in `durable list --json`.
type listed struct {
	ID         string      `json:"id"`
	State      agent.State `json:"state"`
	Title      string      `json:"title"`
	Cwd        string      `json:"cwd"`
	UpdatedAt  time.Time   `json:"updatedAt"`
	TodosDone  int         `json:"todosDone"`
	TodosTotal int         `json:"todosTotal"`
	Holder     string      `json:"holder"`
	Owner      string      `json:"owner,omitempty"` // only of another person's thread
}

func (a *app) listCommand() *cobra.Command {
	var all, asJSON bool
	c := &cobra.Command{
		Use:   "list",
		Short: "List this folder's threads, newest first",
		Args:  cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			threads, err := a.list(c.Context(), all)
			switch {
			case err != nil:
				return err
			case asJSON:
				return terminal.WriteJSON(a.console.Out, threads)
			case len(threads) == 0 && all:
				a.console.Err.Printf("No threads yet.\n")
			case len(threads) == 0:
				a.console.Err.Printf("No threads in this folder; --all lists every folder's.\n")
			}
			return printTable(a.console.Out, threadRows(threads, all))
		},
	}
	c.Flags().BoolVar(&all, "all", false, "list every folder's threads")
	c.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return c
}

func (a *app) list(ctx context.Context, all bool) ([]listed, error) {
	ag, dir, err := a.agentHere(ctx)
	if err != nil {
		return nil, err
	}
	filter := checkpoint.Filter{Cwd: dir, Limit: 500}
	if all {
		filter.Cwd = ""
	}
	threads := []listed{}
	for {
		page, next, err := ag.Store.List(ctx, filter)
		if err != nil {
			return nil, err
		}
		for _, t := range page {
			if t.Owner == ag.User {
				t.Owner = ""
			}
			threads = append(threads, listed{
				t.ID, agent.StateOf(t), t.Title, t.Cwd, t.Updated.UTC(), t.TodosDone, t.TodosTotal, t.Holder, t.Owner,
			})
		}
		if filter.Cursor = next; next == "" {
			return threads, nil
		}
	}
}

// threadRows makes a table with a heading, without the columns that would be empty.
func threadRows(threads []listed, withFolder bool) [][]string {
	if len(threads) == 0 {
		return nil
	}
	rows := make([][]string, len(threads)+1)
	column := func(heading string, cell func(listed) string) {
		if !slices.ContainsFunc(threads, func(t listed) bool { return cell(t) != "" }) {
			return
		}
		rows[0] = append(rows[0], heading)
		for i, t := range threads {
			rows[i+1] = append(rows[i+1], cmp.Or(cell(t), "-"))
		}
	}
	column("ID", func(t listed) string { return t.ID })
	column("STATE", func(t listed) string { return string(t.State) })
	column("TODOS", func(t listed) string {
		if t.TodosTotal == 0 {
			return ""
		}
		return fmt.Sprintf("%d/%d", t.TodosDone, t.TodosTotal)
	})
	column("UPDATED", func(t listed) string { return ago(t.UpdatedAt) })
	column("OWNER", func(t listed) string { return t.Owner })
	column("HOLDER", func(t listed) string { return t.Holder })
	if withFolder {
		column("FOLDER", func(t listed) string { return t.Cwd })
	}
	column("TITLE", func(t listed) string { return terminal.Shorten(t.Title, 60) })
	return rows
}

func ago(t time.Time) string {
	switch age := time.Since(t); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%dm ago", age/time.Minute)
	case age < 48*time.Hour:
		return fmt.Sprintf("%dh ago", age/time.Hour)
	}
	return t.Local().Format(time.DateOnly)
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
	facts := [][]string{
		{"Thread", t.ID}, {"State", string(agent.StateOf(t.Thread))}, {"Folder", t.Cwd}, {"Owner", t.Owner},
		{"Holder", t.Holder}, {"Updated", t.Updated.Local().Format(time.DateTime)},
	}
	if err := printTable(a.console.Out, slices.DeleteFunc(facts, func(f []string) bool { return f[1] == "" })); err != nil {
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
