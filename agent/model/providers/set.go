// Package providers finds models by name: in the built-in providers, the settings, the catalogue, and
// what local servers say of themselves. A key is only ever given to its own provider.
package providers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cairn/agent/model"
	"cairn/agent/model/wire"
)

// Config is what a [Set] is made from.
type Config struct {
	Default   string // provider/model; empty picks one by the keys that are set
	Providers map[string]Provider
	Getenv    func(string) string
	// StoredKey returns the key that a login saved. It may be nil or slow, and is called only when a request is due.
	StoredKey func(ctx context.Context, provider string) (string, error)
	// HasStoredKey must be cheap. It may be nil.
	HasStoredKey func(provider string) bool
}

func (c *Config) variable(name string) string {
	if name == "" || c.Getenv == nil {
		return ""
	}
	return strings.TrimSpace(c.Getenv(name))
}

// Set is the [model.Directory] of one configuration.
type Set struct {
	config  Config
	servers []*server
	secrets secrets

	mu      sync.Mutex
	clients map[string]*wire.Client
}

// New checks the configuration. It uses neither the network nor the keyring.
func New(config Config) (*Set, error) {
	set := &Set{config: config, clients: map[string]*wire.Client{}}
	all := slices.Clone(presets)
	for _, name := range slices.Sorted(maps.Keys(config.Providers)) {
		if name == "" || strings.Contains(name, "/") {
			return nil, fmt.Errorf("provider %q: its name cannot be empty or hold a slash", name)
		}
		if !slices.ContainsFunc(presets, func(p preset) bool { return p.name == name }) {
			all = append(all, preset{name: name})
		}
	}
	for _, p := range all {
		s, err := newServer(&set.config, &set.secrets, p)
		if err != nil {
			return nil, fmt.Errorf("provider %q: %w", p.name, err)
		}
		if strings.HasPrefix(config.Default, p.name+"/") {
			s.wanted.Store(true)
		}
		set.servers = append(set.servers, s)
	}
	return set, nil
}

// Open returns a model, the same client each time. A missing key is reported by its first request.
func (set *Set) Open(name string) (model.Client, error) {
	s, id, err := set.find(name)
	if err != nil {
		return nil, err
	}
	s.wanted.Store(true)
	name = s.preset.name + "/" + id
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.clients[name] == nil {
		set.clients[name] = s.open(id)
	}
	return set.clients[name], nil
}

// Unlock fetches a model's key, which [Set.Keys] includes from then on.
func (set *Set) Unlock(ctx context.Context, name string) {
	if s, _, err := set.find(name); err == nil {
		_, _ = s.key(ctx)
	}
}

// Check reports whether a model can be named and has a key or needs none.
func (set *Set) Check(name string) error {
	s, _, err := set.find(name)
	if err == nil && !s.usable() {
		return s.noKey()
	}
	return err
}

func (set *Set) find(name string) (*server, string, error) {
	if name = cmp.Or(name, set.config.Default); name == "" {
		return set.pick()
	}
	provider, id, _ := strings.Cut(name, "/")
	i := slices.IndexFunc(set.servers, func(s *server) bool { return s.preset.name == provider })
	if i < 0 || id == "" {
		names := wire.Map(set.servers, func(s *server) string { return s.preset.name })
		return nil, "", &model.Error{Message: fmt.Sprintf("There is no model %q. Write provider/model, where the provider is one of %s.", name, strings.Join(names, ", "))}
	}
	return set.servers[i], id, nil
}

// pick chooses a model for a user who has named none.
func (set *Set) pick() (*server, string, error) {
	offers := func(s *server) bool { return s.usable() && len(s.models()) > 0 }
	// A server that only says it is OpenAI is surer to speak Chat Completions than Responses.
	i := slices.IndexFunc(set.servers, func(s *server) bool { return offers(s) && (s.preset.name != "openai" || s.hasKey()) })
	if i >= 0 {
		_, id, _ := strings.Cut(set.servers[i].models()[0].Name, "/")
		return set.servers[i], id, nil
	}
	if i = slices.IndexFunc(set.servers, func(s *server) bool { return s.usable() && s.wanted.Load() && s.preset.name != "openai" }); i >= 0 {
		return nil, "", &model.Error{Message: fmt.Sprintf(`No model is chosen: set CAIRN_MODEL, or "model" in the settings, to %s/NAME.`, set.servers[i].preset.name)}
	}
	return nil, "", &model.Error{Kind: model.NoKey, Message: "There is no API key: set ANTHROPIC_API_KEY or OPENAI_API_KEY, or run `cairn login`. " +
		"For a local server, run `cairn init`, or name its model in CAIRN_MODEL, as in ollama/qwen3-coder."}
}

// Known lists the models that the user's keys reach, and any that have been opened.
func (set *Set) Known() []model.Info {
	_, _ = set.Open("") // lists the default too, if there is one
	set.mu.Lock()
	defer set.mu.Unlock()
	opened := slices.Sorted(maps.Keys(set.clients))
	var known []model.Info
	for _, s := range set.servers {
		if !s.usable() {
			continue
		}
		known = append(known, s.models()...)
		for _, name := range opened {
			isListed := func(info model.Info) bool { return info.Name == name }
			if strings.HasPrefix(name, s.preset.name+"/") && !slices.ContainsFunc(known, isListed) {
				known = append(known, set.clients[name].Info())
			}
		}
	}
	return known
}

// Keys returns every key that is known so far, to be redacted. The caller must not change the list.
func (set *Set) Keys() []string { return set.secrets.all() }
