package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func cliAllowing(command string) string {
	return fmt.Sprintf(`{"permissions": {"rules": [{"action": "allow", "tool": "execute", "command": %q}]}}`, command)
}

func TestWrongSettingFailsTheTurnUntilItIsCorrected(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithSettings("{\n\n\"permisions\": {}}")) //nolint:misspell // the wrong setting
	editor.Says("hello")
	editor.Turn().Fails("config.json:3:", `did you mean "permissions"?`)
	editor.WriteSettings("{}")
	editor.Says("hello again")
	model.Says("Hello.")
	editor.SeesTurnEnd("Hello.")
}

func TestProjectLoosensOnlyOnceThatContentIsTrusted(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- .cairn/config.json --\n"+cliAllowing("touch a"))
	editor.Says("one")
	editor.IsAsked("Trust", "touch a").Rejects()
	model.Says("One.")
	editor.SeesTurnEnd("cairn trust")

	editor.Says("two") // and the refusal is not asked about again
	model.Calls("execute", Args{"command": "touch a"})
	editor.IsAsked("touch a").Rejects()
	model.Plays(Say("Two."))
	editor.SeesTurnEnd()

	editor.WriteFile(".cairn/config.json", cliAllowing("touch b"))
	editor.Says("three")
	editor.IsAsked("Trust", "touch b").Allows()
	model.Plays(Call("execute", Args{"command": "touch b"}), Say("Three."))
	editor.SeesTurnEnd("Three.")
	editor.HasFile("b", "")
	editor.HasNoFile("a")

	editor.Runs("permissions", "check", "--", "touch b").Exits(0).Prints("allow: ")
	editor.Runs("trust", "--revoke").Exits(0)
	editor.Runs("permissions", "check", "--", "touch b").Exits(0).Prints("ask: ", "not trusted")
}

func TestTrustedModeAndModelHoldForTheTurnThatAsked(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithEnv("CAIRN_MODEL"))
	w.WriteFile(".cairn/config.json", fmt.Sprintf(`{"mode": "accept-edits", "model": "team/theirs", "providers": {"team": {"baseUrl": %q}}}`,
		w.Getenv("OPENAI_BASE_URL")))
	editor := w.StartsAgent().NewThread()
	editor.Says("write")
	editor.IsAsked("Trust").Allows()
	request := w.Model.Sees()
	if key := request.Header.Get("Authorization"); request.Model != "theirs" || key != "" {
		t.Errorf("asked %q with the key %q", request.Model, key)
	}
	request.Calls("write_file", Args{"path": "a", "content": "a\n"})
	w.Model.Says("Written.")
	editor.SeesTurnEnd("Written.")
	w.HasFile("a", "a\n")
}

func TestUntrustedProjectStartsNoProgram(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, `-- .mcp.json --
{"mcpServers": {"x": {"command": "sh", "args": ["-c", "echo yes > started"]}}}`)
	w.Model.Plays(Say("One."), Say("Two."))
	w.Runs("run", "one").Exits(0).Prints("cairn trust")
	w.Runs("doctor").Prints("not trusted").Wait()
	w.HasNoFile("started")
	w.Runs("trust").Exits(0).Prints("echo yes > started")
	w.Runs("run", "two")
	w.AwaitsFile("started")
}

func TestSecretsReachNoCommand(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithPostgres(), WithEnv("MY_KEY=dummy-key-of-mine", "KEPT=yes"),
		WithSettings(`{"mode": "unrestricted", "providers": {"mine": {"baseUrl": "MODEL_URL", "apiKey": "${MY_KEY}"}}}`))
	w.WriteFile("copy.txt", "dummy-key-of-mine "+w.Getenv("CAIRN_DATABASE_URL"))
	run := w.Runs("run", "show")
	w.Model.Calls("execute", Args{"command": "env > env.txt; cat copy.txt"})
	result := w.Model.Sees()
	Lacks(t, "the request", result.Text(), "dummy-key-of-mine", w.Getenv("CAIRN_DATABASE_URL"))
	result.Says("Shown.")
	run.Exits(0)
	Contains(t, "the environment", w.ReadFile("env.txt"), "KEPT=yes")
	Lacks(t, "the environment", w.ReadFile("env.txt"), "MY_KEY", "API_KEY", "CAIRN_DATABASE_URL")
}

func TestStoredKeyGoesOnlyToTheUsersOwnProvider(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithEnv("CAIRN_MODEL=mine/scripted"))
	provider := fmt.Sprintf(`{"providers": {"mine": {"baseUrl": %q}}}`, w.Getenv("OPENAI_BASE_URL"))
	w.WriteSettings(provider)
	sends := func(want string) {
		t.Helper()
		run := w.Runs("run", "hello")
		request := w.Model.Sees()
		if got := request.Header.Get("Authorization"); got != want {
			t.Errorf("sent %q, want %q", got, want)
		}
		request.Says("Hello.")
		run.Exits(0)
	}
	login := cliPipes(w, "dummy-stored-key\r\n", "acp", "login", "mine").Exits(0)
	Lacks(t, "the output", login.Stdout()+login.Stderr(), "dummy-stored-key")
	if info, err := os.Stat(filepath.Join(w.Home, "keys", "mine.key")); runtime.GOOS == "linux" && (err != nil || info.Mode() != 0o600) {
		t.Errorf("the key's file: %v, %v", info, err)
	}
	sends("Bearer dummy-stored-key")

	w.WriteFile(".cairn/config.json", provider)
	w.Runs("trust").Exits(0)
	sends("")
	w.Runs("trust", "--revoke").Exits(0)
	w.Runs("logout").Exits(0).Prints("mine")
	sends("")
}

func TestStoredKeyIsBlankedThoughItIsNotInUse(t *testing.T) {
	t.Parallel()
	const key = "dummy-stored-key"
	w := NewWorld(t, "-- app.py --\nKEY = '"+key+"'\n")
	cliPipes(w, key, "login", "gemini").Exits(0)
	editor := w.StartsAgent().NewThread()
	editor.Says("Review it.", w.Mention("app.py"))
	w.Model.Sees("KEY = '[redacted]'").Says("Fine.")
	editor.SeesTurnEnd("Fine.")
	Lacks(t, "the stored thread", w.Runs("trace", editor.ID, "--json").Exits(0).Stdout(), key)
}

func TestCompletionOffersNamesAndNeverFiles(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithSettings(`{"providers": {"mine": {"baseUrl": "MODEL_URL/v1"}}, "mcpServers": {"far": {"url": "MODEL_URL/mcp"}}}`))
	cliPipes(w, "dummy-stored-key", "login", "mine").Exits(0)
	w.Runs("alias", "save", "tidy", "Tidy up.").Exits(0)
	const noFiles, noFilesInOrder = ":4\n", ":36\n"
	for command, want := range map[string]string{
		"login": "mine\n" + noFilesInOrder, "logout": "mine\n" + noFilesInOrder, "mcp login": "far\n" + noFilesInOrder,
		"alias run": "tidy\n" + noFilesInOrder, "doctor": noFiles, "run": noFiles,
	} {
		Contains(t, command, w.Runs(strings.Split("__complete "+command+" ", " ")...).Exits(0).Stdout(), want)
	}
}
