package e2e

import (
	"strings"
	"testing"

	"cairn/e2e/fakemcp"
)

func TestThreadsLeftOpenDoNotPileUpServers(t *testing.T) {
	t.Parallel()
	server := mcpProgram(t, fakemcp.Script{Tools: mcpTools})
	w := NewWorld(t, "")
	agent := w.StartsAgent().Initializes()
	editor := agent.NewThread(Args{"mcpServers": []Args{server.with(Args{"name": "kit", "env": []Args{}}).settings}})
	callsWithStarts := func(want int) {
		t.Helper()
		editor.Says("Get it.")
		w.Model.Calls("mcp__kit__get", Args{"size": 16})
		w.Model.Sees("the end").Says("Got it.")
		editor.SeesTurnEnd("Got it.")
		if starts := strings.Count(server.journal(), "start "); starts != want {
			t.Fatalf("the server has started %d times, want %d", starts, want)
		}
	}
	opens := func(threads int) {
		for range threads {
			agent.NewThread()
		}
	}

	callsWithStarts(1)
	opens(15)
	callsWithStarts(1)
	opens(16)
	editor.Says("/mcp")
	editor.SeesTurnEnd("the next call reconnects")
	callsWithStarts(2)
}
