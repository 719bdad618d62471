package cmd

import (
	"cmp"
	"context"
	"os"
	"strings"

	"cairn/cmd/config"
	"cairn/cmd/terminal"
)

// setUpSettings asks for the model and the store, and reports whether the answers are saved.
// Enter keeps what is set.
func (a *app) setUpSettings(ctx context.Context) (saved bool, err error) {
	current, err := a.home.Load("")
	if err != nil {
		return false, err
	}
	choice, err := untilItWorks(ctx, a, func() (modelChoice, error) { return a.askModel(ctx, current) }, func(c modelChoice) error {
		a.console.Err.Printf("Asking %s for a word…\n", terminal.Line(c.name))
		_, err := probe(ctx, c.models, c.name)
		return err
	})
	if err != nil {
		return false, err
	}
	database, err := untilItWorks(ctx, a, func() (string, error) { return a.askDatabase(ctx, current.Database) },
		func(database string) error { return a.probeStore(ctx, database) })
	if err != nil {
		return false, err
	}
	draft, err := a.draftSettings(current, choice, database)
	if err != nil {
		return false, err
	}
	if saved, err = a.save(ctx, draft, false); !saved {
		return false, err
	}
	for name, value := range map[string]string{"CAIRN_MODEL": choice.name, "CAIRN_DATABASE_URL": database} {
		if set := os.Getenv(name); set != "" && set != value {
			a.console.Warn(name + " is set, and comes before the settings.")
		}
	}
	if choice.key != "" {
		err = a.saveKey(ctx, account(choice.provider), choice.key)
	}
	return true, err
}

// draftSettings leaves an address that was kept as it is written, which may be with a variable.
func (a *app) draftSettings(current *config.Config, choice modelChoice, database string) (*config.Draft, error) {
	draft, err := config.Edit(a.home.SettingsPath())
	if err != nil {
		return nil, err
	}
	if database != current.Database {
		draft.Set(database, "database")
	}
	if choice.baseURL != current.Providers[choice.provider].BaseURL {
		draft.Set(choice.baseURL, "providers", choice.provider, "baseUrl")
	}
	draft.Set(choice.name, "model")
	if schema := draft.Get("$schema"); schema == "" || strings.HasPrefix(schema, "./") {
		name, err := a.home.SaveSchema()
		if err != nil {
			return nil, err
		}
		draft.Set(name, "$schema")
	}
	return draft, nil
}

// untilItWorks repeats a question until the answer passes a trial, or the user keeps it anyway.
func untilItWorks[T any](ctx context.Context, a *app, ask func() (T, error), try func(T) error) (T, error) {
	for {
		answer, err := ask()
		if err != nil {
			return answer, err
		}
		failed := try(answer)
		if failed == nil || ctx.Err() != nil {
			return answer, ctx.Err()
		}
		a.console.Warn(a.redact(failed.Error()))
		if keep, err := a.console.Confirm(ctx, "Keep it anyway?"); keep || err != nil {
			return answer, err
		}
	}
}

// askText asks until the answer, which Enter takes from the fallback, is one that the settings
// can hold. The check may be nil.
func (a *app) askText(ctx context.Context, question, fallback string, check func(string) error) (string, error) {
	if fallback != "" {
		question += " [" + terminal.Line(fallback) + "]"
	}
	for {
		answer, err := a.console.Prompt(ctx, question+":")
		if err != nil {
			return "", err
		}
		if answer = cmp.Or(answer, fallback); answer == "" {
			continue
		}
		if check != nil {
			err = check(answer)
		}
		if err == nil {
			return answer, nil
		}
		a.console.Warn(err.Error())
	}
}

func (a *app) askDatabase(ctx context.Context, current string) (string, error) {
	choices := []string{"SQLite, on this machine", "Postgres, for a team or several machines"}
	if current != "" {
		choices = []string{"the Postgres database that is set", "another Postgres database"}
	}
	i, err := a.console.Choose(ctx, "Where should threads be kept?", choices, 0)
	if err != nil || i == 0 {
		return current, err
	}
	return a.askText(ctx, "Postgres URL", "", config.CheckDatabase)
}
