package markdown

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTextCannotBreakOut(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Escape("a_b [x](y)\n# <i>"), `a\_b \[x\](y) \# \<i\>`},
		{Code("plain"), "`plain`"},
		{Code("a `b`\r\nc"), "`` a `b` c ``"},
		{OneLine(" a\r\n\tb\x1b[2J "), `a b\x1b[2J`},
		{Fence("sh", "x\n````\ny\n"), "`````sh\nx\n````\ny\n`````"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func FuzzPlainGivesBackTheText(f *testing.F) {
	f.Add("a_b \\* `$x`")
	f.Add("x\n```\n````\n\\")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		// What follows must be read as Markdown again, so nothing in the text may leave code open.
		const after, afterRead = "\n\\*", "\n*"
		for source, want := range map[string]string{
			Escape(text):      unbroken(text),
			"a " + Code(text): "a " + Code(text),
			Fence("sh", text): "  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  "),
		} {
			if got := Plain(source + after); got != want+afterRead {
				t.Errorf("%q reads as %q, want %q", source, got, want)
			}
		}
	})
}
