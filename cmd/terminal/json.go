package terminal

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"cairn/agent"
	"cairn/agent/markdown"
	"cairn/agent/model"
)

// WriteJSON writes a value as one line, which is safe for a terminal too.
func WriteJSON(w io.Writer, v any) error {
	var plain, safe bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if markdown.Hidden(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := safe.WriteTo(w)
	return err
}

// Events shows a thread to a program, as one JSON object a line. It approves nothing.
type Events struct {
	console *Console
	dir     string

	mu      sync.Mutex
	thread  string
	message string // the ID of the latest message
	answer  []byte // its text so far
	usage   model.Usage
}

// event is one line. docs/command-line.md says which fields each type has.
type event struct {
	Type   string       `json:"type"`
	Thread string       `json:"thread,omitempty"`
	ID     string       `json:"id,omitempty"`
	Tool   string       `json:"tool,omitempty"`
	Title  string       `json:"title,omitempty"`
	Status agent.Status `json:"status,omitempty"`
	Text   string       `json:"text,omitempty"`
	Output string       `json:"output,omitempty"`
	Diff   string       `json:"diff,omitempty"`
	Exit   *int         `json:"exit,omitempty"`
	Todos  []agent.Todo `json:"todos,omitempty"`
	Usage  model.Usage  `json:"usage,omitzero"`
	Stop   agent.Stop   `json:"stop,omitempty"`
	Error  string       `json:"error,omitempty"`
}

// NewEvents writes to stdout, with the paths in diffs relative to dir.
func NewEvents(c *Console, dir string) *Events { return &Events{console: c, dir: dir} }

// Begin announces the thread.
func (e *Events) Begin(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.thread = id
	e.console.Err.Printf("thread %s\n", Line(id))
	e.write(event{Type: "thread", ID: id})
}

// End writes the last line, which holds the answer or the error.
func (e *Events) End(stop agent.Stop, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	last := event{Type: "result", Stop: stop, Text: string(e.answer), Usage: e.usage}
	if err != nil {
		last.Error = err.Error()
	}
	e.write(last)
}

// Ask implements [agent.Frontend].
func (e *Events) Ask(_ context.Context, q agent.Question) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.write(event{Type: "question", Thread: q.Child, ID: q.Card.ID, Title: q.Card.Title, Text: q.Text, Diff: unified(e.dir, q.Card.Diffs)})
	return "", agent.ErrNobodyToAsk
}

// Show implements [agent.Frontend].
func (e *Events) Show(u agent.Update) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.follow(u)
	if line := e.encode(u); line.Type != "" {
		e.write(line)
	}
}

// follow keeps what the last line reports.
func (e *Events) follow(u agent.Update) {
	switch u := u.(type) {
	case agent.Text:
		if u.Thought {
			return
		}
		if u.ID != e.message {
			e.message, e.answer = u.ID, nil
		}
		e.answer = append(e.answer, u.Text...)
	case agent.Notice:
		if u.Answer {
			e.answer = []byte(u.Text)
		}
	case agent.Card:
		e.answer = nil
	case agent.Meter:
		e.usage = u.Total
	}
}

func (e *Events) encode(u agent.Update) event {
	switch u := u.(type) {
	case agent.Text:
		if u.Thought {
			return event{Type: "thought", ID: u.ID, Text: u.Text}
		}
		return event{Type: "text", ID: u.ID, Text: u.Text}
	case agent.Notice:
		return event{Type: "notice", Text: u.Text}
	case agent.Card:
		return event{
			Type: "tool", ID: u.ID, Tool: u.Tool, Title: u.Title, Status: u.Status,
			Text: u.Text, Output: u.Output, Diff: unified(e.dir, u.Diffs), Exit: u.Exit,
		}
	case agent.Output:
		return event{Type: "output", ID: u.Card, Text: u.Text}
	case agent.Plan:
		return event{Type: "plan", Todos: u.Todos}
	case agent.Meter:
		return event{Type: "usage", Usage: u.Total}
	case agent.Child:
		if u.Update == nil {
			return event{Type: "subagent", Thread: u.ID, ID: u.Card, Title: u.Title, Status: u.Status}
		}
		line := e.encode(u.Update)
		line.Thread = u.ID
		return line
	}
	return event{}
}

func (e *Events) write(line event) {
	if line.Thread == "" {
		line.Thread = e.thread
	}
	_ = WriteJSON(e.console.Out, line) // a closed stdout ends the process by SIGPIPE
}
