package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"cairn/e2e/fakemodel"
)

const modelsNotes = "-- notes.txt --\nblue\n"

func modelsOnEachAPI(t *testing.T, test func(t *testing.T, api Option)) {
	t.Parallel()
	for _, api := range fakemodel.APIs {
		t.Run(string(api), func(t *testing.T) { t.Parallel(); test(t, WithAPI(api)) })
	}
}

// modelsThinkAndRead is a reply with reasoning and a call.
func modelsThinkAndRead(thought string) fakemodel.Reply {
	reply := Call("read_file", Args{"path": "notes.txt"})
	reply.Thought = thought
	return reply
}

// modelsOffered puts a model of each API in the picker.
func modelsOffered() Option {
	return WithSettings(`{"providers": {"openai": {"models": {"scripted": {}}}, "openai-chat": {"models": {"scripted": {}}}, "anthropic": {"models": {"scripted": {}}}}}`)
}

func TestRequestsExtendEachOtherAcrossRestartsAndModes(t *testing.T) {
	modelsOnEachAPI(t, func(t *testing.T, api Option) {
		editor, model := Start(t, modelsNotes, api)
		model.Plays(modelsThinkAndRead("Look <first> & see."), Say("Blue."), Say("Still blue."))
		editor.Says("What do the notes say?").Ends("Blue.")
		Contains(t, "thoughts", editor.Transcript().Thoughts, "Look <first>")

		editor.KillsAgent()
		editor.Reloads()
		editor.Sets("mode", "plan")
		editor.Says("And now?").Ends("Still blue.")

		requests := model.Requests()
		for i, r := range requests[1:] {
			if err := r.Extends(requests[i]); err != nil {
				t.Errorf("request %d: %v", i+1, err)
			}
		}
		Contains(t, "the last request", string(requests[2].Body), "see.")
	})
}

func TestAnotherModelContinuesAFailedTurn(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, modelsNotes, WithAPI(fakemodel.Messages), modelsOffered())
	model.Plays(modelsThinkAndRead("Private reasoning."), fakemodel.Reply{Status: 400, Body: "Your credit balance is too low."})
	editor.Says("What do the notes say?").Fails("credit balance is too low", "another model")

	editor.Sets("model", "openai/scripted")
	editor.Sets("thinking", "high")
	editor.Says("/continue")
	next := model.Sees("blue")
	if next.API != fakemodel.Responses || next.Thinking != "high" || next.CacheKey != editor.ID {
		t.Errorf("got a request on %s with thinking %q and cache key %q", next.API, next.Thinking, next.CacheKey)
	}
	Lacks(t, "the request", string(next.Body), "Private reasoning.")
	next.Says("Blue.")
	editor.SeesTurnEnd("Blue.")
}

func TestGPTModelsAreOfferedPatches(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithEnv("CAIRN_MODEL=openai/gpt-5"))
	model.Plays(Say("Hello."))
	editor.Says("Hello.").Ends()
	_, patches := model.Requests()[0].Tool("apply_patch")
	_, edits := model.Requests()[0].Tool("edit_file")
	if cost := editor.Transcript().Cost; !patches || edits || cost <= 0 {
		t.Errorf("apply_patch offered: %v; edit_file offered: %v; cost: %v", patches, edits, cost)
	}
}

func TestCutStreamRunsNothingAndStoresNothing(t *testing.T) {
	modelsOnEachAPI(t, func(t *testing.T, api Option) {
		editor, model := Start(t, "", api, WithMode("accept-edits"))
		cut := Together(Say("Half a reply"), Call("write_file", Args{"path": "made.txt", "content": "x"}))
		cut.Cut = true
		busy := fakemodel.Reply{Status: 429, Body: "Slow down.", Header: http.Header{"Retry-After": {"0"}}}
		model.Plays(cut, busy, Say("Whole."))
		editor.Says("Go.").Ends("broke off", "Slow down", "Whole.")
		editor.HasNoFile("made.txt")

		editor.Reloads()
		Lacks(t, "the replay", editor.Transcript().Text, "Half a reply")
	})
}

func TestBrokenArgumentsAreExplainedAndNotRun(t *testing.T) {
	modelsOnEachAPI(t, func(t *testing.T, api Option) {
		editor, model := Start(t, modelsNotes, api, WithMode("accept-edits"))
		editor.Says("Go.")
		model.Replies(fakemodel.Reply{Calls: []fakemodel.Call{
			{Name: "write_file", Args: `{"path":"made.txt","content":"unfin`}, {Name: "no.such tool"}, {Name: "ls"},
		}})
		model.Sees("JSON", "no.such tool", "notes.txt").Says("Sorry.")
		editor.SeesTurnEnd("Sorry.")
		editor.HasNoFile("made.txt")
	})
}

func TestRefusedKeyIsShownAndTheThreadLivesOn(t *testing.T) {
	modelsOnEachAPI(t, func(t *testing.T, api Option) {
		editor, model := Start(t, "", api)
		model.Plays(fakemodel.Reply{Status: 401, Body: "Incorrect API key: " + fakemodel.Key}, Say("Back."))
		editor.Says("Hello.").Fails("Incorrect API key", "_API_KEY")
		editor.Says("Again.").Ends("Back.")
	})
}

func TestModelThatRepeatsItselfIsStopped(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	model.Follows(func(*fakemodel.Request) fakemodel.Reply { return Call("read_file", Args{"path": "absent.txt"}) })
	editor.Says("Go.").Fails("repeated the same read", "another model")
	if n := len(model.Requests()); n != 6 {
		t.Errorf("the model was asked %d times", n)
	}
	model.Plays(Say("Sorry."))
	editor.Says("It does not exist.").Ends("Sorry.")
}

func TestCallWrittenAsTextPointsAtTheToolParser(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	model.Plays(Say(`<tool_call>{"name": "ls", "arguments": {}}</tool_call>`))
	editor.Says("Go.").Ends("as text", "tool parser")
}

func TestSilentStreamIsRetried(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithSettings(`{"providers": {"openai-chat": {"idleTimeoutMs": 1000}}}`))
	model.Plays(fakemodel.Reply{Text: "Half", Stall: true})
	model.Follows(func(*fakemodel.Request) fakemodel.Reply { return Say("Whole.") })
	editor.Says("Go.").Ends("Retrying", "Whole.")
}

func TestLocalServerFillsThePickerAndSetsTheWindow(t *testing.T) {
	t.Parallel()
	listing, _ := json.Marshal(Args{"data": []Args{{"id": "scripted", "max_model_len": 40000}, {"id": "second"}}})
	editor, model := Start(t, "", WithServer(fakemodel.Options{Pages: map[string]string{"/v1/models": string(listing)}}))
	editor.Until("the server's models", func(shown Transcript) bool { return slices.Contains(shown.Offered["model"], "openai-chat/second") })
	for _, settings := range []string{"", `{"mode": "accept-edits"}`} {
		if settings != "" {
			editor.WriteFile(editor.Getenv("CAIRN_HOME")+"/config.json", settings)
		}
		model.Plays(Say("Hello."))
		editor.Says("Hello.").Ends()
		if size := editor.Transcript().Size; size != 40000 {
			t.Errorf("with the settings %q the window is %d", settings, size)
		}
	}
}
