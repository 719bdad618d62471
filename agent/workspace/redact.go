package workspace

import (
	"bytes"
	"unicode/utf8"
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

// pass returns what is safe to show after p has arrived. At the end, so is what r still holds.
func (r *redactor) pass(p []byte) []byte {
	if len(r.held) > 0 {
		p = append(r.held, p...)
	}
	for _, key := range r.keys {
		if bytes.Contains(p, key) {
			p = bytes.ReplaceAll(p, key, []byte("[redacted]"))
		}
	}
	hold := 0
	for n := 1; n < utf8.UTFMax && n <= len(p); n++ {
		if !utf8.FullRune(p[len(p)-n:]) {
			hold = n
		}
	}
	for _, key := range r.keys {
		for n := min(len(key)-1, len(p)); n > hold; n-- {
			if bytes.HasSuffix(p, key[:n]) {
				hold = n
			}
		}
	}
	r.held = bytes.Clone(p[len(p)-hold:])
	return p[:len(p)-hold]
}
