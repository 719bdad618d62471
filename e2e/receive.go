package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"cairn/e2e/fakemodel"
)

// breach fails the test for a broken rule of the protocol. The lock must be held.
func (a *Agent) breach(format string, args ...any) {
	a.note("BREACH", format, args...)
	a.t.Errorf("protocol breach: "+format, args...)
}

func (a *Agent) receive(line []byte) {
	f := Frame{Line: string(line)}
	err := json.Unmarshal(line, &f)
	if err == nil && !a.setup.unchecked {
		answers := read(a.World, func() string {
			if r := a.pending[string(f.ID)]; r != nil {
				return r.method
			}
			return ""
		})
		err = checkSchema(f, answers)
	}
	a.change(func() {
		a.note("editor <", "%.700s", line)
		a.frames = append(a.frames, f)
		switch {
		case err != nil:
			a.breach("%v\nin %.2000s", err, line)
		case f.JSONRPC != "2.0" || !utf8.Valid(line):
			a.breach("not JSON-RPC 2.0 in UTF-8: %.2000s", line)
		case strings.Contains(f.Line, fakemodel.Key):
			a.breach("the provider's key is in %.2000s", line)
		}
		switch f.Method {
		case "":
			a.receiveResponse(f)
		case a.slowAt:
			a.delayed = append(a.delayed, f)
		default:
			a.receiveRequest(f)
		}
	})
}

// noteRequest lets the transcript know what cairn may now send.
func (a *Agent) noteRequest(r *Request) {
	switch s := a.sessions[r.session]; {
	case r.method == "session/load" || r.method == "session/resume":
		a.sessions[r.session] = &Transcript{ID: r.session, loading: r.method == "session/load"}
	case s != nil && r.method == "session/prompt":
		s.prompts++
		r.textFrom = len(s.Text)
	}
}

func (a *Agent) receiveResponse(f Frame) {
	if (f.Result == nil) == (f.Error == nil) || f.Error != nil && strings.Contains(f.Error.Message, "\n") {
		a.breach("a response needs a result or a one-line error: %.2000s", f.Line)
	}
	response := &Response{f, a.World}
	r := a.pending[string(f.ID)]
	if r == nil {
		if a.strays = append(a.strays, response); !a.raw {
			a.breach("a response to no request: %.2000s", f.Line)
		}
		return
	}
	delete(a.pending, string(f.ID))
	r.response = response

	var result struct {
		SessionID, StopReason, Outcome string
		Modes                          struct{ CurrentModeID string }
		ConfigOptions                  []configOption
	}
	_ = json.Unmarshal(f.Result, &result) // the schema has vouched for it
	s := a.sessions[r.session]
	if r.method == "session/new" && f.Error == nil {
		s = &Transcript{ID: result.SessionID}
		a.sessions[s.ID] = s
	}
	if s == nil {
		return
	}
	a.setOptions(s, result.ConfigOptions)
	switch r.method {
	case "session/new", "session/load", "session/resume":
		s.loading, s.Mode = false, result.Modes.CurrentModeID
	case "_session/steering":
		s.unprompted = s.unprompted || result.Outcome == "startedNewTurn"
	case "session/prompt":
		a.endPrompt(s, r, result.StopReason)
	}
}

func (a *Agent) endPrompt(s *Transcript, r *Request, stop string) {
	if s.prompts == 0 {
		return // the session was loaded anew meanwhile
	}
	s.prompts--
	r.text = s.Text[r.textFrom:]
	if s.prompts > 0 || s.unprompted {
		return
	}
	if stop == "end_turn" && strings.TrimSpace(r.text) == "" {
		a.breach("a turn ended without any text")
	}
	for _, t := range a.sessions {
		for _, c := range t.Cards {
			if a.rootOf(t) == s && !c.replayed && c.Status != "completed" && c.Status != "failed" {
				a.breach("card %q is still %s at the end of its turn", c.Title, c.Status)
			}
		}
	}
}

func (a *Agent) rootOf(s *Transcript) *Transcript {
	for s.Parent != "" {
		s = a.sessions[s.Parent]
	}
	return s
}

// needs maps cairn's requests, updates and contents to the capability that each depends on.
var needs = map[string][]string{
	"fs/read_text_file": {"fs", "readTextFile"}, "fs/write_text_file": {"fs", "writeTextFile"},
	"form": {"elicitation", "form"}, "url": {"elicitation", "url"},
	"subagent_update": {"subagents"}, "session_message": {"subagents"}, "session": {"subagents"},
	"notice": {"session", "notices"}, "compaction_update": {"session", "compaction"}, "plan_update": {"plan"},
}

func (a *Agent) checkOffered(feature string) {
	if path, gated := needs[feature]; gated && !a.setup.client.can(path...) {
		a.breach("%s was sent to a client without that capability", feature)
	}
}

func (a *Agent) receiveRequest(f Frame) {
	var p struct {
		SessionID, ToolCallID string
		Update, ToolCall      update
		Options               []Choice
		Path, Content         string
		Mode, Message         string
		RequestID             json.RawMessage
	}
	_ = json.Unmarshal(f.Params, &p) // the schema has vouched for it
	a.checkOffered(f.Method)
	if f.Method == "$/cancel_request" {
		a.withdraw(func(d *Dialog) bool { return string(d.id) == string(p.RequestID) })
		return
	}
	s := a.sessions[p.SessionID]
	if s == nil {
		a.breach("%s names a session that the editor does not know yet: %.2000s", f.Method, f.Line)
		return
	}
	switch f.Method {
	case "session/update":
		a.apply(s, p.Update)
	case "session/request_permission":
		a.checkInTurn(s, f.Method)
		if c := a.updateCard(s, p.ToolCall); c != nil {
			a.open(&Dialog{Card: *c, Session: s.ID, Choices: p.Options, id: f.ID, a: a})
		}
	case "elicitation/create":
		a.checkOffered(p.Mode)
		if p.ToolCallID != "" && s.card(p.ToolCallID) == nil {
			a.breach("a form names the unknown card %s", p.ToolCallID)
		}
		a.open(&Dialog{Card: Card{ID: p.ToolCallID, Title: p.Message, Text: string(f.Params)}, Session: s.ID, id: f.ID, a: a})
	case "fs/read_text_file":
		a.checkAbsolute(p.Path)
		text, failure := a.readBuffer(p.Path)
		a.respond(f.ID, Args{"content": text}, failure)
	case "fs/write_text_file":
		a.checkAbsolute(p.Path)
		a.respond(f.ID, Args{}, a.writeBuffer(p.Path, p.Content))
	default:
		a.breach("unexpected %s", f.Method)
	}
}

// checkInTurn holds cairn to showing work only while a prompt or a load is open.
func (a *Agent) checkInTurn(s *Transcript, what string) {
	if root := a.rootOf(s); root.prompts == 0 && !root.loading && !root.unprompted {
		a.breach("%s outside any turn", what)
	}
}

type configOption struct {
	ID, CurrentValue string
	Options          []struct{ Value string }
}

func (a *Agent) setOptions(s *Transcript, options []configOption) {
	if options == nil {
		return
	}
	s.Options, s.Offered = map[string]string{}, map[string][]string{}
	for _, o := range options {
		s.Options[o.ID] = o.CurrentValue
		for _, v := range o.Options {
			s.Offered[o.ID] = append(s.Offered[o.ID], v.Value)
		}
		if !slices.Contains(s.Offered[o.ID], o.CurrentValue) {
			a.breach("option %s is %q, which is not offered", o.ID, o.CurrentValue)
		}
	}
}
