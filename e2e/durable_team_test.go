package e2e

import (
	"testing"
)

// durableColleague returns another person's machine, which has a fresh clone and shares the database.
func durableColleague(t *testing.T, w *World, options ...Option) *World {
	t.Helper()
	other := NewWorld(t, "", append(options, WithEnv("CAIRN_USER=second", "CAIRN_DATABASE_URL="+w.Getenv("CAIRN_DATABASE_URL")))...)
	other.Shell("git clone -q " + w.Dir + " .")
	return other
}

func TestColleagueRestoresFilesButGetsNeitherGrantsNorMode(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- a.txt --\nzero\n-- old.txt --\nold\n", WithPostgres(), WithGit(), WithEnv("CAIRN_USER=first"))
	editor.Sets("mode", "accept-edits")
	editor.Says("Rework.")
	model.Replies(Together(durableWrite("a.txt", "one\n"), durableRun("mkdir made"), durableRun("echo '#!/bin/sh' > made/x.sh; chmod +x made/x.sh; rm old.txt")))
	editor.IsAsked("mkdir made").AllowsInThread()
	editor.IsAsked("rm old.txt").Allows()
	model.Calls("task", Args{"description": "rest", "prompt": "Do the rest."})
	model.Sees("Do the rest.").Replies(Together(durableWrite("made/x.sh", "#!/bin/sh\ntrue\n"), durableWrite("a.txt", "two\n")))
	model.Sees("a.txt")
	editor.KillsAgent()
	durableAwaitState(editor.World, "interrupted")

	w := durableColleague(t, editor.World)
	w.Runs("durable", "resume", editor.ID).Exits(4).Prints("a.txt", "old.txt", "made/x.sh", "--restore-files")
	w.WriteFile("a.txt", "mine\n")
	w.Runs("durable", "resume", editor.ID, "--restore-files").Exits(4).Prints("a.txt")
	w.HasFile("a.txt", "mine\n")
	w.HasNoFile("made")

	w.Shell("git checkout -q a.txt")
	w.Model.Plays(durableRun("mkdir made"))
	w.Runs("durable", "resume", editor.ID, "--restore-files").Exits(3).Prints("Restored 3 files", "mkdir made")
	w.HasFile("a.txt", "two\n")
	w.HasFile("made/x.sh", "#!/bin/sh\ntrue\n")
	w.Shell("test -x made/x.sh")
	w.HasNoFile("old.txt")

	second := w.StartsAgent().Loads(editor.ID)
	second.Says("/continue")
	second.IsAsked("mkdir made").Rejects()
	w.Model.Replies(durableWrite("b.txt", "b\n"))
	second.IsAsked("b.txt").Rejects()
	w.Model.Plays(Say("Declined."), Say("Done."))
	second.SeesTurnEnd("Done.")
	w.HasNoFile("b.txt")

	editor.Runs("durable", "show", editor.ID).Exits(0).Prints(
		"Rework.", "approved by first: mkdir made", "rejected by second: mkdir made", "-zero", "+two", "-old")
}

func TestColleaguesThreadWritesNothingOutsideTheWorkspace(t *testing.T) {
	t.Parallel()
	editor, _ := Start(t, "", WithPostgres(), WithGit(), WithMode("unrestricted"), WithEnv("CAIRN_USER=first"))
	outside := editor.Path("~/notes.txt")
	durableWork(editor, "Note it.", durableWrite(outside, "noted\n"))

	second := durableColleague(t, editor.World).StartsAgent().Loads(editor.ID)
	for _, thread := range []*Editor{durableFork(second), second} {
		thread.Says("/undo").Ends("another person's thread")
		editor.HasFile(outside, "noted\n")
	}
}

func TestWatchFollowsAnotherMachineUntilItsHolderDies(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithPostgres(), WithGit(), WithMode("unrestricted"))
	editor.Says("Release.")
	x := model.Sees("Release.")
	watch := durableColleague(t, editor.World).Runs("durable", "watch", editor.ID[:8]).Prints("Release.")
	x.Replies(Together(Say("Building."), durablePlan("ship it", "pending"), durableRun("mkdir built")))
	watch.Prints("Building.", "mkdir built")
	model.Calls("task", Args{"description": "rest", "prompt": "Do the rest."})
	model.Sees("Do the rest.").Replies(durableRun("mkdir shipped"))
	model.Sees()
	editor.KillsAgent()
	watch.Exits(0).Prints("cairn durable resume "+editor.ID, "1 of 1 todos left", "state: interrupted")
}
