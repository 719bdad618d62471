package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"cairn/permissions/sandbox"
)

func sandboxStart(t *testing.T, files string, options ...Option) (*Editor, *Model) {
	t.Helper()
	if err := sandbox.Check(); err != nil {
		t.Skip(err)
	}
	return Start(t, files, append(options, WithMode("auto"), WithEnv("TMPDIR="+t.TempDir()))...)
}

func TestAutoRunsCommandsConfinedAndAsksToLeave(t *testing.T) {
	t.Parallel()
	editor, model := sandboxStart(t, "-- .env --\nKEY=s3cr3t\n-- .gitignore --\n.env\n-- ~/.ssh/id_rsa --\ns3cr3t\n", WithGit())
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a confined command reached the host") }))
	defer server.Close()
	port := server.URL[strings.LastIndex(server.URL, ":")+1:]
	commit := "git -c user.name=a -c user.email=a@example.com commit -qm made"

	editor.Says("Work alone.")
	policyRuns(model, "echo made > made.txt")
	for _, command := range []string{
		"cat .env", "cat ~/.ssh/id_rsa", "cat " + filepath.Join(editor.Home, "config.json"), "touch ~/escaped", "touch .git/hooks/pre-commit",
		"mkdir -p .cairn && touch .cairn/config.json", "printf 'GET / HTTP/1.0\\n\\n' > /dev/tcp/127.0.0.1/" + port, "git add made.txt",
	} {
		policyRuns(model, "("+command+") || echo stopped at $((1 + 1))")
		model.Sees("stopped at 2").Calls("ls", Args{})
	}
	model.Calls("execute", Args{"command": "git add made.txt", "outside_sandbox": true})
	editor.IsAsked("git add made.txt", "outside the sandbox").AllowsInThread()
	model.Calls("execute", Args{"command": "git add .", "outside_sandbox": true})
	model.Calls("execute", Args{"command": commit, "outside_sandbox": true})
	editor.IsAsked(commit).Allows()
	policyEnds(editor, model)

	Contains(t, "the commit", editor.Shell("git show --stat"), "made.txt")
	editor.HasNoFile("~/escaped")
	editor.Eventually("the removal of the empty .cairn", func() bool {
		_, err := os.Lstat(editor.Path(".cairn"))
		return err != nil
	})
	requests := model.Requests()
	Lacks(t, "what the model saw", requests[len(requests)-1].Text(), "s3cr3t")
}

func TestAutoWithoutASandboxAsksAndSaysWhatToInstall(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	for _, name := range []string{"bash", "sh", "touch"} {
		path, err := exec.LookPath(name)
		if err == nil {
			err = os.Symlink(path, filepath.Join(bin, name))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	editor, model := sandboxStart(t, "", WithEnv("PATH="+bin))

	editor.Says("Go.")
	policyRuns(model, "touch marker")
	editor.IsAsked("touch marker", "install bubblewrap").Allows()
	policyEnds(editor, model)
	editor.HasFile("marker", "")
}

func TestConfinedCommandDiesWithCairn(t *testing.T) {
	t.Parallel()
	editor, model := sandboxStart(t, "")
	editor.Says("Wait.")
	// The lock is held for as long as any of them lives, the one in a session of its own included.
	policyRuns(model, "exec 9>lock; flock 9; setsid sleep 600 & echo yes > started; sleep 600")
	editor.AwaitsFile("started")

	lock := flock.New(editor.Path("lock"))
	defer lock.Close()
	if free, _ := lock.TryLock(); free {
		t.Fatal("the command does not hold its lock")
	}
	editor.KillsAgent()
	editor.Eventually("the command's death", func() bool {
		free, _ := lock.TryLock()
		return free
	})
}

func TestConfinedCommandIsFrozenForASideQuestion(t *testing.T) {
	t.Parallel()
	editor, model := sandboxStart(t, "")
	editor.Shell("mkfifo gate; touch gate.log")
	editor.Says("Build.")
	policyRuns(model, "cat gate "+editor.Path("gate.log")+"; echo built $((2 + 2))")
	cat := "cat\x00gate\x00" + editor.Path("gate.log")
	editor.Eventually("the command's start", func() bool { return sandboxState(cat) != "" })

	editor.Cancels()
	editor.Eventually("the frozen command", func() bool { return sandboxState(cat) == "T" })
	editor.Says("/btw How far?")
	model.Awaits("How far?").Says("Halfway.")
	editor.Shell("echo > gate")
	model.Awaits("built 4").Says("Built.")
	editor.SeesTurnEnd("Built.")
}

// sandboxState returns the state of the process with that command line, where T means stopped.
func sandboxState(commandLine string) string {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if line, _ := os.ReadFile(process + "/cmdline"); string(line) == commandLine+"\x00" {
			stat, _ := os.ReadFile(process + "/stat")
			_, fields, _ := strings.Cut(string(stat), ") ")
			return fields[:min(1, len(fields))]
		}
	}
	return ""
}
