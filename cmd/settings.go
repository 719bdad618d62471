package cmd

import (
	"context"
	"errors"
	"slices"
	"strings"

	"cairn/agent"
	"cairn/cmd/config"
)

// confirmFunc shows a yes-or-no dialog.
type confirmFunc = func(title, markdown string) (bool, error)

const trustTitle = "Trust this project's settings?"

// settings returns what holds in a folder. With a confirm, it first asks for any trust that the
// project lacks.
func (a *app) settings(dir string, confirm confirmFunc) (agent.Settings, error) {
	c, err := a.load(agent.RealPath(dir), confirm)
	if err != nil {
		return agent.Settings{}, err
	}
	aliases, skipped := a.home.Aliases()
	s := agent.Settings{
		Mode: c.Mode, Model: c.Model, Thinking: c.Thinking, Models: c.Models, Rules: c.Rules,
		MCPServers: slices.Concat(c.Servers, a.ext.MCPServers), Aliases: aliases, Env: c.Env, Keys: c.Keys,
		Notices: slices.Concat(c.Warnings, skipped),
	}
	if confirm != nil && untrusted(c) {
		s.Notices = append(s.Notices, untrustedNotice(c.Project))
	}
	return s, nil
}

// settingsIn is [app.settings] for threads that live in one store, which they cannot leave.
func (a *app) settingsIn(store config.Store) func(context.Context, string, confirmFunc) (agent.Settings, error) {
	return func(_ context.Context, dir string, confirm confirmFunc) (agent.Settings, error) {
		s, err := a.settings(dir, confirm)
		if err != nil || confirm == nil {
			return s, err
		}
		if now, err := a.home.Store(agent.RealPath(dir)); err == nil && now.Database != store.Database {
			s.Notices = append(s.Notices, "The settings name another database than the one that holds this thread. "+
				"This thread stays where it is; new threads go to the other.")
		}
		return s, nil
	}
}

// load asks about the same content once in a process: a no is remembered until it exits.
func (a *app) load(dir string, confirm confirmFunc) (*config.Config, error) {
	c, err := a.home.Load(dir)
	if err != nil || confirm == nil || !untrusted(c) {
		return c, err
	}
	if _, refused := a.refused.Load(c.Project.Digest); refused {
		return c, nil
	}
	yes, err := confirm(trustTitle, c.Project.Question())
	if err != nil && !errors.Is(err, agent.ErrNobodyToAsk) {
		return nil, err
	}
	if !yes || err != nil {
		a.refused.Store(c.Project.Digest, true)
		return c, nil
	}
	// This trusts what was shown. If the files changed meanwhile, they load as untrusted.
	if err := c.Project.Trust(); err != nil {
		return nil, err
	}
	return a.home.Load(dir)
}

func untrusted(c *config.Config) bool { return c.Project != nil && !c.Project.Trusted }

func untrustedNotice(p *config.Project) string {
	return "This project's settings are not trusted, so only their restrictions apply. They want to " +
		strings.Join(p.Wants, "; ") + ". To allow that, run `cairn trust` in its folder."
}

// warn shows the notices of a command that runs no turn.
func (a *app) warn(c *config.Config) {
	notices := slices.Clone(c.Warnings)
	if untrusted(c) {
		notices = append(notices, untrustedNotice(c.Project))
	}
	a.console.Warn(notices...)
}
