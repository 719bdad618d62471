package providers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"cairn/agent/model"
	"cairn/agent/model/wire"
)

const (
	defaultIdleTimeout = 5 * time.Minute
	defaultRetries     = 5
)

// server is a provider with its preset, settings and variables put together.
type server struct {
	Provider
	preset  preset
	config  *Config
	secrets *secrets
	account string // the name under which its key may be stored; empty if it gets none
	hosted  bool   // at its vendor's own address, so it needs a key
	keyHelp string

	wanted atomic.Bool                    // the user has named it, so it may be asked for its models
	found  atomic.Pointer[map[string]int] // the models that it listed, with their windows or 0
	menu   atomic.Pointer[menu]
}

// menu is the models that a server offers, with what they depend on. Each prompt asks for them.
type menu struct {
	found  *map[string]int
	hasKey bool
	models []model.Info
}

func newServer(config *Config, secrets *secrets, p preset) (*server, error) {
	entry, named := config.Providers[p.name]
	if err := entry.Validate(); err != nil {
		return nil, err
	}
	secrets.add(config.variable(p.keyVar))
	secrets.addEntry(entry)
	s := &server{Provider: entry, preset: p, config: config, secrets: secrets, account: cmp.Or(p.account, p.name)}
	s.BaseURL = strings.TrimRight(s.BaseURL, "/")
	if fromEnv := strings.TrimRight(config.variable(p.urlVar), "/"); fromEnv != "" {
		if err := checkURL(p.urlVar, fromEnv); err != nil {
			return nil, err
		}
		if s.BaseURL != "" && s.BaseURL != fromEnv {
			s.APIKey, s.Headers = "", nil // they are for the server that the settings name
		}
		s.BaseURL, named = fromEnv, true
	} else if p.keyVar != "" && s.BaseURL != "" && s.BaseURL != p.url {
		// Settings, perhaps a project's, have moved the provider. The vendor's key stays behind.
		s.account, p.keyVar = "", ""
	}
	s.wanted.Store(named)
	if s.BaseURL = cmp.Or(s.BaseURL, p.url); s.BaseURL == "" {
		return nil, fmt.Errorf("%q is missing", "baseUrl")
	}
	s.hosted = p.account != "" && s.BaseURL == p.url
	s.API, s.APIKey = cmp.Or(s.API, p.api, chatAPI), cmp.Or(config.variable(p.keyVar), strings.TrimSpace(s.APIKey))
	s.keyHelp = fmt.Sprintf(`set "apiKey" for the provider %q in the settings`, p.name)
	if p.keyVar != "" {
		s.keyHelp = fmt.Sprintf("set %s, or run `cairn login`", p.keyVar)
	} else if _, inSettings := config.Providers[p.name]; inSettings && s.account != "" {
		s.keyHelp += fmt.Sprintf(", or run `cairn login %s`", s.account)
	}
	s.ThinkingFormat, s.Reasoning = cmp.Or(s.ThinkingFormat, p.quirks.ThinkingFormat), cmp.Or(s.Reasoning, p.quirks.Reasoning)
	if s.hosted && p.account == "openai" {
		s.MaxTokensField = cmp.Or(s.MaxTokensField, "max_completion_tokens")
	} else if s.API == chatAPI && p.account != "openai" && p.account != "moonshot" {
		s.Omit = append(slices.Clip(s.Omit), "prompt_cache_key") // strict servers refuse what they do not know
	}
	return s, nil
}

func (s *server) hasKey() bool {
	return s.APIKey != "" || s.account != "" && s.config.HasStoredKey != nil && s.config.HasStoredKey(s.account)
}

func (s *server) usable() bool { return s.hasKey() || !s.hosted }

// key is read for each request, so that a login or logout takes effect at once.
func (s *server) key(ctx context.Context) (string, error) {
	key := s.APIKey
	if key == "" && s.account != "" && s.config.StoredKey != nil && (s.config.HasStoredKey == nil || s.hasKey()) {
		var err error
		if key, err = s.config.StoredKey(ctx, s.account); err != nil {
			return "", err
		}
		s.secrets.add(key)
	}
	if key == "" && s.hosted {
		return "", s.noKey()
	}
	return key, nil
}

func (s *server) noKey() error {
	return &model.Error{Kind: model.NoKey, Message: fmt.Sprintf("There is no key for %s: %s.", s.preset.name, s.keyHelp)}
}

// models returns what to offer, the default first: the settings' models, then the server's or the catalogue's.
func (s *server) models() []model.Info {
	now := menu{found: s.found.Load(), hasKey: s.hasKey()}
	if was := s.menu.Load(); was != nil && was.found == now.found && was.hasKey == now.hasKey {
		return was.models
	}
	seen := map[string]bool{}
	for _, f := range s.offers(now.found, now.hasKey) {
		if !seen[f.id] {
			seen[f.id], now.models = true, append(now.models, s.info(f))
		}
	}
	s.menu.Store(new(now))
	return now.models
}

func (s *server) offers(found *map[string]int, hasKey bool) []facts {
	ids := slices.Sorted(maps.Keys(s.Models))
	if found != nil {
		for usual := range listed(s.preset.account + "/") { // a gateway's models come in the vendor's order
			if _, has := (*found)[usual.id]; has {
				ids = append(ids, usual.id)
			}
		}
		ids = append(ids, slices.Sorted(maps.Keys(*found))...)
	}
	all := wire.Map(ids, s.lookUp)
	// The vendor's models are not listed twice, under both of its APIs.
	if found == nil && s.preset.account == s.preset.name && hasKey {
		all = slices.AppendSeq(all, listed(s.preset.name+"/"))
	}
	return all
}

func (s *server) lookUp(id string) facts {
	// A gateway serves the vendor's models under their own names.
	return lookUp(cmp.Or(s.preset.account, strings.TrimSuffix(s.API, "-chat")), id)
}

func (s *server) info(f facts) model.Info {
	m := s.Models[f.id]
	window := cmp.Or(m.ContextWindow, f.window, defaultWindow)
	if found := s.found.Load(); found != nil && (*found)[f.id] > 0 {
		window = min((*found)[f.id], cmp.Or(m.ContextWindow, (*found)[f.id]))
	}
	return model.Info{
		Name: s.preset.name + "/" + f.id, Title: cmp.Or(m.Name, f.title), Window: window, MaxOutput: cmp.Or(m.MaxOutput, f.maxOutput),
		Cap: m.MaxOutput, Thinks: *cmp.Or(m.Thinks, &f.thinks), Patches: *cmp.Or(m.Patches, new(trainedOnPatches(f.id))),
	}
}

func (s *server) open(id string) *wire.Client {
	f, m := s.lookUp(id), s.Models[id]
	info := s.info(f)
	opts := wire.Options{Quirks: s.Quirks, ID: id, Thinks: info.Thinks, Levels: f.levels, Images: *cmp.Or(m.Images, &f.images), MaxOutput: info.MaxOutput}
	if s.API == messagesAPI && f.needsBudget() {
		opts.ThinkingFormat = cmp.Or(opts.ThinkingFormat, "budget")
	}
	if s.preset.name == "openrouter" && strings.HasPrefix(id, "anthropic/") {
		opts.Body = map[string]any{"cache_control": map[string]any{"type": "ephemeral"}} // Claude caches only on request
		maps.Copy(opts.Body, s.Body)
	}
	return wire.New(wire.Target{
		Options: opts, API: apiNamed(s.API), Info: func() model.Info { return s.info(f) }, Price: *cmp.Or(m.Price, &f.price),
		BaseURL: s.BaseURL, Headers: s.Headers, Key: s.key, KeyHelp: s.keyHelp,
		IdleTimeout: cmp.Or(time.Duration(s.IdleTimeoutMs)*time.Millisecond, defaultIdleTimeout),
		Retries:     *cmp.Or(s.MaxRetries, new(defaultRetries)),
	})
}
