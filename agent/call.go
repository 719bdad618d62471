package agent

import (
	"context"
	"fmt"
	"time"

	"cairn/agent/markdown"
	"cairn/agent/workspace"
	"cairn/permissions"
)

// Call is what a tool may use while it plans and runs one call.
type Call struct {
	ID        string
	Workspace *workspace.Workspace
	Policy    *permissions.Policy
	Verdict   permissions.Verdict // set before the step runs
	Limit     int                 // how many bytes of a result the model sees whole

	thread   *Thread
	approved time.Time // when its dialog was answered, if it had one
}

// Progress adds live output to the call's card. It never waits, so the caller paces it.
func (c *Call) Progress(text string) {
	c.thread.view.showSoon(c.thread.wrap(Output{Card: c.ID, Text: text}))
}

// Seen returns the version of a file that the model last read or wrote, or "".
func (c *Call) Seen(path string) string {
	path = c.thread.rel(path)
	return read(c.thread.log, func(s *state) string { return s.seen[path] })
}

// Stored returns the whole text of a result that was shortened.
func (c *Call) Stored(ctx context.Context, name string) (string, error) {
	hash := read(c.thread.log, func(s *state) string { return s.stored[name] })
	if hash == "" {
		return "", fmt.Errorf("no result is stored as %s%s; use the path that a shortened result names", StoredPrefix, name)
	}
	data, err := c.thread.log.blob(ctx, hash)
	return string(data), err
}

// Permit takes a further action of a running call through the gate.
func (c *Call) Permit(ctx context.Context, action permissions.Action, title string) error {
	return c.thread.gate(ctx, &step{
		Step: Step{Label: Label{Title: title}, Action: action, Detail: markdown.Escape(title)},
		call: &Call{ID: c.ID},
	}, nil)
}

// Fill asks the user to fill in a form. Where the front end cannot show one, it is declined.
func (c *Call) Fill(ctx context.Context, form Form) (FormAnswer, error) {
	filler, ok := c.thread.opts.Front.(FormFiller)
	if !ok {
		return FormAnswer{Action: "decline"}, nil
	}
	form.Card = c.ID
	return filler.Fill(ctx, form)
}
