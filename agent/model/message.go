package model

import (
	"bytes"
	"crypto/rand"
	"strings"
	"sync/atomic"
)

// NewCallID returns a fresh id for a call. Nine alphanumerics suit every API.
func NewCallID() string { return rand.Text()[:9] }

// Text returns the message's text parts, joined.
func (m *Message) Text() string {
	var texts []string
	for _, p := range m.Parts {
		if p.Kind == Text && p.Text != "" {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// Memo is where a client keeps the encoding of the conversation that starts with the message.
// Requests that run at once share it.
func (m *Message) Memo() *atomic.Value { return &m.memo }

// Equal reports whether two definitions are the same, byte for byte.
func (t Tool) Equal(other Tool) bool {
	return t.Name == other.Name && t.Doc == other.Doc && bytes.Equal(t.Schema, other.Schema)
}
