package cmd

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "cairn",
		Short: "A coding agent that loses no work and does nothing twice",
		Example: `  cairn init                        choose a model, and add cairn to your editor
  cairn run "fix the failing test"  do a task in this folder
  cairn durable resume 3f2a         carry on where a thread stopped`,
		Version:           version(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return a.start() },
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.SetVersionTemplate("cairn {{.Version}}\n")
	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, c := range commands {
			c.GroupID = title
			root.AddCommand(c)
		}
	}
	add("Work", a.runCommand(), a.durableCommand(), a.btwCommand(), a.aliasCommand(), a.traceCommand(), a.acpCommand())
	add("Safety", a.permissionsCommand(), a.trustCommand())
	add("Set-up", a.initCommand(), a.loginCommand(), a.logoutCommand(), a.mcpCommand(), a.doctorCommand())
	root.AddCommand(a.versionCommand())
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		refuseUnknown(completion) // or a shell would source its help
	}
	return root
}

// group makes a command of subcommands.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	c := &cobra.Command{Use: name, Short: short}
	c.AddCommand(commands...)
	refuseUnknown(c)
	return c
}

// refuseUnknown makes a mistyped subcommand an error. Left to itself, cobra answers it with success.
func refuseUnknown(c *cobra.Command) {
	c.SuggestionsMinimumDistance, c.DisableFlagsInUseLine = 2, true
	c.RunE = func(c *cobra.Command, _ []string) error { return c.Help() }
	c.Args = func(c *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if near := c.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])
		}
		return fmt.Errorf("unknown command %q", args[0])
	}
}

// takes checks the number of a command's arguments. A most of -1 means any number.
func takes(least, most int) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s", c.UseLine())
		}
		return nil
	}
}
