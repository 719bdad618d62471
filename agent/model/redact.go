package model

import "strings"

// Redacted stands in for a provider's key.
const Redacted = "[redacted]"

// IsKey tells a key from a placeholder such as "none". To blank that out would garble ordinary text.
func IsKey(value string) bool { return len(value) >= 8 }

// Redact blanks the keys out of text.
func Redact(text string, keys []string) string {
	for _, key := range keys {
		if IsKey(key) {
			text = strings.ReplaceAll(text, key, Redacted)
		}
	}
	return text
}
