package mcphost

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"cairn/agent"
	"cairn/agent/markdown"
	"cairn/permissions"
)

// tool is one tool of a server.
type tool struct {
	server    *server
	name      string // for the model, rules and grants
	remote    string // the server's own name for it
	doc       string
	schema    json.RawMessage
	readOnly  bool
	openWorld bool
}

// covers reports whether an entry of confirmRequired applies to the tool.
func (t *tool) covers(entry string) bool {
	return strings.Contains(strings.ToLower(t.remote), strings.ToLower(entry)) || entry == t.name
}

// action describes a call for the gate.
func (t *tool) action(policy *permissions.Policy, args json.RawMessage) permissions.Action {
	spec := t.server.spec
	action := permissions.Action{Tool: t.name, Args: args, Kind: permissions.Call, ReadOnly: t.readOnly, OpenWorld: t.openWorld}
	if i := slices.IndexFunc(spec.ConfirmRequired, t.covers); i >= 0 {
		action.Confirm = fmt.Sprintf("MCP server %q has %q in permissions.confirmRequired.", spec.Name, spec.ConfirmRequired[i])
	}
	if spec.ReadOnly && !t.readOnly {
		action.Forbidden = fmt.Sprintf("MCP server %q is set to readOnly and does not mark %q as read-only. "+
			"To permit it, remove permissions.readOnly from that server's settings.", spec.Name, t.remote)
		return action
	}
	// Someone who writes a deny rule may well spell the names as the server and the settings do.
	literal := action
	if literal.Tool = "mcp__" + spec.Name + "__" + t.remote; literal.Tool != t.name {
		if verdict := policy.Judge(literal); verdict.Decision == permissions.Deny {
			action.Forbidden = verdict.Reason
		}
	}
	return action
}

func (t *tool) plan(call *agent.Call, args json.RawMessage) (agent.Step, error) {
	if args = bytes.TrimSpace(args); len(args) == 0 || string(args) == "null" {
		args = json.RawMessage("{}")
	}
	var indented bytes.Buffer
	if args[0] != '{' || json.Indent(&indented, args, "", "  ") != nil {
		return agent.Step{}, errors.New("the arguments must be one JSON object")
	}
	shown := indented.String()
	if len(shown) > 4*len(args)+1000 {
		shown = string(args) // deep nesting, which indenting only blows up
	}
	return agent.Step{
		Label:  agent.Label{Title: excerpt(t.server.spec.Name+": "+t.remote, 200)},
		Action: t.action(call.Policy, args),
		Detail: markdown.Fence("json", visible(shown)),
		Run: func(ctx context.Context) (agent.Result, error) {
			// As bytes, so that large integers arrive unrounded.
			params := mcp.CallToolParams{Name: t.remote, RawArguments: args, Meta: &mcp.Meta{ProgressToken: call.ID}}
			return t.server.resultOf(ctx, call, func(ctx context.Context, c *client.Client) error {
				_, err := c.CallTool(ctx, mcp.CallToolRequest{Params: params})
				return err
			})
		},
	}, nil
}
