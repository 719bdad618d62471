package cmd

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cairn/cmd/config"
	"cairn/cmd/terminal"
	"cairn/permissions"
)

func (a *app) permissionsCommand() *cobra.Command {
	list := &cobra.Command{
		Use:   "list",
		Short: "List this folder's grants and rules",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.listPermissions() },
	}
	revoke := &cobra.Command{
		Use:               "revoke RULE",
		Short:             "Take back an \"always allow\", as `permissions list` names it",
		Args:              takes(1, -1),
		ValidArgsFunction: completeFirst(a.grantNames),
		RunE:              func(_ *cobra.Command, args []string) error { return a.revoke(strings.Join(args, " ")) },
	}
	var mode string
	var granted []string
	check := &cobra.Command{
		Use:   "check [--mode M] [--granted COMMAND]... -- COMMAND",
		Short: "Say whether a command would run, ask or be denied, and why",
		Long: "Say whether a command would run, ask or be denied in a new thread here, and\n" +
			"why. Quote the command line as one argument. Nothing is run.",
		DisableFlagsInUseLine: true,
		Args:                  takes(1, 1),
		RunE:                  func(_ *cobra.Command, args []string) error { return a.check(mode, granted, args[0]) },
	}
	addModeFlag(check, &mode)
	check.Flags().StringArrayVar(&granted, "granted", nil, "suppose a grant for this `command`; repeatable")
	c := group("permissions", "Inspect and take back what runs without asking", list, revoke, check)
	c.Example = `  cairn permissions check -- 'git log | head'
  cairn permissions check --granted 'uv sync' -- 'uv sync --frozen'
  cairn permissions revoke 'go test'`
	return c
}

func (a *app) listPermissions() error {
	dir, c, err := a.configHere()
	if err != nil {
		return err
	}
	a.warn(c)
	grants, err := a.grants().List(dir)
	if err != nil {
		return err
	}
	rows := [][]string{{"ACTION", "RULE", "FROM"}}
	for _, rule := range c.Rules {
		rows = append(rows, []string{string(rule.Action), rule.String(), "settings"})
	}
	for _, g := range grants {
		from := "granted in this project"
		if g.Thread != "" {
			from = "granted in thread " + g.Thread
		}
		rows = append(rows, []string{string(permissions.Allow), g.Rule.String(), from})
	}
	if len(rows) == 1 {
		a.console.Err.Printf("No grants or rules in this folder.\n")
		return nil
	}
	return a.console.Out.Table(rows)
}

func (a *app) revoke(rule string) error {
	dir, err := workDir()
	if err != nil {
		return err
	}
	n, err := a.grants().Revoke(dir, rule)
	if err != nil {
		return err
	}
	if n == 0 {
		return usagef("nothing is granted as %q here; see `cairn permissions list`, and edit the settings to change their rules", rule)
	}
	a.console.Out.Printf("Revoked %s.\n", terminal.Line(rule))
	return nil
}

func (a *app) check(modeFlag string, granted []string, command string) error {
	mode, err := parseMode(modeFlag)
	if err != nil {
		return err
	}
	dir, c, err := a.configHere()
	if err != nil {
		return err
	}
	a.warn(c)
	policy, err := a.policy(dir, c)
	if err != nil {
		return err
	}
	// What "always allow" stores is what its dialog would have offered.
	asking := *policy
	asking.Mode = permissions.ModeAsk
	for _, earlier := range granted {
		policy.Grants = append(policy.Grants, asking.Judge(commandAction(earlier)).Grants...)
	}
	policy.Mode = cmp.Or(mode, policy.Mode)
	verdict := policy.Judge(commandAction(command))
	a.console.Out.Printf("%s: %s\n", verdict.Decision, terminal.Line(verdict.Reason))
	return nil
}

// policy returns the policy of a new thread in dir.
func (a *app) policy(dir string, c *config.Config) (*permissions.Policy, error) {
	grants, err := a.grants().For(dir, "")
	return &permissions.Policy{
		Mode: c.Mode, Dir: dir, Rules: c.Rules, Grants: slices.Clip(grants),
		Private: []string{a.home.ConfigDir, a.home.DataDir}, Env: c.Env,
	}, err
}

func commandAction(command string) permissions.Action {
	args, _ := json.Marshal(map[string]string{"command": command}) // strings always encode
	return permissions.Action{Tool: "execute", Kind: permissions.Command, Command: command, Args: args}
}
