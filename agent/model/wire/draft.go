package wire

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"cairn/agent/model"
)

// Draft is a reply that is being read.
type Draft struct {
	Blocks []*Block
	Stop   model.Stop
	Usage  model.Usage
	// Complete says that the model has finished; a stream that ends before that was cut.
	Complete bool
	// Closed says that no more events will come.
	Closed bool
	// Finish, if set, completes the blocks after the last event.
	Finish func()

	emit    func(model.Delta)
	shown   *Block
	failure *failure
}

// Block is text, a thought or a call in a draft.
type Block struct {
	Kind     model.PartKind
	Text     []byte // for a call, its arguments
	ID, Name string
	Opaque   []byte // JSON
}

// Add starts a block.
func (d *Draft) Add(kind model.PartKind) *Block {
	b := &Block{Kind: kind}
	d.Blocks = append(d.Blocks, b)
	return b
}

// Write appends to a block, and shows text and thoughts to the user.
func (d *Draft) Write(b *Block, text string) {
	if text == "" {
		return
	}
	first := len(b.Text) == 0
	b.Text = append(b.Text, text...)
	if b.Kind == Call {
		return
	}
	delta := model.Delta{Kind: model.TextDelta, Text: validText(text)}
	if b.Kind == model.Thought {
		delta.Kind = model.ThoughtDelta
	}
	if first && d.shown != nil && d.shown.Kind == b.Kind {
		delta.Text = "\n\n" + delta.Text // as Message.Text joins them
	}
	d.shown = b
	d.emit(delta)
}

// Fail ends the draft with an event that holds an error.
func (d *Draft) Fail(event gjson.Result) {
	d.failure, d.Closed = parseFailure(0, event.Raw), true
}

// Arguments returns a call's arguments, which some servers send as an object and not as a string.
func Arguments(value gjson.Result) string {
	if value.IsObject() {
		return value.Raw
	}
	return value.Str
}

// Count returns a number of tokens from a usage object; 0 if it is absent or absurd.
func Count(usage gjson.Result, path string) int {
	if n := usage.Get(path).Int(); n > 0 && n < 1<<30 {
		return int(n)
	}
	return 0
}

// message turns the draft into a message of the named model.
func (d *Draft) message(name string) *model.Message {
	if d.Finish != nil {
		d.Finish()
	}
	m := &model.Message{Role: model.Assistant, Model: name}
	for _, b := range d.Blocks {
		text := validText(string(b.Text))
		var opaque json.RawMessage
		if len(b.Opaque) > 0 {
			// As the log will hold it, so that a restart changes no byte. What is not JSON is dropped.
			opaque, _ = json.Marshal(json.RawMessage(validText(string(b.Opaque))))
		}
		switch {
		case b.Kind == Call && (b.Name != "" || text != ""):
			if trimmed := strings.TrimSpace(text); (trimmed == "" || trimmed == "null") && d.Stop != model.MaxTokens {
				text = "{}"
			}
			m.Calls = append(m.Calls, model.Call{ID: model.NewCallID(), Name: validText(b.Name), Args: text, Alias: validText(b.ID), Opaque: opaque})
		case b.Kind != Call && (text != "" || b.Kind == model.Thought && opaque != nil):
			m.Parts = append(m.Parts, model.Part{Kind: b.Kind, Text: text, Opaque: opaque, After: len(m.Calls)})
		}
	}
	return m
}
