package cmd

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"cairn/acp"
)

func (a *app) acpCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "acp",
		Short: "Serve an editor on stdio",
		Long:  "Serve the Agent Client Protocol on stdio. Editors run this;\n`cairn init` sets them up.",
		Args:  cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			// A write to a closed editor must fail, not kill. Ignoring the signal would pass that on to commands.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			dir, _ := workDir() // each session names its own
			// The first session is almost always for this folder, and reports any failure.
			go func() { _, _ = a.agent(c.Context(), dir) }()
			server := acp.Server{Agent: a.agent, Dir: dir, Version: version(), Log: a.log, Auth: auth{a}}
			return server.Serve(c.Context(), os.Stdin, os.Stdout)
		},
	}
	// Some editors append the login method's arguments to those that start the agent.
	login := a.loginCommand()
	login.Hidden = true
	c.AddCommand(login)
	return c
}
