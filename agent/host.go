package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"cairn/permissions"
)

// ToolHost supplies the tools of MCP servers to one thread and its sub-agents.
type ToolHost interface {
	// Use makes these the running servers, keeping those that are unchanged. It does not wait.
	// Programs start with the environment that env returns.
	Use(servers []MCPServer, env func() []string)
	// Offer returns what the servers offer now, in a stable order. It is called before every model
	// request, and waits only for servers that are starting for the first time, 5 s at most.
	Offer(ctx context.Context, window int) Offer
	// Commands returns the prompts of the servers that are connected, without waiting.
	Commands() []Command
	// Status describes the servers and their tools in Markdown.
	Status(ctx context.Context, policy *permissions.Policy) string
	// Rest ends the connections, without waiting. The tools stay on offer, and a call reconnects.
	Rest()
	Close()
}

// Offer is what a [ToolHost] has for the next request.
type Offer struct {
	Tools   []Tool
	Notices []string // for the user; each is returned once
	// Instructions are what servers tell the model about using them, by the server's name.
	Instructions map[string]string
}

// MCPServer says how to reach an MCP server. Env and Headers may hold secrets and are never stored.
type MCPServer struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string
	Dir     string // where the program starts; empty means the thread's folder

	URL       string
	Transport string // "stdio", "http" or "sse"; empty picks by the other fields
	Headers   map[string]string

	Timeout         time.Duration // for one call; 0 means the default
	ReadOnly        bool
	ConfirmRequired []string
}

// Form asks the user for input on behalf of a tool: by a JSON Schema, or by a visit to a URL.
type Form struct {
	Card    string
	Message string
	Schema  json.RawMessage
	URL     string
}

// FormAnswer is the user's response to a form.
type FormAnswer struct {
	Action  string // "accept", "decline" or "cancel"
	Content json.RawMessage
}

// FormFiller is a [Frontend] that can show forms. Without one, forms are declined.
type FormFiller interface {
	Fill(ctx context.Context, form Form) (FormAnswer, error)
}

// MergeServers keeps one server of each name, the first that says how to reach it, under the
// restrictions of all that have the name.
func MergeServers(lists ...[]MCPServer) []MCPServer {
	unreachable := func(s MCPServer) bool { return s.Command == "" && s.URL == "" }
	var merged []MCPServer
	for _, next := range slices.Concat(lists...) {
		i := slices.IndexFunc(merged, func(s MCPServer) bool { return s.Name == next.Name })
		if i < 0 {
			merged = append(merged, next)
			continue
		}
		first := merged[i]
		if unreachable(first) {
			merged[i] = next
		}
		merged[i].ReadOnly = first.ReadOnly || next.ReadOnly
		merged[i].ConfirmRequired = slices.Concat(first.ConfirmRequired, next.ConfirmRequired)
		merged[i].Timeout = cmp.Or(first.Timeout, next.Timeout)
	}
	return slices.DeleteFunc(merged, unreachable)
}
