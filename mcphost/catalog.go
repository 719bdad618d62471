package mcphost

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
)

// maxInstructions keeps a server from filling the window with a text that no compaction removes.
const maxInstructions = 4 << 10

// catalog is what a server offers. It does not change once made.
type catalog struct {
	tools        []*tool // sorted by name
	prompts      []mcp.Prompt
	resources    bool
	instructions string
	warnings     []string
}

func (s *server) list(ctx context.Context, c *conn) (*catalog, error) {
	can := c.client.GetServerCapabilities()
	fresh := &catalog{resources: can.Resources != nil, instructions: cut(s.hide(strings.TrimSpace(c.instructions)), maxInstructions)}

	// Asked even of a server that declares no tools, since some forget to.
	tools, err := c.client.ListTools(ctx, mcp.ListToolsRequest{})
	switch {
	case err == nil:
		for _, listed := range tools.Tools {
			fresh.tools = append(fresh.tools, s.newTool(listed))
		}
	case can.Tools != nil || !answered(err):
		return nil, fmt.Errorf("listing its tools: %w", err)
	}
	slices.SortStableFunc(fresh.tools, func(a, b *tool) int { return cmp.Compare(a.name, b.name) })
	fresh.tools = slices.CompactFunc(fresh.tools, func(a, b *tool) bool { return a.name == b.name })

	for _, entry := range s.spec.ConfirmRequired {
		if !slices.ContainsFunc(fresh.tools, func(t *tool) bool { return t.covers(entry) }) {
			fresh.warnings = append(fresh.warnings, fmt.Sprintf("confirmRequired entry %q matches none of its tools", entry))
		}
	}
	if can.Prompts != nil {
		if prompts, err := c.client.ListPrompts(ctx, mcp.ListPromptsRequest{}); err != nil {
			fresh.warnings = append(fresh.warnings, "its prompts could not be listed: "+s.explain(err))
		} else {
			fresh.prompts = prompts.Prompts
			slices.SortStableFunc(fresh.prompts, func(a, b mcp.Prompt) int { return cmp.Compare(a.Name, b.Name) })
		}
	}
	return fresh, nil
}

func (s *server) newTool(listed mcp.Tool) *tool {
	hints := listed.Annotations
	return &tool{
		server:    s,
		name:      qualify(s.spec.Name, listed.Name),
		remote:    listed.Name,
		doc:       s.hide(cmp.Or(strings.TrimSpace(listed.Description), listed.Title, listed.Name)),
		schema:    s.schema(listed.InputSchema),
		readOnly:  hints.ReadOnlyHint != nil && *hints.ReadOnlyHint,
		openWorld: hints.OpenWorldHint != nil && *hints.OpenWorldHint,
	}
}

// schema returns a tool's schema as the model APIs demand it: an object with properties. It is
// stored with the thread, so a default taken from the server's environment is hidden.
func (s *server) schema(listed mcp.ToolInputSchema) json.RawMessage {
	listed.Type, listed.Types = "object", nil
	if listed.Properties == nil {
		listed.Properties = map[string]any{}
	}
	data, err := json.Marshal(listed)
	if data = []byte(s.hide(string(data))); err != nil || !json.Valid(data) {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return data
}
