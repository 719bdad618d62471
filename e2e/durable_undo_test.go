package e2e

import (
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"cairn/checkpoint"
	"cairn/e2e/fakemodel"
)

// durableWork has a whole turn, in which the model makes these replies and then says "Done."
func durableWork(editor *Editor, prompt string, replies ...fakemodel.Reply) {
	editor.t.Helper()
	editor.Model.Plays(append(replies, Say("Done."))...)
	editor.Says(prompt).Ends("Done.")
}

func durableWrite(path, content string) fakemodel.Reply {
	return Together(Call("read_file", Args{"path": path}), Call("write_file", Args{"path": path, "content": content}))
}

func durableRun(command string) fakemodel.Reply { return Call("execute", Args{"command": command}) }

func durablePlan(todo, status string) fakemodel.Reply {
	return Call("write_todos", Args{"todos": []Args{{"content": todo, "status": status}}})
}

// durableHistory returns all that the model is sent with the next prompt.
func durableHistory(editor *Editor) string {
	editor.t.Helper()
	turn := editor.Says("What now?")
	x := editor.Model.Sees("What now?")
	x.Says("Nothing.")
	turn.Ends()
	return x.Text()
}

func durableHasPlan(editor *Editor, want string) {
	editor.t.Helper()
	if got := fmt.Sprint(editor.Transcript().Plan); got != want {
		editor.t.Fatalf("the plan is %s, want %s", got, want)
	}
}

// There is no git here, and each step is taken by a new process.
func TestUndoAndRedoMoveFilesConversationAndPlanTogether(t *testing.T) {
	t.Parallel()
	OnBothStores(t, func(t *testing.T, store Option) {
		editor, _ := Start(t, "-- a.txt --\nzero\n", store, WithMode("accept-edits"))
		editor.Says("/undo").Ends("nothing to undo")
		durableWork(editor, "First job.", durableWrite("a.txt", "one\n"), durablePlan("first", "pending"))
		durableWork(editor, "Second job.", durableWrite("a.txt", "two\n"), durableWrite("new/empty.txt", ""), durablePlan("second", "completed"))
		step := func(command, answer, content, plan string) {
			t.Helper()
			editor.KillsAgent()
			durableAwaitFree(editor.World)
			editor.Reloads()
			editor.Says(command).Ends(answer)
			editor.HasFile("a.txt", content)
			durableHasPlan(editor, plan)
		}
		step("/undo", "`a.txt` restored\n- `new/empty.txt` deleted", "one\n", "[{first pending}]")
		editor.HasNoFile("new/empty.txt")
		step("/undo", "First job.", "zero\n", "[]")
		editor.Says("/undo").Ends("nothing to undo")
		step("/redo", "First job.", "one\n", "[{first pending}]")
		editor.Says("/redo").Ends("Second job.")
		editor.HasFile("a.txt", "two\n")
		editor.HasFile("new/empty.txt", "")
		durableHasPlan(editor, "[{second completed}]")
		editor.Says("/redo").Ends("nothing to redo")

		editor.Says("/undo").Ends()
		history := durableHistory(editor)
		Contains(t, "the history", history, "First job.")
		Lacks(t, "the history", history, "Second job.", "empty.txt")
		editor.Says("/redo").Ends("nothing to redo")
	})
}

func TestUndoOfFilesOrConversationAlone(t *testing.T) {
	t.Parallel()
	editor, _ := Start(t, "-- a.txt --\nzero\n", WithMode("accept-edits"))
	durableWork(editor, "Kept job.", durableWrite("a.txt", "one\n"))
	editor.Says("/undo everything").Ends("`/undo files`")
	editor.HasFile("a.txt", "one\n")
	editor.Says("/undo files").Ends("a.txt")
	editor.HasFile("a.txt", "zero\n")
	editor.Says("/redo").Ends()
	editor.HasFile("a.txt", "one\n")
	editor.Says("/undo files").Ends()
	Contains(t, "the history", durableHistory(editor), "Kept job.", "The user undid")

	durableWork(editor, "Dropped job.", durableWrite("a.txt", "two\n"))
	editor.Says("/undo conversation").Ends("file changes stay")
	editor.HasFile("a.txt", "two\n")
	Lacks(t, "the history", durableHistory(editor), "Dropped job.")
}

func TestUndoCoversCommandsAndLeavesTheUsersWorkAndGitAlone(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- .gitignore --\n*.log\n-- clean --\nclean\n-- dirty --\ndirty\n-- between --\n0\n-- later --\n0\n-- tool.sh --\n#!/bin/sh\n",
		WithGit(), WithMode("unrestricted"))
	editor.Shell("echo stashed > clean && git stash -q && echo staged > dirty && git add dirty && echo mine > dirty")
	editor.Says("Rework.")
	model.Replies(Together(durableWrite("tool.sh", "#!/bin/sh\ntrue\n"),
		durableRun("echo agent | tee clean dirty later made build.log; ln -s clean link")))
	x := model.Sees("agent")
	editor.WriteFile("between", "mine\n")
	x.Replies(durableRun("rm tool.sh; mv made moved"))
	model.Says("Done.")
	editor.SeesTurnEnd()
	editor.Shell("echo mine > later; echo mine > own; git add moved; git commit -qm mine moved later")

	const gitState = "find .git -type f | sort | xargs cksum"
	before := editor.Shell(gitState)
	editor.Reloads()
	editor.Says("/undo").Ends("Could not be undone", "`later`", "`link`", "ignored files")
	for name, want := range map[string]string{
		"clean": "clean\n", "tool.sh": "#!/bin/sh\n", "build.log": "agent\n",
		"dirty": "mine\n", "between": "mine\n", "later": "mine\n", "own": "mine\n",
	} {
		editor.HasFile(name, want)
	}
	editor.Shell("test -x tool.sh")
	editor.HasNoFile("made")
	editor.HasNoFile("moved")

	editor.WriteFile("clean", "mine\n")
	editor.Says("/redo").Ends("Could not be redone", "`clean`")
	editor.HasFile("clean", "mine\n")
	editor.HasFile("dirty", "agent\n")
	editor.HasFile("moved", "agent\n")
	editor.HasNoFile("tool.sh")
	if editor.Shell(gitState) != before {
		t.Error("undo or redo changed .git")
	}
}

func TestUndoLeavesUnsavedTyping(t *testing.T) {
	t.Parallel()
	editor, _ := Start(t, "-- a.txt --\nzero\n", WithMode("accept-edits"))
	durableWork(editor, "Edit.", durableWrite("a.txt", "one\n"))
	editor.Types("a.txt", "one\nand mine\n")
	editor.Says("/undo").Ends("Could not be undone", "a.txt")
	editor.HasFile("a.txt", "one\n")
}

func TestUndoListsWhatItCannotReach(t *testing.T) {
	t.Parallel()
	OnBothStores(t, func(t *testing.T, store Option) {
		editor, _ := Start(t, "-- lost.txt --\nlost\n-- kept.txt --\nkept\n-- .env --\nA=1\n", store, WithMode("unrestricted"))
		durableWork(editor, "Edit.", durableWrite("lost.txt", "new\n"), durableWrite("kept.txt", "new\n"),
			durableWrite(".env", "A=2\n"), durableRun("echo x > by-command"))
		hash := checkpoint.Hash([]byte("lost\n"))
		durableTamper(editor.World, `DELETE FROM cairn_blob_refs WHERE hash = '`+hash+`'; DELETE FROM cairn_blobs WHERE hash = '`+hash+`'`)
		editor.Says("/undo").Ends("`lost.txt`: its stored version is missing", "`.env`: copies of secret files", "echo x > by-command")
		editor.HasFile("lost.txt", "new\n")
		editor.HasFile(".env", "A=2\n")
		editor.HasFile("kept.txt", "kept\n")
	})
}

func TestUndoCoversSubAgentsOfAnInterruptedTurn(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- a.txt --\nzero\n", WithMode("accept-edits"))
	editor.Says("Delegate.")
	model.Replies(Together(
		Call("task", Args{"description": "quick", "prompt": "Quick part."}),
		Call("task", Args{"description": "slow", "prompt": "Slow part."})))
	model.Awaits("Quick part.").Replies(durableWrite("a.txt", "one\n"))
	model.Awaits("a.txt").Says("Quick is done.")
	editor.SeesCard("task", "quick", "completed")
	model.Awaits("Slow part.").Replies(durableWrite("b.txt", "two\n"))
	model.Awaits("b.txt")
	editor.KillsAgent()

	editor.Reloads()
	editor.Says("/undo").Ends("a.txt", "b.txt")
	editor.HasFile("a.txt", "zero\n")
	editor.HasNoFile("b.txt")
	editor.Says("/continue").Ends("nothing to continue")
	editor.Says("/redo").Ends()
	editor.HasFile("b.txt", "two\n")
	editor.Says("/continue")
	model.Sees("Quick is done.", "interrupted", "b.txt").Says("Done.")
	editor.SeesTurnEnd("Done.")
}

func TestUndoKilledHalfWayIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	editor, _ := Start(t, "-- a.txt --\nzero\n-- b.txt --\nzero\n", WithMode("accept-edits"))
	durableWork(editor, "Edit.", durableWrite("a.txt", "one\n"), durableWrite("b.txt", "one\n"))
	durableKillOnSave(editor, func(text string) string { return text }, func() { editor.Says("/undo") })
	editor.HasFile("a.txt", "zero\n")
	editor.HasFile("b.txt", "one\n")

	editor.Reloads()
	Lacks(t, "the answer", editor.Says("/undo").Ends("a.txt", "b.txt"), "Could not")
	editor.HasFile("b.txt", "zero\n")
	editor.Says("/redo").Ends()
	editor.HasFile("a.txt", "one\n")
	editor.HasFile("b.txt", "one\n")
}

// durableFork forks the thread, and opens the fork in the same process.
func durableFork(editor *Editor) *Editor {
	editor.t.Helper()
	answer := editor.Says("/fork").Ends("Forked")
	return editor.Loads(regexp.MustCompile("`(.*)`").FindStringSubmatch(answer)[1])
}

func TestForkGoesItsOwnWayAndOutlivesTheOriginal(t *testing.T) {
	t.Parallel()
	OnBothStores(t, func(t *testing.T, store Option) {
		editor, _ := Start(t, "-- a.txt --\nzero\n", store, WithMode("accept-edits"))
		editor.Says("/fork").Ends("nothing to fork")
		durableWork(editor, "Shared job.", durableWrite("a.txt", "one\n"), durablePlan("shared", "pending"))
		fork := durableFork(editor)
		Contains(t, "the title", fork.Transcript().Title, "Shared job. (fork)")
		durableHasPlan(fork, "[{shared pending}]")
		durableWork(editor, "Original only.")
		durableWork(fork, "Fork only.")
		Lacks(t, "the original's history", durableHistory(editor), "Fork only.")

		editor.Runs("durable", "discard", editor.ID).Exits(0)
		history := durableHistory(fork)
		Contains(t, "the fork's history", history, "Shared job.", "Fork only.")
		Lacks(t, "the fork's history", history, "Original only.")
		for range 3 {
			fork.Says("/undo").Ends("Undid")
		}
		fork.HasFile("a.txt", "zero\n")
	})
}

func TestForkLeavesWaitingCallsToTheOriginal(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("Release.")
	model.Replies(durableRun("echo ran >> runs.log"))
	dialog := editor.IsAsked("runs.log")

	fork := durableFork(editor.StartsAgent().Loads(editor.ID))
	fork.Says("/continue")
	model.Sees("Not run").Says("Left it.")
	fork.SeesTurnEnd("Left it.")
	dialog.Allows()
	model.Says("Released.")
	editor.SeesTurnEnd("Released.")
	editor.HasFile("runs.log", "ran\n")
}

func TestThreadFollowsARenamedProject(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- a.txt --\nzero\n", WithGit(), WithMode("accept-edits"))
	editor.Says("Edit.")
	model.Replies(Together(durableWrite("a.txt", "one\n"), durableRun("pwd -P > where")))
	editor.IsAsked("where")
	editor.KillsAgent()

	old := editor.Dir
	editor.Dir += "-renamed"
	editor.must(os.Rename(old, editor.Dir))
	editor = editor.StartsAgent().Loads(editor.ID)
	editor.SeesCard("write_file", editor.Path("a.txt"))
	editor.Says("/continue")
	editor.IsAsked("where").Allows()
	model.Sees("Folder: " + editor.Dir).Says("Done.")
	editor.SeesTurnEnd("Done.")
	editor.HasFile("where", editor.Dir+"\n")
	if threads := durableList(editor.World); len(threads) != 1 {
		t.Errorf("the new folder lists %+v", threads)
	}
	editor.Says("/undo").Ends("a.txt")
	editor.HasFile("a.txt", "zero\n")
	editor.HasNoFile(old)
}

// durableAges waits until the file system's clock shows the files made so far to be older than what follows.
func durableAges(w *World) {
	made := time.Now()
	w.Eventually("the files to age", func() bool { return time.Since(made) > 100*time.Millisecond })
}

// Git reports these files as new or changed, though the command made none of their content.
func TestUndoLeavesFilesThatACommandOnlyBroughtIntoView(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setup, folder, command, file string }{
		"moved in":           {setup: "echo mine >~/a", command: "mv ~/a .", file: "a"},
		"moved from ignored": {setup: "echo out >.gitignore; mkdir out; echo mine >out/a", command: "mv out lib", file: "lib/a"},
		"a folder becomes a link": {
			setup:   "mkdir lib ~/shared; echo old >lib/a; echo mine >~/shared/a; git add lib; git commit -qm lib",
			command: "rm -r lib; ln -s ~/shared lib", file: "~/shared/a",
		},
		"a folder moves behind a link": {
			setup:   "mkdir lib; echo mine >lib/a; git add lib; git commit -qm lib",
			command: "mv lib shared; ln -s shared lib", file: "lib/a",
		},
		"a submodule becomes a folder": {
			setup:   "git init -q lib; (cd lib; git commit -q --allow-empty -m lib); git add lib 2>&1; git commit -qm lib; echo mine >lib/a",
			command: "git rm -q --cached lib; rm -rf lib/.git", file: "lib/a",
		},
		"the project is ignored": {
			setup:  "echo /work >.gitignore; mkdir -p work/app; echo mine >work/app/a",
			folder: "work/app", command: "git add -f a", file: "work/app/a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := NewWorld(t, "", WithGit(), WithMode("unrestricted"))
			w.Shell(c.setup)
			durableAges(w)
			editor := w.StartsAgent().NewThread(Args{"cwd": w.Path(c.folder)})
			durableWork(editor, "Rearrange.", durableRun(c.command))
			said := editor.Says("/undo").Ends()
			w.HasFile(c.file, "mine\n")
			Contains(t, "the account", said, "a`, changed by")
		})
	}
}

func TestUndoTakesBackAMoveOfOldFiles(t *testing.T) {
	t.Parallel()
	editor, _ := Start(t, "-- src/clean --\nclean\n-- src/dirty --\ndirty\n-- ~/template --\ncopied\n", WithGit(), WithMode("unrestricted"))
	editor.WriteFile("src/dirty", "mine\n")
	durableAges(editor.World)
	durableWork(editor, "Rearrange.", durableRun("mv src lib; cp ~/template copy"))
	editor.Says("/undo").Ends()
	editor.HasFile("src/clean", "clean\n")
	editor.HasFile("src/dirty", "mine\n")
	for _, name := range []string{"lib/clean", "lib/dirty", "copy"} {
		editor.HasNoFile(name)
	}
}

func TestUndoKnowsAFileUnderAllItsNames(t *testing.T) {
	t.Parallel()
	const file = "docs/AGENTS.md"
	for name, work := range map[string][]fakemodel.Reply{
		"the link first":   {durableWrite("CLAUDE.md", "one\n"), durableWrite(file, "two\n")},
		"the link between": {durableWrite(file, "one\n"), durableWrite("CLAUDE.md", "1\n"), durableWrite(file, "two\n")},
		"the link last":    {durableWrite(file, "one\n"), durableWrite("CLAUDE.md", "two\n")},
		"a linked folder":  {durableWrite("manual/AGENTS.md", "one\n"), durableRun("echo two >manual/AGENTS.md")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			editor, model := Start(t, "-- "+file+" --\nzero\n", WithGit(), WithMode("unrestricted"))
			editor.Shell("ln -s " + file + " CLAUDE.md; ln -s docs manual")
			model.Plays(Together(work...), durableWrite("manual/new", "one\n"), durableRun("echo two | tee docs/new"))
			editor.Says("Edit.")
			model.Awaits("Exit code 0")
			editor.KillsAgent()
			editor.Reloads()
			model.Plays(Say("Done."))
			resumed := editor.Says("/continue") // with no dialog about a changed workspace
			resumed.Ends("Done.")

			Lacks(t, "the account", editor.Says("/undo").Ends(), "someone else")
			editor.HasFile(file, "zero\n")
			editor.HasNoFile("docs/new")
			Lacks(t, "the account", editor.Says("/redo").Ends(), "Could not")
			editor.HasFile(file, "two\n")
			editor.HasFile("docs/new", "two\n")
			editor.Shell("test -L CLAUDE.md")
		})
	}
}

func TestUndoDeletesANewFileThatWasLastEditedThroughALink(t *testing.T) {
	t.Parallel()
	editor, _ := Start(t, "", WithMode("unrestricted"))
	durableWork(editor, "Set up.", durableWrite("AGENTS.md", "one\n"), durableRun("ln -s AGENTS.md CLAUDE.md"), durableWrite("CLAUDE.md", "two\n"))
	editor.Says("/undo").Ends("`AGENTS.md` deleted")
	editor.HasNoFile("AGENTS.md")
	editor.Says("/redo").Ends()
	editor.HasFile("CLAUDE.md", "two\n")
}

// An editor that formats on saving may take seconds, and carries the write out whatever cairn says.
func TestAnEditThatIsBeingSavedAtAStopIsKnownAndCanBeUndone(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- a.txt --\nzero\n", WithMode("accept-edits"))
	save := editor.Delays("fs/write_text_file")
	editor.Says("Edit.")
	model.Replies(durableWrite("a.txt", "one\n"))
	editor.AwaitsFrame("fs/write_text_file")
	next := editor.SendsNow("Something else.")
	sent := time.Now()
	editor.Eventually("the editor to have been slow", func() bool { return time.Since(sent) > 500*time.Millisecond })
	save()
	x := model.Awaits("Something else.")
	Contains(t, "the history", x.Text(), "Wrote a.txt")
	x.Says("Fine.")
	next.Ends("Fine.")
	editor.Says("/undo").Ends()
	editor.Says("/undo").Ends("`a.txt` restored")
	editor.HasFile("a.txt", "zero\n")
}
