package terminal

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"cairn/agent"
	"cairn/agent/markdown"
)

func pipes() (c *Console, stdout, stderr *bytes.Buffer) {
	stdout, stderr = &bytes.Buffer{}, &bytes.Buffer{}
	return &Console{Out: &Stream{Writer: stdout}, Err: &Stream{Writer: stderr}}, stdout, stderr
}

// everyUpdate puts text in each place where a model or a tool has a say.
func everyUpdate(text string) []agent.Update {
	call := agent.Card{ID: "c", Label: agent.Label{Title: text, Kind: agent.KindExecute}, Status: agent.StatusRunning}
	failed, edit := call, call
	failed.Status, failed.Text = agent.StatusFailed, text
	edit.Kind, edit.Status, edit.Diffs = agent.KindEdit, agent.StatusCompleted, []agent.Diff{{Path: text, After: &text}}
	half := len(text) / 2
	return []agent.Update{
		agent.UserMessage{Blocks: []agent.Block{{Text: text}, {Mention: &agent.Mention{Name: text}}}},
		agent.Text{ID: "1", Text: text[:half]}, agent.Text{ID: "1", Text: text[half:]},
		agent.Notice{Text: text}, agent.Plan{Todos: []agent.Todo{{Content: text}}},
		call, agent.Output{Card: "c", Text: text}, failed, edit, agent.Child{ID: "k", Update: failed},
	}
}

func FuzzTextCannotCommandTheTerminal(f *testing.F) {
	for _, seed := range []string{"\x1b]52;c;aGk=\a", "\x1b[2J\r\b\x7f", "\u009b2J", "\x9b2J", "a\u202eb", "ok\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		console, stdout, stderr := pipes()
		printer, events := NewPrinter(console, "/"), NewEvents(console, "/")
		for _, u := range everyUpdate(text) {
			printer.Show(u)
			events.Show(u)
			if card, ok := u.(agent.Card); ok {
				printer.question(agent.Question{Card: card, Text: text})
			}
		}
		printer.End(agent.StopEnd, nil)
		console.Out.Report("/", agent.Report{Goal: text, Decisions: []agent.Decision{{Title: text, Reason: text, User: text}}})
		if all := stdout.String() + stderr.String(); strings.ContainsFunc(all, markdown.Hidden) || !utf8.ValidString(all) {
			t.Errorf("printed %q", all)
		}
	})
}

func TestJSONKeepsTheTextThatItEscapes(t *testing.T) {
	const text = "<\x1b\x7f\u009b\u202e>"
	var line bytes.Buffer
	var back string
	if err := errors.Join(WriteJSON(&line, text), json.Unmarshal(line.Bytes(), &back)); err != nil || back != text {
		t.Errorf("got %q, %v", back, err)
	}
}

func TestOnlyAFinishedAnswerReachesAPipe(t *testing.T) {
	for failure, want := range map[error]string{nil: "The answer.\n", errors.New("cut off"): ""} {
		console, stdout, stderr := pipes()
		p := NewPrinter(console, "/")
		p.Show(agent.Text{ID: "1", Text: "Let me look."})
		p.Show(agent.Card{ID: "c", Label: agent.Label{Title: "Read a"}, Status: agent.StatusCompleted})
		p.Show(agent.Text{ID: "2", Text: "The ans"})
		p.Show(agent.Notice{Text: "Retrying."})
		p.Show(agent.Text{ID: "3", Text: "The answer."})
		p.End(agent.StopEnd, failure)
		if stdout.String() != want || !strings.HasPrefix(stderr.String(), "Let me look.\n✓ Read a\n") {
			t.Errorf("stdout %q, stderr %q", stdout, stderr)
		}
	}
}

func TestQuestionShowsTheWholeCommand(t *testing.T) {
	console, _, stderr := pipes()
	long := strings.Repeat("x", 5000)
	NewPrinter(console, "/").question(agent.Question{Card: agent.Card{Label: agent.Label{Kind: agent.KindExecute, Title: long + "\r\n? $ ls"}}})
	if want := "\n? $ " + long + `\r` + "\n  > ? $ ls\n"; stderr.String() != want {
		t.Errorf("got %q", stderr)
	}
}
