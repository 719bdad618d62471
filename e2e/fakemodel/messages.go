package fakemodel

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

func decodeMessages(r *Request, _ Options) error {
	var body struct {
		Model    string
		Stream   bool
		System   content
		Messages []struct {
			Role    string
			Content content
		}
		Tools []struct {
			Name, Description string
			InputSchema       json.RawMessage `json:"input_schema"`
		}
		Thinking struct {
			Type   string
			Budget int `json:"budget_tokens"`
		}
		OutputConfig struct{ Effort string } `json:"output_config"`
		ToolChoice   struct{ Type string }   `json:"tool_choice"`
		MaxTokens    int                     `json:"max_tokens"`
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	budgeted := body.Thinking.Type == "enabled"
	switch {
	case !body.Stream:
		return errors.New("this server only streams")
	case r.Header.Get("Anthropic-Version") == "" || body.MaxTokens < 1:
		return errors.New("anthropic-version and max_tokens are required")
	case budgeted && (body.Thinking.Budget < 1024 || body.Thinking.Budget >= body.MaxTokens):
		return errors.New("thinking.budget_tokens must be at least 1024 and below max_tokens")
	case bytes.Count(r.Body, []byte(cacheMark)) > 4:
		return errors.New("a maximum of 4 blocks with cache_control may be provided")
	}
	r.Model, r.System, r.NoCalls = body.Model, body.System.message("").Text, body.ToolChoice.Type == "none"
	r.Thinking, r.MaxOutput = cmp.Or(body.OutputConfig.Effort, body.Thinking.Type), body.MaxTokens
	for _, t := range body.Tools {
		r.Tools = append(r.Tools, Tool{t.Name, t.Description, t.InputSchema})
	}
	var turn content // the start of an assistant turn that is still going on
	for i, in := range body.Messages {
		before := len(r.Messages)
		if err := r.addBlocks(in.Role, in.Content); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
		added := r.Messages[before:]
		if in.Role == "user" && before > 0 && len(r.Messages[before-1].Calls) > len(added) {
			return fmt.Errorf("messages.%d: tool_use ids were found without tool_result blocks immediately after", i)
		}
		switch {
		case r.Last().Role == "user":
			turn = nil
		case turn == nil:
			turn = in.Content
		}
	}
	if budgeted && turn != nil && !strings.HasSuffix(turn[0].Type, "thinking") {
		return errors.New("when `thinking` is enabled, a final `assistant` message must start with a thinking block")
	}
	return nil
}

// addBlocks adds one of Anthropic's messages, which may hold several results.
func (r *Request) addBlocks(role string, blocks content) error {
	if len(blocks) == 0 || role != "user" && role != "assistant" {
		return errors.New("content must be non-empty, from the user or the assistant")
	}
	for len(blocks) > 0 && blocks[0].Type == "tool_result" {
		m := blocks[0].Content.message("tool")
		m.CallID, m.Failed = blocks[0].ToolUseID, blocks[0].IsError
		if m.Failed && len(m.Images) > 0 {
			return errors.New("a tool_result with is_error can hold only text")
		}
		r.Messages, blocks = append(r.Messages, m), blocks[1:]
	}
	if len(blocks) == 0 {
		return nil
	}
	m := blocks.message(role)
	for _, b := range blocks {
		switch b.Type {
		case "text":
			if strings.TrimSpace(b.Text) == "" {
				return errors.New("text content blocks must contain non-whitespace text")
			}
		case "thinking", "redacted_thinking":
			if b.Signature+b.Data != sign(r.Model, b.Thinking) {
				return errors.New("invalid `signature` in `thinking` block")
			}
			m.Thought += b.Thinking
		case "tool_use":
			m.Calls = append(m.Calls, Call{b.ID, b.Name, string(b.Input)})
		case "tool_result":
			return errors.New("tool_result blocks must come first")
		}
	}
	if slices.Contains([]string{"thinking", "redacted_thinking"}, blocks[len(blocks)-1].Type) {
		return errors.New("the final block in an assistant message cannot be `thinking`")
	}
	r.Messages = append(r.Messages, m)
	return nil
}

func writeMessages(s *stream, reply Reply) {
	index := 0
	delta := func(kind, field, text string) {
		s.event(object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, field: text}})
	}
	block := func(start object, deltas func()) {
		s.event(object{"type": "content_block_start", "index": index, "content_block": start})
		deltas()
		s.event(object{"type": "content_block_stop", "index": index})
		index++
	}
	s.event(object{"type": "message_start", "message": object{
		"id": fmt.Sprint("msg_", s.serial), "type": "message", "role": "assistant", "model": s.request.Model, "content": []object{},
		"usage": object{"input_tokens": reply.Usage.Input - reply.Usage.CacheRead, "cache_read_input_tokens": reply.Usage.CacheRead, "output_tokens": 1},
	}})
	s.event(object{"type": "ping"})
	if reply.Thought != "" {
		block(object{"type": "thinking", "thinking": ""}, func() {
			delta("thinking_delta", "thinking", reply.Thought)
			delta("signature_delta", "signature", sign(s.request.Model, reply.Thought))
		})
	}
	if reply.Text != "" || reply.Pieces != nil {
		block(object{"type": "text", "text": ""}, func() {
			s.text(reply, func(piece string) { delta("text_delta", "text", piece) })
		})
	}
	for _, c := range reply.Calls {
		block(object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": object{}}, func() {
			for _, half := range halves(c.Args) {
				delta("input_json_delta", "partial_json", half)
			}
		})
	}
	if reply.Cut || reply.Stall {
		return
	}
	s.event(object{
		"type": "message_delta", "usage": object{"output_tokens": reply.Usage.Output},
		"delta": object{"stop_reason": reply.stopName("end_turn", "tool_use", "max_tokens", "refusal")},
	})
	s.event(object{"type": "message_stop"})
}
