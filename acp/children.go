package acp

import (
	"cmp"
	"slices"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"cairn/agent"
	"cairn/agent/markdown"
)

// child is a sub-agent. An editor with the subagents capability sees it as a session of its own.
// Any other sees its steps as progress on the card that started it, and as cards in the thread only
// those calls that change files or need approval.
type child struct {
	id, title string
	parent    *child  // nil under the thread itself
	card      cardKey // the call that started it
	status    agent.Status
	cancelled bool
	pane      *pane     // nil without the capability
	calls     []cardKey // those shown since it last started
}

func (v *view) paneOf(c *child) *pane {
	if c == nil || c.pane == nil {
		return v.root
	}
	return c.pane
}

func (v *view) showChild(u agent.Child) {
	c, known := v.children[u.ID]
	if !known {
		c = &child{id: u.ID, title: u.Title, parent: v.children[u.Parent]}
		if v.can.subagents {
			c.pane = newPane(u.ID)
		}
		v.children[u.ID] = c
	}
	if !known || u.Update == nil {
		c.card = cardKey{u.Parent, u.Card}
		v.started[c.card] = c
		v.setStatus(c, u.Status)
	}
	if card, ok := u.Update.(agent.Card); ok && !slices.Contains(c.calls, cardKey{c.id, card.ID}) {
		c.calls = append(c.calls, cardKey{c.id, card.ID})
		if c.pane == nil {
			v.progress(c, markdown.OneLine(card.Title))
		}
	}
	switch update := u.Update.(type) {
	case nil:
	case agent.UserMessage:
		if c.pane != nil {
			v.send(c.pane, map[string]any{
				"sessionUpdate": "session_message", "messageId": cmp.Or(update.ID, uuid.NewString()),
				"senderSessionId": u.Parent, "recipientSessionId": c.id, "content": writeBlocks(update.Blocks),
			})
		}
	default:
		if c.pane != nil {
			v.show(c.pane, update)
		} else {
			v.fold(c, update)
		}
	}
}

func (v *view) setStatus(c *child, status agent.Status) {
	c.status = status
	if isOver(status) {
		p := v.paneOf(c)
		for _, key := range c.calls {
			v.endChildOf(key)
			if card := p.cards[key]; card != nil {
				v.abandon(p, card, "The sub-agent has stopped.")
			}
		}
		c.calls = nil
	} else {
		c.cancelled = false
	}
	if c.pane == nil {
		return
	}
	v.sendState(c, c.state(v.replaying))
	parent := v.paneOf(c.parent)
	if card := parent.cards[c.card]; card != nil && card.child == "" && !isOver(card.state.Status) {
		card.child = c.id
		v.update(parent, card, card.state)
	}
}

// state is the child's state on the wire. History cannot say whether an unfinished one still runs.
func (c *child) state(history bool) map[string]string {
	idle := func(reason string) map[string]string { return map[string]string{"state": "idle", "stopReason": reason} }
	switch {
	case c.status == agent.StatusCompleted:
		return idle("end_turn")
	case c.status == agent.StatusFailed && c.cancelled:
		return idle("cancelled")
	case c.status == agent.StatusFailed:
		return idle("error")
	case history:
		return map[string]string{"state": "unknown"}
	}
	return map[string]string{"state": "running"}
}

func (v *view) sendState(c *child, state map[string]string) {
	v.send(v.paneOf(c.parent), map[string]any{
		"sessionUpdate": "subagent_update", "sessionId": c.id, "title": c.title, "state": state,
		"capabilities": sdk.SubagentSessionCapabilities{Cancel: &sdk.SessionCancelCapabilities{}},
	})
}

// restateChildren follows a load: the states that came before its response count as history.
func (v *view) restateChildren() {
	for _, c := range v.children {
		if c.pane != nil {
			v.sendState(c, c.state(true))
		}
	}
}

// endChildOf ends a sub-agent that is still at work when its card closes, as on a cancel.
func (v *view) endChildOf(key cardKey) {
	if c := v.started[key]; c != nil && !isOver(c.status) && !v.replaying {
		v.setStatus(c, agent.StatusFailed)
	}
}

// expectCancel notes that the user has stopped a sub-agent, or with "" all of them. It reports
// whether there is such a sub-agent.
func (v *view) expectCancel(id string) (found bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, c := range v.children {
		for above := c; above != nil && !isOver(c.status); above = above.parent {
			if id == "" || id == above.id {
				c.cancelled, found = true, true
			}
		}
	}
	return found
}

// fold shows a sub-agent's update in the thread's own transcript.
func (v *view) fold(c *child, update agent.Update) {
	switch u := update.(type) {
	case agent.Card:
		if key := (cardKey{c.id, u.ID}); len(u.Diffs) > 0 || v.root.cards[key] != nil {
			v.showCard(v.root, key, u)
		}
	case agent.Output:
		v.showOutput(v.root, cardKey{c.id, u.Card}, u.Text)
	case agent.Notice:
		v.progress(c, markdown.OneLine(u.Text))
	}
}

// progress adds a step to the card of the outermost sub-agent, and to its title, since Zed shows
// no more of a card than that until it is opened.
func (v *view) progress(c *child, step string) {
	for c.parent != nil {
		c = c.parent
	}
	card := v.root.cards[c.card]
	if card == nil || isOver(card.state.Status) || v.replaying {
		return
	}
	card.output = ending(card.output+step+"\n", maxCardOutput/8)
	state := card.state
	state.Title = c.title + ": " + step
	v.update(v.root, card, state)
}
