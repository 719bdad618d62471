package e2e

import (
	"fmt"
	"strings"
	"testing"

	"cairn/e2e/fakemodel"
)

func task(prompt, agent string) fakemodel.Reply {
	return Call("task", Args{"description": "Part", "prompt": prompt, "agent": agent})
}

func TestSubAgentsRunTogetherAndUndoCoversThem(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- a.txt --\nalpha\n-- AGENTS.md --\nUse tabs.\n", WithMode("accept-edits"))
	editor.Says("Secret parent words.")
	model.Replies(Together(task("Job one.", ""), task("Job two.", "")))
	one, two := model.Awaits("Job one."), model.Awaits("Job two.")
	Lacks(t, "a fresh context", one.Text(), "Secret parent words.")
	Contains(t, "the instructions", one.System, "Use tabs.")

	// The second finishes last but edits first, so undo must go by time.
	two.Calls("edit_file", Args{"path": "a.txt", "old_string": "alpha", "new_string": "beta"})
	two = model.Awaits()
	one.Calls("edit_file", Args{"path": "a.txt", "old_string": "beta", "new_string": "gamma"})
	model.Awaits().Replies(fakemodel.Reply{Text: "Report one.", Usage: &fakemodel.Usage{Input: 10, Output: 700_000}})
	editor.SeesCard("task", "completed", "Report one.")
	two.Says("Report two.")
	model.Sees("Report one.\nReport two.").Says("Done.")
	editor.SeesTurnEnd("Done.")
	editor.HasFile("a.txt", "gamma\n")

	editor.Says("/status")
	editor.SeesTurnEnd("in, 700")
	editor.Says("/undo")
	editor.SeesTurnEnd("a.txt")
	editor.HasFile("a.txt", "alpha\n")
}

func TestSubAgentsShareGrantsAndNeverHaveMoreRights(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("Go.")
	model.Calls("execute", Args{"command": "mkdir -p out/a"})
	editor.IsAsked("mkdir").AllowsInThread()
	model.Replies(task("Make more.", "general"))
	model.Sees("Make more.").Calls("execute", Args{"command": "mkdir -p out/b && ls out"})
	model.Sees("a\nb").Says("Made.")

	model.Sees("Made.").Replies(task("Look only.", "explorer"))
	explorer := model.Sees("Look only.")
	if _, offered := explorer.Tool("write_file"); offered {
		t.Error("the explorer is offered write_file")
	}
	explorer.Replies(task("Write for me.", "general"))
	model.Sees("Write for me.").Replies(Together(
		Call("write_file", Args{"path": "x.txt", "content": "x"}), Call("execute", Args{"command": "mkdir -p out/c"})))
	model.Sees("no tool named", "Permission denied").Says("Could not.")
	model.Sees("Could not.").Says("Looked.")
	model.Sees("Looked.").Says("Done.")
	editor.SeesTurnEnd("Done.")
	editor.HasNoFile("x.txt")
	editor.HasNoFile("out/c")
}

func TestSubAgentLimitsAreRefusedByName(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("Nest.")
	for depth := range 4 {
		model.Replies(task(fmt.Sprint("Level ", depth), ""))
	}
	model.Sees("at most 3 deep").Says("Up.")
	model.Plays(Say("Up."), Say("Up."))

	var nine []fakemodel.Reply
	for i := range 9 {
		nine = append(nine, task(fmt.Sprint("Sibling ", i), ""))
	}
	model.Replies(Together(nine...))
	editor.SeesCard("task", "failed", "at most 8")
	for range 8 {
		model.Awaits("Sibling").Says("Fine.")
	}
	model.Sees("at most 8").Says("Done.")
	editor.SeesTurnEnd("Done.")
}

func TestUsersDefineSubAgents(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, `-- .cairn/agents/reviewer.md --
---
description: Reviews a change.
tools: read_file, grep
model: local/small
---
Be strict about errors.
-- .cairn/agents/broken.md --
---
tools: [unclosed
---
`, WithSettings(`{"providers": {"local": {"api": "openai-chat", "baseUrl": "MODEL_URL/v1", "models": {"small": {}}}}}`))
	editor.Says("Review.")
	parent := model.Awaits()
	Contains(t, "the system prompt", parent.System, "reviewer: Reviews a change.")
	parent.Replies(task("Check it.", "nobody"))
	model.Sees("no agent named", "reviewer").Replies(task("Check it.", "reviewer"))
	child := model.Sees("Check it.")
	Contains(t, "the sub-agent's prompt", child.System, "Be strict about errors.")
	if child.Model != "small" || len(child.Tools) != 2 {
		t.Errorf("the sub-agent has the model %q and %d tools, want small and 2", child.Model, len(child.Tools))
	}
	child.Replies(fakemodel.Reply{Status: 400, Body: "the small model is away"})
	model.Sees("did not finish", "the small model is away").Says("No review.")
	editor.SeesTurnEnd("broken.md", "No review.")
}

func TestAnAbandonedSubAgentsEditsAreToldAndCanBeUndone(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithMode("accept-edits"))
	editor.Says("Delegate.")
	model.Replies(task("Write it.", ""))
	model.Calls("write_file", Args{"path": "made.txt", "content": "x\n"})
	model.Awaits()
	editor.KillsAgent()
	editor.Reloads()
	editor.Says("Forget it.")
	model.Sees("interrupted", "made.txt", "Forget it.").Says("Fine.")
	editor.SeesTurnEnd()
	for range 2 {
		editor.HasFile("made.txt", "x\n")
		editor.Says("/undo")
		editor.SeesTurnEnd("Undid")
	}
	editor.HasNoFile("made.txt")
}

func TestAContinuedSubAgentIsToldWhatChangedMeanwhile(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithMode("accept-edits"))
	editor.Says("Delegate.")
	model.Replies(task("Write it.", ""))
	model.Calls("write_file", Args{"path": "made.txt", "content": "x\n"})
	model.Awaits()
	editor.KillsAgent()
	editor.WriteFile("made.txt", "mine\n")

	resume := editor.Runs("durable", "resume", editor.ID, "--accept-changes")
	const note = "changed outside your edits: made.txt"
	model.Sees(note).Says("Written.")
	model.Sees("Written.", note).Says("Done.")
	resume.Exits(0)
}

func TestSkillsLoadOnDemandAndAsCommands(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, `-- .agents/skills/release/SKILL.md --
---
name: release
description: Cuts a release.
---
Always tag before you publish. See steps.md.
-- .agents/skills/release/steps.md --
Step one: bump.
-- .agents/skills/broken/SKILL.md --
no front matter
-- .env --
TOKEN=hush
`)
	editor.Says("Ship it.")
	first := model.Awaits()
	Contains(t, "the system prompt", first.System, "release: Cuts a release.")
	Lacks(t, "the first request", first.Text(), "Always tag")
	first.Calls("skill", Args{"name": "release"})
	model.Sees("Always tag before you publish.").Replies(Together(
		Call("skill", Args{"name": "release", "file": "steps.md"}), Call("skill", Args{"name": "release", "file": "../../../.env"})))
	files := model.Sees("Step one: bump.", "not one of the skill's own files")
	Lacks(t, "the request", files.Text(), "hush")
	files.Says("Shipped.")
	editor.SeesTurnEnd("broken", "Shipped.")
	Contains(t, "the commands", strings.Join(editor.Transcript().Commands, " "), "release")

	editor.Says("/compact")
	model.Says("A poor summary.")
	editor.SeesTurnEnd("Compacted")
	editor.Says("/release version 2")
	next := model.Sees("Always tag", "version 2")
	Contains(t, "the recap", next.Messages[0].Text, "Always tag before you publish.")
	next.Says("Released.")
	editor.SeesTurnEnd("Released.")
}

func TestAnAliasStaysPinnedThroughCompactionAndRestart(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Runs("alias", "save", "tidy", "Tidy up, and never touch migrations/.").Exits(0)
	editor = editor.NewThread()
	editor.Says("/tidy the parser")
	model.Sees("never touch migrations/", "the parser").Says("Tidied.")
	editor.SeesTurnEnd()
	editor.Says("/compact")
	model.Says("A poor summary.")
	editor.SeesTurnEnd()
	editor.KillsAgent()
	editor.Reloads()
	editor.Says("Go on.")
	model.Sees("A poor summary.", "never touch migrations/").Says("Going.")
	editor.SeesTurnEnd()
}

// Otherwise the model would hand the task out again, commands and all.
func TestTheModelIsToldWhatAnUnfinishedSubAgentRan(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*Editor, *Exchange){
		"it fails":   func(_ *Editor, x *Exchange) { x.Replies(fakemodel.Reply{Status: 400, Body: "away"}) },
		"it is left": func(e *Editor, _ *Exchange) { e.SendsNow("Go on.") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			editor, model := Start(t, "", WithMode("unrestricted"))
			editor.Says("Delegate.")
			model.Replies(task("Release it.", ""))
			model.Calls("execute", Args{"command": "touch ~/released"})
			end(editor, model.Sees("Exit code 0"))
			model.Sees("touch ~/released").Says("Fine.")
			editor.SeesTurnEnd("Fine.")
		})
	}
}
