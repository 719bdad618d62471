package cmd

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cairn/cmd/terminal"
	"cairn/permissions"
)

// A completion that fails offers nothing: the shell has no place for an error.
const inOrder = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder

// completeFirst completes a command's first argument.
func completeFirst(names func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, inOrder
		}
		var found []cobra.Completion
		for _, name := range names() {
			found = append(found, terminal.Line(name))
		}
		return found, inOrder
	}
}

func (a *app) completeThread(c *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, inOrder
	}
	threads, _ := a.list(c.Context(), prefix != "")
	var found []cobra.Completion
	for _, t := range threads {
		if strings.HasPrefix(t.ID, prefix) {
			found = append(found, cobra.CompletionWithDesc(terminal.Line(t.ID), terminal.Line(string(t.State)+": "+t.Title)))
		}
	}
	return found, inOrder
}

func (a *app) aliasNames() []string {
	aliases, _ := a.home.Aliases()
	return slices.Sorted(maps.Keys(aliases))
}

func (a *app) grantNames() (names []string) {
	dir, _ := workDir()
	grants, _ := a.grants().List(dir)
	for _, g := range grants {
		names = append(names, g.Rule.String())
	}
	return names
}

func (a *app) accountNames() []string {
	names, _ := a.accounts()
	return names
}

func (a *app) storedKeyNames() []string { return a.home.StoredKeys() }

func (a *app) remoteServerNames() (names []string) {
	if _, c, err := a.configHere(); err == nil {
		for _, server := range c.Servers {
			if server.URL != "" {
				names = append(names, server.Name)
			}
		}
	}
	return names
}

func (a *app) completeModel(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	_, c, err := a.configHere()
	if err != nil {
		return nil, inOrder
	}
	var found []cobra.Completion
	for _, info := range c.Models.Known() {
		found = append(found, terminal.Line(info.Name))
	}
	return found, inOrder
}

func completeMode(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var found []cobra.Completion
	for _, mode := range permissions.Modes {
		found = append(found, cobra.CompletionWithDesc(string(mode), mode.Doc()))
	}
	return found, inOrder
}
