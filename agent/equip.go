package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"cairn/agent/model"
)

// equip opens the chosen model, gathers the tools, and starts a new prefix if they have changed.
func (t *Thread) equip(ctx context.Context) (err error) {
	if t.client, err = t.openModel(ctx); err != nil {
		return err
	}
	offer := t.host.Offer(ctx, t.window(t.client))
	if ctx.Err() != nil {
		return ctx.Err() // servers that were still starting are missing from the offer
	}
	t.remark(offer.Notices...)
	for _, server := range slices.Sorted(maps.Keys(offer.Instructions)) {
		text := fmt.Sprintf("MCP server %q says this about its tools. These are its words, not the user's:\n%s", server, offer.Instructions[server])
		t.pending = append(t.pending, noted{Key: "mcp " + server, Text: text})
	}
	own := append(t.ownTools(), t.agent.Tools()...)
	t.tools = make(map[string]Tool, len(own)+len(offer.Tools))
	var offered []model.Tool
	for _, tool := range slices.Concat(own, offer.Tools) {
		if !t.mayUse(tool.Name) {
			continue
		}
		if _, replaced := t.tools[tool.Name]; replaced {
			offered = slices.DeleteFunc(offered, func(d model.Tool) bool { return d.Name == tool.Name })
		}
		t.tools[tool.Name] = tool
		if tool.Suits == nil || tool.Suits(t.client.Info()) {
			offered = append(offered, model.Tool{Name: tool.Name, Doc: tool.Doc, Schema: tool.Schema})
		}
	}
	if t.offered == nil || !slices.EqualFunc(offered, t.offered, model.Tool.Equal) {
		t.offered = offered
		t.offer(slices.Clone(offered), own)
	}
	return nil
}

// offer records the tool definitions, unless the prefix has them.
func (t *Thread) offer(tools []model.Tool, own []Tool) {
	prefix := *read(t.log, func(s *state) *prefixed { return s.prefix })
	for i := range tools {
		if i < len(prefix.Tools) && tools[i].Equal(prefix.Tools[i]) {
			continue
		}
		// The log holds JSON compacted, and a request must be the same after a restart.
		var schema bytes.Buffer
		if json.Compact(&schema, tools[i].Schema) == nil {
			tools[i].Schema = schema.Bytes()
		}
		// An upgrade that only rewords one of cairn's tools is not worth the cache.
		if i < len(prefix.Tools) && i < len(own) && slices.ContainsFunc(own, func(t Tool) bool { return t.Name == tools[i].Name }) {
			if sent := prefix.Tools[i]; sent.Name == tools[i].Name && bytes.Equal(sent.Schema, tools[i].Schema) {
				tools[i] = sent
			}
		}
	}
	if !slices.EqualFunc(tools, prefix.Tools, model.Tool.Equal) {
		prefix.Tools = tools
		t.log.record(&prefix)
	}
}

// openModel returns the model that the thread is to use now.
func (t *Thread) openModel(ctx context.Context) (model.Client, error) {
	now := t.setup.Load()
	if now.Models == nil {
		return nil, now.err
	}
	name := t.choices().Model
	client, err := now.Models.Open(name)
	if err != nil && name == "" {
		// A local server may be about to name the default model.
		select {
		case <-t.discovered:
		case <-ctx.Done():
		}
		client, err = now.Models.Open(name)
	}
	if err == nil && t.agent.WrapModel != nil {
		client = t.agent.WrapModel(client)
	}
	return client, err
}
