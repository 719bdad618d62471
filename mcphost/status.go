package mcphost

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"cairn/agent/markdown"
	"cairn/permissions"
)

// State is how a server stands.
type State string

// The states.
const (
	Connected  State = "connected"
	Starting   State = "starting"
	NeedsLogin State = "needs login"
	Resting    State = "resting"
	Failed     State = "failed"
)

// Report describes a server. Its text holds no secrets and no terminal escapes.
type Report struct {
	Name     string       `json:"name"`
	State    State        `json:"state"`
	Error    string       `json:"error,omitempty"`
	Stderr   string       `json:"stderr,omitempty"` // its end, unless the server is connected
	Warnings []string     `json:"warnings,omitempty"`
	Tools    []ToolReport `json:"tools"`
}

// ToolReport says what the gate would do with a call of a tool that has no arguments.
type ToolReport struct {
	Name   string               `json:"name"`
	Policy permissions.Decision `json:"policy"`
	Reason string               `json:"reason"`
}

// Report describes the servers once each has connected or failed, or ctx has ended.
func (h *Host) Report(ctx context.Context, policy *permissions.Policy) []Report {
	servers := h.running()
	for _, s := range servers {
		s.update()
	}
	reports := make([]Report, len(servers))
	for i, s := range servers {
		for range 2 { // as in await
			if j := s.update(); j != nil {
				select {
				case <-j.done:
				case <-ctx.Done():
				}
			}
		}
		reports[i] = s.report(policy)
	}
	return reports
}

func (s *server) report(policy *permissions.Policy) Report {
	s.mu.Lock()
	c, busy, known, err := s.conn, s.job != nil, s.catalog, s.err
	s.mu.Unlock()

	r := Report{Name: excerpt(s.spec.Name, 200), State: Failed, Warnings: known.warnings, Tools: []ToolReport{}}
	switch {
	case c != nil && c.live():
		r.State = Connected
	case busy || c == nil && err == nil:
		r.State, r.Error = Starting, "it has not answered yet"
	case needsLogin(err):
		r.State, r.Error = NeedsLogin, s.explain(err)
	case err != nil:
		r.Error = s.explain(err)
	case errors.Is(context.Cause(c.ctx), errResting):
		r.State, r.Error = Resting, "the thread was idle; the next call reconnects"
	default:
		r.Error = s.explain(cmp.Or(context.Cause(c.ctx), errBroken)) + "; the next call reconnects"
	}
	if r.State != Connected {
		r.Stderr = s.stderrEnd(tailShown)
	}
	for _, t := range known.tools {
		verdict := policy.Judge(t.action(policy, json.RawMessage("{}")))
		r.Tools = append(r.Tools, ToolReport{t.name, verdict.Decision, excerpt(verdict.Reason, 500)})
	}
	return r
}

// Status retries the servers that have failed, and describes them all in Markdown.
func (h *Host) Status(ctx context.Context, policy *permissions.Policy) string {
	for _, s := range h.running() {
		s.retry(0)
	}
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	var parts []string
	for _, r := range h.Report(ctx, policy) {
		head := fmt.Sprintf("%s: **%s**", markdown.Code(r.Name), r.State)
		if r.Error != "" {
			head += " (" + markdown.Escape(r.Error) + ")"
		}
		parts = append(parts, head)
		if r.Stderr != "" {
			parts = append(parts, markdown.Fence("", r.Stderr))
		}
		var items []string
		for _, warning := range r.Warnings {
			items = append(items, "- Warning: "+markdown.Escape(warning))
		}
		for _, t := range r.Tools {
			items = append(items, fmt.Sprintf("- %s: %s. %s", markdown.Code(t.Name), t.Policy, markdown.Escape(t.Reason)))
		}
		if len(items) > 0 {
			parts = append(parts, strings.Join(items, "\n"))
		}
	}
	if len(parts) == 0 {
		return "No MCP servers are configured. Add them under `mcpServers` in cairn's settings, or in the editor."
	}
	return strings.Join(parts, "\n\n")
}
