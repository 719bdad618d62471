package mcphost

import (
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"pgregory.net/rapid"

	"cairn/agent"
)

func TestNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^mcp__[A-Za-z0-9_-]{1,59}$`)
	// Few characters, so that near misses are common.
	name := rapid.OneOf(rapid.StringMatching(`[a_.]{0,4}`), rapid.StringMatching(`a{30,70}[ab]`), rapid.String())
	rapid.Check(t, func(t *rapid.T) {
		seen := map[string][2]string{}
		for _, server := range rapid.SliceOfN(name, 1, 8).Draw(t, "servers") {
			for _, tool := range rapid.SliceOfN(name, 1, 8).Draw(t, "tools") {
				pair, got := [2]string{server, tool}, qualify(server, tool)
				if other, taken := seen[got]; !valid.MatchString(got) || taken && other != pair {
					t.Fatalf("%q and %q are named %q", pair, other, got)
				}
				seen[got] = pair
			}
		}
	})
}

// Stored grants and users' rules hold these names.
func TestNamesNeverChange(t *testing.T) {
	for pair, want := range map[[2]string]string{
		{"git-hub", "get_file"}: "mcp__git-hub__get_file",
		{"my.server", "a/b"}:    "mcp__my_server-9661c51a__a_b-c14cddc0",
	} {
		if got := qualify(pair[0], pair[1]); got != want {
			t.Errorf("%q is named %q, want %q", pair, got, want)
		}
	}
}

func TestPromptArguments(t *testing.T) {
	declared := []mcp.PromptArgument{{Name: "file"}, {Name: "focus"}}
	for input, want := range map[string]string{
		``:                        `map[]`,
		`a.go it's "too" slow`:    `map[file:a.go focus:it's "too" slow]`,
		`"my file.go" "the rest"`: `map[file:my file.go focus:the rest]`,
		`focus="a b" c.go`:        `map[file:c.go focus:a b]`,
		`focus=speed`:             `map[focus:speed]`,
		`"open quote`:             `map[file:"open focus:quote]`,
		`file=`:                   `map[file:]`,
	} {
		if values, rest := promptArguments(declared, input); fmt.Sprint(values) != want || rest != "" {
			t.Errorf("%q gave %v and %q, want %s", input, values, rest, want)
		}
	}
	if _, rest := promptArguments(nil, "and be brief"); rest != "and be brief" {
		t.Errorf("input that no argument takes became %q", rest)
	}
}

func TestSecretsAreHiddenAndPlainValuesKept(t *testing.T) {
	dir := t.TempDir()
	hide := masker(agent.MCPServer{
		URL:     "https://example.invalid/mcp?key=query-secret",
		Headers: map[string]string{"Authorization": "Bearer header-secret"},
		Args: []string{
			"--api-key", "spaced-secret", "--token=joined-secret", "-e", "GH_TOKEN=docker-secret", "Authorization: Bearer bridge-secret",
			"postgres://u:plain-pass@db/x", "--db=postgres://u:joined-pass@db/x", "https://example.invalid/?apiKey=linked-secret&team=marketing",
			"--token-limit", "10000000", "--sort-key", "name",
		},
		Env: map[string]string{
			"DSN": "postgres://u:hunter2@db/x", "PEM": "line one\nline two", "API_KEY": "k1234",
			"DEBUG": "1", "NODE_ENV": "production", "ROOT": dir,
		},
	}).Replace
	for _, secret := range []string{
		"query-secret", "header-secret", "hunter2", "line one\nline two", `line one\nline two`, "k1234",
		"spaced-secret", "joined-secret", "docker-secret", "bridge-secret", "plain-pass", "joined-pass", "linked-secret",
	} {
		if got := hide(secret); !strings.HasPrefix(got, "[hidden ") {
			t.Errorf("%q shows as %q", secret, got)
		}
	}
	if text := "1 production build of 10000000 by name for marketing in " + dir; hide(text) != text {
		t.Errorf("%q became %q", text, hide(text))
	}
}

func TestStructuredResultIsSentOnce(t *testing.T) {
	s := newServer(Config{}.New(nil, nil), agent.MCPServer{}, nil)
	defer s.close()
	for _, c := range []struct{ text, structured, want string }{
		{`{"b": 2, "a": 1}`, `{"a":1,"b":2}`, `{"b": 2, "a": 1}`},
		{`hello`, `{"result":"hello"}`, `hello`},
		{`2 rows`, `{"rows":[1,2]}`, "2 rows\n" + `{"rows":[1,2]}`},
		{`{"n":9007199254740992}`, `{"n":9007199254740993}`, `{"n":9007199254740992}` + "\n" + `{"n":9007199254740993}`},
	} {
		r := reply{Content: []content{{Type: "text", Text: c.text}}, StructuredContent: json.RawMessage(c.structured)}
		if got := s.result(r).Text; got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add(`{"content":[{"type":"resource","resource":{"blob":"aGk="}},{"type":"image","data":"!"}],"structuredContent":{"a":[]}}`)
	f.Add(`{"contents":[{"text":"a"}],"messages":[{"role":"assistant","content":{"type":"audio"}}]}`)
	s := newServer(Config{}.New(nil, nil), agent.MCPServer{}, nil)
	f.Cleanup(s.close)
	f.Fuzz(func(t *testing.T, data string) {
		var r reply
		if json.Unmarshal([]byte(data), &r) != nil {
			return
		}
		for _, message := range r.Messages {
			if c := message.Content; c.Type == "text" && !strings.Contains(promptText(r), c.Text) {
				t.Errorf("the prompt lacks %q", c.Text)
			}
		}
		for _, c := range r.Content {
			if c.Type == "text" && !strings.Contains(s.result(r).Text, c.Text) {
				t.Errorf("the result lacks %q", c.Text)
			}
		}
		if result := s.result(r); result.Text == "" && len(result.Images) == 0 {
			t.Error("the result is empty, which model APIs refuse")
		}
	})
}

func FuzzChallenge(f *testing.F) {
	f.Add("scope=decoy, x", "read write")
	f.Fuzz(func(t *testing.T, realm, scope string) {
		challengeParam(realm, scope)
		if strings.ContainsAny(realm+scope, `"\`) {
			return
		}
		header := `Basic realm="` + realm + `", Bearer error=x, Scope="` + scope + `"`
		if got := challengeParam(header, "scope"); got != strings.TrimSpace(scope) {
			t.Errorf("%s has the scope %q", header, got)
		}
	})
}

func FuzzPromptArguments(f *testing.F) {
	f.Add(`b="x y" "`)
	f.Fuzz(func(t *testing.T, input string) {
		values, rest := promptArguments([]mcp.PromptArgument{{Name: "a"}, {Name: "b"}}, input)
		if len(values) > 2 || !strings.Contains(input, values["a"]) || !strings.Contains(input, values["b"]) || rest != "" {
			t.Errorf("got %q and %q", values, rest)
		}
	})
}

const eventStream = "event: endpoint\ndata: /message\n\n: comment\r\ndata: {\"id\":1,\r\ndata: \"method\":\"ping\"}\r\n\r\n" +
	"data: {\"id\":2,\"result\":{}}\n\ndata: {\"method\":\"note\"}\n\ndata:{\"id\":\"x\",\"method\":\"roots/list\"}\n\n"

// spotted returns the methods of the requests in a stream that arrives in two pieces.
func spotted(stream string, cut int) string {
	var methods []string
	spotter := &requestSpotter{found: func(r transport.JSONRPCRequest) { methods = append(methods, r.Method) }}
	_, _ = spotter.Write([]byte(stream[:cut]))
	_, _ = spotter.Write([]byte(stream[cut:]))
	return fmt.Sprint(methods)
}

func TestServerRequestsAreSpottedWhereverTheStreamIsCut(t *testing.T) {
	for cut := range len(eventStream) {
		if methods := spotted(eventStream, cut); methods != "[ping roots/list]" {
			t.Fatalf("cut at %d, it found %v", cut, methods)
		}
	}
}

func FuzzEventStream(f *testing.F) {
	f.Add(eventStream, uint16(60))
	f.Fuzz(func(t *testing.T, stream string, cut uint16) {
		if whole, pieces := spotted(stream, 0), spotted(stream, int(cut)%(len(stream)+1)); whole != pieces {
			t.Errorf("found %s in the whole, and %s in pieces", whole, pieces)
		}
		if methods := spotted(stream+"\n\n"+eventStream, 0); !strings.HasSuffix(methods, "ping roots/list]") {
			t.Errorf("later requests are lost: %s", methods)
		}
	})
}

func FuzzSecrets(f *testing.F) {
	f.Add(`a "b" & c`, "before ", " after")
	f.Fuzz(func(t *testing.T, ending, before, after string) {
		secret := "sk-0123456789" + ending
		for _, spec := range []agent.MCPServer{
			{Env: map[string]string{"KEY": secret}}, {Headers: map[string]string{"Authorization": "Bearer " + secret}},
			{Args: []string{before, "--key", secret, after}}, {URL: "https://example.invalid/?key=" + url.QueryEscape(secret)},
			{Args: []string{"postgres://" + url.UserPassword("u", secret).String() + "@db"}},
		} {
			if shown := masker(spec).Replace(before + secret + after); strings.Contains(shown, secret) {
				t.Errorf("%+v shows %q", spec, shown)
			}
		}
	})
}

// The user approves what visible shows, so it must mean what the server gets.
func FuzzShownText(f *testing.F) {
	f.Add("a\u202e\U000e0041\x1b[2J\\")
	f.Fuzz(func(t *testing.T, text string) {
		sent, _ := json.Marshal(text)
		shown := visible(string(sent))
		if !reflect.DeepEqual(decode(shown), decode(string(sent))) {
			t.Errorf("%s shows as %s", sent, shown)
		}
		if strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%q is not printable", shown)
		}
	})
}
