package main

import (
	"strings"
	"testing"

	"cairn/checkpoint/pgtest"
	"cairn/e2e"
	"cairn/e2e/fakemodel"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// extended stands in for cairn too, which saves building a second program.
func extended(t *testing.T) string { return e2e.Build(t, "cairn/e2e/bench/extended") }

// The case "limits" cannot be shrunk. In a soak, a side question must follow its cancel in time,
// which a busy machine does not promise.
func TestCasesRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options
		want string
	}{
		"standard": {options{}, "| tool calls in that replay | 12 |"},
		"scale":    {options{scale: true, cases: "long|terminal|many|repository|parallel"}, "`durable resume` to its request, 12 files changed"},
		"huge":     {options{scale: true, cases: "files|input|unread"}, "an MCP result"},
		"postgres": {options{scale: true, only: "cairn-postgres", cases: "long|many|distant", postgres: pgtest.Database(t)}, "20 ms away"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.cairn, c.api, c.quick = extended(t), string(fakemodel.Chat), true
			c.extended = c.cairn
			results, err := run(c.options)
			if err != nil {
				t.Fatal(err)
			}
			e2e.Contains(t, "the table", results.String(), c.want)
		})
	}
}

func TestWorkThatWasNotDoneFailsTheCase(t *testing.T) {
	t.Parallel()
	idle := cairn(extended(t), fakemodel.Chat, "")
	idle.read = tool("no_such_tool", "path")
	b := newBench(idle, t.TempDir(), quickSize, &results{})
	defer b.close()
	if err := attempt(func() { steps(b) }); err == nil || !strings.Contains(err.Error(), "the end of file 0") {
		t.Fatalf("got %v, want a complaint about the file's missing text", err)
	}
}
