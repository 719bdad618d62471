package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cairn/e2e/fakemcp"
)

func TestMCPAbsentServersAreNamedAndLateOnesJoin(t *testing.T) {
	t.Parallel()
	gate := filepath.Join(t.TempDir(), "gate")
	editor, _ := Start(t, "", WithSettings(mcpJSON(Args{"mcpServers": Args{
		"good":    mcpProgram(t, fakemcp.Script{Tools: mcpTools[:1]}).settings,
		"slow":    mcpProgram(t, fakemcp.Script{Tools: mcpTools[:1], Gate: gate, Stderr: "installing 412 packages\n"}).settings,
		"broken":  mcpProgram(t, fakemcp.Script{Dies: true, Stderr: "no licence\n"}).settings,
		"missing": Args{"command": "no-such-mcp-server"},
	}})))

	names, text := mcpOffered(editor)
	Contains(t, "the first turn", text, `"slow" is still starting`, "installing 412 packages", `"broken"`, "no licence", `"no-such-mcp-server" was not found`)
	if fmt.Sprint(names) != "[mcp__good__get]" {
		t.Fatalf("offered %v", names)
	}
	_, text = mcpOffered(editor)
	Lacks(t, "the second turn", text, "MCP server")

	editor.WriteFile(gate, "open")
	editor.Eventually("the late server's tool", func() bool {
		names, text = mcpOffered(editor)
		return slices.Contains(names, "mcp__slow__get")
	})
	editor.Sees(`"slow" is now connected`)
}

func TestMCPServersFromTheEditorConnectOncePerName(t *testing.T) {
	t.Parallel()
	script := fakemcp.Script{Tools: mcpTools}
	local, web := mcpProgram(t, script), mcpOver(t, "http", script)
	servers := Args{"mcpServers": []Args{
		{"name": "s", "command": local.settings["command"], "args": local.settings["args"], "env": []Args{{"name": "FROM", "value": "editor"}}},
		{"name": "web", "type": "http", "url": web.settings["url"], "headers": []Args{{"name": "X-From", "value": "editor"}}},
	}}
	w := NewWorld(t, "", withMCP(local.with(Args{"env": Args{"FROM": "editor"}})))
	use := func(editor *Editor, connections int) {
		Contains(t, "the environment", mcpResult(editor, "mcp__s__get", Args{"env": true}).Text, "FROM=editor")
		mcpResult(editor, "mcp__web__get", Args{})
		local.got(t, "initialize", connections)
		web.got(t, "tools/call", connections)
	}
	editor := w.StartsAgent().NewThread(servers)
	use(editor, 1)
	use(w.StartsAgent().Loads(editor.ID, servers), 2)
	use(w.StartsAgent().Resumes(editor.ID, servers), 3)
	Contains(t, "what the server got", web.journal(), "X-From:[editor]")
}

func TestMCPUnrulyServersStillWork(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]func(*testing.T) Args{
		"noise on stdout and stderr": func(t *testing.T) Args { return mcpProgram(t, fakemcp.Script{Tools: mcpTools, Noisy: true}).settings },
		"exit on server discover": func(t *testing.T) Args {
			return mcpProgram(t, fakemcp.Script{Tools: mcpTools, DiesOnDiscover: true}).settings
		},
		"SSE with no type": func(t *testing.T) Args {
			return Args{"url": mcpOver(t, "sse", fakemcp.Script{Tools: mcpTools}).settings["url"]}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			editor, _ := Start(t, "", withMCP(mcpServer{settings: server(t)}))
			Contains(t, "the result", mcpResult(editor, "mcp__s__get", Args{"n": 1}).Text, `{"n":1}`)
		})
	}
}

func TestMCPCommandIsFoundOnTheServersOwnPath(t *testing.T) {
	t.Parallel()
	server := mcpProgram(t, fakemcp.Script{Tools: mcpTools})
	folder, name := filepath.Split(server.settings["command"].(string))
	editor, _ := Start(t, "", withMCP(server.with(Args{"command": name, "env": Args{"PATH": folder}})))
	Contains(t, "the result", mcpResult(editor, "mcp__s__get", Args{"n": 1}).Text, `{"n":1}`)
}

func mcpAwaitCancellation(editor *Editor, server mcpServer) {
	editor.t.Helper()
	editor.Eventually("the cancel notification", func() bool { return strings.Contains(server.journal(), "notifications/cancelled") })
}

func TestMCPHungCallTimesOutAndTheServerKeepsItsState(t *testing.T) {
	t.Parallel()
	onEachMCPTransport(t, func(t *testing.T, server mcpServer) {
		editor, _ := Start(t, "", withMCP(server.with(Args{"toolTimeoutMs": 1500})))
		Contains(t, "the result", mcpResult(editor, "mcp__s__get", Args{"hang": true}).Text, "timed out after 1.5s", "outcome is unknown")
		mcpAwaitCancellation(editor, server)
		Contains(t, "the next result", mcpResult(editor, "mcp__s__get", Args{"n": 2}).Text, `{"n":2}`)
		server.got(t, "tools/call", 2)
		server.got(t, "initialize", 1)
	})
}

func TestMCPStopCancelsACallThatShowsProgress(t *testing.T) {
	t.Parallel()
	onEachMCPTransport(t, func(t *testing.T, server mcpServer) {
		editor, model := Start(t, "", withMCP(server))
		editor.Says("Go.")
		model.Calls("mcp__s__get", Args{"hang": true})
		editor.SeesCard("25% hanging")
		editor.Cancels()
		mcpAwaitCancellation(editor, server)
		editor.Says("Again.")
		x := model.Sees()
		Contains(t, "the history", x.Text(), "unknown")
		x.Calls("mcp__s__get", Args{"n": 2})
		Contains(t, "the next result", mcpFinish(editor).Text, `{"n":2}`)
		server.got(t, "tools/call", 2)
	})
}

func TestMCPBrokenServerRestartsForTheNextCall(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		order   Args
		timeout int
		wants   []string
	}{
		"exit":  {Args{"exit": true}, 60_000, []string{"exit status 3", "out of cheese", "outcome is unknown"}},
		"flood": {Args{"flood": true}, 60_000, []string{"limit of 64 MiB"}},
		"large": {Args{"size": 64<<20*16/17 + 100}, 60_000, []string{"limit of 64 MiB"}}, // only just over
		"stuck": {Args{"wedge": true}, 1500, []string{"timed out", "outcome is unknown"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := mcpProgram(t, fakemcp.Script{Tools: mcpTools})
			editor, _ := Start(t, "", withMCP(server.with(Args{"toolTimeoutMs": c.timeout})))
			Contains(t, "the result", mcpResult(editor, "mcp__s__get", c.order).Text, c.wants...)
			Contains(t, "the next result", mcpResult(editor, "mcp__s__get", Args{"n": 2}).Text, `{"n":2}`)
			server.got(t, "tools/call", 2)
			server.got(t, "initialize", 2)
		})
	}
}

func TestMCPForgottenSessionIsRenewedForTheNextCall(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"http", "sse"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			server := mcpOver(t, transport, fakemcp.Script{Tools: mcpTools})
			editor, _ := Start(t, "", withMCP(server))
			mcpResult(editor, "mcp__s__get", Args{})
			server.web.Forget()
			Contains(t, "the result", mcpResult(editor, "mcp__s__get", Args{}).Text, "404")
			Contains(t, "the next result", mcpResult(editor, "mcp__s__get", Args{"n": 3}).Text, `{"n":3}`)
			server.got(t, "tools/call", 2)
		})
	}
}

func TestMCPHeadersDoNotFollowARedirect(t *testing.T) {
	t.Parallel()
	other := mcpOver(t, "http", fakemcp.Script{Tools: mcpTools})
	moved := httptest.NewServer(http.RedirectHandler(other.web.URL+"/mcp", http.StatusTemporaryRedirect))
	t.Cleanup(moved.Close)
	w := NewWorld(t, "", withMCP(mcpServer{settings: Args{"url": moved.URL, "headers": Args{"X-Key": "for-the-first-only"}}}))
	w.Runs("mcp", "list").Exits(0).Prints("s: failed", "redirects to "+other.web.URL)
	if journal := other.journal(); journal != "" {
		t.Errorf("the other server got:\n%s", journal)
	}
}

// mcpAwaitDeath waits until none of the n processes that the server has started is alive.
func mcpAwaitDeath(w *World, server mcpServer, n int) {
	w.t.Helper()
	var pids []string
	for line := range strings.Lines(server.journal()) {
		if pid, ok := strings.CutPrefix(strings.TrimSpace(line), "start "); ok {
			pids = append(pids, pid)
		}
	}
	if len(pids) != n {
		w.t.Fatalf("%d server processes started, want %d", len(pids), n)
	}
	w.Eventually("the server's processes to end", func() bool {
		states, _ := exec.CommandContext(context.Background(), "ps", "-o", "stat=", "-p", strings.Join(pids, ",")).Output() // fails when none is left
		return !slices.ContainsFunc(strings.Fields(string(states)), func(state string) bool { return state[0] != 'Z' })
	})
}

func TestMCPCallIsNotRepeatedAfterACrash(t *testing.T) {
	t.Parallel()
	OnBothStores(t, func(t *testing.T, store Option) {
		server := mcpProgram(t, fakemcp.Script{Tools: mcpTools})
		editor, model := Start(t, "", withMCP(server), store)
		editor.Says("Go.")
		model.Calls("mcp__s__get", Args{"hang": true})
		editor.SeesCard("hanging")

		editor.KillsAgent()
		editor.Reloads()
		editor.Says("/continue")
		Contains(t, "the result", mcpFinish(editor).Text, "outcome unknown")
		server.got(t, "tools/call", 1)
	})
}

func TestMCPStubbornServersEndWithTheirThread(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*Editor){
		"close":        func(e *Editor) { e.Asks("session/close", nil).Succeeds() },
		"end of input": func(e *Editor) { e.HangsUp() },
		"kill":         func(e *Editor) { e.KillsAgent() },
		"new settings": func(e *Editor) { e.WriteSettings("{}"); mcpOffered(e) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := mcpProgram(t, fakemcp.Script{Tools: mcpTools, Stubborn: true})
			editor, _ := Start(t, "", withMCP(server))
			mcpResult(editor, "mcp__s__get", Args{})
			editor.Eventually("the server's child", func() bool { return strings.Count(server.journal(), "start ") == 2 })
			end(editor)
			mcpAwaitDeath(editor.World, server, 2)
		})
	}
}

func TestMCPSubAgentsShareTheConnection(t *testing.T) {
	t.Parallel()
	server := mcpProgram(t, fakemcp.Script{Tools: mcpTools})
	editor, model := Start(t, "", withMCP(server))
	editor.Says("Go.")
	model.Calls("task", Args{"description": "look", "prompt": "Look it up."})
	model.Sees("Look it up.").Calls("mcp__s__get", Args{"from": "child"})
	model.Sees(`"child"`).Says("Found.")
	model.Sees("Found.").Calls("mcp__s__get", Args{})
	mcpFinish(editor)
	server.got(t, "tools/call", 2)
	server.got(t, "initialize", 1)
}
