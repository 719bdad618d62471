package mcphost

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"cairn/agent"
	"cairn/agent/model"
	"cairn/permissions"
)

const (
	bytesPerToken = 4
	searchResults = 8
)

// offer returns the servers' tools. If their definitions would fill over a tenth of the window, the
// model sees two tools that find and call them instead. Those keep no state, so looking a tool up
// does not change the start of the next request and the provider's cache keeps hitting.
func offer(servers []*server, window int) []agent.Tool {
	var (
		all           index
		withResources []*server
		size          int
	)
	for _, s := range servers {
		known := s.known()
		all = append(all, known.tools...)
		if known.resources {
			withResources = append(withResources, s)
		}
	}
	tools := make([]agent.Tool, len(all))
	for i, t := range all {
		tools[i] = agent.Tool{Name: t.name, Doc: t.doc, Schema: t.schema, Plan: t.plan}
		size += len(t.name) + len(t.doc) + len(t.schema)
	}
	if budget := window * bytesPerToken / 10; size > budget {
		for i := range tools {
			tools[i].Suits = func(model.Info) bool { return false }
		}
		tools = append(tools, all.callTool(), all.searchTool(budget/4))
	}
	if len(withResources) > 0 {
		tools = append(tools, resourceTool(withResources))
	}
	slices.SortFunc(tools, func(a, b agent.Tool) int { return cmp.Compare(a.Name, b.Name) })
	return tools
}

// index is the tools of all servers, grouped by server.
type index []*tool

type searchArgs struct {
	Query string `json:"query" jsonschema:"Keywords, or the names of tools."`
}

func (x index) searchTool(budget int) agent.Tool {
	doc := "Find tools of the MCP servers and get their schemas. Run one with mcp_call. Available:" + x.overview(budget)
	return agent.Define("mcp_search", doc, func(_ *agent.Call, in searchArgs) (agent.Step, error) {
		return agent.Step{
			Label:  agent.Label{Title: "Find MCP tools: " + excerpt(in.Query, 100), Kind: agent.KindSearch},
			Effect: agent.Reads,
			Action: permissions.Action{Kind: permissions.Internal},
			Run:    func(context.Context) (agent.Result, error) { return agent.Result{Text: x.search(in.Query)}, nil },
		}, nil
	})
}

// overview names each server's tools, or only counts them if the names would pass budget bytes.
func (x index) overview(budget int) string {
	var names, counts strings.Builder
	for rest := x; len(rest) > 0; {
		s := rest[0].server
		prefix, n := prefixOf(s.spec.Name), 0
		fmt.Fprintf(&names, "\n%s*:", prefix)
		for ; n < len(rest) && rest[n].server == s; n++ {
			names.WriteString(" " + rest[n].name[len(prefix):])
		}
		fmt.Fprintf(&counts, "\n%s*: %d tools", prefix, n)
		rest = rest[n:]
	}
	if names.Len() > budget {
		return counts.String()
	}
	return names.String()
}

// search ranks the tools by the words of the query: a whole name counts most, then part of a name,
// then the description.
func (x index) search(query string) string {
	words := strings.Fields(strings.ToLower(strings.NewReplacer(",", " ", "*", " ").Replace(query)))
	scores := map[*tool]int{}
	var found []*tool
	for _, t := range x {
		name, doc := strings.ToLower(t.name), strings.ToLower(t.doc)
		for _, word := range words {
			switch {
			case word == name || strings.HasSuffix(name, "__"+word):
				scores[t] += 100
			case strings.Contains(name, word):
				scores[t] += 3
			case strings.Contains(doc, word):
				scores[t]++
			}
		}
		if scores[t] > 0 {
			found = append(found, t)
		}
	}
	if len(found) == 0 {
		return "No tool matches. Try other words, or a server's name to list its tools."
	}
	slices.SortStableFunc(found, func(a, b *tool) int { return cmp.Compare(scores[b], scores[a]) })

	var text strings.Builder
	for i, t := range found {
		if i < searchResults {
			fmt.Fprintf(&text, "%s\n%s\nArguments: %s\n\n", t.name, t.doc, t.schema)
			continue
		}
		if i == searchResults {
			text.WriteString("More matches; search by name for a schema:")
		}
		text.WriteString(" " + t.name)
	}
	return strings.TrimSpace(text.String())
}

// callTool plans the named tool's own step, so the gate, the card and grants see the real call.
func (x index) callTool() agent.Tool {
	return agent.Tool{
		Name: "mcp_call",
		Doc:  "Run an MCP tool. Get its schema from mcp_search first.",
		Schema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string","description":"The full name, mcp__SERVER__TOOL."},` +
			`"arguments":{"type":"object","additionalProperties":true}},"required":["name"]}`),
		Plan: func(call *agent.Call, args json.RawMessage) (agent.Step, error) {
			var in struct {
				Name      string
				Arguments json.RawMessage
			}
			if err := json.Unmarshal(args, &in); err != nil {
				return agent.Step{}, fmt.Errorf("the arguments do not fit the schema: %w", err)
			}
			i := slices.IndexFunc(x, func(t *tool) bool { return t.name == in.Name })
			if i < 0 {
				return agent.Step{}, fmt.Errorf("there is no MCP tool %q; find its full name with mcp_search", in.Name)
			}
			var quoted string // models often send an object without a schema as a string
			if json.Unmarshal(in.Arguments, &quoted) == nil {
				in.Arguments = json.RawMessage(quoted)
			}
			return x[i].plan(call, in.Arguments)
		},
	}
}
