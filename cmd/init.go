package cmd

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"cairn/agent"
	"cairn/agent/workspace"
	"cairn/cmd/config"
	"cairn/cmd/terminal"
)

func (a *app) initCommand() *cobra.Command {
	var editorID string
	var yes bool
	c := &cobra.Command{
		Use:   "init",
		Short: "Choose a model and a store, and add cairn to your editor",
		Long: `Ask for a provider, its key or a local server, a model and a store; check them;
and add cairn to the settings of Zed and JetBrains IDEs. Each change is shown
first, and comments and other entries stay. It is safe to run again.`,
		Example: `  cairn init
  cairn init --editor zed --yes    only register, and ask nothing`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error { return a.setUp(c.Context(), editorID, yes) },
	}
	c.Flags().StringVar(&editorID, "editor", "", "only register with this `editor`: zed or jetbrains")
	c.Flags().BoolVar(&yes, "yes", false, "with --editor, write without asking")
	_ = c.RegisterFlagCompletionFunc("editor", cobra.FixedCompletions([]string{"zed", "jetbrains"}, inOrder))
	return c
}

func (a *app) setUp(ctx context.Context, editorID string, yes bool) error {
	all, err := editors()
	if err != nil {
		return err
	}
	if editorID != "" || yes {
		i := slices.IndexFunc(all, func(e editor) bool { return e.id == editorID })
		if i < 0 {
			return usagef("name the editor: --editor zed or --editor jetbrains")
		}
		return a.register(ctx, all[i], yes)
	}
	saved, err := a.setUpSettings(ctx)
	if err != nil {
		return err
	}
	for _, e := range all {
		if _, err := os.Stat(filepath.Dir(e.settings)); err != nil {
			wanted, err := a.console.Confirm(ctx, "Found no settings of "+e.name+". Add cairn there anyway?")
			if err != nil {
				return err
			}
			if !wanted {
				continue
			}
		}
		if err := a.register(ctx, e, false); err != nil {
			return err
		}
	}
	if saved {
		a.console.Out.Printf("Ready. Try: cairn run \"explain this project\"\n")
	}
	return nil
}

func (a *app) register(ctx context.Context, e editor, yes bool) error {
	draft, err := e.register(a.home)
	if err != nil {
		return err
	}
	saved, err := a.save(ctx, draft, yes)
	if saved {
		a.console.Out.Printf("cairn is registered with %s.\nPick it in the agent panel, after a restart if it is not listed.\n", e.name)
	}
	return err
}

// save shows a draft's changes and, unless yes is set, asks. It reports whether the file is now
// as drafted.
func (a *app) save(ctx context.Context, draft *config.Draft, yes bool) (bool, error) {
	change, err := draft.Change()
	if change == nil {
		return err == nil, err
	}
	before, _ := workspace.Decode(change.Before)
	after, _ := workspace.Decode(change.After)
	a.console.Out.Printf("\n%s", a.console.Out.Diffs("", []agent.Diff{{Path: change.Path, Before: &before, After: &after}}))
	if !yes {
		if yes, err = a.console.Confirm(ctx, "Write "+terminal.Line(change.Path)+"?"); !yes {
			return false, err
		}
	}
	err = config.Save(*change)
	return err == nil, err
}
