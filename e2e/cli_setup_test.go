package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cairn/e2e/fakemodel"
)

func TestInitSetsUpWhatDoctorThenFindsSound(t *testing.T) {
	t.Parallel()
	const zed = "// my settings\n{\n  \"theme\": \"One Dark\", // easy on the eyes\n  \"agent_servers\": {\"other\": {\"command\": \"x\"}},\n}\n"
	w := NewWorld(t, "-- ~/.config/zed/settings.json --\n"+zed, WithEnv("CAIRN_MODEL"))
	answers := []string{"8", w.Getenv("OPENAI_BASE_URL"), "", "scripted", "", "y", "y", "n"}
	setUp := cliPipes(w, strings.Join(answers, "\n"), "init")
	w.Model.Says("OK")
	setUp.Exits(0).Prints(`+  "model": "local/scripted"`, `+    "cairn"`)
	registered := w.ReadFile("~/.config/zed/settings.json")
	Contains(t, "Zed's settings", registered, "// my settings", "// easy on the eyes", `"other"`, `"custom"`, w.binary)
	w.HasNoFile("~/.jetbrains/acp.json")

	w.Runs("init", "--editor", "zed", "--yes").Exits(0)
	w.HasFile("~/.config/zed/settings.json", registered)
	w.Runs("init", "--editor", "jetbrains", "--yes").Exits(0)
	var jetbrains struct {
		Servers map[string]struct{ Command string } `json:"agent_servers"`
	}
	w.must(json.Unmarshal([]byte(w.ReadFile("~/.jetbrains/acp.json")), &jetbrains))
	Contains(t, "the command", jetbrains.Servers["cairn"].Command, w.binary)

	doctor := w.Runs("doctor")
	w.Model.Says("OK")
	doctor.Exits(0).Prints("local/scripted answers", "SQLite", "Zed: ", "JetBrains IDEs: ")
}

func TestDoctorGivesTheFixForEachFault(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, `-- ~/.jetbrains/acp.json --
{"agent_servers": {"cairn": {"command": "/gone/cairn", "args": ["acp"]}}}`,
		WithSettings(`{"mcpServers": {"broken": {"command": "sh", "args": ["-c", "echo no token >&2"]}}}`))
	w.Setenv("CAIRN_DATABASE_URL=host=" + w.Dir + " password=dummy-password")
	w.must(os.Chmod(w.Home, 0o755)) //nolint:gosec // the fault to find
	w.Model.Plays(fakemodel.Reply{Status: 503, Body: "overloaded"})
	report := w.Runs("doctor").Exits(1).Stdout()
	Contains(t, "the report", report, "overloaded", "FAIL  store", "no token", "chmod 700", "cairn init --editor jetbrains --yes")
	Lacks(t, "the report", report, "dummy-password")
	if faults, fixes := strings.Count(report, "FAIL"), strings.Count(report, "Fix: "); faults != 5 || fixes != 5 {
		t.Errorf("%d faults and %d fixes in:\n%s", faults, fixes, report)
	}
}

func TestInitAsksAgainAfterAMistakeAndKeepsWhatIsSet(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithEnv("CAIRN_MODEL"))
	address := w.Getenv("OPENAI_BASE_URL")
	answers := []string{
		"8", "localhost:8080", address, "", "scripted",
		"2", "mysql://db", "host=" + w.Dir, "n", "1", "y", "n", "n",
	}
	setUp := cliPipes(w, strings.Join(answers, "\n"), "init")
	w.Model.Says("OK")
	setUp.Exits(0).Prints("http://", "must be a Postgres URL", "Keep it anyway?", "Ready.")
	Lacks(t, "the change", setUp.Stdout(), `"database"`)

	w.Setenv("MY_URL=" + address)
	const settings = `{"$schema": "./config.schema.json", "model": "local/scripted", "providers": {"local": {"baseUrl": "${MY_URL}"}}}`
	w.WriteSettings(settings)
	again := cliPipes(w, strings.Repeat("\n", 5)+"n\nn\n", "init") // Enter throughout, and no editor
	w.Model.Says("OK")
	again.Exits(0)
	w.HasFile(filepath.Join(w.Home, "config.json"), settings)
}

func TestInitRegistersNoProgramOfGoRun(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "")
	temporary := filepath.Join(t.TempDir(), "go-build123", "exe", filepath.Base(w.binary))
	w.must(os.MkdirAll(filepath.Dir(temporary), 0o700))
	w.must(os.Link(w.binary, temporary))
	w.binary = temporary
	w.Runs("init", "--editor", "jetbrains", "--yes").Exits(2).Prints("go install")
	w.HasNoFile("~/.jetbrains/acp.json")
}

func TestLoginSaysWhichKeyComesBeforeIt(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithSettings(`{"providers": {"mine": {"baseUrl": "MODEL_URL", "apiKey": "dummy-old-key"}}}`))
	cliPipes(w, "dummy-new-key", "login", "openai").Exits(0).Prints("OPENAI_API_KEY is set, and comes before")
	cliPipes(w, "dummy-new-key", "login", "mine").Exits(0).Prints(`"apiKey" in`)
	Lacks(t, "the remarks", cliPipes(w, "dummy-new-key", "login", "gemini").Exits(0).Stderr(), "comes before")
}
