package chat

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"cairn/agent/model"
	"cairn/agent/model/wire"
)

// reader follows one stream.
type reader struct {
	*wire.Draft
	text, thought *wire.Block
	field         string // of the thought, if not reasoning_content
	details       []*detail

	last    *wire.Block // the call that was last added to
	byID    map[string]*wire.Block
	byIndex map[int64]*wire.Block
}

// Reader implements [wire.API].
func (API) Reader(d *wire.Draft) func(gjson.Result) {
	r := &reader{Draft: d, byID: map[string]*wire.Block{}, byIndex: map[int64]*wire.Block{}}
	d.Finish = r.keepReasoning
	return r.event
}

func (r *reader) event(event gjson.Result) {
	for key, value := range event.ForEach {
		switch {
		case value.Type == gjson.Null:
		case key.Str == "error", key.Str == "object" && value.Str == "error":
			r.Fail(event)
		case key.Str == "choices":
			r.choice(value.Get("0"))
		case key.Str == "usage":
			r.Usage = model.Usage{
				Input:  wire.Count(value, "prompt_tokens"),
				Output: wire.Count(value, "completion_tokens"),
				// OpenAI's name, DeepSeek's and Kimi's.
				CacheRead:  cmp.Or(wire.Count(value, "prompt_tokens_details.cached_tokens"), wire.Count(value, "prompt_cache_hit_tokens"), wire.Count(value, "cached_tokens")),
				CacheWrite: wire.Count(value, "prompt_tokens_details.cache_write_tokens"),
			}
			if cost := value.Get("cost").Num; cost > 0 && cost < 1e6 { // OpenRouter's bill
				r.Usage.Cost = cost
			}
		}
	}
}

func (r *reader) choice(choice gjson.Result) {
	for key, value := range choice.ForEach {
		switch {
		case key.Str == "delta", key.Str == "message": // the latter from a server that did not stream
			r.delta(value)
		case key.Str != "finish_reason" || value.Str == "":
		case value.Str == "error", value.Str == "network_error", value.Str == "insufficient_system_resource",
			value.Str == "model_context_window_exceeded": // GLM's overflow
			r.Fail(choice)
		default:
			r.Complete = true
			switch value.Str {
			case "length", "max_tokens", "model_length":
				r.Stop = model.MaxTokens
			case "content_filter", "sensitive":
				r.Stop = model.Refusal
			}
		}
	}
}

func (r *reader) delta(delta gjson.Result) {
	var text, thought, alias string
	var calls gjson.Result
	for key, value := range delta.ForEach {
		switch key.Str {
		case "content":
			text += value.Str
			if value.IsArray() { // Mistral
				for _, part := range value.ForEach {
					text += part.Get("text").Str
					thought += part.Get("thinking.0.text").Str
				}
			}
		case "refusal":
			if value.Str != "" {
				text, r.Stop = text+value.Str, model.Refusal
			}
		case "reasoning_content":
			thought += value.Str
		case "reasoning":
			alias = value.Str
		case "reasoning_details":
			r.addDetails(value)
		case "tool_calls":
			calls = value
		}
	}
	if thought == "" && alias != "" { // some servers send the same under both names
		thought, r.field = alias, "reasoning"
	}
	r.write(&r.thought, model.Thought, thought)
	r.write(&r.text, model.Text, text)
	if calls.IsArray() {
		for _, call := range calls.ForEach {
			r.call(call)
		}
	}
}

func (r *reader) write(block **wire.Block, kind model.PartKind, text string) {
	if text == "" {
		return
	}
	if *block == nil {
		*block = r.Add(kind)
	}
	r.Write(*block, text)
}

// call adds a piece of a call. Servers omit indexes, reuse them, interleave calls, and send ids late or never.
func (r *reader) call(piece gjson.Result) {
	id, index, function := piece.Get("id").Str, piece.Get("index"), piece.Get("function")
	name, args := function.Get("name").Str, wire.Arguments(function.Get("arguments"))
	indexed := index.Type == gjson.Number
	b := r.last
	if indexed {
		b = r.byIndex[index.Int()]
	}
	switch known := r.byID[id]; {
	case id == "" || b != nil && b.ID == id:
	case known != nil && (b != nil || name == ""):
		b = known
	case b != nil && b.ID != "":
		b = nil
	}
	if b == nil || startsAnother(b, id, name, args) {
		b = r.Add(wire.Call)
	}
	b.ID, b.Name = cmp.Or(b.ID, id), cmp.Or(b.Name, name)
	r.Write(b, args)
	if extra := piece.Get("extra_content"); extra.IsObject() { // Gemini's signature
		b.Opaque = []byte(extra.Raw)
	}
	r.last, r.byID[b.ID] = b, b
	if indexed {
		r.byIndex[index.Int()] = b
	}
}

// startsAnother reports whether a piece that seems to belong to b is a call of its own.
func startsAnother(b *wire.Block, id, name, args string) bool {
	whole := func() bool { return len(b.Text) > 0 && b.Text[len(b.Text)-1] == '}' && json.Valid(b.Text) }
	switch {
	case name == "" || b.Name == "":
		return false
	case name != b.Name:
		return true
	case args == "":
		// Some servers repeat the name in a closing piece, under the call's id.
		return (id == "" || id != b.ID) && whole() && b.ID == ""
	}
	return args[0] == '{' && whole()
}

// detail is one of OpenRouter's reasoning_details, whose text arrives in pieces.
type detail struct {
	kind   string
	index  int64
	fields map[string]json.RawMessage
	text   []byte
}

func (r *reader) addDetails(list gjson.Result) {
	if !list.IsArray() {
		return
	}
	for _, piece := range list.ForEach {
		kind, index := piece.Get("type").Str, piece.Get("index").Int()
		if n := len(r.details); n == 0 || r.details[n-1].kind != kind || r.details[n-1].index != index || textField(kind) == "" {
			r.details = append(r.details, &detail{kind: kind, index: index, fields: map[string]json.RawMessage{}})
		}
		d := r.details[len(r.details)-1]
		for key, value := range piece.ForEach {
			if key.Str == textField(kind) {
				d.text = append(d.text, value.Str...)
			} else if value.String() != "" {
				d.fields[key.Str] = json.RawMessage(value.Raw)
			}
		}
	}
}

func textField(kind string) string {
	switch kind {
	case "reasoning.text":
		return "text"
	case "reasoning.summary":
		return "summary"
	}
	return ""
}

// keepReasoning puts the thought first, with what is needed to send it back.
func (r *reader) keepReasoning() {
	if r.thought == nil && r.details == nil {
		return
	}
	if r.thought == nil {
		r.thought = r.Add(model.Thought)
	}
	r.Blocks = slices.Insert(slices.DeleteFunc(r.Blocks, func(b *wire.Block) bool { return b == r.thought }), 0, r.thought)
	kept := reasoning{Field: r.field}
	if r.details != nil {
		kept.Details, _ = json.Marshal(wire.Map(r.details, func(d *detail) any { // made of valid JSON
			if field := textField(d.kind); field != "" {
				d.fields[field], _ = json.Marshal(string(d.text))
			}
			return d.fields
		}))
	}
	if kept.Field != "" || kept.Details != nil {
		r.thought.Opaque, _ = json.Marshal(kept)
	}
}
