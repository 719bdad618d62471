package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"cairn/e2e/fakemodel"
)

// acpPixel is a PNG of one pixel.
const acpPixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

func acpResource(uri, mime, field, value string) Args {
	return Args{"type": "resource", "resource": Args{"uri": uri, "mimeType": mime, field: value}}
}

func TestMentionsReachTheFirstRequest(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, `
-- my docs/café.go --
alpha
bravo
charlie
delta
-- pkg/inner.txt --
-- big.go --
the real text
`)
	const name = "my docs/café.go"
	pdf := base64.StdEncoding.EncodeToString([]byte("%PDF\x00\x01\x02 and more"))
	for _, c := range []struct {
		block      Args
		has, lacks []string
	}{
		{editor.Link(name, ""), []string{name, "alpha", "delta"}, nil},
		{editor.Link(name, "#L2:3"), []string{name, "bravo", "charlie"}, []string{"alpha", "delta"}},
		{editor.Link(name, "?symbol=Run#L4"), []string{"Run", "delta"}, []string{"charlie"}},
		{editor.Link("pkg", ""), []string{"inner.txt"}, nil},
		{editor.Link("gone.txt", ""), []string{"gone.txt"}, nil},
		{acpResource(editor.URI(name)+"#L2:2", "", "text", "as typed"), []string{name, "as typed"}, []string{"bravo"}},
		{acpResource(editor.URI("big.go"), "", "text", "# File outline for "+editor.Path("big.go")+"\nfunc X"), []string{"the real text"}, []string{"outline"}},
		{acpResource("zed:///agent/untitled-buffer#L1:1", "", "text", "scratch"), []string{"scratch"}, nil},
		{acpResource(editor.URI(name), "application/json", "text", `{"offsetEncoding":"byte","selections":[{"startOffset":6,"endOffset":11}]}`),
			[]string{"bravo"}, []string{"startOffset", "delta"}},
		{acpResource("file:///a.pdf", "application/pdf", "blob", pdf), []string{"Left out", "a.pdf"}, []string{pdf}},
		{Args{"type": "audio", "mimeType": "audio/wav", "data": pdf}, []string{"Left out", "audio"}, []string{pdf}},
		{Args{"type": "image", "mimeType": "image/png", "data": "not base64!"}, []string{"Left out"}, nil},
	} {
		editor.Prompts(c.block, Text("Explain this."))
		request := model.Sees(append(c.has, "Explain this.")...)
		Lacks(t, fmt.Sprint(c.block), News(request.Request), c.lacks...)
		request.Says("Seen.")
		editor.SeesTurnEnd("Seen.")
	}
}

func TestARefusedImageStaysOutAfterARestart(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("Note this.", Args{"type": "image", "mimeType": "image/png", "data": acpPixel})
	// The reply is stored without its call's text, as that is for a secret file.
	model.Plays(fakemodel.Reply{Status: 400, Body: "could not process image"}, Call("write_file", Args{"path": ".env", "content": "A=1"}))
	editor.IsAsked(".env").Allows()
	model.Says("Noted.")
	editor.SeesTurnEnd("Noted.")

	editor.KillsAgent()
	editor.Reloads()
	editor.Says("More.")
	Lacks(t, "the request", string(model.Sees("More.").Body), acpPixel)
}

func TestImagesReachTheModelAndTheReplay(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("What is this?", Args{"type": "image", "mimeType": "image/png", "data": acpPixel})
	request := model.Sees("What is this?")
	acpEqual(t, "the images", request.Last().Images, "data:image/png;base64,"+acpPixel)
	request.Says("A dot.")
	editor.SeesTurnEnd()
	editor.Reloads()
	acpEqual(t, "the replay", []string{editor.Transcript().User}, "What is this?[image]")
}

func TestTheFileOpenInTheIDEDoesNotDisplaceACommand(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- open.txt --\ntext\n", WithClient(JetBrains))
	open := editor.Link("open.txt", "")
	open["description"] = "File that is open in the IDE"
	editor.Says(" /status \n", open).Ends(editor.ID)
	acpEqual(t, "model requests", []int{len(model.Requests())}, 0)
}

func TestStopIsAnsweredWhateverIsUnderWay(t *testing.T) {
	t.Parallel()
	for name, reach := range map[string]func(*Editor, *Model){
		"at once":         func(*Editor, *Model) {},
		"a silent stream": func(e *Editor, m *Model) { m.Replies(fakemodel.Reply{Text: "So", Stall: true}); e.Sees("So") },
		"a retry wait": func(e *Editor, m *Model) {
			m.Replies(fakemodel.Reply{Status: 429, Body: "slow down", Header: http.Header{"Retry-After": {"50"}}})
			e.Sees("slow down")
		},
		"a dialog": func(e *Editor, m *Model) {
			m.Replies(Together(Call("write_file", Args{"path": "a", "content": "x"}), Call("execute", Args{"command": "touch b"})))
			e.IsAsked()
		},
		"a command": func(e *Editor, m *Model) {
			m.Calls("execute", Args{"command": "echo $$ > pid; exec sleep 600"})
			e.IsAsked().Allows()
			e.AwaitsFile("pid")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			editor, model := Start(t, "")
			editor.Says("Work.")
			reach(editor, model)
			editor.Cancels()

			editor.Says("Something else.")
			model.Awaits("Something else.").Says("Fine.")
			editor.SeesTurnEnd("Fine.")
			editor.HasNoFile("a")
			editor.HasNoFile("b")
		})
	}
}

func TestCancelRequestStopsAPrompt(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	turn := editor.Says("Work.")
	model.Sees("Work.")
	editor.Notify("$/cancel_request", Args{"requestId": turn.ID})
	turn.Stops("cancelled")
}

func TestOnlyAnOfferedYesApproves(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	model.Follows(func(r *fakemodel.Request) fakemodel.Reply {
		if strings.Contains(News(r), "Touch it.") {
			return Call("execute", Args{"command": "touch x"})
		}
		return Say("Very well.")
	})
	for _, answer := range []Args{
		{"outcome": Args{"outcome": "cancelled"}},
		{"outcome": Args{"outcome": "selected", "optionId": "never offered"}},
		{"outcome": "yes"},
		{},
	} {
		turn := editor.Says("Touch it.")
		editor.IsAsked("touch x").Answers(answer)
		turn.Response()
		editor.HasNoFile("x")
	}
}

func TestMessagesDuringATurnEnterItInOrder(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- a.txt --\n", WithClient(Bare))
	first := editor.Says("Start.")
	request := model.Sees("Start.")
	second := editor.Says("Then this.")
	acpEqual(t, "steering", []string{editor.Steers("And this.")}, "injected")
	editor.Sets("mode", "ask") // answered only once both have begun
	request.Calls("ls", Args{})

	request = model.Sees("a.txt", "Then this.", "And this.")
	if news := News(request.Request); strings.Index(news, "Then this.") > strings.Index(news, "And this.") {
		t.Errorf("out of order: %s", news)
	}
	request.Says("All done.")
	first.Ends("All done.")
	second.Ends("All done.")
}

func TestSteeringAnIdleThread(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithClient(Bare))
	refused := editor.Asks("_session/steering", Args{
		"prompt": []Args{Text("Not this.")}, "_meta": Args{"steering": Args{"idleBehavior": "promptRequired"}},
	})
	Contains(t, "the result", refused.Line, `"outcome":"promptRequired"`, `"reason":"noRunningTurn"`)

	acpEqual(t, "steering", []string{editor.Steers("Do this.")}, "startedNewTurn")
	request := model.Sees("Do this.")
	Lacks(t, "the request", request.Text(), "Not this.")
	request.Says("Done.")
	editor.Sees("Done.")
}

func TestStopReasons(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	model.Plays(fakemodel.Reply{Text: "No.", Stop: "refusal"})
	editor.Says("Something refused.").Stops("refusal")

	editor.Says("Write a book.")
	request := model.Sees("Write a book.")
	Lacks(t, "the context after a refusal", request.Text(), "Something refused.")
	model.Follows(func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "Once upon", Stop: "max_tokens"}
	})
	request.Replies(fakemodel.Reply{Text: "Once upon", Stop: "max_tokens"})
	editor.Turn().Stops("max_tokens", "Once upon", "cut off")
}
