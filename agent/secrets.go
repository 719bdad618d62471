package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"cairn/agent/model"
	"cairn/permissions"
)

// keys returns the provider keys. Blanking out a placeholder like "lm-studio" would garble the
// user's files, so the bar is higher here than for logs.
func (s *session) keys() []string {
	const shortest = 12
	keys := s.setup.Load().Keys
	if keys == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(keys()), func(key string) bool { return len(key) < shortest })
}

// learnKey fetches the model's key before a turn records anything that may quote it. The prompt
// is not saved yet, so it does not wait for the user to unlock a keyring.
func (t *Thread) learnKey(ctx context.Context) {
	if models := t.setup.Load().Models; models != nil {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		models.Unlock(ctx, t.choices().Model)
	}
}

// encodeRedacted takes provider keys out of the event as well as its encoding, so that the model
// sees the same before and after a restart.
func encodeRedacted(ev event, keys []string) ([]byte, error) {
	data, err := encodeJSON(ev)
	if err != nil || !holdsKey(data, keys) {
		return data, err
	}
	data = []byte(model.Redact(string(data), keys))
	return data, json.Unmarshal(data, ev)
}

func holdsKey(data []byte, keys []string) bool {
	for _, key := range keys {
		if bytes.Contains(data, []byte(key)) {
			return true
		}
	}
	return false
}

// editsSecret reports whether a call's arguments may hold lines of a secret file. An edit that is
// malformed has no paths, so any word of it counts as one.
func (s step) editsSecret(policy *permissions.Policy) bool {
	if s.err != nil && slices.Contains(editTools, s.made.Name) {
		words := strings.FieldsFunc(s.made.Args, func(r rune) bool { return strings.ContainsRune(" \n\"\\", r) })
		return slices.ContainsFunc(words, permissions.SecretName)
	}
	return s.Action.Kind == permissions.Edit && slices.ContainsFunc(s.Action.Paths, policy.Secret)
}
