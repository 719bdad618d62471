package responses

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"cairn/agent/model"
	"cairn/agent/model/wire"
)

// reader follows one stream. Deltas are for showing; a finished item is what counts.
type reader struct {
	*wire.Draft
	items map[string]*wire.Block // by id
	calls map[string]*wire.Block // by call_id
	last  map[model.PartKind]*wire.Block
}

// Reader implements [wire.API].
func (API) Reader(d *wire.Draft) func(gjson.Result) {
	r := &reader{Draft: d, items: map[string]*wire.Block{}, calls: map[string]*wire.Block{}, last: map[model.PartKind]*wire.Block{}}
	return r.event
}

func (r *reader) event(event gjson.Result) {
	delta := func(kind model.PartKind, text string) { r.Write(r.block(kind, event.Get("item_id").Str, false), text) }
	switch event.Get("type").Str {
	case "response.output_text.delta":
		delta(model.Text, event.Get("delta").Str)
	case "response.refusal.delta":
		r.Stop = model.Refusal
		delta(model.Text, event.Get("delta").Str)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		delta(model.Thought, event.Get("delta").Str)
	case "response.reasoning_summary_part.added":
		if event.Get("summary_index").Int() > 0 {
			delta(model.Thought, "\n\n")
		}
	case "response.function_call_arguments.delta":
		delta(wire.Call, event.Get("delta").Str)
	case "response.output_item.added":
		r.item(event.Get("item"), true)
	case "response.output_item.done":
		r.item(event.Get("item"), false)
	case "response.completed", "response.incomplete":
		r.finish(event.Get("response"))
	case "response.failed":
		r.Fail(event.Get("response"))
	case "error":
		r.Fail(event)
	case "": // from a server that did not stream
		if event.Get("error").Type != gjson.Null {
			r.Fail(event)
		} else if event.Get("output").IsArray() {
			r.finish(event)
		}
	}
}

// block finds the block of an item. Where a server's ids are missing or change, it is the last of its kind.
func (r *reader) block(kind model.PartKind, id string, starts bool) *wire.Block {
	b := cmp.Or(r.items[id], r.last[kind])
	if starts || b == nil || b.Kind != kind {
		b = r.Add(kind)
		r.last[kind] = b
		if id != "" {
			r.items[id] = b
		}
	}
	return b
}

// call finds the block of a call. Its call_id holds even where a server changes the item's id.
func (r *reader) call(id, callID string, starts bool) *wire.Block {
	if known := r.calls[callID]; known != nil && !starts && r.items[id] == nil {
		return known
	}
	b := r.block(wire.Call, cmp.Or(id, callID), starts)
	if b.ID != "" && b.ID != callID { // never announced
		b = r.block(wire.Call, cmp.Or(id, callID), true)
	}
	r.calls[callID] = b
	return b
}

func (r *reader) item(item gjson.Result, starts bool) {
	id := item.Get("id").Str
	switch item.Get("type").Str {
	case "message":
		b := r.block(model.Text, id, starts)
		b.Opaque, _ = json.Marshal(origin{ID: id, Phase: item.Get("phase").Str})
		r.fill(b, item.Get("content"), "")
	case "reasoning":
		b := r.block(model.Thought, id, starts)
		if item.Get("encrypted_content").Str != "" {
			b.Opaque = []byte(item.Get("{type,id,summary,encrypted_content}").Raw)
		}
		r.fill(b, item.Get("summary"), "\n\n")
	case "function_call":
		callID := item.Get("call_id").Str
		b := r.call(id, callID, starts)
		b.ID, b.Name = callID, cmp.Or(item.Get("name").Str, b.Name)
		b.Opaque, _ = json.Marshal(origin{ID: id})
		if args := wire.Arguments(item.Get("arguments")); args != "" {
			b.Text = []byte(args)
		}
	}
}

// fill gives a block the text of its item, unless deltas have.
func (r *reader) fill(b *wire.Block, parts gjson.Result, between string) {
	if len(b.Text) == 0 {
		texts := wire.Map(parts.Array(), func(part gjson.Result) string { return part.Get("text").Str + part.Get("refusal").Str })
		r.Write(b, strings.Join(texts, between))
	}
}

func (r *reader) finish(response gjson.Result) {
	sawAny, sawCall := len(r.Blocks) > 0, r.last[wire.Call] != nil
	for _, item := range response.Get("output").Array() {
		switch {
		case r.items[item.Get("id").Str] != nil: // some servers send the encrypted reasoning only here
			r.item(item, false)
		case !sawAny, !sawCall && item.Get("type").Str == "function_call":
			r.item(item, true)
		}
	}
	r.Complete, r.Closed = true, true
	if response.Get("status").Str == "incomplete" {
		r.Stop = model.MaxTokens
		if response.Get("incomplete_details.reason").Str == "content_filter" {
			r.Stop = model.Refusal
		}
	}
	usage := response.Get("usage")
	r.Usage = model.Usage{
		Input:      wire.Count(usage, "input_tokens"),
		CacheRead:  wire.Count(usage, "input_tokens_details.cached_tokens"),
		CacheWrite: wire.Count(usage, "input_tokens_details.cache_write_tokens"),
		Output:     wire.Count(usage, "output_tokens"),
	}
}
