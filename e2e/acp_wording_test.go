package e2e

import (
	"testing"

	"cairn/e2e/fakemodel"
)

func TestAnAnsweredQuestionShowsItsAnswer(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- .cairn/config.json --\n"+cliAllowing("touch a"))
	model.Plays(Say("One."), Say("Two."))
	editor.Says("One?")
	editor.IsAsked("- allow actions without asking").Rejects()
	editor.SeesTurnEnd()
	editor.SeesCard("Trust this project's settings? No.")
	editor.WriteFile(".cairn/config.json", cliAllowing("touch b"))
	editor.Says("Two?")
	editor.IsAsked("touch b").Allows()
	editor.SeesTurnEnd()
	editor.SeesCard("Trust this project's settings? Yes.")
}

func TestThePickerTellsProvidersOfOneModelApart(t *testing.T) {
	t.Parallel()
	editor, _ := Start(t, "", modelsOffered())
	picker := editor.Asks("session/set_config_option", Args{"configId": "mode", "value": "ask"}).Line
	Contains(t, "the picker", picker, `"name":"scripted (openai)"`, `"name":"scripted (anthropic)"`)
}

func TestAFailedCallsTitleSaysWhyWithoutTheAdviceToTheModel(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	model.Plays(Call("read_file", Args{"path": "gone.txt"}), Say("Gone."))
	editor.Says("Read it.").Ends()
	if title := editor.SeesCard("gone.txt").Title; title != "Read gone.txt — gone.txt does not exist" {
		t.Errorf("the title is %q", title)
	}
}

func TestAnOverflowThatCompactingCannotCureNamesBothFailures(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	model.Plays(Say("Hello."))
	editor.Says("Hello.").Ends()
	model.Follows(func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Status: 400, Body: "This model's maximum context length is 8192 tokens."}
	})
	editor.Says("More.").Fails("maximum context length", "Compacting was tried, but the")
}
