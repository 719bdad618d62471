package providers

import (
	"slices"
	"strings"
	"sync"

	"cairn/agent/model"
)

// secrets gathers keys: those of the variables and settings at once, and a stored one when it is read.
type secrets struct {
	mu   sync.Mutex
	keys []string
}

func (s *secrets) add(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if model.IsKey(key) && !slices.Contains(s.keys, key) {
		s.keys = append(s.keys, key)
	}
}

func (s *secrets) addEntry(entry Provider) {
	s.add(strings.TrimSpace(entry.APIKey))
	for name, value := range entry.Headers {
		if name = strings.ToLower(name); strings.Contains(name, "auth") || strings.Contains(name, "key") || strings.Contains(name, "token") {
			s.add(value[strings.LastIndex(value, " ")+1:]) // without "Bearer"
		}
	}
}

func (s *secrets) all() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.keys)
}
