package cmd

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"cairn/agent/model"
	"cairn/agent/model/providers"
	"cairn/cmd/config"
	"cairn/cmd/terminal"
)

// localProvider is the name under which `cairn init` saves a server that is not built in.
const localProvider = "local"

// modelChoice is what the user answered about the model.
type modelChoice struct {
	provider, baseURL, key, name string
	models                       *providers.Set // as they will be once this is saved
}

func (a *app) askModel(ctx context.Context, current *config.Config) (choice modelChoice, err error) {
	if choice.provider, err = a.askProvider(ctx, current); err != nil {
		return choice, err
	}
	entry := current.Providers[choice.provider]
	if choice.provider == localProvider {
		entry.BaseURL, err = a.askText(ctx, "Base URL", cmp.Or(entry.BaseURL, "http://127.0.0.1:11434/v1"),
			func(address string) error { return providers.Provider{BaseURL: address}.Validate() })
		if err != nil {
			return choice, err
		}
	}
	if choice.key, err = a.askProviderKey(ctx, current, choice.provider); err != nil {
		return choice, err
	}
	choice.baseURL, entry.APIKey = entry.BaseURL, cmp.Or(choice.key, entry.APIKey)
	all := maps.Clone(current.Providers)
	all[choice.provider] = entry
	if choice.models, err = a.home.Models(choice.provider+"/", all); err != nil {
		return choice, err
	}
	choice.name, err = a.askModelName(ctx, choice.models, choice.provider, current.Model)
	return choice, err
}

// askProvider offers the provider that is in use as the default.
func (a *app) askProvider(ctx context.Context, current *config.Config) (string, error) {
	names := append(providers.Builtin(), localProvider)
	labels := append(providers.Builtin(), "a local or other OpenAI-compatible server")
	inUse := names[0]
	if client, err := current.Models.Open(""); err == nil {
		inUse, _, _ = strings.Cut(client.Info().Name, "/")
	}
	if !slices.Contains(names, inUse) {
		names, labels = append(names, inUse), append(labels, inUse)
	}
	i, err := a.console.Choose(ctx, "Which provider?", labels, slices.Index(names, inUse))
	return names[i], err
}

// askProviderKey takes no key for an answer only where the provider has one or needs none.
func (a *app) askProviderKey(ctx context.Context, current *config.Config, provider string) (key string, err error) {
	if current.Models.Check(provider+"/any") == nil {
		return a.askKey(ctx, "API key, or Enter to leave it as it is:")
	}
	if provider == localProvider {
		return a.askKey(ctx, "API key, or Enter for none:")
	}
	for key == "" && err == nil {
		key, err = a.askKey(ctx, "API key (it is not shown):")
	}
	return key, err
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
	} else if provider == localProvider {
		a.console.Warn("The server lists no models. Is it running? Most base URLs end in /v1.")
	}
	id, err := a.askText(ctx, "Model", first, nil)
	return provider + "/" + id, err
}
