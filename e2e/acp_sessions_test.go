package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cairn/e2e/fakemodel"
)

type acpListing struct {
	Sessions   []struct{ SessionID, Cwd, Title string }
	NextCursor string
}

func acpListed(a *Agent, params Args) (ids []string) {
	a.t.Helper()
	var listing acpListing
	a.Call("session/list", params).Decode(&listing)
	for _, s := range listing.Sessions {
		ids = append(ids, s.SessionID)
	}
	return ids
}

func acpEqual[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestListShowsThisFoldersThreadsAndThisProcessesEmptyOnes(t *testing.T) {
	t.Parallel()
	OnBothStores(t, func(t *testing.T, store Option) {
		w := NewWorld(t, "-- ~/other/x --\n", store)
		w.Model.Follows(func(*fakemodel.Request) fakemodel.Reply { return Say("Hi.") })
		first := w.StartsAgent()
		Contains(t, "an empty list", first.Call("session/list", Args{}).Line, `"sessions":[]`)
		link := w.Path("~/link")
		w.must(os.Symlink(w.Dir, link))

		used, empty, elsewhere := first.NewThread(Args{"cwd": link}), first.NewThread(), first.NewThread(Args{"cwd": w.Path("~/other")})
		used.Says("Name the colours.").Ends()
		elsewhere.Says("Elsewhere.").Ends()
		acpEqual(t, "this process", acpListed(first, Args{"cwd": w.Dir}), empty.ID, used.ID)

		second := w.StartsAgent()
		acpEqual(t, "no folder named", acpListed(second, Args{}), used.ID)
		acpEqual(t, "another folder", acpListed(second, Args{"cwd": w.Path("~/other")}), elsewhere.ID)
		Contains(t, "through a link", second.Call("session/list", Args{"cwd": link}).Line, used.ID, link, "Name the colours", "updatedAt")

		// Zed's history page may still show a thread that never had a prompt.
		first.Process.Kill()
		second.Loads(empty.ID).Says("Hello.").Ends("Hi.")

		second.Call("session/delete", Args{"sessionId": empty.ID}).Succeeds()
		second.Call("session/delete", Args{"sessionId": used.ID}).Succeeds()
		acpEqual(t, "after deleting", acpListed(second, Args{}))
		second.Call("session/load", Args{"sessionId": used.ID, "cwd": w.Dir}).Fails(-32002)
	})
}

func TestListLeavesOutOtherPeoplesThreads(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithPostgres(), WithEnv("CAIRN_USER=first"))
	model.Plays(Say("Hi."))
	editor.Says("Hello.").Ends()
	editor.Setenv("CAIRN_USER=second")
	acpEqual(t, "another person's list", acpListed(editor.StartsAgent(), Args{}))
}

func TestListComesInPages(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithClient(Bare), Unchecked())
	w.Model.Follows(func(*fakemodel.Request) fakemodel.Reply { return Say("Hi.") })
	agent := w.StartsAgent()
	var want []string
	for range 101 {
		editor := agent.NewThread()
		editor.Says("Hello.").Ends()
		editor.Asks("session/close", nil).Succeeds()
		want = append(want, editor.ID)
	}
	var first acpListing
	agent.Call("session/list", Args{}).Decode(&first)
	got := append(acpListed(agent, Args{}), acpListed(agent, Args{"cursor": first.NextCursor})...)
	if len(first.Sessions) != 100 {
		t.Fatalf("the first page has %d threads", len(first.Sessions))
	}
	acpEqual(t, "both pages", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))...)
}

func TestCommandsFollowTheResponseAndAreSentAgain(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithClient(Bare))
	offered := func(s Transcript) bool { return slices.Contains(s.Commands, "continue") }
	editor.Until("the commands", offered)
	for _, again := range []func(){
		func() { editor.Call("session/list", Args{}) },
		func() { model.Plays(Say("Hi.")); editor.Says("Hello.").Ends() },
	} {
		editor.change(func() { editor.sessions[editor.ID].Commands = nil }) // as when Zed drops them
		again()
		editor.Until("the commands again", offered)
	}
	editor.Reloads()
	editor.Until("the commands after a load", offered)
	editor.StartsAgent().Resumes(editor.ID).Until("the commands after a resume", offered)
}

func TestModesAndOptionsStayInStep(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithClient(JetBrains))
	shows := func(mode, modelName string) {
		t.Helper()
		s := editor.Transcript()
		acpEqual(t, "the pickers", []string{s.Mode, s.Options["mode"], s.Options["model"]}, mode, mode, modelName)
	}
	shows("ask", "openai-chat/scripted")
	editor.Asks("session/set_mode", Args{"modeId": "plan"}).Succeeds()
	shows("plan", "openai-chat/scripted")
	editor.Sets("mode", "accept-edits")
	shows("accept-edits", "openai-chat/scripted")

	// Sent back to back, a change still applies to the prompt behind it.
	changed := editor.Request("session/set_model", Args{"sessionId": editor.ID, "modelId": "anthropic/other"})
	editor.Says("Hello.")
	request := model.Sees("Hello.")
	acpEqual(t, "the model", []string{string(request.API), request.Model}, "anthropic", "other")
	request.Says("Hi.")
	editor.SeesTurnEnd()
	changed.Response().Succeeds()
	shows("accept-edits", "anthropic/other")

	editor.KillsAgent()
	editor.Reloads()
	shows("accept-edits", "anthropic/other")
}

func TestSessionsOfOneProcessAreApart(t *testing.T) {
	t.Parallel()
	one, model := Start(t, "-- who.txt --\nproject\n-- ~/other/who.txt --\nelsewhere\n")
	two := one.NewThread(Args{"cwd": one.Path("~/other")})
	one.Says("First task.")
	model.Awaits("First task.")
	two.Says("Second task.")
	second := model.Awaits("Second task.")

	one.Sets("mode", "plan")
	one.Cancels()
	second.Calls("read_file", Args{"path": "who.txt"})
	model.Sees("elsewhere").Says("Done.")
	two.SeesTurnEnd("Done.")
	acpEqual(t, "the modes", []string{one.Transcript().Mode, two.Transcript().Mode}, "plan", "ask")
	acpEqual(t, "the first thread's cards", []int{len(one.Transcript().Cards)}, 0)
}

func TestResumeReplaysNothingButRemembers(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	model.Plays(Say("Blue."))
	editor.Says("Pick a colour.").Ends()

	editor = editor.StartsAgent().Resumes(editor.ID)
	if s := editor.Transcript(); s.User+s.Text != "" {
		t.Fatalf("resume showed %+v", s)
	}
	editor.Says("Why?")
	request := model.Sees("Why?")
	Contains(t, "the request", request.Text(), "Pick a colour.", "Blue.")
	request.Says("Calm.")
	editor.SeesTurnEnd("Calm.")
}

func TestCloseCancelsTheTurnAndALoadOpensItAgain(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	turn := editor.Says("Think hard.")
	model.Sees("Think hard.")
	editor.Asks("session/close", nil).Succeeds()
	turn.Stops("cancelled")
	editor.Prompts(Text("Hello?")).Response().Fails(-32002)

	for range 2 {
		editor = editor.Loads(editor.ID)
		acpEqual(t, "the replay", []string{editor.Transcript().User}, "Think hard.")
	}
	editor.Says("Go on.")
	model.Sees("Go on.").Says("Done.")
	editor.SeesTurnEnd("Done.")
}

func TestAdditionalDirectoriesAreInsideTheWorkspace(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "-- ~/lib/a.txt --\nshared text\n")
	agent := w.StartsAgent()
	for _, extra := range [][]string{{w.Path("~/lib")}, {}} {
		editor := agent.NewThread(Args{"additionalDirectories": extra})
		editor.Says(fmt.Sprint("Read it, with ", len(extra), "."))
		w.Model.Calls("read_file", Args{"path": w.Path("~/lib/a.txt")})
		if len(extra) == 0 {
			editor.IsAsked("a.txt").Allows()
		}
		w.Model.Sees("shared text").Says("Read.")
		editor.SeesTurnEnd()
	}
}

func TestTheEditorsMCPServersStartWithTheirSettingsAndMayDie(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "")
	editor := w.StartsAgent().NewThread(Args{"mcpServers": []Args{
		{"name": "probe", "command": "sh", "args": []string{"-c", `echo "$TOKEN" > seen.txt`}, "env": []Args{{"name": "TOKEN", "value": "s3cret-value"}}},
		{"name": "terse", "command": "true"},
	}})
	editor.Says("Hello.")
	request := w.Model.Sees("Hello.")
	request.Says("Hi.")
	editor.SeesTurnEnd("probe", "Hi.")
	editor.HasFile("seen.txt", "s3cret-value\n")
	Lacks(t, "what was said", fmt.Sprint(editor.Frames(), string(request.Body), editor.Process.Stderr()), "s3cret-value")
}

func TestEarlyJetBrainsIDEsGetModesButNoConfigOptions(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]bool{"2025.3.2": false, "2026.1": false, "2026.2": true} {
		ide := JetBrains
		ide.Version = version
		editor, _ := Start(t, "", WithClient(ide))
		editor.Call("session/set_mode", Args{"sessionId": editor.ID, "modeId": "plan"}).Succeeds()
		editor.AwaitsFrame("current_mode_update", "plan")
		got := slices.ContainsFunc(editor.Frames(), func(f Frame) bool { return strings.Contains(f.Line, "configOptions") })
		if got != want {
			t.Errorf("version %s was sent config options: %v, want %v", version, got, want)
		}
	}
}

func TestPickersShowWhatAnotherWindowChose(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	model.Plays(Say("One."), Say("Two."))
	editor.Says("First.").Ends("One.")
	editor.StartsAgent().Loads(editor.ID).Sets("mode", "unrestricted")

	editor.Says("Second.").Ends("Two.")
	shown := editor.Transcript()
	acpEqual(t, "the pickers", []string{shown.Mode, shown.Options["mode"]}, "unrestricted", "unrestricted")
}
