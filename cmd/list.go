package cmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"cairn/agent"
	"cairn/checkpoint"
	"cairn/cmd/terminal"
)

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
			return a.console.Out.Table(threadRows(threads, all, a.console.Out.Live))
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

// threadRows makes a table with a heading, without the columns that would be empty. On a screen,
// ids are cut to a start that commands accept, which leaves room for the titles.
func threadRows(threads []listed, withFolder, onScreen bool) [][]string {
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
	column("ID", func(t listed) string {
		if onScreen {
			return fmt.Sprintf("%.8s", t.ID)
		}
		return t.ID
	})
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
