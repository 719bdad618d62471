package acp

import (
	"strings"
	"testing"
)

// FuzzExcerpt checks that both sides lose the same text, and begin at the start of a line.
func FuzzExcerpt(f *testing.F) {
	lines := strings.Repeat("line\n", 6)
	f.Add(lines, "old", "new", lines)
	f.Add("", "", "\n", lines)
	f.Fuzz(func(t *testing.T, start, from, to, end string) {
		before, after := start+from+end, start+to+end
		a, b := excerpt(before, after)
		head := ""
		for line := range strings.Lines(before + "\n") {
			if tail, ok := strings.CutPrefix(before, head+a); ok && head+b+tail == after {
				return
			}
			head += line
		}
		t.Errorf("%q and %q became %q and %q", before, after, a, b)
	})
}
