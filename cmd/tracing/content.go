package tracing

import (
	"encoding/json"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"cairn/agent/model"
)

// A span holds the newest messages, and the start of each text, so that its size does not follow the thread's.
const (
	maxMessages = 32
	maxText     = 16 << 10
)

type message struct {
	Role         model.Role `json:"role"`
	Parts        []part     `json:"parts"`
	FinishReason string     `json:"finish_reason,omitempty"`
}

type part struct {
	Type      string `json:"type"`
	Content   string `json:"content,omitempty"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Response  string `json:"response,omitempty"`
}

func (t *tracer) input(req *model.Request) []attribute.KeyValue {
	var messages []message
	for _, m := range req.Messages[max(0, len(req.Messages)-maxMessages):] {
		messages = append(messages, t.message(m))
	}
	return []attribute.KeyValue{
		asJSON("gen_ai.system_instructions", []part{{Type: "text", Content: t.clean(req.System)}}),
		asJSON("gen_ai.input.messages", messages),
	}
}

func (t *tracer) output(reply *model.Reply) attribute.KeyValue {
	m := t.message(reply.Message)
	m.FinishReason = finishReason(reply)
	return asJSON("gen_ai.output.messages", []message{m})
}

func (t *tracer) message(m *model.Message) message {
	if m.Role == model.ToolRole {
		return message{Role: m.Role, Parts: []part{{Type: "tool_call_response", ID: m.CallID, Response: t.clean(m.Text())}}}
	}
	out := message{Role: m.Role, Parts: []part{}}
	for _, p := range m.Parts {
		kind := string(p.Kind)
		if p.Kind == model.Thought {
			kind = "reasoning"
		}
		out.Parts = append(out.Parts, part{Type: kind, Content: t.clean(p.Text)})
	}
	for _, c := range m.Calls {
		out.Parts = append(out.Parts, part{Type: "tool_call", ID: c.ID, Name: c.Name, Arguments: t.clean(c.Args)})
	}
	return out
}

// clean takes keys out before it shortens, so that no part of one is left.
func (t *tracer) clean(text string) string {
	if text = model.Redact(text, t.keys()); len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func asJSON(name string, value any) attribute.KeyValue {
	data, _ := json.Marshal(value) // strings only
	return attribute.String(name, string(data))
}
