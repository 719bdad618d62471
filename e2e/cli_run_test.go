package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cairn/e2e/fakemodel"
)

// cliThread is an entry of `durable list --json`.
type cliThread struct {
	ID, State, Title, Cwd, Holder, Owner string
	TodosDone, TodosTotal                int
}

func cliThreads(w *World, flags ...string) (threads []cliThread) {
	w.t.Helper()
	w.Runs(append([]string{"durable", "list", "--json"}, flags...)...).JSON(&threads)
	return threads
}

// cliOnlyThread returns the folder's one thread, which must be in the given state.
func cliOnlyThread(w *World, state string) cliThread {
	w.t.Helper()
	threads := cliThreads(w)
	if len(threads) != 1 || threads[0].State != state {
		w.t.Fatalf("want one %s thread, got %+v", state, threads)
	}
	return threads[0]
}

func cliPipes(w *World, input string, args ...string) *Process {
	w.t.Helper()
	cmd := w.Command(args...)
	cmd.Stdin = strings.NewReader(input)
	return w.Starts(cmd)
}

func cliRunsIn(w *World, dir string, args ...string) *Process {
	w.t.Helper()
	cmd := w.Command(args...)
	cmd.Dir, cmd.Env = dir, append(slices.Clone(w.Env), "PWD="+dir)
	return w.Starts(cmd)
}

func TestRunPutsTheAnswerAloneOnStdout(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "-- a.txt --\nold\n", WithEnv("CAIRN_LOG=debug"))
	w.Model.Plays(
		Together(Say("Let me look."), Call("read_file", Args{"path": "a.txt"}),
			Call("write_todos", Args{"todos": []Args{{"content": "Renew it", "status": "completed"}}})),
		Call("edit_file", Args{"path": "a.txt", "old_string": "old", "new_string": "new"}),
		Call("execute", Args{"command": `printf '\033]0;title\007\033[31mred'; exit 7`}),
		Say("Renewed.\x1b[2J"),
	)
	run := w.Runs("run", "--mode", "unrestricted", "renew", "a.txt").Exits(0)
	if got, want := run.Stdout(), `Renewed.\x1b[2J`+"\n"; got != want {
		t.Errorf("stdout is %q, want %q", got, want)
	}
	thread := cliOnlyThread(w, "completed")
	Contains(t, "stderr", run.Stderr(), "thread "+thread.ID, "Let me look.", "[x] Renew it", "-old\n+new", "│ red", "(exit 7)")
	Lacks(t, "stderr", run.Stderr(), "\x1b")
	w.HasFile("a.txt", "new\n")

	Contains(t, "the list", w.Runs("durable", "list").Exits(0).Stdout(), thread.ID, "completed", "1/1", "renew a.txt")
	Contains(t, "the report", w.Runs("durable", "show", thread.ID[:6]).Exits(0).Stdout(), "renew a.txt", "[x] Renew it", "-old\n+new")
	Contains(t, "the trace", w.Runs("trace", thread.ID).Exits(0).Stdout(), "request", "edit_file", "Total: ")
	bodies := w.Runs("trace", thread.ID, "--json").Exits(0).Stdout()
	Contains(t, "the JSON trace", bodies, `"kind":"request"`, `"sent":{`)
	Lacks(t, "the JSON trace", bodies, w.Getenv("OPENAI_API_KEY"))
	Contains(t, "completions", w.Runs("__complete", "durable", "resume", "").Exits(0).Stdout(), thread.ID+"\tcompleted: renew a.txt")

	w.Runs("durable", "discard", thread.ID).Exits(0)
	w.Runs("durable", "show", thread.ID).Exits(2)
	Contains(t, "the empty list", w.Runs("durable", "list", "--all", "--json").Exits(0).Stdout(), "[]")
	w.HasFile("a.txt", "new\n")
}

func TestRunTakesTaskOrContextFromStdin(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "")
	run := cliPipes(w, "\uFEFFthe piped task\r\n", "run")
	w.Model.Sees("the piped task").Says("One.")
	run.Exits(0)
	run = cliPipes(w, "+ a line of a diff", "run", "review this")
	w.Model.Sees("review this", "+ a line of a diff").Says("Two.")
	run.Exits(0)
	run = cliPipes(w, "the start\n"+strings.Repeat("a line of a log\n", 20_000)+"the end", "run", "why?")
	w.Model.Sees("the start", "left out", "the end").Says("Three.")
	run.Exits(0).Prints("over 256 KiB")
	cliPipes(w, "\x00\x01", "run", "x").Exits(2).Prints("not text")
	cliPipes(w, strings.Repeat("x", 16<<20+1), "run").Exits(2).Prints("16 MiB")
}

func TestRunJSONEndsWithTheResult(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "-- a.txt --\n")
	w.Model.Plays(Together(Say("Looking."), Call("execute", Args{"command": "ls"})), Say("One file."))
	var types, outputs []string
	var event struct{ Type, Text, Output, Stop string }
	for line := range strings.Lines(w.Runs("run", "--json", "count").Exits(0).Stdout()) {
		w.must(json.Unmarshal([]byte(line), &event))
		types, outputs = append(types, event.Type), append(outputs, event.Output)
	}
	Contains(t, "the output of the calls", strings.Join(outputs, ""), "a.txt")
	if types[0] != "thread" || !slices.Contains(types, "tool") || event.Type+event.Text+event.Stop != "resultOne file.end_turn" {
		t.Errorf("got %v, ending with %+v", types, event)
	}
}

func TestBadUsageAndSettingsExit2AndLeaveNoThread(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "")
	for args, want := range map[string]string{
		"rnu": "run", "run": "give a task", "run --nope x": "--help", "run --mode yolo x": "accept-edits",
		"run --model nope/m x": "provider/model", "run --add-dir nowhere x": "not a folder",
		"durable lst": `"list"`, "durable show": "usage: cairn durable show ID", "durable resume zzz": "no thread",
		"permissions check ls -l": "--help", "permissions revoke nothing": "permissions list", "alias run nope": "no alias",
		"alias save undo x": "own commands", "alias save ../x y": "cannot name", "init --editor vim": "--editor zed or", "completion bsh": `"bash"`,
		"login nope": "no provider", "init": "input ended",
	} {
		w.Runs(strings.Fields(args)...).Exits(2).Prints(want)
	}
	w.WriteSettings("{\n\"mdoe\": \"plan\"}")
	w.Runs("run", "x").Exits(2).Prints("config.json:2:", `did you mean "mode"?`)
	w.WriteSettings("")
	w.Runs("version").Exits(0).Prints("cairn ")
	w.Runs("completion", "bash").Exits(0).Prints("__start_cairn")
	if threads := cliThreads(w); len(threads) > 0 {
		t.Errorf("left %+v", threads)
	}
}

func TestFailedRunExits1AndResumesInItsOwnFolder(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "-- marker.txt --\n")
	link := filepath.Join(t.TempDir(), "link")
	w.must(os.Symlink(w.Dir, link))
	w.Model.Plays(fakemodel.Reply{Status: 400, Body: "no such model"})
	cliRunsIn(w, link, "run", "look").Exits(1).Prints("no such model", "cairn durable resume")
	thread := cliOnlyThread(w, "failed")

	resume := cliRunsIn(w, w.Path("~/"), "durable", "resume", thread.ID)
	w.Model.Calls("ls", Args{})
	w.Model.Sees("marker.txt").Says("Seen.")
	resume.Exits(0).Prints("Working in "+w.Dir, "Seen.")
}

func TestUnattendedRunParksAndResumeChecksTheWorkspace(t *testing.T) {
	t.Parallel()
	OnBothStores(t, func(t *testing.T, store Option) {
		w := NewWorld(t, "", store, WithGit())
		w.Model.Plays(Call("write_file", Args{"path": "a.txt", "content": "mine\n"}), Call("execute", Args{"command": "touch ran"}))
		w.Runs("run", "--mode", "accept-edits", "work").Exits(3).Prints("touch ran", "cairn durable resume")
		id := cliOnlyThread(w, "waiting_confirm").ID
		w.Runs("durable", "resume", id).Exits(3)
		w.WriteFile("a.txt", "changed\n")
		w.Runs("durable", "resume", id, "--mode", "unrestricted").Exits(4).Prints("a.txt", "--accept-changes")
		w.HasNoFile("ran")

		w.Shell("git clone -q . ../clone")
		clone := filepath.Join(w.Dir, "..", "clone")
		cliRunsIn(w, clone, "durable", "resume", id).Exits(4).Prints("--restore-files")
		w.Model.Plays(Say("Done."))
		cliRunsIn(w, clone, "durable", "resume", id, "--restore-files", "--mode", "unrestricted").Exits(0)
		w.HasFile("../clone/a.txt", "mine\n")
		w.HasFile("../clone/ran", "")
		w.HasNoFile("ran")
	})
}

func TestRunningThreadCanBeWatchedAskedAboutAndTakenOver(t *testing.T) {
	t.Parallel()
	OnBothStores(t, func(t *testing.T, store Option) {
		w := NewWorld(t, "", store)
		first := w.Runs("run", "the long job")
		step := w.Model.Sees("the long job")
		thread := cliOnlyThread(w, "running")
		Contains(t, "the holder", thread.Holder, "pid")
		w.Runs("durable", "resume", thread.ID).Exits(4).Prints(thread.Holder, "--take-over")
		w.Runs("durable", "discard", thread.ID).Exits(4)
		Lacks(t, "the report", w.Runs("durable", "show", thread.ID).Exits(0).Stdout(), "stopped")

		btw := cliPipes(w, "why?\nand then?\n", "btw", thread.ID)
		w.Model.Awaits("why?").Says("Because.")
		more := w.Model.Awaits("and then?")
		Contains(t, "the follow-up", more.Text(), "the long job", "Because.")
		more.Says("Rest.")
		Contains(t, "the answers", btw.Exits(0).Stdout(), "Because.", "Rest.")

		watch := w.Runs("durable", "watch", thread.ID).Prints("> the long job")
		step.Replies(Together(Say("Half way."), Call("ls", Args{})))
		watch.Prints("Half way.")
		Lacks(t, "the main request", w.Model.Sees().Text(), "Because.")

		second := w.Runs("durable", "resume", thread.ID, "--take-over")
		first.Exits(4)
		w.Model.Says("Finished.")
		second.Exits(0).Prints("Finished.")
		watch.Exits(0)
	})
}

func TestPeopleOnOnePostgresAreToldApart(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "-- ~/.gitconfig --\n[user]\nemail = First@example.invalid\n", WithPostgres())
	w.Model.Plays(Say("Done."))
	w.Runs("run", "mine").Exits(0)
	for user, want := range map[string]string{"": "", "first@example.invalid": "", "second": "first@example.invalid"} {
		w.Setenv("CAIRN_USER=" + user)
		if got := cliOnlyThread(w, "completed").Owner; got != want {
			t.Errorf("for %q the owner is %q, want %q", user, got, want)
		}
	}
}

func TestAliasRunsInTerminalAndEditor(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "")
	w.Runs("alias", "save", "tidy", "Remove dead code.").Exits(0)
	w.Runs("alias", "list").Exits(0).Prints("tidy  Remove dead code.")
	run := w.Runs("alias", "run", "tidy", "only in ./parser")
	w.Model.Sees("Remove dead code.", "only in ./parser").Says("Tidied.")
	run.Exits(0)
	editor := w.StartsAgent().NewThread()
	editor.Says("/tidy")
	w.Model.Sees("Remove dead code.").Says("Again.")
	editor.SeesTurnEnd("Again.")
	w.Runs("alias", "remove", "tidy").Exits(0)
	w.Runs("alias", "run", "tidy").Exits(2)
}

func TestPermissionsCanBeCheckedListedAndRevoked(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithSettings(`{"permissions": {"rules": [{"action": "deny", "tool": "execute", "command": "git push"}]}}`))
	check := func(want string, args ...string) {
		t.Helper()
		if got := editor.Runs(append([]string{"permissions", "check"}, args...)...).Exits(0).Stdout(); !strings.HasPrefix(got, want+": ") {
			t.Errorf("%q: got %q, want %s", args, got, want)
		}
	}
	check("allow", "--", "ls | head")
	check("deny", "--mode", "unrestricted", "--", "git push")
	check("allow", "--granted", "uv sync", "--", "uv sync --frozen")
	check("ask", "--granted", "uv sync", "--", "uv run script.py")
	check("allow", "--mode", "unrestricted", "--", "touch ran")
	editor.HasNoFile("ran")

	editor.Says("stage")
	model.Calls("execute", Args{"command": "git add ."})
	editor.IsAsked("git add").AllowsInProject()
	model.Says("Staged.")
	editor.SeesTurnEnd()
	check("allow", "--", "git add x")
	editor.Runs("permissions", "list").Exits(0).Prints("git add", "granted in this project", "git push")
	rule, _, _ := strings.Cut(editor.Runs("__complete", "permissions", "revoke", "").Exits(0).Stdout(), "\n")
	editor.Runs("permissions", "revoke", rule).Exits(0)
	check("ask", "--", "git add x")
}

func TestAnEmptyFileShowsAmongTheChanges(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithMode("accept-edits"))
	w.Model.Plays(Call("write_file", Args{"path": "__init__.py", "content": ""}), Say("Done."))
	w.Runs("run", "make a package").Exits(0)
	w.Runs("durable", "show", cliOnlyThread(w, "completed").ID).Exits(0).Prints("__init__.py (new and empty)")
}
