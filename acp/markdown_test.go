package acp

import (
	"regexp"
	"strings"
	"testing"
)

func TestTitlesStayText(t *testing.T) {
	for title, want := range map[string]string{
		"Read pkg/my_file.go":          "Read pkg/my_file.go",
		"mcp__repo__list_files":        "mcp__repo__list_files",
		"Read pkg/__init__.py":         "Read `pkg/__init__.py`",
		"Find **/*.go":                 "Find `**/*.go`",
		"Search for a`b":               "Search for `` a`b ``",
		"Open ![x](http://x) <b>\nnow": "Open `![x](http://x)` `<b>` now",
		"# Big":                        "`#` Big",
		"Read a\u202eb":                "Read `a\\u202eb`",
	} {
		if got := inline(title); got != want {
			t.Errorf("%q: got %q, want %q", title, got, want)
		}
	}
}

func TestErrorsStayText(t *testing.T) {
	for text, want := range map[string]string{
		"Set OPENAI_API_KEY, or run `cairn login`.": "Set OPENAI_API_KEY, or run `cairn login`.",
		"502: <html> ![x](y)\nuse --jinja":          "502: `<html>` `![x](y)`\n\nuse `--jinja`",
		"a ` <b>":                                   "a \\` `<b>`",
	} {
		if got := prose(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// FuzzTitle checks that a title is one line, with no markup outside its code spans.
func FuzzTitle(f *testing.F) {
	f.Add("# Open ![x](http://x)\n<b> a`b *now*")
	spans := regexp.MustCompile("`+ \\S+ `+|`\\S+`")
	f.Fuzz(func(t *testing.T, title string) {
		if got := inline(title); strings.ContainsAny(spans.ReplaceAllString(got, ""), "\r\n\\*[<&~") {
			t.Errorf("%q became %q", title, got)
		}
	})
}
