package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"cairn/cmd/terminal"
)

func (a *app) trustCommand() *cobra.Command {
	var revoke bool
	c := &cobra.Command{
		Use:   "trust",
		Short: "Let this project's settings start programs and loosen permissions",
		Long: `Show this project's .cairn/config.json and .mcp.json, and trust that content.
On a terminal it asks first. When the files change, they are untrusted again.`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error { return a.trust(c.Context(), revoke) },
	}
	c.Flags().BoolVar(&revoke, "revoke", false, "withdraw your trust")
	return c
}

func (a *app) trust(ctx context.Context, revoke bool) error {
	dir, err := workDir()
	if err != nil {
		return err
	}
	out := a.console.Out
	if revoke {
		if err := a.home.Distrust(dir); err != nil {
			return err
		}
		out.Printf("This project is not trusted.\n")
		return nil
	}
	c, err := a.home.Load(dir)
	if err != nil {
		return err
	}
	if c.Project == nil {
		a.warn(c)
		out.Printf("Nothing in this project's settings needs trust.\n")
		return nil
	}
	if !c.Project.Trusted {
		out.Printf("%s\n", terminal.Plain(c.Project.Question()))
		if a.console.Interactive() {
			if yes, err := a.console.Confirm(ctx, trustTitle); err != nil || !yes {
				return err
			}
		}
		if err := c.Project.Trust(); err != nil {
			return err
		}
	}
	out.Printf("Trusted, until these files change.\n")
	if c, err = a.home.Load(dir); err == nil {
		a.warn(c)
	}
	return err
}
