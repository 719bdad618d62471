package markdown

import "testing"

func TestTextCannotBreakOut(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Escape("a_b [x](y)\n# <i>"), `a\_b \[x\](y) \# \<i\>`},
		{Code("plain"), "`plain`"},
		{Code("a `b`\r\nc"), "`` a `b` c ``"},
		{Line(" a\r\n\tb\x1b[2J "), `a b\x1b[2J`},
		{Fence("sh", "x\n````\ny\n"), "`````sh\nx\n````\ny\n`````"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
