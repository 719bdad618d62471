package e2e

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"cairn/e2e/fakemodel"
)

func TestBadFramesAreAnsweredAndTheThreadLivesOn(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	for _, c := range []struct {
		line, id string
		code     int
	}{
		{`{"jsonrpc":"2.0","id":`, "null", -32700},
		{"\x00\xff", "null", -32700},
		{strings.Repeat("[", 100000), "null", -32700},
		{`[{"jsonrpc":"2.0","id":"a","method":"session/list"}]`, "null", -32600},
		{`{}`, "null", -32600},
		{`null`, "null", -32600},
		{`{"jsonrpc":"2.0","id":"a","method":7}`, `"a"`, -32600},
		{`{"jsonrpc":"1.0","id":"b","method":"session/list"}`, `"b"`, -32600},
		{`{"jsonrpc":"2.0","id":1.5,"method":"session/list"}`, "1.5", -32600},
		{`{"jsonrpc":"2.0","id":null,"method":"session/list"}`, "null", -32600},
		{`{"jsonrpc":"2.0","id":-1,"method":"_made/up"}`, "-1", -32601},
		{`{"jsonrpc":"2.0","id":0,"method":"session/fork","params":{}}`, "0", -32601},
		{`{"jsonrpc":"2.0","id":"","method":"session/new","params":[]}`, `""`, -32602},
		{"\ufeff" + `{"jsonrpc":"2.0","id":"1","method":"session/prompt"}` + "\r", `"1"`, -32602},
	} {
		editor.SendsLine(c.line)
		if got := editor.Stray().Fails(c.code); string(got.ID) != c.id {
			t.Errorf("%.60q was answered under the id %s", c.line, got.ID)
		}
	}

	// None of these may be answered, so the next response belongs to the last line.
	for _, line := range []string{
		"", `{"jsonrpc":"2.0","method":"_made/up"}`, `{"jsonrpc":"2.0","method":"session/cancel","params":7}`,
		`{"jsonrpc":"2.0","method":"$/cancel_request","params":{"requestId":999}}`,
		`{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"x"}}`, `{"jsonrpc":"2.0","id":"nobody's","error":"text"}`,
		`{"jsonrpc":"2.0","id":9007199254740993,"method":"session/list","extra":true}`,
	} {
		editor.SendsLine(line)
	}
	if got := editor.Stray().Succeeds(); string(got.ID) != "9007199254740993" {
		t.Errorf("got %s", got.Line)
	}

	editor.Says("Still there?")
	model.Says("Yes.")
	editor.SeesTurnEnd("Yes.")
}

func TestBadParamsNameTheFault(t *testing.T) {
	t.Parallel()
	editor, _ := Start(t, "-- file.txt --\n")
	editor.Call("session/new", Args{"cwd": "project"}).Fails(-32602, "cwd", "absolute")
	editor.Call("session/new", Args{"cwd": 7}).Fails(-32602, "number")
	editor.Call("session/new", Args{"cwd": editor.Path("file.txt")}).Fails(-32602, "not a folder")
	editor.Call("session/new", Args{"cwd": editor.Dir, "additionalDirectories": []string{"up"}}).Fails(-32602, "additionalDirectories")
	editor.Call("session/new", Args{"cwd": editor.Dir, "systemPrompt": Args{"mode": "append"}}).Fails(-32602, "systemPrompt")
	editor.Call("session/list", Args{"cursor": "made up"}).Fails(-32602, "cursor")
	editor.Call("session/prompt", Args{"prompt": []Args{Text("hi")}}).Fails(-32602, "sessionId")
	editor.Asks("session/prompt", Args{"prompt": []Args{}}).Fails(-32602, "empty")
	editor.Asks("session/prompt", Args{"prompt": []Args{{"type": "text"}}}).Fails(-32602, "block 1")
	editor.Asks("session/set_mode", Args{"modeId": "reckless"}).Fails(-32602, "reckless")
	editor.Asks("session/set_config_option", Args{"configId": "colour", "value": "red"}).Fails(-32602, "colour")
	editor.Call("authenticate", Args{"methodId": "magic"}).Fails(-32602, "magic")

	for _, method := range []string{"session/prompt", "session/load", "session/resume", "session/set_mode"} {
		got := editor.Call(method, Args{"sessionId": "nobody", "cwd": editor.Dir, "prompt": []Args{Text("hi")}, "modeId": "plan"})
		Contains(t, method, got.Fails(-32002).Line, `"data":{"sessionId":"nobody"}`)
	}
	editor.Call("session/close", Args{"sessionId": "nobody"}).Succeeds()
	editor.Call("session/delete", Args{"sessionId": "nobody"}).Succeeds()
}

func TestFrameSizeLimit(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	padded := func(id string, size int) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"session/list","params":{}%s}`, id, strings.Repeat(" ", size))
	}
	editor.SendsLine(padded("large", 20<<20))
	editor.Stray().Succeeds()
	editor.SendsLine(padded("too large", 64<<20))
	Contains(t, "the refusal", editor.Stray().Fails(-32600, "64 MiB").Line, `"id":"too large"`)

	editor.Says("Still there?")
	model.Says("Yes.")
	editor.SeesTurnEnd("Yes.")
}

func TestInitializeNeedsNeitherStoreNorKey(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithEnv("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "CAIRN_MODEL"))
	w.Setenv("CAIRN_DATABASE_URL=postgres://cairn:hunter2@/cairn?host=" + w.Path("no-server"))
	agent := w.Connects(w.Command("acp"))
	agent.Call("session/list", Args{}).Fails(-32600, "initialize")

	// A client of a later version gets version 1.
	hello := agent.Call("initialize", Args{"protocolVersion": 65535, "info": Args{"name": "next"}, "capabilities": Args{}}).Succeeds()
	Contains(t, "the result", hello.Line, `"protocolVersion":1`, `"name":"cairn"`, `"loadSession":true`, `"list":{}`,
		`"embeddedContext":true`, `"id":"api-key"`, `"steering":{"supported":true}`)
	Contains(t, "the status", agent.Call("auth/status", Args{}).Line, "state")

	Lacks(t, "the error", agent.Call("session/new", Args{"cwd": w.Dir}).Fails(-32603, "Postgres").Line, "hunter2")
	agent.Call("_still/there", Args{}).Fails(-32601)
}

func TestLoginIsOfferedInTheFormTheEditorKnows(t *testing.T) {
	t.Parallel()
	const older, newer = `"terminal-auth":{"args":["login"]`, `"type":"terminal"`
	hello := func(c Client) string { return NewWorld(t, "", WithClient(c)).StartsAgent().Hello.Line }
	Lacks(t, "the offer to a bare client", hello(Bare), older, newer)
	zed := hello(Zed)
	Contains(t, "the offer to Zed", zed, older, Binary(t), `"env":{"CAIRN_HOME":`)
	Lacks(t, "the offer to Zed", zed, newer)
	Contains(t, "the offer to a newer Zed", hello(NewZed), older, newer)
}

func TestMissingKeyAsksForALoginAndTheThreadGoesOn(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithEnv("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "CAIRN_MODEL"))
	Contains(t, "the status", editor.Call("auth/status", Args{}).Line, `"unauthenticated"`)
	if err := editor.Says("Hello.").Fails("cairn login"); err.Code != -32000 {
		t.Fatalf("got %+v, want the authentication error", err)
	}
	editor.Call("authenticate", Args{"methodId": "api-key"}).Fails(-32000, "cairn login")

	editor.WriteSettings(`{"model": "mine/m", "providers": {"mine": {"api": "openai-chat", "baseUrl": "MODEL_URL/v1", "apiKey": "dummy-key"}}}`)
	editor.Call("authenticate", Args{"methodId": "api-key"}).Succeeds()
	Contains(t, "the status", editor.Call("auth/status", Args{}).Line, `"authenticated"`)
	editor.Says("Hello again.")
	model.Sees("Hello again.").Says("Hi.")
	editor.SeesTurnEnd("Hi.")
	editor.Call("logout", Args{}).Succeeds()
}

func TestProviderErrorIsShownAsTextAndAsAnError(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("Hello.")
	model.Replies(fakemodel.Reply{Status: 404, Body: "The model scripted\ndoes not exist"})
	Contains(t, "the error", editor.Turn().Fails("does not exist").Message, "does not exist")

	editor.Says("Again.")
	model.Says("Back.")
	editor.SeesTurnEnd("Back.")
}

func TestRequestsSentJustBeforeTheEndOfInputAreAnswered(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "")
	agent := w.Connects(w.Command("acp"))
	agent.Request("initialize", Args{"protocolVersion": 1})
	opened := agent.Request("session/new", Args{"cwd": w.Dir, "mcpServers": []any{}})
	agent.HangsUp()
	Contains(t, "the response", opened.Response().Line, "sessionId")
	agent.Process.Exits(0)
}

func TestHangingUpStopsTheWorkAndLeavesItResumable(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*Editor){
		"end of input": func(e *Editor) { e.HangsUp() },
		"SIGTERM":      func(e *Editor) { e.Process.Signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			editor, model := Start(t, "", WithMode("unrestricted"))
			editor.Says("Build it.")
			model.Calls("execute", Args{"command": "echo $$ > pid; exec sleep 600"})
			pid := strings.TrimSpace(editor.AwaitsFile("pid"))
			leave(editor)
			editor.Process.Exits(0)
			acpAwaitDeath(editor.World, pid)

			editor.Reloads()
			editor.Sees("/continue")
			editor.Says("/continue")
			model.Sees("Interrupted, outcome unknown").Says("It was cut short.")
			editor.SeesTurnEnd("cut short")
		})
	}
}

func acpAwaitDeath(w *World, pid string) {
	w.Eventually("process "+pid+" to end", func() bool {
		return !slices.ContainsFunc(strings.Fields(w.Shell("ps -o stat= -p "+pid+" || true")), func(state string) bool { return state[0] != 'Z' })
	})
}

func TestHangingUpLeavesADialogOpenForTheNextProcess(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("Note it.")
	model.Calls("execute", Args{"command": "echo v1 >> log.txt"})
	editor.IsAsked("echo v1")
	editor.HangsUp()
	editor.Process.Exits(0)

	editor.Reloads()
	editor.SeesCard("pending", "echo v1")
	editor.Says("/continue")
	editor.IsAsked("echo v1").Allows()
	model.Says("Noted.")
	editor.SeesTurnEnd("Noted.")
	editor.HasFile("log.txt", "v1\n")
}

func TestAnEditorThatStopsReadingDoesNotKeepCairnAlive(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "")
	fromAgent, stdout, err := os.Pipe()
	w.must(err)
	defer func() { _, _ = fromAgent.Close(), stdout.Close() }()
	cmd := w.Command("acp")
	cmd.Stdout = stdout
	stdin, err := cmd.StdinPipe()
	w.must(err)
	process := w.Starts(cmd)
	send := func(id int, method, params string) {
		_, err := fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		w.must(err)
	}
	send(1, "initialize", `{"protocolVersion":1}`)
	send(2, "session/new", fmt.Sprintf(`{"cwd":%q}`, w.Dir))
	session := ""
	for lines := bufio.NewScanner(fromAgent); session == "" && lines.Scan(); {
		_, rest, _ := strings.Cut(lines.Text(), `"sessionId":"`)
		session, _, _ = strings.Cut(rest, `"`)
	}
	send(3, "session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":"Talk."}]}`, session))

	flooded := make(chan struct{})
	w.Model.Replies(fakemodel.Reply{Pieces: func(yield func(string) bool) {
		for i := 0; yield(strings.Repeat("x", 64<<10)); i++ {
			if i == 64 { // far more than a pipe holds
				close(flooded)
			}
		}
	}})
	<-flooded
	w.must(stdin.Close())
	process.Exits(0)
}
