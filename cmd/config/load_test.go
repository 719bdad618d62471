package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/zalando/go-keyring"

	"cairn/agent"
	"cairn/agent/workspace"
	"cairn/permissions"
)

func TestMain(m *testing.M) {
	for _, name := range append(standardSecrets().variables, "CAIRN_MODEL", "CAIRN_USER") {
		_ = os.Unsetenv(name)
	}
	_ = os.Setenv("OPENAI_API_KEY", "dummy-openai-key")
	_ = os.Setenv("LOCAL_KEY", "dummy-local-key")
	_ = os.Setenv("COPY_OF_KEY", "dummy-openai-key")
	_ = os.Setenv("GREETING", "hello \"you\"")
	workspace.UserEnv() // which reads the environment once
	keyring.MockInit()
	os.Exit(m.Run())
}

// machine is a home and a project.
type machine struct {
	*Home
	t   testing.TB
	dir string
}

func newMachine(t testing.TB) machine {
	home := t.TempDir()
	return machine{&Home{ConfigDir: home, DataDir: home}, t, t.TempDir()}
}

func (m machine) write(path, text string) {
	m.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		m.t.Fatal(err)
	}
}

func (m machine) user(text string)    { m.write(m.SettingsPath(), text) }
func (m machine) project(text string) { m.write(filepath.Join(m.dir, ".cairn", "config.json"), text) }
func (m machine) servers(text string) { m.write(filepath.Join(m.dir, ".mcp.json"), text) }

func (m machine) load() *Config {
	m.t.Helper()
	c, err := m.Load(m.dir)
	if err != nil {
		m.t.Fatal(err)
	}
	return c
}

func (m machine) trust() *Config {
	m.t.Helper()
	if err := m.load().Project.Trust(); err != nil {
		m.t.Fatal(err)
	}
	return m.load()
}

func (m machine) fails(wants ...string) {
	m.t.Helper()
	_, err := m.Load(m.dir)
	if _, ok := errors.AsType[*Error](err); !ok {
		m.t.Fatalf("got %v, want an *Error with %q", err, wants)
	}
	has(m.t, err.Error(), wants...)
}

func has(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q lacks %q", text, want)
		}
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

const fullSettings = `// mine
{
  "model": "local/qwen3-coder", "mode": "accept-edits", "thinking": "low",
  "database": "postgres://me:hunter22@db.invalid/cairn",
  "providers": {
    "local": {"api": "openai-chat", "baseUrl": "http://127.0.0.1:1/v1", "apiKey": "${LOCAL_KEY}",
              "models": {"qwen3-coder": {"contextWindow": 65536}}},
  },
  "mcpServers": {
    "repo": {"command": "repo-mcp", "args": ["--root", "."], "env": {}, "permissions": {"readOnly": true}},
    "deploy": {"url": "https://mcp.invalid/mcp", "transport": "http", "headers": {},
               "toolTimeoutMs": 15000, "permissions": {"confirmRequired": ["delete"]}}
  },
  "permissions": {"rules": [
    {"action": "allow", "tool": "execute", "command": "go test"}, /* often */
    {"action": "deny", "tool": "mcp__deploy__*", "args": {"env": "prod*"}},
  ]}
} // no newline`

func TestSettingsLoadHoweverTheyWereSaved(t *testing.T) {
	utf16 := []byte{0xFF, 0xFE}
	for _, b := range []byte(fullSettings) {
		utf16 = append(utf16, b, 0)
	}
	for _, text := range []string{fullSettings, "\uFEFF" + strings.ReplaceAll(fullSettings, "\n", "\r\n"), string(utf16)} {
		m := newMachine(t)
		m.user(text)
		c := m.load()
		equal(t, c.Mode, permissions.ModeAcceptEdits)
		equal(t, c.Providers["local"].APIKey, "dummy-local-key")
		equal(t, len(c.Rules), 2)
		equal(t, c.Servers, []agent.MCPServer{
			{Name: "deploy", URL: "https://mcp.invalid/mcp", Transport: "http", Dir: m.dir, Timeout: 15 * time.Second, ConfirmRequired: []string{"delete"}},
			{Name: "repo", Command: "repo-mcp", Args: []string{"--root", "."}, Dir: m.dir, ReadOnly: true},
		})
	}
	for _, empty := range []string{"", "\n", "// nothing yet", "\uFEFF{}", "null"} {
		m := newMachine(t)
		m.user(empty)
		equal(t, m.load().Mode, permissions.ModeAsk)
	}
}

func TestWrongSettingsNameFileLineAndRemedy(t *testing.T) {
	for text, want := range map[string]string{
		`"moedl": "a/b"`:                         `:2: unknown setting "moedl"; did you mean "model"?`,
		`"Mode": "plan"`:                         `did you mean "mode"?`,
		`"zzzzzz": 1`:                            `use one of $schema, database`,
		`"mode": "accept_edits"`:                 `:2: mode: "accept_edits" is not valid; did you mean "accept-edits"?`,
		`"mode": true`:                           `:2: mode: must be a string`,
		"\"mode\": \"plan\",\n\"mode\": \"ask\"": `:3: mode: is already set on line 2`,
		`"mode": "plan" "model": "a/b"`:          `:2:16: invalid character`,
		`"model": "gpt"`:                         `provider/model`,
		`"database": "threads.db"`:               `must be a Postgres URL`,
		`"database": "${CAIRN_TEST_UNSET}"`:      `:2: database: the variable CAIRN_TEST_UNSET is not set`,
		`"providers": {"x": {"baseURL": "h"}}`:   `providers.x: unknown setting "baseURL"; did you mean "baseUrl"?`,
		`"providers": {"x": {"api": "soap"}}`:    `:2: providers.x: "api" is "soap"`,
		"\"user\": \"caf\xe9\"":                  `save the file as UTF-8`,
		`"providers": {"openai": {"baseUrl": "http://h", "apiKey": "${NOPE_X}"}}`: `NOPE_X is not set`,
		`"mcpServers": {"x": {}}`:                                                             `needs a "command" or a "url"`,
		`"mcpServers": {"x": {"url": "ftp://h"}}`:                                             `must start with http`,
		`"mcpServers": {"x": {"url": "http://h", "type": "ws"}}`:                              `"ws" is not valid`,
		`"mcpServers": {"x": {"permissions": {"readonly": true}}}`:                            `did you mean "readOnly"?`,
		"\"permissions\": {\"rules\": [\n{\"action\": \"forbid\"}]}":                          `:3: permissions.rules.0:`,
		`"permissions": {"rules": [{"action": "deny", "commands": "git push"}]}`:              `did you mean "command"?`,
		`"permissions": {"rules": [{"action": "allow", "tool": "execute", "command": ""}]}`:   `:2: permissions.rules.0.command: is empty`,
		`"permissions": {"rules": [{"action": "allow", "tool": "*", "path": null}]}`:          `rules.0.path: is empty`,
		`"permissions": {"rules": [{"action": "allow", "tool": "*", "host": "${NOPE_X:-}"}]}`: `rules.0.host: is empty`,
		`"permissions": ` + strings.Repeat("[", 5000):                                         `nested too deeply`,
		"//" + strings.Repeat("x", maxFile):                                                   `over the limit of 1 MiB`,
	} {
		m := newMachine(t)
		m.user("{\n" + text + "\n}")
		m.fails(m.SettingsPath(), want)
	}
}

func TestVariablesBeatProjectBeatsUser(t *testing.T) {
	m := newMachine(t)
	m.user(`{"model": "openai/user", "thinking": "low"}`)
	m.project(`{"model": "openai/project"}`)
	equal(t, m.load().Model, "openai/user")
	c := m.trust()
	equal(t, []string{c.Model, c.Thinking}, []string{"openai/project", "low"})
	if m.load() != c {
		t.Error("unchanged files were loaded anew")
	}
	t.Setenv("CAIRN_MODEL", "openai/variable")
	m.loaded = nil
	equal(t, m.load().Model, "openai/variable")
}

func TestBlocksPastedFromOtherToolsWork(t *testing.T) {
	m := newMachine(t)
	m.user(`{"mcpServers": {
		"a": {"type": "stdio", "command": "npx", "args": ["${workspaceFolder}", 8, "$${KEPT}", "${NOPE_X:-else}"], "cwd": "sub",
		      "env": {"PORT": 3000, "DEBUG": true, "SAY": "${env:GREETING}!"}, "disabled": false, "autoApprove": []},
		"b": {"type": "streamableHttp", "url": "http://b.invalid", "alwaysAllow": ["x"], "timeout": 60},
		"c": {"serverUrl": "http://c.invalid", "transport": "SSE"},
		"d": {"httpUrl": "http://d.invalid"},
		"off": {"command": "x", "disabled": true},
		"unset": {"command": "x", "env": {"TOKEN": "${input:token}"}}}}`)
	c := m.load()
	equal(t, c.Servers, []agent.MCPServer{
		{
			Name: "a", Transport: "stdio", Command: "npx", Args: []string{m.dir, "8", "${KEPT}", "else"}, Dir: filepath.Join(m.dir, "sub"),
			Env: map[string]string{"PORT": "3000", "DEBUG": "true", "SAY": `hello "you"!`},
		},
		{Name: "b", Transport: "http", URL: "http://b.invalid", Dir: m.dir},
		{Name: "c", Transport: "sse", URL: "http://c.invalid", Dir: m.dir},
		{Name: "d", Transport: "http", URL: "http://d.invalid", Dir: m.dir},
	})
	has(t, strings.Join(c.Warnings, "\n"), ":8: mcpServers.unset.env.TOKEN: the variable input:token is not set", "mcp__b__TOOL", "toolTimeoutMs")
}

func TestSecretsLeaveTheEnvironment(t *testing.T) {
	m := newMachine(t)
	m.user(fullSettings)
	c := m.load()
	env := strings.Join(c.Env(), "\n")
	has(t, env, "GREETING=")
	if strings.Contains(env, "dummy-") {
		t.Error("a key is left in the environment")
	}
	equal(t, slices.Sorted(slices.Values(c.Keys())), []string{"dummy-local-key", "dummy-openai-key", "postgres://me:hunter22@db.invalid/cairn"})
}

func TestTypoHidesTheStoreOnlyIfItMayNameOne(t *testing.T) {
	m := newMachine(t)
	m.user(`{"moedl": "a/b"}`)
	if store, err := m.Store(m.dir); err != nil || store.Database != "" {
		t.Errorf("got %v, %v; want SQLite", store, err)
	}
	m.user(`{"moedl": "a/b", "database": "postgres://db.invalid"}`)
	if _, err := m.Store(m.dir); err == nil {
		t.Error("threads would go to SQLite although the settings name Postgres")
	}
}

func TestKeysGoToTheKeyringElseToAPrivateFile(t *testing.T) {
	m := newMachine(t)
	defer keyring.MockInit()
	for _, inFile := range []bool{false, true} {
		if inFile {
			keyring.MockInitWithError(errors.New("no keyring"))
		}
		if _, err := m.SaveKey(t.Context(), "a/b", "dummy-stored-key"); err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(m.keyPath("a/b"))
		equal(t, strings.Contains(string(data), "dummy-stored-key"), inFile)
		equal(t, m.StoredKeys(), []string{"a/b"})
		if key, err := m.storedKey(t.Context(), "a/b"); key != "dummy-stored-key" {
			t.Errorf("got %q, %v; want the key", key, err)
		}
		equal(t, m.ForgetKey(t.Context(), "a/b"), nil)
		equal(t, m.StoredKeys(), nil)
		if _, err := keyring.Get(keyringService, m.keyPath("a/b")); err == nil {
			t.Error("the key is still in the keyring")
		}
	}
}

func TestALockedKeyringIsNamedAndStopsNoRunningProcess(t *testing.T) {
	m := newMachine(t)
	defer keyring.MockInit()
	for _, provider := range []string{"used", "unused"} {
		if _, err := m.SaveKey(t.Context(), provider, "dummy-stored-key"); err != nil {
			t.Fatal(err)
		}
	}
	before, _ := m.storedKey(t.Context(), "used")
	keyring.MockInitWithError(errors.New("locked"))
	after, _ := m.storedKey(t.Context(), "used")
	equal(t, []string{before, after}, []string{"dummy-stored-key", "dummy-stored-key"})
	if _, err := m.storedKey(t.Context(), "unused"); err == nil || !strings.Contains(err.Error(), "(locked). Unlock it") {
		t.Errorf("got %v, want the cause and the remedy", err)
	}
	if err := m.ForgetKey(t.Context(), "used"); err == nil {
		t.Error("a key that stays in the keyring was not reported")
	}
	after, _ = m.storedKey(t.Context(), "used")
	equal(t, after, "")
}

func FuzzLoad(f *testing.F) {
	f.Add(fullSettings)
	f.Add(`{"mcpServers": {"a": null, "b": {"args": [null], "permissions": null}}, "mcpServers": 1}`)
	m := newMachine(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, src := range []sources{{project: source{"p", []byte(text)}}, {servers: source{"s", []byte(text)}}} {
			c, err := m.build(m.dir, src)
			if err != nil {
				continue
			}
			starts := func(s agent.MCPServer) bool { return s.Command != "" || s.URL != "" }
			if slices.ContainsFunc(c.Rules, allows) || slices.ContainsFunc(c.Servers, starts) || len(c.Providers) > 0 ||
				c.Model+c.Database+c.User != "" || c.Mode != permissions.ModeAsk && c.Mode != permissions.ModePlan {
				t.Errorf("an untrusted project loosened the settings: %+v", c)
			}
		}
		_, _ = m.build(m.dir, sources{user: source{"u", []byte(text)}})
	})
}

func BenchmarkLoad(b *testing.B) {
	for _, rules := range []int{1, 10000} {
		m := newMachine(b)
		m.user(fullSettings)
		m.project(`{"permissions": {"rules": [` + strings.Repeat(`{"action": "deny", "command": "git push"},`+"\n", rules) + `]}}`)
		b.Run(fmt.Sprint("first/", rules), func(b *testing.B) {
			for b.Loop() {
				m.loaded = nil
				m.load()
			}
		})
		b.Run(fmt.Sprint("unchanged/", rules), func(b *testing.B) {
			for b.Loop() {
				m.load()
			}
		})
	}
}
