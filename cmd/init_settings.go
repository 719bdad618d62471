package cmd

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"cairn/agent/model"
	"cairn/agent/model/providers"
	"cairn/cmd/config"
	"cairn/cmd/terminal"
)

// modelChoice is what the user answered about the model.
type modelChoice struct {
	provider, baseURL, key, name string
}

func (a *app) setUpSettings(ctx context.Context) error {
	current, err := a.home.Load("")
	if err != nil {
		return err
	}
	draft, err := config.Edit(a.home.SettingsPath())
	if err != nil {
		return err
	}
	var choice modelChoice
	if err := a.untilItWorks(ctx, func() (failed, err error) {
		var set *providers.Set
		if choice, set, err = a.askModel(ctx, current); err != nil {
			return nil, err
		}
		a.console.Err.Printf("Asking %s for a word…\n", terminal.Line(choice.name))
		_, failed = probe(ctx, set, choice.name)
		return failed, nil
	}); err != nil {
		return err
	}
	if err := a.untilItWorks(ctx, func() (failed, err error) { return a.askStore(ctx, current, draft) }); err != nil {
		return err
	}
	if choice.baseURL != "" {
		draft.Set(choice.baseURL, "providers", choice.provider, "baseUrl")
	}
	draft.Set(choice.name, "model")
	if draft.Get("$schema") == "" || strings.HasPrefix(draft.Get("$schema"), "./") {
		name, err := a.home.SaveSchema()
		if err != nil {
			return err
		}
		draft.Set(name, "$schema")
	}
	if name := os.Getenv("CAIRN_MODEL"); name != "" && name != choice.name {
		a.console.Warn("CAIRN_MODEL is set, and comes before the settings.")
	}
	if saved, err := a.save(ctx, draft, false); !saved || choice.key == "" {
		return err
	}
	return a.saveKey(ctx, choice.provider, choice.key)
}

// untilItWorks repeats a question until the answer passes its check, or the user keeps it anyway.
func (a *app) untilItWorks(ctx context.Context, ask func() (failed, err error)) error {
	for {
		failed, err := ask()
		if err != nil || failed == nil {
			return err
		}
		a.console.Warn(a.redact(failed.Error()))
		if keep, err := a.console.Confirm(ctx, "Keep it anyway?"); keep || err != nil {
			return err
		}
	}
}

func (a *app) askModel(ctx context.Context, current *config.Config) (choice modelChoice, set *providers.Set, err error) {
	names := append(providers.Builtin(), "local")
	labels := append(providers.Builtin(), "a local or other OpenAI-compatible server")
	i, err := a.console.Choose(ctx, "Which provider?", labels)
	if err != nil {
		return choice, nil, err
	}
	choice.provider = names[i]
	entry, keyHint := current.Providers[choice.provider], "API key:"
	if choice.provider == "local" {
		if choice.baseURL, err = a.askWithDefault(ctx, "Base URL", cmp.Or(entry.BaseURL, "http://127.0.0.1:11434/v1")); err != nil {
			return choice, nil, err
		}
		entry.BaseURL, keyHint = choice.baseURL, "API key, or Enter for none:"
	} else if current.Models.Check(choice.provider+"/any") == nil {
		keyHint = "API key, or Enter to leave it as it is:"
	}
	if choice.key, err = a.askKey(ctx, keyHint); err != nil {
		return choice, nil, err
	}
	entry.APIKey = cmp.Or(choice.key, entry.APIKey)
	all := maps.Clone(current.Providers)
	all[choice.provider] = entry
	if set, err = a.home.Models(choice.provider+"/", all); err != nil {
		return choice, nil, err
	}
	choice.name, err = a.askModelName(ctx, set, choice.provider, current.Model)
	return choice, set, err
}

func (a *app) askModelName(ctx context.Context, set *providers.Set, provider, current string) (string, error) {
	set.Discover(ctx)
	var offered []string
	for _, info := range append([]model.Info{{Name: current}}, set.Known()...) {
		if id, ok := strings.CutPrefix(info.Name, provider+"/"); ok && id != "" && !slices.Contains(offered, id) {
			offered = append(offered, id)
		}
	}
	first := ""
	if len(offered) > 0 {
		first = offered[0]
		a.console.Err.Printf("Some models: %s\n", terminal.Line(strings.Join(offered[:min(len(offered), 8)], ", ")))
	}
	id, err := a.askWithDefault(ctx, "Model", first)
	return provider + "/" + id, err
}

// askWithDefault asks until there is an answer, which Enter gives if there is a fallback.
func (a *app) askWithDefault(ctx context.Context, question, fallback string) (answer string, err error) {
	if fallback != "" {
		question += " [" + terminal.Line(fallback) + "]"
	}
	for answer == "" && err == nil {
		answer, err = a.console.Prompt(ctx, question+":")
		answer = cmp.Or(answer, fallback)
	}
	return answer, err
}

func (a *app) askStore(ctx context.Context, current *config.Config, draft *config.Draft) (failed, err error) {
	choices := []string{"SQLite, on this machine", "Postgres, for a team or several machines"}
	if current.Database != "" {
		choices = []string{"the Postgres database that is set", "another Postgres database"}
	}
	i, err := a.console.Choose(ctx, "Where should threads be kept?", choices)
	if err != nil {
		return nil, err
	}
	database := current.Database
	if i == 1 {
		if database, err = a.askWithDefault(ctx, "Postgres URL", ""); err != nil {
			return nil, err
		}
	}
	if i == 1 || draft.Get("database") != "" && database == "" {
		draft.Set(database, "database") // which also takes back an earlier answer
	}
	store, failed := a.openStore(ctx, database)
	if failed != nil {
		return failed, nil
	}
	return nil, store.Close()
}
