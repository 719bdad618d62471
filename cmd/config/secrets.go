package config

import (
	"os"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"cairn/agent/model"
	"cairn/agent/model/providers"
	"cairn/agent/workspace"
)

const databaseVariable = "CAIRN_DATABASE_URL"

// secrets are the provider keys and the database's location, and the variables that carry them.
type secrets struct {
	variables []string
	values    []string
}

func standardSecrets() secrets {
	var s secrets
	for _, name := range append(providers.KeyVariables(), databaseVariable,
		"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS") {
		s.addVariable(name, os.Getenv(name))
	}
	return s
}

func (s *secrets) addVariable(name, value string) {
	s.variables = append(s.variables, name)
	s.addValue(value)
}

func (s *secrets) addValue(value string) {
	if model.IsKey(value) && !slices.Contains(s.values, value) {
		s.values = append(s.values, value)
	}
}

func (s *secrets) clone() secrets { return secrets{slices.Clone(s.variables), slices.Clone(s.values)} }

// addFrom notes the variables that a document, not yet expanded, takes its secrets from.
func (s *secrets) addFrom(d *document) {
	eachString(&d.root, nil, func(_ *hujson.Value, where at, text string) {
		substitute(text, func(v variable) string {
			switch {
			case holdsKey(where):
				s.addVariable(v.name, getenv(v.name))
			case where.under("database") && soundsSecret(v.name):
				// A password is often a common word, so only its variable is hidden.
				s.variables = append(s.variables, v.name)
			}
			return ""
		})
	})
}

// holdsKey reports whether a setting carries a provider's key.
func holdsKey(where at) bool {
	if !where.under("providers") || len(where) < 3 {
		return false
	}
	return where[2] == "apiKey" || where[2] == "headers" && soundsSecret(where[len(where)-1])
}

func soundsSecret(name string) bool {
	return slices.ContainsFunc([]string{"key", "token", "auth", "secret", "pass"}, func(word string) bool {
		return strings.Contains(strings.ToLower(name), word)
	})
}

// covers reports whether a variable is secret, by its name or because it holds a copy of a secret.
func (s *secrets) covers(name, value string) bool {
	// Windows ignores the case of names.
	return slices.ContainsFunc(s.variables, func(v string) bool { return strings.EqualFold(v, name) }) ||
		slices.Contains(s.values, value)
}

// Env returns the environment of commands and MCP servers: the user's, less the secrets.
func (c *Config) Env() []string {
	return slices.DeleteFunc(slices.Clone(workspace.UserEnv()), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return c.secrets.covers(name, value)
	})
}

// Keys returns the values that must reach no log, trace or store.
func (c *Config) Keys() []string {
	all := c.secrets.clone()
	for _, key := range c.Models.Keys() {
		all.addValue(key)
	}
	return all.values
}

// Keys returns the secrets of all the settings that have been loaded.
func (h *Home) Keys() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	keys := standardSecrets().values
	for _, c := range h.loaded {
		keys = append(keys, c.Keys()...)
	}
	return keys
}
