package tools

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
	"unicode/utf8"

	"cairn/agent/model"
)

// Every request carries the definitions.
func TestDefinitionsStaySmall(t *testing.T) {
	for _, info := range []model.Info{{}, {Patches: true}} {
		var offered []model.Tool
		for _, tool := range All() {
			if tool.Suits == nil || tool.Suits(info) {
				offered = append(offered, model.Tool{Name: tool.Name, Doc: tool.Doc, Schema: tool.Schema})
			}
		}
		data, err := json.Marshal(offered)
		t.Logf("%d tools, %d bytes", len(offered), len(data))
		if err != nil || len(data) > 4500 {
			t.Errorf("too big or invalid (%v): %s", err, data)
		}
	}
}

// FuzzPage checks that whatever a site sends is an error, or valid text in proportion to it.
func FuzzPage(f *testing.F) {
	f.Add("text/html", `<table><tr><th colspan=2>a<tr><td rowspan=3>b<td><ol start=7><li><a href=x>c</a></ol></table><pre>d</pre>`)
	f.Add("text/html; charset=shift_jis", "<blockquote><ul><li>\x95\x5c<img src=data:,x>")
	f.Add("", "\xff\xfea\x00")
	f.Fuzz(func(t *testing.T, kind, body string) {
		resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {kind}}, Request: &http.Request{URL: &url.URL{}}}
		result, err := render(t.Context(), resp, []byte(body))
		if text := result.Text; err == nil && (!utf8.ValidString(text) || strings.TrimSpace(text) == "" || len(text) > 100+100*len(body)) {
			t.Errorf("%d bytes became %d: %.200q", len(body), len(text), text)
		}
	})
}

// FuzzGlobDepth checks that the walk of a glob goes as deep as anything that the glob matches.
func FuzzGlobDepth(f *testing.F) {
	f.Add("./{c,*/*/a}.go", "src/deep/a.go")
	f.Add("./*/**", "a/b/c")
	f.Add("a.*", "src/a.go")
	f.Fuzz(func(t *testing.T, pattern, file string) {
		matches, err := globMatcher(pattern)
		folder := path.Dir(file)
		if err == nil && len(pattern) < 40 && fs.ValidPath(file) && folder != "." && matches(file) && !reaches(pattern, folder) {
			t.Errorf("%q matches %q, and does not reach it", pattern, file)
		}
	})
}
