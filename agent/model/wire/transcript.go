package wire

import (
	"slices"
	"sync"

	"cairn/agent/model"
)

// transcript is the encoding of a conversation's last request, kept in the memo of its first message.
// The next request encodes only the turns in which it differs. Whatever is added depends only on what
// comes before, so each request extends the last.
type transcript struct {
	mu       sync.Mutex
	head     *head
	style    style
	messages []*model.Message
	data     []byte            // entries, joined by commas; never overwritten, since a request may be reading it
	turns    []history         // as it stood after each turn
	aliases  map[string]string // the call that has taken each of the provider's ids
}

// style is all that the encoding of messages depends on, beside the messages.
type style struct {
	dialect                  *dialect
	thoughtsFrom, imagesFrom int // the first message whose parts of that kind are sent
}

// history describes the start of a transcript.
type history struct {
	messages, size int
	last           model.Role // of the newest entry
	newest         span
	answered       span // the entry before the newest reply, which ended the previous request
	text           int  // bytes that the model must count as input
	opaque, images bool
	unthought      bool // the newest reply to a user began without reasoning that can be sent back
}

// span is where an entry lies in a transcript's data.
type span struct{ start, end int }

// transcriptOf returns the transcript that the conversation has, or a new one.
func transcriptOf(messages []*model.Message) *transcript {
	if len(messages) == 0 {
		return &transcript{}
	}
	memo := messages[0].Memo()
	if memo.Load() == nil {
		memo.CompareAndSwap(nil, &transcript{})
	}
	return memo.Load().(*transcript)
}

// styleOf leaves out the kinds of part that the server has refused: earlier, or just now.
func (c *Client) styleOf(s shape, messages []*model.Message) style {
	st := style{dialect: s.dialect}
	refuse := func(kinds []model.PartKind, before int) {
		if slices.Contains(kinds, model.Thought) {
			st.thoughtsFrom = before
		}
		if slices.Contains(kinds, model.Image) {
			st.imagesFrom = before
		}
	}
	for i, m := range messages {
		if m.Without != nil && m.Model == c.name {
			refuse(m.Without, i)
		}
	}
	refuse(s.without, len(messages))
	return st
}

// turnEnd returns the index after the turn that starts at i. All the results of one reply are one turn.
func turnEnd(messages []*model.Message, i int) int {
	end := i + 1
	for messages[i].Role == model.ToolRole && end < len(messages) && messages[end].Role == model.ToolRole {
		end++
	}
	return end
}

// rewind drops the turns that the messages do not start with, and describes what is left.
func (t *transcript) rewind(st style, messages []*model.Message) (h history) {
	if t.style != st {
		t.style, t.messages, t.data, t.turns, t.aliases = st, nil, nil, nil, map[string]string{}
	}
	same := 0
	for same < min(len(messages), len(t.messages)) && messages[same] == t.messages[same] {
		same++
	}
	for ; len(t.turns) > 0; t.turns = t.turns[:len(t.turns)-1] {
		if kept := t.turns[len(t.turns)-1]; kept.messages <= same && turnEnd(messages, kept.messages-1) == kept.messages {
			h = kept
			break
		}
	}
	for _, m := range t.messages[h.messages:] {
		for _, call := range m.Calls {
			if t.aliases[call.Alias] == call.ID {
				delete(t.aliases, call.Alias)
			}
		}
	}
	if t.messages = t.messages[:h.messages]; h.size < len(t.data) {
		t.data = slices.Clip(t.data[:h.size])
	}
	return h
}

// extend encodes the request's messages, and returns their entries as a request must end.
func (t *transcript) extend(c *Client, st style, req *model.Request) (h history, data []byte, err error) {
	d := st.dialect
	for h = t.rewind(st, req.Messages); h.messages < len(req.Messages); t.turns = append(t.turns, h) {
		i, end := h.messages, turnEnd(req.Messages, h.messages)
		t.messages, h.messages = append(t.messages, req.Messages[i:end]...), end
		s := shaper{
			api: c.target.API, dialect: d, name: c.name, blob: req.Blob, aliases: t.aliases,
			noThoughts: i < st.thoughtsFrom, noImages: i < st.imagesFrom || !d.Images,
		}
		turns := s.turns(req.Messages[max(i-1, 0)], req.Messages[i:end])
		if s.unsure {
			t.messages[i] = &model.Message{} // matches nothing, so the next request tries again
		}
		if len(turns) == 0 {
			continue
		}
		entry, err := encodeTurns(c.target.API, d.Options, turns...)
		if err != nil {
			return h, nil, err
		}
		switch role := turns[0].Role; {
		case role == model.Assistant:
			if h.awaitsUser() {
				t.data = h.add(t.data, d.userBridge, model.User)
			}
			if h.answered = h.newest; h.last == model.User {
				h.unthought = !s.signed
			}
		case role == model.User && d.Alternate && !h.awaitsUser():
			t.data = h.add(t.data, d.assistantBridge, model.Assistant)
		}
		t.data = h.add(t.data, entry, turns[len(turns)-1].Role)
		h.text, h.opaque, h.images = h.text+s.text, h.opaque || s.opaque, h.images || s.images
	}
	data = slices.Clip(t.data)
	if h.awaitsUser() {
		data = h.add(data, d.userBridge, model.User)
	}
	return h, data, nil
}

func (h *history) awaitsUser() bool { return h.last == "" || h.last == model.Assistant }

// add appends an entry to the data that h describes.
func (h *history) add(data, entry []byte, role model.Role) []byte {
	if len(data) > 0 {
		data = append(data, ',')
	}
	h.size, h.last = len(data)+len(entry), role
	h.newest = span{len(data), h.size}
	return append(data, entry...)
}

// marked returns the data in parts, with the newest entry marked for the provider's cache. So is the
// end of the previous request, since the provider looks only so far back for it.
func (h *history) marked(api API, data []byte) (parts [][]byte, err error) {
	marker, ok := api.(Marker)
	if !ok {
		return [][]byte{data}, nil
	}
	done := 0
	for _, at := range []span{h.answered, h.newest} {
		if at.end == 0 {
			continue
		}
		entry, err := marker.Mark(data[at.start:at.end])
		if err != nil {
			return nil, err
		}
		parts, done = append(parts, data[done:at.start], entry), at.end
	}
	return parts, nil
}
