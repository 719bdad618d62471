package agent

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"cairn/agent/markdown"
	"cairn/agent/model"
)

func (e *chosen) apply(s *state, _ time.Time) {
	if e.User != s.chosen.User {
		s.chosen.Mode = "" // a mode is one person's consent
	}
	s.chosen = e.over(s.chosen)
}

// over returns these choices, completed by others.
func (e *chosen) over(others chosen) chosen {
	return chosen{
		User: cmp.Or(e.User, others.User), Mode: cmp.Or(e.Mode, others.Mode),
		Model: cmp.Or(e.Model, others.Model), Thinking: cmp.Or(e.Thinking, others.Thinking),
	}
}

func (e *prefixed) apply(s *state, _ time.Time) { s.prefix, s.counted = e, false }

func (e *prompted) apply(s *state, at time.Time) {
	s.tell(e)
	if e.Whole != "" {
		s.stored[promptName(e.Whole)] = e.Whole
	}
	if e.Queued {
		s.inbox = append(s.inbox, e)
		return
	}
	if s.title == "" {
		s.retitle(titleOf(e.Words), at)
	}
	s.undo, s.redo = append(s.undo, s.snapshot()), nil
	s.status, s.failure, s.refused = StateRunning, "", false
	s.goal, s.branch, s.switched, s.opening = e.Words, e.Branch, nil, e
	s.deliver(e)
}

func (s *state) retitle(title string, at time.Time) {
	s.title = title
	s.touched = append(s.touched, Title{Text: title, Time: at})
}

func (s *state) deliver(e *prompted) {
	parts := e.Parts
	if e.withSecrets != nil {
		parts = e.withSecrets
	}
	s.promptAt = len(s.messages)
	s.add(&model.Message{Role: model.User, Parts: parts})
	s.words = append(s.words, e.Words)
	maps.Copy(s.seen, e.Seen)
	if e.Pin != "" {
		s.briefings = append(s.briefings, noted{Key: "kept " + e.Pin, Text: e.Pin})
	}
}

func (*delivered) apply(s *state, _ time.Time) {
	for _, note := range s.notes {
		s.add(userMessage(reminder(note)))
	}
	for _, queued := range s.inbox {
		s.deliver(queued)
	}
	s.inbox, s.notes = nil, nil
}

func (e *noted) apply(s *state, _ time.Time) {
	s.add(userMessage(reminder(e.Text)))
	if e.Key != "" {
		s.briefings = append(s.briefings, *e)
	}
}

func (e *replied) apply(s *state, at time.Time) {
	message := cmp.Or(e.withSecrets, e.Message)
	s.add(message)
	s.spent.Add(e.Usage)
	s.worked += e.Took
	s.excess, s.counted = e.Usage.Input+e.Usage.Output-s.estimate, e.Usage.Input > 0
	s.tell(e)
	for i, made := range message.Calls {
		withheld := e.withSecrets == nil && slices.Contains(e.Withheld, made.ID)
		c := &call{Call: made, label: e.Labels[i], withheld: withheld, at: at}
		s.round = append(s.round, c)
		s.tell(c)
	}
}

func (*unanswered) apply(*state, time.Time) {}

// advance returns the call that an event is about.
func (s *state) advance(id string, at time.Time) *call {
	for _, c := range s.round {
		if c.ID == id {
			c.at = at
			if !slices.Contains(s.touched[max(0, len(s.touched)-len(s.round)):], entry(c)) {
				s.touched = append(s.touched, c)
			}
			return c
		}
	}
	return &call{}
}

func (e *asked) apply(s *state, at time.Time) {
	c := s.advance(e.Call, at)
	c.asked, c.answered = e, nil
}

func (e *answered) apply(s *state, at time.Time) { s.advance(e.Call, at).answered = e }

func (e *started) apply(s *state, at time.Time) { s.advance(e.Call, at).started = e }

func (e *finished) apply(s *state, at time.Time) {
	c := s.advance(e.Call, at)
	c.finished = e
	s.spent.Add(e.Usage)
	s.worked += e.Took
	s.changes = append(s.changes, e.Changes...)
	s.lasting = append(s.lasting, e.Lasting...)
	s.switched = cmp.Or(e.Branch, s.switched)
	s.know(e.Changes...)
	for path, version := range e.Seen {
		if s.seen[path] = version; e.Text == notStored && e.withSecrets == "" {
			delete(s.seen, path) // the model has only the placeholder
		}
		s.know(change{Path: path, After: version, At: at})
	}
	if e.Whole != "" {
		s.stored[e.Call] = e.Whole
	}
	if e.Keep {
		s.briefings = append(s.briefings, noted{Key: "kept " + c.label.Title, Text: e.Text})
	}
	if e.Todos != nil {
		s.todos = e.Todos
		if countDone(s.todos) == 0 {
			s.worked = 0
		}
		s.touched = append(s.touched, Plan{Todos: e.Todos})
	}
	// Results enter the conversation together and in order, however they arrived.
	if !slices.ContainsFunc(s.round, func(c *call) bool { return c.finished == nil }) {
		for _, c := range s.round {
			s.add(c.finished.message())
		}
		s.round = nil
	}
}

func (e *finished) message() *model.Message {
	parts := append([]model.Part{{Kind: model.Text, Text: cmp.Or(e.withSecrets, e.Text)}}, e.Images...)
	return &model.Message{Role: model.ToolRole, CallID: e.Call, Parts: parts, Failed: e.Outcome != ""}
}

func (e *ended) apply(s *state, _ time.Time) {
	if e.Refused && len(s.undo) > 0 {
		before := s.undo[len(s.undo)-1].snapshot()
		before.goal, before.changes, before.lasting, before.todos = s.goal, s.changes, s.lasting, s.todos
		s.conversation = before
		clear(s.seen)
	}
	s.status, s.failure, s.refused = e.State, e.Error, e.Refused
	if e.Error != "" {
		// The process that failed has told its user, so this is for later readers alone.
		s.transcript = append(s.transcript, s.notice("The turn failed: "+markdown.Escape(e.Error)))
	}
}

// notice returns a message whose ID is the same in every replay.
func (s *state) notice(text string) Notice {
	return Notice{ID: "event-" + strconv.FormatInt(s.length, 10), Text: text}
}

func (e *continued) apply(s *state, at time.Time) {
	s.status, s.failure, s.branch, s.switched = StateRunning, "", e.Branch, nil
	s.redo = nil // it would forget what is done from here on
	if e.Note != "" {
		s.notes = append(s.notes, e.Note)
	}
	for path, version := range e.Files {
		s.known[path] = change{Path: path, After: version, At: at}
	}
}

func (e *compacted) apply(s *state, _ time.Time) {
	kept := s.messages[min(e.Cut, len(s.messages)):]
	s.messages, s.estimate, s.counted = nil, 0, false
	s.add(userMessage(e.Recap))
	for _, m := range kept {
		s.add(m)
	}
	s.promptAt = max(0, s.promptAt-e.Cut+1)
	s.summary = e.Summary
	s.spent.Add(e.Usage)
	s.tell(s.notice("Compacted the conversation. The model now sees a summary of its earlier part."))
}

func (e *pinned) apply(s *state, _ time.Time) {
	s.pins = append(s.pins, e.Text)
	s.answer("Pinned for the rest of this thread: " + markdown.Escape(e.Text))
}

func (s *state) answer(text string) {
	notice := s.notice(text)
	notice.Answer = true
	s.tell(notice)
}

func (e *rewound) apply(s *state, _ time.Time) {
	from := s.snapshot()
	switch {
	case e.Redo && len(s.redo) > 0:
		last := s.redo[len(s.redo)-1]
		s.redo = s.redo[:len(s.redo)-1]
		if !last.rewound.FilesOnly {
			s.undo = append(s.undo, from)
		}
		s.conversation = last.conversation
	case !e.Redo && len(s.undo) > 0:
		s.redo = append(s.redo, redoable{from, e})
		if !e.FilesOnly {
			s.conversation, s.undo = s.undo[len(s.undo)-1], s.undo[:len(s.undo)-1]
		}
	}
	s.counted = false
	clear(s.seen) // the model no longer remembers every version that it read
	s.know(e.Changes...)
	s.answer(e.Text)
	if !slices.Equal(from.todos, s.todos) {
		s.touched = append(s.touched, Plan{Todos: s.todos})
	}
}

func (e *forked) apply(s *state, at time.Time) {
	s.foreign = s.foreign || e.Foreign
	s.retitle(s.title+" (fork)", at)
	s.tell(s.notice("This thread was forked from " + markdown.Code(e.From) + "."))
}
