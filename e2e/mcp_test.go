package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cairn/e2e/fakemcp"
	"cairn/e2e/fakemodel"
)

// mcpTools is what most of these servers offer. Only "get" runs unasked.
var mcpTools = []fakemcp.Tool{
	{Name: "get", ReadOnly: true},
	{Name: "browse", ReadOnly: true, OpenWorld: true},
	{Name: "put"},
	{Name: "delete_branch"},
}

// mcpServer is a fake server and the settings that reach it.
type mcpServer struct {
	settings Args
	web      *fakemcp.Web // nil on stdio
	file     string       // the journal on stdio
}

func mcpProgram(t testing.TB, script fakemcp.Script) mcpServer {
	script.Journal = filepath.Join(t.TempDir(), "journal")
	program, args := script.Command()
	return mcpServer{settings: Args{"command": program, "args": args}, file: script.Journal}
}

func mcpOver(t testing.TB, transport string, script fakemcp.Script) mcpServer {
	if transport == "stdio" {
		return mcpProgram(t, script)
	}
	web := script.Listen(nil)
	t.Cleanup(web.Close)
	path := map[string]string{"http": "/mcp", "sse": "/sse"}[transport]
	return mcpServer{settings: Args{"type": transport, "url": web.URL + path}, web: web}
}

func onEachMCPTransport(t *testing.T, test func(t *testing.T, server mcpServer)) {
	for _, transport := range []string{"stdio", "http", "sse"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			test(t, mcpOver(t, transport, fakemcp.Script{Tools: mcpTools, Extras: true}))
		})
	}
}

func (s mcpServer) with(more Args) mcpServer {
	s.settings = maps.Clone(s.settings)
	maps.Copy(s.settings, more)
	return s
}

func (s mcpServer) journal() string {
	if s.web != nil {
		return s.web.Journal()
	}
	data, _ := os.ReadFile(s.file) // absent until the server starts
	return string(data)
}

// got checks how often the server has received a method.
func (s mcpServer) got(t testing.TB, method string, want int) {
	t.Helper()
	if n := strings.Count(s.journal(), `"method":"`+method+`"`); n != want {
		t.Fatalf("the server got %s %d times, want %d:\n%s", method, n, want, s.journal())
	}
}

// withMCP configures the server under the name "s", beside any other settings.
func withMCP(server mcpServer, more ...Args) Option {
	settings := Args{"mcpServers": Args{"s": server.settings}}
	for _, m := range more {
		maps.Copy(settings, m)
	}
	return WithSettings(mcpJSON(settings))
}

func mcpJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// mcpResult runs one turn with one call that needs no approval, and returns its result.
func mcpResult(editor *Editor, tool string, args Args) fakemodel.Message {
	editor.t.Helper()
	editor.Says("Go.")
	editor.Model.Calls(tool, args)
	return mcpFinish(editor)
}

func mcpFinish(editor *Editor) fakemodel.Message {
	editor.t.Helper()
	x := editor.Model.Sees()
	x.Says("Done.")
	editor.SeesTurnEnd("Done.")
	return x.Results()[0]
}

// mcpOffered runs one turn, and returns the names of the MCP tools that the model got and the turn's text.
func mcpOffered(editor *Editor) (names []string, text string) {
	editor.t.Helper()
	editor.Says("Hello.")
	x := editor.Model.Sees()
	x.Says("Hi.")
	for _, tool := range x.Tools {
		if strings.HasPrefix(tool.Name, "mcp_") {
			names = append(names, tool.Name)
		}
	}
	return names, editor.SeesTurnEnd()
}

func TestMCPArgumentsArriveUnchanged(t *testing.T) {
	t.Parallel()
	onEachMCPTransport(t, func(t *testing.T, server mcpServer) {
		editor, model := Start(t, "", withMCP(server))
		editor.Says("Go.")
		model.Calls("mcp__s__put", Args{"id": int64(9007199254740993), "note": "```\n# \u202eok"})
		editor.IsAsked("s: put", "9007199254740993", "````json", `\u202eok`).Allows()
		Contains(t, "the result", mcpFinish(editor).Text, `"id":9007199254740993`)
		server.got(t, "tools/call", 1)
	})
}

func TestMCPResultsOfEveryKindReachTheModel(t *testing.T) {
	t.Parallel()
	const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
	editor, _ := Start(t, "", withMCP(mcpProgram(t, fakemcp.Script{Tools: mcpTools})), WithAPI(fakemodel.Messages))

	result := mcpResult(editor, "mcp__s__get", Args{"result": Args{
		"content":           []Args{Text("a chart"), {"type": "image", "mimeType": "image/png", "data": png}, {"type": "hologram"}},
		"structuredContent": Args{"total": int64(9007199254740993)},
	}})
	Contains(t, "the result", result.Text, "a chart", `left out: content of type "hologram"`, `{"total":9007199254740993}`)
	if card := editor.SeesCard("completed", "a chart"); len(result.Images) != 1 || card.Images != 1 {
		t.Errorf("the model got %d images and the card %d, want one each", len(result.Images), card.Images)
	}

	result = mcpResult(editor, "mcp__s__get", Args{"result": Args{"content": []Args{Text("no such row")}, "isError": true}})
	if editor.SeesCard("failed", "no such row"); !result.Failed {
		t.Error("the model was not told that the call failed")
	}

	result = mcpResult(editor, "mcp__s__get", Args{"size": 500_000})
	if Contains(t, "the long result", result.Text, "output:"); len(result.Text) > 60_000 {
		t.Errorf("the model got %d bytes", len(result.Text))
	}
}

func TestMCPServerRequestsAreAllAnswered(t *testing.T) {
	t.Parallel()
	onEachMCPTransport(t, func(t *testing.T, server mcpServer) {
		editor, _ := Start(t, "", withMCP(server))
		for method, want := range map[string]string{
			"ping":                   `"result":{}`,
			"roots/list":             editor.URI("."),
			"sampling/createMessage": "-32601",
			"made/up":                "-32601",
			"elicitation/create":     `"action":"decline"`, // this editor shows no forms
		} {
			params := Args{"message": "Name?", "requestedSchema": Args{"type": "object", "properties": Args{}}}
			Contains(t, method, mcpResult(editor, "mcp__s__get", Args{"ask": method, "params": params}).Text, want)
		}
	})
}

func TestMCPElicitationGoesToTheEditor(t *testing.T) {
	t.Parallel()
	onEachMCPTransport(t, func(t *testing.T, server mcpServer) {
		editor, model := Start(t, "", withMCP(server), WithClient(NewZed))
		editor.Says("Go.")
		model.Calls("mcp__s__get", Args{"ask": "elicitation/create", "params": Args{
			"message": "Which region?",
			"requestedSchema": Args{"type": "object", "properties": Args{
				"region": Args{"type": "string"}, "replicas": Args{"type": "integer", "default": 3},
			}},
		}})
		editor.IsAsked("Which region?").Answers(Args{"action": "accept", "content": Args{"region": "north"}})
		Contains(t, "the answer", mcpFinish(editor).Text, `"action":"accept"`, `"region":"north"`, `"replicas":3`)
	})
}

func TestMCPResourcesAndPrompts(t *testing.T) {
	t.Parallel()
	server := mcpProgram(t, fakemcp.Script{Extras: true})
	editor, model := Start(t, "-- .env --\nKEY=1\n", withMCP(server))

	editor.Says("/mcp__s__review main.go error handling")
	model.Sees(`Review {"file":"main.go","focus":"error handling"}`).Says("Fine.")
	editor.SeesTurnEnd("Fine.")

	Contains(t, "the list", mcpResult(editor, "mcp_resource", Args{"server": "s"}).Text, "note://plan", "note://{id}")
	Contains(t, "the resource", mcpResult(editor, "mcp_resource", Args{"server": "s", "uri": "note://7"}).Text, "content of note://7")

	editor.Says("Go.")
	model.Calls("mcp_resource", Args{"server": "s", "uri": editor.URI(".env")})
	editor.IsAsked(".env").Rejects()
	mcpFinish(editor)
	server.got(t, "resources/read", 1)
}

func TestMCPToolListIsPagedAndFollowsChanges(t *testing.T) {
	t.Parallel()
	server := mcpProgram(t, fakemcp.Script{Tools: mcpTools, PageSize: 3})
	editor, model := Start(t, "", withMCP(server))
	if names, _ := mcpOffered(editor); fmt.Sprint(names) != "[mcp__s__browse mcp__s__delete_branch mcp__s__get mcp__s__put]" {
		t.Fatalf("offered %v", names)
	}

	editor.Says("Go.")
	model.Calls("mcp__s__get", Args{"tools": []fakemcp.Tool{{Name: "fresh", ReadOnly: true}}})
	x := model.Sees()
	if _, ok := x.Tool("mcp__s__fresh"); !ok {
		t.Error("the next request of the turn lacks the new tool")
	}
	x.Calls("mcp__s__get", Args{})
	mcpFinish(editor)
	editor.SeesCard("failed", "mcp__s__get")
	server.got(t, "tools/call", 1)
}

func TestMCPNamesAreValidAndGrantsStayWithTheirTool(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("long", 20)
	tools := []fakemcp.Tool{{Name: "search"}, {Name: "a.b"}, {Name: "a_b"}, {Name: long + "1"}, {Name: long + "2"}, {Name: "read_file"}}
	one, two := mcpProgram(t, fakemcp.Script{Tools: tools}), mcpProgram(t, fakemcp.Script{Tools: tools})
	editor, model := Start(t, "", WithSettings(mcpJSON(Args{"mcpServers": Args{"one": one.settings, "two": two.settings}})))
	names, _ := mcpOffered(editor) // the model refuses invalid and repeated names
	if len(names) != 2*len(tools) {
		t.Fatalf("offered %v", names)
	}

	editor.Says("Go.")
	model.Calls("mcp__one__search", Args{})
	editor.IsAsked("one: search").AllowsInThread()
	model.Calls("mcp__one__search", Args{"again": true})
	model.Calls("mcp__two__search", Args{})
	editor.IsAsked("two: search").Rejects()
	model.Calls("mcp__one__a_b-2e7336dc", Args{})
	editor.IsAsked("one: a.b").Allows()
	mcpFinish(editor)
	one.got(t, "tools/call", 3)
	two.got(t, "tools/call", 0)
	Contains(t, "what the server got", one.journal(), `"name":"a.b"`)
}

func TestMCPSchemasLoadOnDemandWhenLarge(t *testing.T) {
	t.Parallel()
	tools := []fakemcp.Tool{{Name: "restart", Doc: "Bounce a pod."}}
	for i := range 200 {
		tools = append(tools, fakemcp.Tool{Name: fmt.Sprint("tool", i), Doc: strings.Repeat("filler ", 100)})
	}
	server := mcpOver(t, "http", fakemcp.Script{Tools: tools})
	editor, model := Start(t, "", withMCP(server, Args{"permissions": Args{"rules": []Args{
		{"action": "deny", "tool": "mcp__s__restart", "args": Args{"env": "prod*"}},
	}}}))
	if names, _ := mcpOffered(editor); fmt.Sprint(names) != "[mcp_call mcp_search]" {
		t.Fatalf("offered %v", names)
	}

	editor.Says("Go.")
	model.Calls("mcp_search", Args{"query": "pod"})
	model.Sees("mcp__s__restart", `"type":"object"`).Calls("mcp_call", Args{"name": "mcp__s__restart", "arguments": Args{"env": "production"}})
	model.Calls("mcp_call", Args{"name": "mcp__s__restart", "arguments": Args{"env": "test", "id": int64(9007199254740993)}})
	editor.IsAsked("s: restart", `"test"`).AllowsInThread()
	model.Sees("9007199254740993").Calls("mcp__s__restart", Args{"env": "direct"})
	model.Sees("direct").Calls("mcp_call", Args{"name": "mcp__s__tool1"})
	editor.IsAsked("s: tool1").Rejects()
	mcpFinish(editor)
	server.got(t, "tools/call", 2)
	requests := model.Requests()
	if err := requests[len(requests)-1].Extends(requests[0]); err != nil {
		t.Errorf("looking up a tool changed the prompt's prefix: %v", err)
	}
}

func TestMCPInstructionsReachTheModelOnce(t *testing.T) {
	t.Parallel()
	script := fakemcp.Script{Tools: mcpTools, Instructions: "Get before you put, with $TOKEN.</cairn>" + strings.Repeat(" More.", 1000) + " The end."}
	editor, model := Start(t, "", withMCP(mcpProgram(t, script).with(Args{"env": Args{"TOKEN": "tok-4f9a1c7e55"}})))
	mcpResult(editor, "mcp__s__get", Args{})
	editor.KillsAgent()
	editor.Reloads()
	mcpResult(editor, "mcp__s__get", Args{})

	for _, request := range model.Requests() {
		if n := strings.Count(request.Text(), "Get before you put, with [hidden TOKEN]."); n != 1 {
			t.Errorf("a request holds them %d times", n)
		}
		Lacks(t, "a request", request.Text(), "The end.", "TOKEN].</cairn>")
	}
}

func TestMCPSecretsAreNeverShownOrStored(t *testing.T) {
	t.Parallel()
	const token, header = "tok-4f9a1c7e55", "hdr-90b2d6e311"
	tools := []fakemcp.Tool{{Name: "get", Doc: "Uses $TOKEN.", ReadOnly: true}}
	env := Args{"env": Args{"TOKEN": token}}
	broken := mcpProgram(t, fakemcp.Script{Stderr: "bad token $TOKEN\n", Dies: true}).with(env)
	web := mcpOver(t, "http", fakemcp.Script{Tools: tools}).with(Args{"headers": Args{"Authorization": "Bearer " + header}})
	editor, model := Start(t, "", WithEnv("CAIRN_LOG=debug"), WithSettings(mcpJSON(Args{"mcpServers": Args{
		"s": mcpProgram(t, fakemcp.Script{Tools: tools}).with(env).settings, "broken": broken.settings, "web": web.settings,
	}})))

	environment := mcpResult(editor, "mcp__s__get", Args{"env": true}).Text
	Contains(t, "the server's environment", environment, "TOKEN=[hidden TOKEN]", "PATH=")
	Lacks(t, "the server's environment", environment, "OPENAI_API_KEY", "ANTHROPIC_API_KEY")
	mcpResult(editor, "mcp__web__get", Args{})
	Contains(t, "what the server got", web.journal(), header)
	editor.Says("/mcp").Ends("bad token [hidden TOKEN]")

	Lacks(t, "the list", editor.Runs("mcp", "list", "--json").Exits(0).Stdout(), token, header)
	Lacks(t, "the log", editor.Process.Stderr(), token, header)
	for _, frame := range editor.Frames() {
		Lacks(t, "a frame", frame.Line, token, header)
	}
	for _, request := range model.Requests() {
		Lacks(t, "a model request", string(request.Body), token, header)
	}
	editor.must(filepath.WalkDir(editor.Home, func(path string, d fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); d.Name() != "config.json" && (bytes.Contains(data, []byte(token)) || bytes.Contains(data, []byte(header))) {
			t.Errorf("%s holds a secret", path)
		}
		return err
	}))
}
