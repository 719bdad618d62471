package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"cairn/e2e/fakemodel"
)

func TestThreadStartsWithTheProjectsContext(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- go.mod --\nmodule m\n-- package.json --\n{}\n-- pnpm-lock.yaml --\n-- AGENTS.md --\nUse tabs.\n-- CLAUDE.md --\nUse spaces.\n", WithGit())
	editor.WriteFile("draft.txt", "x")
	var system string
	// A git that is slow to answer is left out, so a busy machine may take several threads.
	editor.Eventually("the git status", func() bool {
		model.Plays(Say("Hello."))
		editor.NewThread().Says("Hello.").Ends()
		requests := model.Requests()
		system = requests[len(requests)-1].System
		return strings.Contains(system, "Git status")
	})
	Contains(t, "the system prompt", system, editor.Dir, runtime.GOOS, "shell ", "branch: main", "?? draft.txt", "Go", "pnpm", "Use tabs.")
	Lacks(t, "the system prompt", system, "Use spaces.")
}

func TestNestedInstructionsArriveOnceWhenTheirFolderIsTouched(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- web/AGENTS.md --\nNo frameworks.\n-- web/ui/AGENTS.md --\nNo colours.\n-- web/ui/a.js --\na\n-- web/b.js --\nb\n-- db/AGENTS.md --\nNo triggers.\n")
	editor.Says("Look around.")
	first := model.Sees()
	Lacks(t, "the first request", first.Text(), "No frameworks.")
	first.Calls("read_file", Args{"path": "web/ui/a.js"})
	model.Sees("web/AGENTS.md", "No frameworks.", "No colours.").Says("Seen.")
	editor.SeesTurnEnd()

	editor.KillsAgent()
	editor.Reloads()
	editor.Says("Again.")
	model.Calls("read_file", Args{"path": "web/b.js"})
	last := model.Sees()
	Lacks(t, "the request", last.Text(), "No triggers.")
	if n := strings.Count(last.Text(), "No frameworks."); n != 1 {
		t.Errorf("the instructions were sent %d times", n)
	}
	last.Calls("ls", Args{"path": "db"})
	model.Sees("No triggers.")
}

func TestChangesToTheProjectKeepThePrefix(t *testing.T) {
	modelsOnEachAPI(t, func(t *testing.T, api Option) {
		editor, model := Start(t, "-- AGENTS.md --\nUse tabs.\n", api, WithGit())
		model.Plays(Say("Hello."))
		editor.Says("Hello.").Ends()
		editor.WriteFile("AGENTS.md", "Use spaces.\n")
		editor.Shell("git checkout -q -b other")
		editor.KillsAgent()
		editor.Reloads()
		editor.Says("/pin Keep it short.").Ends()
		editor.Says("Again.")
		if err := model.Sees("Use spaces.", "Keep it short.").Extends(model.Requests()[0]); err != nil {
			t.Error(err)
		}
	})
}

func TestADetachedHeadIsStillARepository(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Shell("git init -q && git -c user.name=a -c user.email=a@localhost commit -q --allow-empty -m a && git checkout -q --detach")
	editor.Says("Go.")
	Contains(t, "the system prompt", model.Sees("Go.").System, "HEAD is detached")
}

func TestPinHoldsAtOnceAndOutlivesUndoAndRestart(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("/pin").Ends("Nothing is pinned")
	turn := editor.Says("Go.")
	waiting := model.Sees("Go.")
	editor.Says("/pin No new dependencies.").Ends("Pinned")
	waiting.Calls("ls", nil)
	model.Sees("No new dependencies.").Says("Done.")
	turn.Ends()

	editor.Says("/undo").Ends()
	editor.KillsAgent()
	editor.Reloads()
	editor.Says("/pin").Ends("No new dependencies.")
	editor.Says("Anew.")
	model.Sees("Anew.", "No new dependencies.")
}

func TestStatusShowsContextCostAndCacheHits(t *testing.T) {
	modelsOnEachAPI(t, func(t *testing.T, api Option) {
		priced := `{"models": {"scripted": {"contextWindow": 100000, "price": {"input": 10, "cacheRead": 1, "output": 100}}}}`
		editor, model := Start(t, "", api,
			WithSettings(fmt.Sprintf(`{"providers": {"openai": %s, "openai-chat": %[1]s, "anthropic": %[1]s}}`, priced)))
		editor.Says("/status").Ends(editor.ID, "pending")
		model.Plays(fakemodel.Reply{Text: "Hello.", Usage: &fakemodel.Usage{Input: 10_000, CacheRead: 8000, Output: 1000}})
		editor.Says("Hello.").Ends()
		if shown := editor.Transcript(); shown.Used != 11_000 || shown.Size != 100_000 || fmt.Sprintf("%.3f", shown.Cost) != "0.128" {
			t.Errorf("the meter shows %d of %d tokens and $%v", shown.Used, shown.Size, shown.Cost)
		}
		editor.Reloads()
		editor.Says("/status").Ends(editor.ID, "completed", "11000 of 100000", "8000 tokens (80%", "$0.1280")
		if n := len(model.Requests()); n != 1 {
			t.Errorf("the model was asked %d times", n)
		}
	})
}

func TestFirstRequestIsSmall(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"openai-chat/scripted", "anthropic/scripted", "openai/scripted", "openai/gpt-5"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// With a skill, every tool is offered.
			world := NewWorld(t, "-- go.mod --\nmodule m\n-- .agents/skills/release/SKILL.md --\n---\nname: release\ndescription: How to release.\n---\nTag.\n", WithGit())
			world.Model.Plays(Say("Hello."))
			world.Runs("run", "--model", name, "Hello.").Exits(0)
			first := world.Model.Requests()[0]
			t.Logf("%d bytes with %d tools", len(first.Body), len(first.Tools))
			if _, ok := first.Tool("skill"); !ok || len(first.Body) > 10_000 {
				t.Errorf("the first request is:\n%s", first.Body)
			}
		})
	}
}
