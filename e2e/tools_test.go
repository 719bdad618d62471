//go:build unix

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
)

func TestSearchSaysWhatItDidNotSearch(t *testing.T) {
	t.Parallel()
	u := startToolUser(t, "-- src/deep/a.go --\npin\n-- src/b.go --\n-- c.go --\n")
	u.WriteFile("blob", "pin\x00")
	u.uses("grep", Args{"pattern": "pin", "path": "blob"}, "No matches.", "1 binary or unreadable")
	u.uses("grep", Args{"pattern": "pin", "glob": "*.rs"}, "No files", "*.rs")
	for _, glob := range []string{"deep/*.go", "src/**/*.go"} {
		u.uses("grep", Args{"pattern": "pin", "path": "src", "glob": glob}, "src/deep/a.go:1:pin")
	}
	for pattern, want := range map[string]string{"./*.go": "c.go", "*/*.go": "src/b.go", "{c,*/*/a}.go": "c.go\nsrc/deep/a.go", "src/deep/": "src/deep/a.go"} {
		if got := u.uses("glob", Args{"pattern": pattern}); got != want {
			t.Errorf("%s found %q", pattern, got)
		}
	}
	u.uses("ls", Args{})
	u.SeesCard("List the project folder", "completed")
}

func TestPatchAnchorIsNotTheStartOfALongerName(t *testing.T) {
	t.Parallel()
	u := startToolUser(t, "-- a.py --\ndef run_all():\n    pass\ndef run():\n    pass\n")
	u.uses("apply_patch", Args{"input": "*** Begin Patch\n*** Update File: a.py\n@@ def run\n-    pass\n+    go()\n*** End Patch"}, "Updated")
	u.HasFile("a.py", "def run_all():\n    pass\ndef run():\n    go()\n")
}

func TestFetchedPageGrowsNoFasterThanItsSource(t *testing.T) {
	t.Parallel()
	pages := []struct{ html, want string }{
		{`<table><tr><th>a<th>b<tr><td colspan=2>wide<tr><td>1<br>2<td>3</table>`, "| a | b |"},
		{`<table><tr><th>a|b<th><code>c|d</code></table>_e_`, "| a\\|b | `c\\|d` |"},
		{`<table><tr><td>12<td>34<tr><td><ul><li>x</ul></table>`, "12\n\n34"},
		{`<table><tr><td colspan=1000000 rowspan=1000000>spread</table>`, "spread"},
		{`<table><tr><td>` + strings.Repeat("long ", 400) + strings.Repeat("<tr><td>x", 400) + `</table>`, "| x |"},
		{`<img alt=logo src="data:image/png;base64,` + strings.Repeat("A", 20_000) + `">text`, "![logo](data:"},
		{strings.Repeat("<blockquote>", 400) + strings.Repeat("<p>x", 100), "> x"},
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, pages[i].html)
	}))
	t.Cleanup(site.Close)
	u := startToolUser(t, "")
	for i, page := range pages {
		if got := u.uses("web_fetch", Args{"url": site.URL + "/" + strconv.Itoa(i)}); len(got) > 10_000 || !strings.Contains(got, page.want) {
			t.Errorf("page %d became %d bytes, want %q in: %.200q", i, len(got), page.want, got)
		}
	}
}
