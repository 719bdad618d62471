package cmd

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"cairn/agent/model/providers"
	"cairn/cmd/terminal"
)

func (a *app) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "login [PROVIDER]",
		Short: "Store a provider's API key",
		Long: "Store a provider's API key in the OS keyring or, without one, in a private file.\n" +
			"A key in the settings or the environment comes before a stored one.",
		Example: `  cairn login
  cairn login anthropic < key.txt`,
		Args:              takes(0, 1),
		ValidArgsFunction: completeFirst(a.accountNames),
		RunE:              func(c *cobra.Command, args []string) error { return a.login(c.Context(), strings.Join(args, "")) },
	}
}

// accounts names the providers for which a key can be stored, which a project's are not.
func (a *app) accounts() ([]string, error) {
	c, err := a.home.Load("")
	if err != nil {
		return nil, err
	}
	names := providers.Builtin()
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		if !slices.Contains(names, account(name)) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (a *app) login(ctx context.Context, provider string) error {
	names, err := a.accounts()
	if err != nil {
		return err
	}
	if provider == "" {
		if !a.console.Interactive() {
			return usagef("name the provider whose key is on stdin: %s", strings.Join(names, ", "))
		}
		i, err := a.console.Choose(ctx, "Whose key is it?", names, 0)
		if err != nil {
			return err
		}
		provider = names[i]
	}
	if provider = account(provider); !slices.Contains(names, provider) {
		return usagef("there is no provider %q; use one of %s", provider, strings.Join(names, ", "))
	}
	key, err := a.askKey(ctx, "API key for "+terminal.Line(provider)+":")
	if err != nil {
		return err
	}
	if key == "" {
		return usagef("no key was given")
	}
	return a.saveKey(ctx, provider, key)
}

// account names the provider whose key another one uses.
func account(provider string) string {
	if provider == "openai-chat" {
		return "openai"
	}
	return provider
}

func (a *app) askKey(ctx context.Context, prompt string) (string, error) {
	key, err := a.console.Secret(ctx, prompt)
	key = strings.TrimPrefix(key, "\uFEFF")
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return "", usagef("that is not a key: it has spaces or other odd characters in it")
	}
	return key, err
}

func (a *app) saveKey(ctx context.Context, provider, key string) error {
	where, err := a.home.SaveKey(ctx, provider, key)
	if err != nil {
		return err
	}
	a.console.Out.Printf("Saved the key for %s in %s.\n", terminal.Line(provider), terminal.Line(where))
	// Someone who replaces a refused key must learn that the old one is still sent.
	if name := strings.ToUpper(provider) + "_API_KEY"; slices.Contains(providers.KeyVariables(), name) && os.Getenv(name) != "" {
		a.console.Warn(name + " is set, and comes before this key. Unset it to use this one.")
	}
	if c, err := a.home.Load(""); err == nil && c.Providers[provider].APIKey != "" {
		a.console.Warn(`The "apiKey" in ` + a.home.SettingsPath() + " comes before this key. Remove it to use this one.")
	}
	return nil
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "logout [PROVIDER]",
		Short:             "Delete a stored API key, or all of them",
		Args:              takes(0, 1),
		ValidArgsFunction: completeFirst(a.storedKeyNames),
		RunE: func(c *cobra.Command, args []string) error {
			names := slices.DeleteFunc(a.home.StoredKeys(), func(name string) bool {
				return len(args) > 0 && name != account(args[0])
			})
			if len(names) == 0 {
				a.console.Out.Printf("There is no stored key to delete.\n")
			}
			for _, name := range names {
				if err := a.home.ForgetKey(c.Context(), name); err != nil {
					return err
				}
				a.console.Out.Printf("Deleted the key for %s.\n", terminal.Line(name))
			}
			for _, name := range providers.KeyVariables() {
				if os.Getenv(name) != "" {
					a.console.Warn(name + " is set, and cairn still uses it.")
				}
			}
			return nil
		},
	}
}
