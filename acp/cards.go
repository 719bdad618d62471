package acp

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"cairn/agent"
	"cairn/agent/markdown"
)

// maxCardOutput bounds the output on a card that has no terminal: each update repeats all of it.
const maxCardOutput = 16 << 10

// cardKey names a call. A pane may also hold cards of sub-agents that have no pane of their own.
type cardKey struct{ thread, call string }

// card is what the editor knows of a call.
type card struct {
	id       string // on the wire
	state    agent.Card
	content  []toolContent // as last sent, while the card is open
	replayed bool
	terminal bool
	output   string // the end of the live output
	child    string // the session that the card links to
}

func isOver(s agent.Status) bool { return s == agent.StatusCompleted || s == agent.StatusFailed }

func (v *view) showCard(p *pane, key cardKey, state agent.Card) *card {
	if state.Kind == agent.KindPlan {
		return nil
	}
	c := p.cards[key]
	// A call that goes on in a later prompt gets a new card: its dialog belongs where the user looks.
	if c != nil && !isOver(state.Status) && (isOver(c.state.Status) || c.replayed && !v.replaying) {
		v.abandon(p, c, "Continued below.")
		c = nil
	}
	if c == nil {
		c = v.announce(p, key, state)
	} else {
		v.update(p, c, state)
	}
	if isOver(state.Status) {
		v.endChildOf(key)
	}
	return c
}

func (v *view) announce(p *pane, key cardKey, state agent.Card) *card {
	c := &card{
		id: state.ID, state: state, replayed: v.replaying,
		terminal: state.Kind == agent.KindExecute && v.can.terminalKey != "",
	}
	if child := v.started[key]; child != nil && child.pane != nil {
		c.child = child.id
	}
	if p.shown[state.ID]++; p.shown[state.ID] > 1 {
		c.id = fmt.Sprintf("%s-%d", state.ID, p.shown[state.ID])
	}
	p.cards[key] = c
	p.interject()

	c.content = c.render()
	call := c.describe()
	call.Update, call.Content = "tool_call", c.content
	if !c.terminal {
		v.send(p, call)
		c.shrink()
		return c
	}
	// Zed takes a terminal only from the announcement, and its output only from updates.
	call.Meta = map[string]any{"terminal_info": map[string]string{"terminal_id": c.id, "cwd": v.dir}}
	v.send(p, call)
	if isOver(state.Status) || state.Output != "" {
		v.update(p, c, state)
	}
	return c
}

// update sends what has changed.
func (v *view) update(p *pane, c *card, state agent.Card) {
	call := toolCall{ID: c.id, Status: state.Status}
	relabelled := !reflect.DeepEqual(c.state.Label, state.Label) || whyFailed(state) != ""
	moved := c.state.Status != state.Status
	c.state = state
	if relabelled {
		call = c.describe()
	}
	call.Update = "tool_call_update"
	if content := c.render(); !reflect.DeepEqual(content, c.content) {
		c.content, call.Content = content, content
	}
	if c.terminal {
		call.Meta = v.terminalMeta(c)
	}
	if moved || relabelled || call.Content != nil || len(call.Meta) > 0 {
		v.send(p, call)
	}
	c.shrink()
}

// abandon closes a card that is still open.
func (v *view) abandon(p *pane, c *card, why string) {
	if state := c.state; !isOver(state.Status) {
		state.Status, state.Text, state.Diffs = agent.StatusFailed, why, nil
		v.update(p, c, state)
	}
}

// shrink lets go of what a closed card showed.
func (c *card) shrink() {
	if isOver(c.state.Status) {
		c.state = agent.Card{ID: c.state.ID, Label: c.state.Label, Status: c.state.Status}
		c.content = nil
		c.output = strings.Clone(ending(c.output, 1))
	}
}

// describe returns all of the card but its content.
func (c *card) describe() toolCall {
	call := toolCall{ID: c.id, Name: c.state.Tool, Kind: cmp.Or(c.state.Kind, "other"), Status: c.state.Status}
	title := cmp.Or(strings.TrimSpace(c.state.Title), c.state.Tool, "Tool call")
	if c.state.Kind == agent.KindExecute {
		call.Title = markdown.Visible(title) // editors show a command verbatim
	} else {
		call.Title = inline(title + whyFailed(c.state))
	}
	for _, l := range c.state.Locations {
		location := sdk.ToolCallLocation{Path: l.Path}
		if l.Line > 0 {
			location.Line = new(int64(l.Line - 1)) // Zed counts from 0
		}
		call.Locations = append(call.Locations, location)
	}
	return call
}

// whyFailed is the ending of a failed call's title, which is all that Zed shows of a closed card.
func whyFailed(s agent.Card) string {
	why, _, _ := strings.Cut(strings.TrimSpace(s.Text), "\n")
	if s.Status != agent.StatusFailed || s.Kind == agent.KindExecute || why == "" {
		return ""
	}
	why, _, _ = strings.Cut(why, "; ") // what follows tells the model how to go on
	return fmt.Sprintf(" — %.120s", why)
}

func (c *card) render() []toolContent {
	content := []toolContent{}
	if c.terminal {
		content = append(content, toolContent{Type: "terminal", TerminalID: c.id})
	} else if output := c.visibleOutput(); output != "" {
		content = append(content, blockContent(textBlock(markdown.Fence("", output))))
	}
	if c.child != "" {
		content = append(content, toolContent{Type: "session", SessionID: c.child})
	}
	if text := c.remark(); text != "" {
		content = append(content, blockContent(textBlock(markdown.Fence("", text))))
	}
	for _, image := range c.state.Images {
		content = append(content, blockContent(imageBlock(image)))
	}
	return append(content, diffs(c.state.Diffs)...)
}

// visibleOutput is the output for a card without a terminal. Progress goes when a result comes.
func (c *card) visibleOutput() string {
	if c.state.Output != "" {
		return ending(c.state.Output, maxCardOutput)
	}
	if isOver(c.state.Status) && c.state.Kind != agent.KindExecute {
		return ""
	}
	return c.output
}

// remark is the card's text, where its diffs do not say it all.
func (c *card) remark() string {
	s := c.state
	if s.Status == agent.StatusCompleted && s.Kind == agent.KindEdit && len(s.Diffs) > 0 {
		return ""
	}
	if s.Text == "" && s.Exit != nil && *s.Exit != 0 && !c.terminal {
		return fmt.Sprintf("Exit code %d", *s.Exit)
	}
	return strings.Trim(s.Text, "\n")
}

func diffs(all []agent.Diff) []toolContent {
	const large = 1 << 20 // an editor should not get such a file twice for each edit
	content := make([]toolContent, len(all))
	for i, d := range all {
		if d.Before != nil && d.After != nil && len(*d.Before)+len(*d.After) >= 2*large {
			before, after := excerpt(*d.Before, *d.After)
			d.Before, d.After = &before, &after
		}
		content[i] = toolContent{Type: "diff", Path: d.Path, OldText: d.Before, NewText: cmp.Or(d.After, new(""))}
	}
	return content
}

// terminalMeta brings a card's terminal up to date with its state.
func (v *view) terminalMeta(c *card) map[string]any {
	var data string
	if c.output == "" {
		data = c.state.Output
		c.output = ending(data, 1)
	}
	values := map[string]any{}
	if isOver(c.state.Status) {
		// Zed shows nothing of such a card but its terminal, so why there is no exit code goes there.
		if why := c.remark(); c.state.Exit == nil && why != "" {
			if c.output != "" && !strings.HasSuffix(c.output, "\n") {
				data += "\n"
			}
			data += markdown.Visible(why) + "\n"
		}
		values["terminal_exit"] = map[string]any{"terminal_id": c.id, "exit_code": c.state.Exit, "signal": nil}
	}
	if data != "" {
		values[v.can.terminalKey] = terminalData{c.id, data}
	}
	return values
}

type terminalData struct {
	ID   string `json:"terminal_id"`
	Data string `json:"data"`
}

func (v *view) showOutput(p *pane, key cardKey, text string) {
	c := p.cards[key]
	if c == nil || isOver(c.state.Status) || text == "" {
		return
	}
	session, call := p.session, toolCall{Update: "tool_call_update", ID: c.id}
	if c.terminal {
		c.output = ending(text, 1)
		v.out.merge(c, text, func(text string) any {
			call.Meta = map[string]any{v.can.terminalKey: terminalData{call.ID, text}}
			return sessionUpdate(session, call)
		})
		return
	}
	c.output = ending(c.output+text, maxCardOutput)
	c.content = c.render()
	call.Content = c.content
	v.out.merge(c, "", func(string) any { return sessionUpdate(session, call) })
}
