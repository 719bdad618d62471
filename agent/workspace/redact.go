package workspace

import (
	"bytes"
	"unicode/utf8"

	"cairn/agent/model"
)

// redactor blanks keys out of a stream. It also holds back an unfinished character, so that each
// piece that it lets through stands alone.
type redactor struct {
	keys [][]byte
	held []byte
}

func newRedactor(keys []string) *redactor {
	r := &redactor{}
	for _, key := range keys {
		r.keys = append(r.keys, []byte(key))
	}
	return r
}

// pass returns what is safe to show after p has arrived.
func (r *redactor) pass(p []byte) []byte {
	if len(r.held) > 0 {
		p = append(r.held, p...)
	}
	for _, key := range r.keys {
		if bytes.Contains(p, key) {
			p = bytes.ReplaceAll(p, key, []byte(model.Redacted))
		}
	}
	hold := 0
	for n := 1; n < utf8.UTFMax && n <= len(p); n++ {
		if !utf8.FullRune(p[len(p)-n:]) {
			hold = n
		}
	}
	for _, key := range r.keys {
		hold = max(hold, begun(p, key))
	}
	r.held = bytes.Clone(p[len(p)-hold:])
	return p[:len(p)-hold]
}

// flush returns what was held back, once no more is to come.
func (r *redactor) flush() []byte {
	held := r.held
	r.held = nil
	return held
}

// begun returns how many bytes at the end of p may be the start of word.
func begun(p, word []byte) int {
	for n := min(len(word)-1, len(p)); n > 0; n-- {
		if bytes.HasSuffix(p, word[:n]) {
			return n
		}
	}
	return 0
}
