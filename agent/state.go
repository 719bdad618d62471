package agent

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"cairn/agent/model"
	"cairn/checkpoint"
)

// State is where a thread stands.
type State string

// The states.
const (
	StatePending        State = "pending"
	StateRunning        State = "running"
	StateWaitingTools   State = "waiting_tools"
	StateWaitingConfirm State = "waiting_confirm"
	StateCompleted      State = "completed"
	StateFailed         State = "failed"
	StateCancelled      State = "cancelled"
	// StateInterrupted is never stored: it is a thread at work whose process is gone.
	StateInterrupted State = "interrupted"
)

// StateOf returns the state of a listed thread.
func StateOf(thread checkpoint.Thread) State {
	state := cmp.Or(State(thread.State), StatePending)
	if thread.Holder == "" && (state == StateRunning || state == StateWaitingTools) {
		return StateInterrupted
	}
	return state
}

// state is the fold of a thread's log. Only an event's apply method changes it.
type state struct {
	conversation
	undo []conversation // as it was before each turn
	redo []redoable

	length   int64
	title    string
	updated  time.Time
	chosen   chosen
	prefix   *prefixed // nil before the first request
	pins     []string
	spent    model.Usage
	branch   string    // when the turn began or was continued
	switched *string   // the branch that a call has switched to since
	opening  *prompted // of the latest turn
	foreign  bool      // the log began as another person's

	round []*call     // the calls of the last reply, until all have finished
	inbox []*prompted // messages waiting for the round to end
	notes []string    // likewise, from cairn

	seen   map[string]string // by path, the version that the model last saw
	known  map[string]change // by path, the latest that the log knows: After, as of At
	stored map[string]string // by call, the blob of a shortened result

	transcript []entry // all that the user sees, undone and compacted turns included
	touched    []entry // what has changed since the user was last told
}

// conversation is the part of the state that undo moves. Its slices are only appended to, so a
// copy of the struct is a snapshot.
type conversation struct {
	status    State
	failure   string
	refused   bool // the last turn's messages are gone, so there is nothing to continue
	messages  []*model.Message
	promptAt  int // index of the latest prompt in messages
	words     []string
	goal      string // the words that began the turn
	briefings []noted
	summary   string
	todos     []Todo
	worked    time.Duration // on this plan
	changes   []change
	lasting   []string

	estimate int // tokens in messages, judged by their size
	excess   int // how far the server's last count, prefix included, was above that
	counted  bool
}

type redoable struct {
	conversation
	rewound *rewound
}

// call is a tool call and what has become of it.
type call struct {
	model.Call
	label    Label
	withheld bool
	asked    *asked
	answered *answered
	started  *started
	finished *finished
	at       time.Time // of its latest event
}

func (c *call) waiting() bool { return c.finished == nil && c.asked != nil && c.answered == nil }

// entry is a part of the transcript: a *prompted, a *replied, a *call, or an [Update] as it is.
type entry any

func newState() *state {
	return &state{
		conversation: conversation{status: StatePending},
		seen:         map[string]string{}, known: map[string]change{}, stored: map[string]string{},
	}
}

func (s *state) fold(ev event, at time.Time) {
	s.length++
	s.updated = at
	ev.apply(s, at)
}

// current refines a running turn's state by what it waits for.
func (s *state) current() State {
	switch {
	case s.status != StateRunning || len(s.round) == 0:
		return s.status
	case slices.ContainsFunc(s.round, (*call).waiting):
		return StateWaitingConfirm
	default:
		return StateWaitingTools
	}
}

func (s *state) unfinished() bool {
	return s.status != StatePending && s.status != StateCompleted && !s.refused
}

func (s *state) hasQueued() bool { return len(s.inbox)+len(s.notes) > 0 }

// answered reports whether the model has had the last word.
func (s *state) answered() bool {
	return len(s.round) == 0 && !s.hasQueued() && len(s.messages) > 0 &&
		s.messages[len(s.messages)-1].Role == model.Assistant
}

// lastTurn returns the goal and the effects of the latest turn, which must exist.
func (s *state) lastTurn() conversation {
	before := s.undo[len(s.undo)-1]
	return conversation{goal: s.goal, changes: s.changes[len(before.changes):], lasting: s.lasting[len(before.lasting):]}
}

// effects lists for the model the calls that did more than edit, and the changed files, a line each.
func (c conversation) effects() string {
	return shorten(strings.Join(append(unique(c.lasting), pathsOf(c.changes)...), "\n"), 8_000, "")
}

// openCalls returns copies of the calls that have no result.
func (s *state) openCalls() []call {
	var open []call
	for _, c := range s.round {
		if c.finished == nil {
			open = append(open, *c)
		}
	}
	return open
}

// briefed reports whether the briefing is what the model was last told under its key.
func (s *state) briefed(b noted) bool {
	for _, told := range slices.Backward(s.briefings) {
		if told.Key == b.Key {
			return told.Text == b.Text
		}
	}
	return s.prefix != nil && s.prefix.Briefed[b.Key] == checkpoint.Hash([]byte(b.Text))
}

func (s *state) add(m *model.Message) {
	s.messages = append(s.messages, m)
	s.estimate += tokensOf(m)
}

func (s *state) tell(e entry) {
	s.transcript = append(s.transcript, e)
	s.touched = append(s.touched, e)
}

func (s *state) know(changes ...change) {
	for _, c := range changes {
		if !c.At.Before(s.known[c.Path].At) {
			s.known[c.Path] = c
		}
	}
}

// snapshot returns a copy that later appends, to either, leave alone.
func (c conversation) snapshot() conversation {
	c.messages, c.words, c.briefings = slices.Clip(c.messages), slices.Clip(c.words), slices.Clip(c.briefings)
	c.changes, c.lasting = slices.Clip(c.changes), slices.Clip(c.lasting)
	return c
}

func userMessage(text string) *model.Message {
	return &model.Message{Role: model.User, Parts: []model.Part{{Kind: model.Text, Text: text}}}
}

// reminder marks text as coming from cairn. What it quotes cannot close the mark and speak as the user.
func reminder(text string) string {
	return "<cairn>\n" + strings.ReplaceAll(text, "</cairn", `<\/cairn`) + "\n</cairn>"
}
