package edit

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cairn/agent/workspace"
)

func TestReplacement(t *testing.T) {
	for _, c := range []struct{ name, text, old, new, want, fails string }{
		{name: "deeper lines get tabs", text: "if a {\n\tb()\n}\n", old: "  b()", new: "  if c {\n    b()\n  }", want: "if a {\n\tif c {\n\t\tb()\n\t}\n}\n"},
		{name: "a dedented block is indented again", text: "class A:\n    def f():\n        x\n", old: "def f():\n    x", new: "def f():\n    y\n    if y:\n        z", want: "class A:\n    def f():\n        y\n        if y:\n            z\n"},
		{name: "a shallower line gets tabs", text: "\t\ta\n\t\tb\n", old: "        a\n        b\n", new: "        a\n    }\n", want: "\t\ta\n\t}\n"},
		{name: "context keeps its endings", text: "a\r\nb\nc\r\nd", old: "a\nb\nc\nd", new: "a\nb\nC\nd", want: "a\r\nb\nC\r\nd"},
		{name: "a final newline is not invented", text: "a\n\tb", old: "  b\n", new: "  c\n", want: "a\n\tc"},
		{name: "an undecodable byte may be context", text: "caf\xe9\nx\n", old: "caf\uFFFD\nx", new: "caf\uFFFD\ny", want: "caf\xe9\ny\n"},
		{name: "overlapping matches are ambiguous", text: "a\na\na\n", old: "a\na", new: "b", fails: "lines 1, 2"},
		{name: "loose matches must be unique", text: "\ta b\n\ta b\n", old: "a  b", new: "c", fails: "lines 1, 2"},
		{name: "half a Shift-JIS character", text: "\x95\\n", old: `\n`, new: "x", fails: "inside a character"},
	} {
		got, _, err := Replacement{Old: c.old, New: c.new}.Apply(c.text)
		if got != c.want || (err == nil) != (c.fails == "") || err != nil && !strings.Contains(err.Error(), c.fails) {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
}

func textOf(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 20), func(s []string) string { return strings.Join(s, "") })
}

func TestExactReplacementIsPlainReplacementWhateverTheEndings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := textOf("a", "b", " ", "\t", "\n", "\r\n").Draw(t, "text") + "a"
		view := workspace.ToLF(text)
		from := rapid.IntRange(0, len(view)-1).Draw(t, "from")
		old := view[from:rapid.IntRange(from+1, len(view)).Draw(t, "to")]
		replacement := textOf("a", "$1", " ", "\t", "\n").Filter(func(s string) bool { return s != old }).Draw(t, "new")
		got, outcome, err := Replacement{Old: old, New: replacement, All: true}.Apply(text)
		if err != nil || outcome.Count != strings.Count(view, old) || workspace.ToLF(got) != strings.ReplaceAll(view, old, replacement) {
			t.Fatalf("got %q, %v, %v", got, outcome, err)
		}
		if text == view && got != workspace.ToLF(got) {
			t.Fatalf("CRLF appeared in %q", got)
		}
	})
}

func TestPatchChangesOnlyItsLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		eol := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "eol")
		patch, before, after := "*** Begin Patch\n*** Update File: f\n@@\n top\n", "top"+eol, "top"+eol
		for range rapid.IntRange(1, 12).Draw(t, "lines") {
			op, line := rapid.SampledFrom([]string{" ", "-", "+"}).Draw(t, "op"), textOf("a", " ", "\t", "+", "@@").Draw(t, "line")
			patch += op + line + "\n"
			if op != "+" {
				before += line + eol
			}
			if op != "-" {
				after += line + eol
			}
		}
		files, err := ParsePatch(patch + "*** End Patch")
		if err != nil {
			t.Fatal(err)
		}
		if got, loose, err := files[0].Apply("x\ry" + eol + before + "end"); got != "x\ry"+eol+after+"end" || loose || err != nil {
			t.Fatalf("got %q, %v, %v; want %q", got, loose, err, after)
		}
	})
}

func TestPatchFindsItsPlace(t *testing.T) {
	const text = "func a() {\n\treturn\n}\nfunc b() {\n\treturn\n}\n"
	for hunks, want := range map[string]string{
		"@@ func b() {\n-\treturn\n+\tx":         "func a() {\n\treturn\n}\nfunc b() {\n\tx\n}\n",
		"@@ func b\n-    return\n+    x":         "func a() {\n\treturn\n}\nfunc b() {\n\tx\n}\n",
		"@@ func a() {\n+\tx":                    "func a() {\n\tx\n\treturn\n}\nfunc b() {\n\treturn\n}\n",
		"-}\n+} // b\n*** End of File":           "func a() {\n\treturn\n}\nfunc b() {\n\treturn\n} // b\n",
		"@@\n-\treturn\n\n@@\n-\treturn\n+\tx\n": "func a() {\n}\nfunc b() {\n\tx\n}\n",
		"@@ func c() {\n-\treturn":               "", // either could be meant
	} {
		files, err := ParsePatch("*** Begin Patch\n*** Update File: f\n" + hunks + "\n*** End Patch\n")
		if err != nil {
			t.Fatal(err)
		}
		if got, _, err := files[0].Apply(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", hunks, got, err)
		}
	}
}

func FuzzReplacement(f *testing.F) {
	f.Add("a\r\n\tb “c” \nd", "  b \"c\"\nd", "x\n    y")
	f.Fuzz(func(t *testing.T, text, old, replacement string) {
		got, _, err := Replacement{Old: old, New: replacement}.Apply(text)
		if err != nil {
			return
		}
		old, replacement = workspace.ToLF(old), workspace.ToLF(replacement)
		exact := findExact(text, old, true)
		if s := slices.Concat(exact, findLoose(text, old))[0]; !strings.HasPrefix(got, text[:s.start]) || !strings.HasSuffix(got, text[s.end:]) {
			t.Fatalf("bytes outside the match changed: %q", got)
		}
		want := strings.Replace(workspace.ToLF(text), old, replacement, 1)
		if len(exact) > 0 && withoutCR(got) != withoutCR(want) {
			t.Fatalf("got %q, want %q but for line endings", got, want)
		}
		if len(exact) == 0 && !strings.Contains(gist(got), gist(replacement)) {
			t.Fatalf("%q lacks the new text", got)
		}
	})
}

func withoutCR(text string) string { return strings.ReplaceAll(text, "\r", "") }

func FuzzOverwrite(f *testing.F) {
	f.Add("a\r\n\tb\nc", "a\n\tb\n  d\n")
	f.Fuzz(func(t *testing.T, text, content string) {
		if got := Overwrite(text, content); withoutCR(got) != withoutCR(content) {
			t.Fatalf("got %q", got)
		}
	})
}

// FuzzPatch checks that hunks which fit exactly change a file by just the lines that they name.
func FuzzPatch(f *testing.F) {
	f.Add("*** Update File: f\n*** Move to: g\n@@ a\n a\n-b\n+c\n*** End of File\n*** Add File: h\n+x", "a\nb\n")
	f.Fuzz(func(t *testing.T, body, text string) {
		files, _ := ParsePatch("*** Begin Patch\n" + body + "\n*** End Patch")
		for _, file := range files {
			got, loose, err := file.Apply(text)
			if file.Path == "" || err == nil && len(file.hunks) == 0 && got != text {
				t.Fatalf("%+v made %q", file, got)
			}
			before, after := []string{text}, []string{got}
			for _, h := range file.hunks {
				before, after = append(before, h.new...), append(after, h.old...)
			}
			if err == nil && !loose && !slices.Equal(sortedLines(before), sortedLines(after)) {
				t.Fatalf("%+v made %q", file, got)
			}
		}
	})
}

// sortedLines leaves out the empty ones.
func sortedLines(texts []string) []string {
	return slices.Sorted(strings.FieldsFuncSeq(withoutCR(strings.Join(texts, "\n")), func(r rune) bool { return r == '\n' }))
}
