package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"cairn/agent/model"
)

// What fills the gaps where an API wants the other side to have spoken.
const (
	userBridge      = "Continue."
	assistantBridge = "Understood."
)

func encodeTurns(api API, opts Options, turns ...Turn) ([]byte, error) {
	var entries []any
	for _, turn := range turns {
		entries = append(entries, api.Entries(turn, opts)...)
	}
	return join(entries)
}

// join encodes entries with commas between them.
func join(entries []any) ([]byte, error) {
	encoded := make([][]byte, len(entries))
	for i, entry := range entries {
		var err error
		if encoded[i], err = json.Marshal(entry); err != nil {
			return nil, err
		}
	}
	return bytes.Join(encoded, []byte(",")), nil
}

func textTurn(role model.Role, text string) Turn {
	return Turn{Role: role, Items: []Item{{Kind: model.Text, Text: text}}, Foreign: true}
}

// shaper makes turns of a message, or of the results of one, and notes what they hold.
type shaper struct {
	api                  API
	dialect              *dialect
	name                 string // of the model
	blob                 func(hash string) ([]byte, error)
	aliases              map[string]string
	noThoughts, noImages bool

	text           int  // bytes that the model must count as input
	signed         bool // they start with reasoning that carries opaque data
	opaque, images bool
	unsure         bool // an image could not be loaded, which may pass
}

func (s *shaper) turns(before *model.Message, messages []*model.Message) []Turn {
	if messages[0].Role == model.ToolRole {
		return s.results(before, messages)
	}
	return s.message(messages[0])
}

func (s *shaper) owns(m *model.Message) bool { return m.Model == s.name && !s.noThoughts }

// callID gives a model its own id back, unless an earlier call had it: some servers repeat theirs.
func (s *shaper) callID(m *model.Message, call model.Call) string {
	if call.Alias == "" || !s.owns(m) || s.dialect.Alternate || cmp.Or(s.aliases[call.Alias], call.ID) != call.ID {
		return call.ID
	}
	s.aliases[call.Alias], s.opaque = call.ID, true
	return call.Alias
}

func (s *shaper) message(m *model.Message) []Turn {
	turn := Turn{Role: m.Role, Foreign: !s.owns(m)}
	add := func(it Item) {
		if turn.Foreign {
			it.Opaque = nil
		}
		turn.Items = append(turn.Items, it)
	}
	calls := 0
	addCalls := func(upTo int) {
		for ; calls < min(upTo, len(m.Calls)); calls++ {
			c := m.Calls[calls]
			add(Item{Kind: Call, ID: s.callID(m, c), Name: safeName(c.Name), Text: s.count(safeArgs(c.Args)), Opaque: c.Opaque})
		}
	}
	for _, part := range m.Parts {
		addCalls(part.After)
		switch {
		case part.Kind == model.Text && strings.TrimSpace(part.Text) != "":
			add(Item{Kind: model.Text, Text: s.count(part.Text), Opaque: part.Opaque})
		case part.Kind == model.Thought && !turn.Foreign:
			add(Item{Kind: model.Thought, Text: validText(part.Text), Opaque: part.Opaque})
		case part.Kind == model.Image && m.Role == model.User:
			add(s.image(part))
		}
	}
	addCalls(len(m.Calls))
	// Reasoning that led to nothing is refused.
	for len(turn.Items) > 0 && turn.Items[len(turn.Items)-1].Kind == model.Thought {
		turn.Items = turn.Items[:len(turn.Items)-1]
	}
	if len(turn.Items) == 0 {
		return nil
	}
	s.signed = turn.Items[0].Kind == model.Thought && turn.Items[0].Opaque != nil
	s.opaque = s.opaque || slices.ContainsFunc(turn.Items, func(it Item) bool { return it.Opaque != nil })
	return []Turn{turn}
}

func (s *shaper) results(asker *model.Message, messages []*model.Message) []Turn {
	_, textOnly := s.api.(TextResults)
	results, moved := Turn{Role: model.ToolRole}, textTurn(model.User, "The images from the results above:")
	for _, m := range messages {
		result := Item{Kind: Result, ID: m.CallID, Failed: m.Failed}
		if i := slices.IndexFunc(asker.Calls, func(c model.Call) bool { return c.ID == m.CallID }); i >= 0 {
			result.ID = s.callID(asker, asker.Calls[i])
		}
		text, blank := m.Text(), "(no output)"
		var images []Item
		for _, part := range m.Parts {
			if part.Kind != model.Image {
				continue
			}
			if it := s.image(part); it.Kind == model.Image {
				images, blank = append(images, it), "(see the image)"
			} else {
				text += "\n" + it.Text
			}
		}
		if strings.TrimSpace(text) == "" {
			text = blank
		}
		if textOnly {
			moved.Items, images = append(moved.Items, images...), nil
		}
		result.Content = append([]Item{{Kind: model.Text, Text: s.count(text)}}, images...)
		results.Items = append(results.Items, result)
	}
	switch {
	case len(moved.Items) == 1:
		return []Turn{results}
	case s.dialect.Alternate:
		return []Turn{results, textTurn(model.Assistant, assistantBridge), moved}
	}
	return []Turn{results, moved}
}

// image returns the picture, or a note in its place.
func (s *shaper) image(part model.Part) Item {
	note := func(why string) Item { return Item{Kind: model.Text, Text: "[An image is left out: " + why + ".]"} }
	if s.noImages {
		return note("this model does not take it")
	}
	data, err := s.blob(part.Blob)
	if err != nil {
		s.unsure = true
		return note("it could not be loaded")
	}
	it, err := fitImage(data)
	if err != nil {
		return note(err.Error())
	}
	s.images = true
	return it
}

func (s *shaper) count(text string) string {
	s.text += len(text)
	return validText(text)
}

// validText replaces bad bytes as storing the text as JSON does, so a restart changes nothing.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

// safeArgs returns arguments that strict servers will take back: an object, without half surrogates.
func safeArgs(args string) string {
	if !json.Valid([]byte(args)) || !strings.HasPrefix(strings.TrimSpace(args), "{") {
		return "{}"
	}
	if !strings.Contains(args, `\ud`) && !strings.Contains(args, `\uD`) {
		return args
	}
	fields, _ := decodeObject([]byte(args)) // valid, as just checked
	whole, _ := json.Marshal(fields)
	return string(whole)
}

// safeName returns a name that every API takes, for a call to a tool that the model made up.
func safeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	return cmp.Or(name[:min(len(name), 64)], "unnamed")
}
