package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"cairn/e2e/fakemodel"
)

// durableAwaitFree waits until the newest thread has no holder.
func durableAwaitFree(w *World) {
	w.t.Helper()
	if w.setup.postgres {
		w.Eventually("the thread to be free", func() bool { return durableList(w)[0].Holder == "" })
	}
}

// durableKillOnSave does something that makes cairn write a file, and kills it while the editor saves.
func durableKillOnSave(editor *Editor, saved func(text string) string, act func()) {
	editor.t.Helper()
	process := editor.Process
	editor.FormatsOnSave(func(_, text string) string {
		killGroup(process.Cmd)
		return saved(text)
	})
	act()
	process.Wait()
	editor.FormatsOnSave(nil)
}

func TestContinueSaysWhereItStoppedAndWhatRemains(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("/continue").Ends("nothing to continue")
	editor.Says("Release.")
	model.Replies(Together(Call("write_todos", Args{"todos": []Args{
		{"content": "build", "status": "completed"}, {"content": "ship", "status": "in_progress"}, {"content": "tell", "status": "pending"},
	}}), durableRun("echo shipped | tee -a runs.log")))
	editor.IsAsked("runs.log")
	editor.KillsAgent()

	const standing = "stopped while waiting for approval of `echo shipped | tee -a runs.log`. 2 of 3 todos left, under a minute at the pace so far."
	editor.Reloads()
	editor.Sees(standing, "`/continue` carries on")
	editor.Runs("durable", "resume", editor.ID).Exits(3).Prints("2 of 3 todos left, under a minute")
	editor.HasNoFile("runs.log")
	editor.Says("/continue")
	editor.IsAsked("runs.log").Allows()
	model.Sees("shipped").Says("Released.")
	editor.SeesTurnEnd(standing, "Released.")

	editor.Says("/continue").Ends("nothing to continue")
	editor.Runs("durable", "resume", editor.ID).Exits(0).Prints("nothing to continue")
	editor.HasFile("runs.log", "shipped\n")
}

func TestCancelledAndFailedTurnsContinue(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("Think.")
	first := model.Sees("Think.")
	editor.Cancels()
	editor.Says("/continue")
	model.Replies(fakemodel.Reply{Status: 400, Body: "bad day"})
	editor.Turn().Fails("bad day")

	editor.Reloads()
	editor.Sees("This turn failed")
	editor.Says("/continue")
	again := model.Sees("Think.")
	if string(again.Body) != string(first.Body) {
		t.Errorf("the request changed from\n%s\nto\n%s", first.Body, again.Body)
	}
	again.Says("Thought.")
	editor.SeesTurnEnd("Thought.")
}

func TestRefusedTurnIsNotContinued(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("Do it.")
	model.Replies(fakemodel.Reply{Text: "No.", Stop: "refusal"})
	editor.Turn().Stops("refusal")
	editor.Says("/continue").Ends("nothing to continue")
	editor.Says("/undo").Ends("Undid the turn `Do it.`")
}

func TestAnotherPromptTellsNotRunFromUnknown(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithMode("unrestricted"))
	editor.Says("Release.")
	model.Replies(Together(durableRun("echo started | tee started; exec sleep 600"), durableRun("touch second")))
	editor.AwaitsFile("started")
	editor.KillsAgent()

	editor.Reloads()
	editor.Says("Never mind.")
	x := model.Sees("Never mind.")
	Contains(t, "the first result", x.Results()[0].Text, "outcome unknown")
	Contains(t, "the second result", x.Results()[1].Text, "Not run")
	x.Says("Dropped.")
	editor.SeesTurnEnd()
	editor.HasNoFile("second")
}

func TestInterruptedEditIsJudgedByTheFile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ saved, result, want string }{
		"as before": {"END\n", "Changed a.txt", "one\nEND\n"},
		"as after":  {"one\nEND\n", "Changed a.txt", "one\nEND\n"},
		"formatted": {"ONE\nEND\n", "outcome unknown", "ONE\nEND\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			editor, model := Start(t, "-- a.txt --\nEND\n", WithMode("accept-edits"))
			model.Plays(Call("read_file", Args{"path": "a.txt"}), Call("edit_file", Args{"path": "a.txt", "old_string": "END", "new_string": "one\nEND"}))
			durableKillOnSave(editor, func(string) string { return c.saved }, func() { editor.Says("Edit.") })
			editor.Reloads()
			editor.Says("/continue")
			model.Sees(c.result).Says("Done.")
			editor.SeesTurnEnd()
			editor.HasFile("a.txt", c.want)
		})
	}
}

func TestDialogComesBackWithAFreshDiff(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- a.txt --\nold\n")
	editor.Says("Edit.")
	model.Plays(Call("read_file", Args{"path": "a.txt"}), Call("edit_file", Args{"path": "a.txt", "old_string": "old", "new_string": "new"}))
	editor.IsAsked("new\n")
	editor.KillsAgent()
	editor.WriteFile("a.txt", "old\nmine\n")

	editor.Reloads()
	editor.Says("/continue")
	editor.IsAsked("new\nmine\n").Allows()
	model.Says("Done.")
	editor.SeesTurnEnd()
	editor.HasFile("a.txt", "new\nmine\n")
}

func TestChangedWorkspaceIsNamedAndNothingRunsUntilTheUserChooses(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- other.txt --\n", WithGit(), WithMode("unrestricted"))
	editor.Says("Work.")
	model.Replies(Together(durableWrite("edited.txt", "1\n"), durableWrite("same.txt", "1\n"), durableRun("echo 1 > gone.txt"),
		durableRun("echo 1 > started; exec sleep 600"), durableRun("touch next")))
	editor.AwaitsFile("started")
	editor.KillsAgent()
	editor.Shell("echo mine | tee edited.txt other.txt; rm gone.txt; git checkout -qb elsewhere")

	named := []string{"edited.txt", "gone.txt", `was "main", is "elsewhere"`}
	resume := editor.Runs("durable", "resume", editor.ID).Exits(4).Prints(named...).Prints("sleep 600` may be the cause", "--accept-changes")
	Lacks(t, "the error", resume.Stderr(), "same.txt", "other.txt")
	editor.Reloads()
	editor.Says("/continue")
	editor.IsAsked(append(named, "may be the cause")...).Rejects()
	editor.SeesTurnEnd("nothing was changed")
	editor.HasNoFile("next")

	editor.Says("/continue")
	editor.IsAsked(named...).Allows()
	model.Sees(named...)
	editor.HasFile("next", "")
	editor.KillsAgent()

	// What was accepted is not asked about again, but what has changed since is.
	editor.WriteFile("same.txt", "mine\n")
	resume = editor.Runs("durable", "resume", editor.ID).Exits(4).Prints("same.txt")
	Lacks(t, "the error", resume.Stderr(), named...)
	resume = editor.Runs("durable", "resume", editor.ID, "--accept-changes")
	model.Sees("same.txt. The user chose to go on").Says("Done.")
	resume.Exits(0)
	editor.HasFile("edited.txt", "mine\n")
	editor.HasNoFile("gone.txt")
}

// The model hears of accepted changes even if the process that accepted them dies first.
func TestAcceptedChangesReachTheModelAfterAnotherStop(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithMode("accept-edits"))
	w.Model.Plays(durableWrite("a.txt", "1\n"), durableRun("touch ran"))
	w.Runs("run", "Work.").Exits(3)
	id := durableList(w)[0].ID
	w.WriteFile("a.txt", "mine\n")
	w.Runs("durable", "resume", id, "--accept-changes").Exits(3)
	resume := w.Runs("durable", "resume", id, "--mode", "unrestricted")
	w.Model.Sees("changed outside your edits: a.txt").Says("Done.")
	resume.Exits(0)
}

func TestGitIsAskedOnlyAroundCommandsThatMayWrite(t *testing.T) {
	t.Parallel()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	w := NewWorld(t, "-- a.txt --\n", WithGit(), WithMode("unrestricted"))
	w.WriteFile("~/bin/git", fmt.Sprintf("#!/bin/sh\necho \" $* \" >> %s\nexec %s \"$@\"\n", w.Path("~/git.log"), git))
	w.Setenv("PATH=" + w.Path("~/bin") + ":" + w.Getenv("PATH"))
	run := w.Runs("run", "Work.")
	x := w.Model.Sees("Work.")
	costs := func(what string, want int, step func()) {
		t.Helper()
		w.WriteFile("~/git.log", "")
		step()
		x = w.Model.Sees()
		if calls := w.ReadFile("~/git.log"); strings.Count(calls, " status ") != want {
			t.Errorf("%s should take %d git status, but ran:\n%s", what, want, calls)
		}
	}
	costs("an edit and a read-only command", 0, func() { x.Replies(Together(durableWrite("a.txt", "1\n"), durableRun("cat a.txt"))) })
	costs("a command that writes", 2, func() { x.Replies(durableRun("echo 2 > a.txt")) })
	run.Kill()
	costs("resuming", 0, func() { w.Runs("durable", "resume", durableList(w)[0].ID) })
}

func TestABranchThatTheThreadMadeIsNoChangedWorkspace(t *testing.T) {
	t.Parallel()
	branch, task := durableRun("git checkout -qb topic"), Call("task", Args{"description": "part", "prompt": "A part."})
	for name, before := range map[string][]fakemodel.Reply{
		"by itself":                  {branch},
		"by a finished sub-agent":    {task, branch, Say("Branched.")},
		"by an unfinished sub-agent": {task, branch},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := NewWorld(t, "", WithGit(), WithSettings(`{"permissions": {"rules": [{"action": "allow", "tool": "execute", "command": "git checkout"}]}}`))
			w.Model.Plays(append(before, durableRun("touch ran"))...)
			w.Runs("run", "Work.").Exits(3).Prints("touch ran")
			id := durableList(w)[0].ID
			w.Runs("durable", "resume", id).Exits(3)
			w.Shell("git checkout -q main")
			w.Runs("durable", "resume", id).Exits(4).Prints(`was "topic", is "main"`)
			w.Runs("durable", "resume", id, "--accept-changes").Exits(3)
			w.Runs("durable", "resume", id).Exits(3)
		})
	}
}
