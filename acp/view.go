package acp

import (
	"context"
	"reflect"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"cairn/agent"
)

// view projects one thread's updates, live or replayed, onto session updates. It remembers only
// what the editor has been told. Its lock is never held while waiting, nor while calling the thread.
type view struct {
	out *outbox
	can capabilities
	dir string

	mu        sync.Mutex
	root      *pane
	children  map[string]*child  // by thread id
	started   map[cardKey]*child // by the call that started them
	replaying bool
	// Before it is introduced the editor may not know the session, and would drop its state.
	introduced bool
	choices    []agent.Choice // what the editor was told
	newChoices []agent.Choice // what it is told when introduced
	meter      *agent.Meter   // replayed, and sent again when introduced
}

// pane is the transcript of one session: the thread's own, or a sub-agent's.
type pane struct {
	session string
	cards   map[cardKey]*card
	shown   map[string]int // how many cards have been announced for each call id
	last    message        // the message that the transcript ends with; zero if it ends otherwise
	spoke   bool           // it ends with words for the user
}

// message identifies a message, and so the chunks that may be merged.
type message struct{ session, kind, id string }

func newView(out *outbox, can capabilities, dir string) *view {
	return &view{out: out, can: can, dir: dir, root: newPane(""), children: map[string]*child{}, started: map[cardKey]*child{}}
}

func newPane(session string) *pane {
	return &pane{session: session, cards: map[cardKey]*card{}, shown: map[string]int{}}
}

func (v *view) locked(f func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	f()
}

func (v *view) send(p *pane, update any) { v.out.send(sessionUpdate(p.session, update)) }

// attach names the session, whose id is not known before its thread is open.
func (v *view) attach(session string) { v.locked(func() { v.root.session = session }) }

func (v *view) sessionID() (id string) {
	v.locked(func() { id = v.root.session })
	return id
}

// replay marks what run shows as history.
func (v *view) replay(run func() error) error {
	v.locked(func() { v.replaying = true })
	defer v.locked(func() { v.replaying = false })
	return run()
}

// Show implements [agent.Frontend].
func (v *view) Show(update agent.Update) {
	if !isLiveOutput(update) {
		v.out.waitForRoom(context.Background())
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch u := update.(type) {
	case agent.Child:
		v.showChild(u)
	case agent.Commands:
		if v.introduced {
			v.send(v.root, commandsUpdate(u.All))
		}
	case agent.Choices:
		if v.newChoices = u.All; v.introduced {
			v.showChoices(u.All)
		}
	case agent.Title:
		v.send(v.root, sdk.SessionSessionInfoUpdate{
			SessionUpdate: "session_info_update", Title: sdk.PatchSet(u.Text), UpdatedAt: sdk.PatchSet(timestamp(u.Time)),
		})
	case agent.Meter:
		if v.replaying {
			v.meter = &u
		}
		v.showMeter(u)
	default:
		v.show(v.root, update)
	}
}

// isLiveOutput spots the updates that do not wait for the editor. Their sender keeps them few, and
// has a running command to time and to save the output of.
func isLiveOutput(update agent.Update) bool {
	switch u := update.(type) {
	case agent.Child:
		return isLiveOutput(u.Update)
	case agent.Output:
		return true
	}
	return false
}

// show adds to a transcript.
func (v *view) show(p *pane, update agent.Update) {
	switch u := update.(type) {
	case agent.UserMessage:
		v.begin(p, message{p.session, userChunk, u.ID})
		for _, block := range writeBlocks(u.Blocks) {
			v.send(p, chunk{userChunk, u.ID, block})
		}
	case agent.Text:
		kind := agentChunk
		if u.Thought {
			kind = thoughtChunk
		}
		v.say(p, kind, u.ID, u.Text)
	case agent.Notice:
		// Never a notice update: the editor may drop those, and would not replay them.
		v.say(p, agentChunk, u.ID, u.Text)
	case agent.Card:
		// An edit or a command that waits its turn would push the dialog before it out of sight.
		key := cardKey{p.session, u.ID}
		waits := u.Status == agent.StatusPending && (u.Kind == agent.KindEdit || u.Kind == agent.KindExecute)
		if !waits || v.replaying || p.cards[key] != nil {
			v.showCard(p, key, u)
		}
	case agent.Output:
		v.showOutput(p, cardKey{p.session, u.Card}, u.Text)
	case agent.Plan:
		entries := make([]sdk.PlanEntry, len(u.Todos))
		for i, todo := range u.Todos {
			entries[i] = sdk.PlanEntry{Content: todo.Content, Status: sdk.PlanEntryStatus(todo.Status), Priority: sdk.PlanEntryPriorityMedium}
		}
		v.send(p, sdk.SessionUpdatePlan{SessionUpdate: "plan", Entries: entries})
	}
}

func (v *view) say(p *pane, kind, id, text string) {
	if text == "" {
		return
	}
	m := message{p.session, kind, id}
	v.begin(p, m)
	v.write(m, text)
	p.spoke = kind == agentChunk && (p.spoke || strings.TrimSpace(text) != "")
}

// begin ends the previous message with a blank line if it is of the same kind, since editors that
// ignore message ids would run the two together.
func (v *view) begin(p *pane, m message) {
	if p.last != m && p.last.kind == m.kind {
		v.write(p.last, "\n\n")
	}
	p.last = m
}

func (v *view) write(m message, text string) {
	v.out.merge(m, text, func(text string) any { return sessionUpdate(m.session, chunk{m.kind, m.id, textBlock(text)}) })
}

// interject notes that something other than the agent's text now ends the transcript.
func (p *pane) interject() { p.last, p.spoke = message{}, false }

// userSpoke notes a prompt, which the editor shows by itself.
func (v *view) userSpoke() { v.locked(v.root.interject) }

// conclude makes a turn end in words. Without any it looks stuck in JetBrains IDEs, and Zed's error
// banner may show an older error or none.
func (v *view) conclude(stop agent.Stop, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case err != nil:
		v.say(v.root, agentChunk, uuid.NewString(), prose(err.Error()))
	case stop == agent.StopMaxTokens:
		v.say(v.root, agentChunk, uuid.NewString(), "The reply was cut off at the model's output limit.")
	case !v.root.spoke:
		v.say(v.root, agentChunk, uuid.NewString(), "The turn ended without a reply.")
	}
}

// introduce sends the command list and, the first time, the state that had to wait.
func (v *view) introduce(commands []agent.Command) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.send(v.root, commandsUpdate(commands))
	if v.introduced {
		return
	}
	v.introduced = true
	if v.newChoices != nil {
		v.showChoices(v.newChoices)
	}
	if v.meter != nil {
		v.showMeter(*v.meter)
	}
	v.restateChildren()
}

// knows notes the settings that a response carries.
func (v *view) knows(choices []agent.Choice) { v.locked(func() { v.choices = choices }) }

// changed shows settings that the editor itself has changed.
func (v *view) changed(choices []agent.Choice) { v.locked(func() { v.showChoices(choices) }) }

func (v *view) showChoices(choices []agent.Choice) {
	told := v.choices
	v.choices, v.newChoices = choices, nil
	if reflect.DeepEqual(told, choices) {
		return
	}
	if was, now := modes(told), modes(choices); now != nil && (was == nil || was.CurrentModeId != now.CurrentModeId) {
		v.send(v.root, sdk.SessionCurrentModeUpdate{SessionUpdate: "current_mode_update", CurrentModeId: now.CurrentModeId})
	}
	if !v.can.modesOnly {
		v.send(v.root, sdk.SessionConfigOptionUpdate{SessionUpdate: "config_option_update", ConfigOptions: configOptions(choices)})
	}
}

func (v *view) showMeter(m agent.Meter) {
	update := sdk.SessionUsageUpdate{
		SessionUpdate: "usage_update", Used: int64(m.Used), Size: int64(m.Window),
		Meta: meta(map[string]any{"cairn/usage": m.Total}),
	}
	if m.Total.Cost > 0 {
		update.Cost = &sdk.Cost{Amount: m.Total.Cost, Currency: "USD"}
	}
	v.send(v.root, update)
}
