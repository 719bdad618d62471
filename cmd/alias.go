package cmd

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cairn/cmd/terminal"
)

func (a *app) aliasCommand() *cobra.Command {
	save := &cobra.Command{
		Use:               "save NAME TEXT",
		Short:             "Save a task template; the text may come on stdin",
		Args:              takes(1, -1),
		ValidArgsFunction: completeFirst(a.aliasNames),
		RunE: func(c *cobra.Command, args []string) (err error) {
			text := strings.Join(args[1:], " ")
			if text == "" || text == "-" {
				if text, err = a.readInput(c.Context()); err != nil {
					return err
				}
			}
			if err := a.home.SaveAlias(args[0], text); err != nil {
				return err
			}
			a.console.Out.Printf("Saved. Run it with `cairn alias run %s`, or as /%[1]s in the editor.\n", args[0])
			return nil
		},
	}
	run := &cobra.Command{
		Use:               "run NAME [MORE]",
		Short:             "Run a template as `cairn run` would, with more text after it",
		Args:              takes(1, -1),
		ValidArgsFunction: completeFirst(a.aliasNames),
	}
	flags := a.addTurnFlags(run)
	run.RunE = func(c *cobra.Command, args []string) error {
		if err := a.home.CheckAlias(args[0]); err != nil {
			return err
		}
		return a.run(c.Context(), flags, "/"+strings.Join(args, " "))
	}
	list := &cobra.Command{
		Use:   "list",
		Short: "List the templates",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			aliases, skipped := a.home.Aliases()
			a.console.Warn(skipped...)
			if len(aliases) == 0 {
				a.console.Err.Printf("No aliases yet; `cairn alias save` makes one.\n")
			}
			var rows [][]string
			for _, name := range slices.Sorted(maps.Keys(aliases)) {
				rows = append(rows, []string{name, terminal.Shorten(aliases[name], 100)})
			}
			return a.console.Out.Table(rows)
		},
	}
	remove := &cobra.Command{
		Use:               "remove NAME",
		Short:             "Delete a template",
		Args:              takes(1, 1),
		ValidArgsFunction: completeFirst(a.aliasNames),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := a.home.RemoveAlias(args[0]); err != nil {
				return err
			}
			a.console.Out.Printf("Removed %s.\n", args[0])
			return nil
		},
	}
	c := group("alias", "Keep task templates, which are slash commands too", save, run, list, remove)
	c.Example = `  cairn alias save tidy "Remove dead code. Never change exported names."
  cairn alias run tidy "only in ./parser"`
	return c
}
