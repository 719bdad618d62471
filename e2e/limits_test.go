//go:build unix

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cairn/e2e/fakemodel"
)

func TestCallsJustPastALimitAreToldWhich(t *testing.T) {
	t.Parallel()
	u := startToolUser(t, "")
	u.runs("echo fits #"+strings.Repeat("x", 120<<10-11), "fits\n[Exit code 0.]")
	u.runs("echo fits #"+strings.Repeat("x", 120<<10-10), "120 KiB limit")

	u.runs("mkdir many; cd many; touch $(seq 500)")
	Lacks(t, "a glob of 500 files", u.uses("glob", Args{"pattern": "*", "path": "many"}), "[")
	u.runs("touch many/501")
	u.uses("glob", Args{"pattern": "*", "path": "many"}, "500 of 501")

	u.WriteFile("big.png", "\x89PNG\r\n\x1a\n")
	u.must(os.Truncate(u.Path("big.png"), 16<<20+1))
	u.uses("read_file", Args{"path": "big.png"}, "image", "16 MiB limit")

	many := strings.Repeat("x\n", 1000)
	u.WriteFile("grows", many)
	u.uses("edit_file", Args{"path": "grows", "old_string": "x", "new_string": strings.Repeat("y", 16<<10+500), "replace_all": true}, "16 MiB limit")
	u.HasFile("grows", many)
}

func TestAMessageTooLongForAnyModelIsReadInPages(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	half := strings.Repeat(strings.Repeat("x", 1023)+"\n", 2<<10)
	editor.Says("The start.\n" + half + "The middle.\n" + half + "The end.")
	request := model.Sees("The start.", "The end.")
	Lacks(t, "the request", string(request.Body), "The middle.")
	path := regexp.MustCompile(`output:[\w-]+`).Find(request.Body)
	editor.Sees("over 3 MiB")

	editor.KillsAgent()
	editor.Reloads()
	editor.Says("/continue")
	model.Calls("read_file", Args{"path": string(path), "offset": 2<<10 + 2, "limit": 1})
	model.Sees("The middle.").Says("Found it.")
	editor.SeesTurnEnd("Found it.")
}

func TestAMessageJustUnderThatLimitIsStoredWhateverItHolds(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says(strings.Repeat("\x01", 3<<20-8) + "The end.")
	model.Says("Odd.")
	editor.SeesTurnEnd("Odd.")
}

func TestPinsCannotFillTheWindow(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("/pin " + strings.Repeat("a", 16<<10-4)).Ends("Pinned")
	editor.Says("/pin Over.").Fails("nothing was pinned", "16 KiB")
	editor.Says("/pin Fit.").Ends("Pinned")
	editor.Says("Go.")
	Lacks(t, "the request", string(model.Sees("Fit.").Body), "Over.")
}

func TestASkillTooLongForTheModelCanBeUndone(t *testing.T) {
	t.Parallel()
	skill := "-- .agents/skills/tome/SKILL.md --\n---\ndescription: Long.\n---\n" + strings.Repeat("A rule.\n", 20_000)
	editor, model := Start(t, skill, WithServer(fakemodel.Options{Window: 16_000}))
	model.Follows(func(*fakemodel.Request) fakemodel.Reply { return Say("Done.") })
	editor.Says("First.").Ends("Done.")
	editor.Says("/tome").Fails("still too long", "/undo")
	editor.Says("/undo").Ends()
	editor.Says("Second.").Ends("Done.")
}

func TestTheDiffOfALargeFileShowsWhatChanged(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithClient(Bare))
	var lines strings.Builder
	for i := range 200_000 {
		fmt.Fprintln(&lines, i)
	}
	editor.WriteFile("large", lines.String())
	editor.Says("Edit it.")
	model.Calls("edit_file", editOf("large", "\n100005\n", "\n100x05\n"))
	dialog := editor.IsAsked("100x05")
	const want = "100002\n100003\n100004\n100005\n100006\n100007\n100008\n"
	if d := dialog.Diffs[0]; *d.OldText != want || d.NewText != strings.Replace(want, "100005", "100x05", 1) {
		t.Errorf("the diff is from %.200q to %.200q", *d.OldText, d.NewText)
	}
	dialog.Allows()
	model.Says("Done.")
	editor.SeesTurnEnd("Done.")

	editor.Reloads()
	if card := editor.SeesCard("Edited large"); len(card.Diffs) > 0 {
		t.Error("the replay has the diff")
	}
	editor.Says("/undo")
	editor.SeesTurnEnd("Undid")
	editor.HasFile("large", lines.String())
}

// flood is a reply of more than cairn keeps for an editor that does not read.
func flood() (reply fakemodel.Reply, text string) {
	var pieces []string
	for i := range 10 {
		pieces = append(pieces, strings.Repeat(fmt.Sprint(i), 1<<20))
	}
	return fakemodel.Reply{Pieces: slices.Values(pieces)}, strings.Join(pieces, "")
}

func TestWorkGoesOnAndIsKeptWhileTheEditorDoesNotRead(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithMode("unrestricted"), Unchecked())
	chatty := editor.NewThread()
	chatty.Says("Talk.")
	talk := model.Sees("Talk.")
	editor.Says("Run it.")
	model.Calls("execute", Args{"command": "while :; do echo tick; echo >ticked; sleep 0.05; done", "timeout_seconds": 2})
	editor.AwaitsFile("ticked")

	resume := editor.StopsReading()
	reply, text := flood()
	talk.Replies(reply)
	editor.Eventually("the stored result of the command", func() bool {
		return strings.Contains(editor.Runs("trace", "--json", editor.ID).Exits(0).Stdout(), "Timed out")
	})

	resume()
	if said := chatty.SeesTurnEnd(); said != text {
		t.Errorf("the editor got %d bytes of %d", len(said), len(text))
	}
	model.Sees("tick", "Timed out").Says("It ran.")
	editor.SeesTurnEnd("It ran.")
}

func TestATimeoutHoldsWhileAnotherSubAgentWaitsForTheEditor(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithMode("unrestricted"), Unchecked())
	chatty := editor.NewThread()
	chatty.Says("Talk.")
	talk := model.Sees("Talk.")
	editor.Says("Delegate.")
	model.Replies(Together(Call("task", Args{"description": "muse", "prompt": "Muse."}), Call("task", Args{"description": "run", "prompt": "Run it."})))
	muse := model.Awaits("Muse.")
	model.Awaits("Run it.").Calls("execute", Args{
		"command": "trap 'echo >stopped; exit' TERM; while :; do echo tick; echo >ticked; sleep 0.05; done", "timeout_seconds": 3,
	})
	editor.AwaitsFile("ticked")

	resume := editor.StopsReading()
	reply, _ := flood()
	talk.Replies(reply)
	read := make(chan struct{})
	muse.Replies(fakemodel.Reply{Pieces: func(yield func(string) bool) {
		for yield("Hm. ") {
			select {
			case <-read:
				return
			case <-t.Context().Done():
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}})
	editor.AwaitsFile("stopped")

	resume()
	close(read)
	chatty.SeesTurnEnd()
	model.Awaits("tick", "Timed out").Says("It ran.")
	model.Awaits("It ran.").Says("Done.")
	editor.SeesTurnEnd("Done.")
}
