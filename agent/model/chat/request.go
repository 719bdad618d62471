// Package chat speaks OpenAI's Chat Completions API, as the many servers that imitate it do.
package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"

	"cairn/agent/model"
	"cairn/agent/model/wire"
)

// API is the [wire.API].
type API struct{}

type object = map[string]any

// reasoning is the opaque data of a thought: where it goes back, and what goes with it.
type reasoning struct {
	Field   string          `json:"field,omitempty"` // empty for reasoning_content
	Details json.RawMessage `json:"details,omitempty"`
}

// TextResults says that only users' messages can hold images.
func (API) TextResults() {}

// Post implements [wire.API].
func (API) Post(ctx context.Context, to wire.Endpoint) (*http.Response, error) {
	return wire.PostOpenAI(ctx, to, "chat/completions")
}

// Head implements [wire.API].
func (API) Head(p wire.Params) (request any, field string, first []any) {
	params := openai.ChatCompletionNewParams{
		Model:         p.ID,
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
		Tools: wire.Map(p.Tools, func(t model.Tool) openai.ChatCompletionToolUnionParam {
			function := openai.FunctionDefinitionParam{Name: t.Name, Description: openai.String(t.Doc)}
			function.SetExtraFields(object{"parameters": t.Schema})
			return openai.ChatCompletionFunctionTool(function)
		}),
	}
	if p.Thread != "" {
		params.PromptCacheKey = openai.String(p.Thread)
	}
	if p.NoCalls {
		params.ToolChoice.OfAuto = openai.String("none")
	}
	extra := thinking(p)
	if p.Cap > 0 {
		extra[cmp.Or(p.MaxTokensField, "max_tokens")] = p.Cap
	}
	params.SetExtraFields(extra)
	if p.System != "" {
		first = []any{openai.SystemMessage(p.System)}
	}
	return params, "messages", first
}

// thinking returns the fields that set the thinking level.
func thinking(p wire.Params) object {
	on := p.Thinking != "off"
	switch {
	case p.Effort() == "":
		return object{}
	case p.ThinkingFormat == "openrouter":
		return object{"reasoning": object{"effort": p.Effort()}}
	case p.ThinkingFormat == "template":
		return object{"chat_template_kwargs": object{"enable_thinking": on}}
	case p.ThinkingFormat != "toggle":
		return object{"reasoning_effort": p.Effort()}
	case !on:
		return object{"thinking": object{"type": "disabled"}}
	case len(p.Levels) == 0:
		return object{"thinking": object{"type": "enabled"}}
	}
	return object{"thinking": object{"type": "enabled"}, "reasoning_effort": p.Effort()}
}

// Entries implements [wire.API].
func (API) Entries(turn wire.Turn, opts wire.Options) []any {
	switch {
	case turn.Role == model.Assistant:
		return []any{assistant(turn, opts)}
	case turn.Role == model.ToolRole:
		return wire.Map(turn.Items, func(it wire.Item) any { return openai.ToolMessage(it.Content[0].Text, it.ID) })
	case !slices.ContainsFunc(turn.Items, func(it wire.Item) bool { return it.Kind == model.Image }):
		return []any{openai.UserMessage(joined(turn, model.Text))} // some servers take only a string
	}
	return []any{openai.UserMessage(wire.Map(turn.Items, func(it wire.Item) openai.ChatCompletionContentPartUnionParam {
		if it.Kind == model.Image {
			return openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: it.URL()})
		}
		return openai.TextContentPart(it.Text)
	}))}
}

func joined(turn wire.Turn, kind model.PartKind) string {
	var texts []string
	for _, it := range turn.Items {
		if it.Kind == kind {
			texts = append(texts, it.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

func assistant(turn wire.Turn, opts wire.Options) openai.ChatCompletionAssistantMessageParam {
	var m openai.ChatCompletionAssistantMessageParam
	if text := joined(turn, model.Text); text != "" {
		m.Content.OfString = openai.String(text)
	}
	var kept reasoning
	for _, it := range turn.Items {
		if it.Kind == model.Thought {
			_ = json.Unmarshal(it.Opaque, &kept) // most thoughts have none
		}
		if it.Kind != wire.Call {
			continue
		}
		call := openai.ChatCompletionMessageFunctionToolCallParam{ID: it.ID}
		call.Function.Name, call.Function.Arguments = it.Name, it.Text
		if it.Opaque != nil {
			call.SetExtraFields(object{"extra_content": it.Opaque})
		} else if turn.Foreign && len(m.ToolCalls) == 0 && strings.HasPrefix(strings.TrimPrefix(opts.ID, "models/"), "gemini") {
			// Gemini wants a signature on each step's first call, and documents this stand-in.
			call.SetExtraFields(object{"extra_content": object{"google": object{"thought_signature": "skip_thought_signature_validator"}}})
		}
		m.ToolCalls = append(m.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &call})
	}
	extra := object{}
	switch thought := joined(turn, model.Thought); {
	case opts.Reasoning == "never":
	case opts.Reasoning == "always":
		extra["reasoning_content"] = thought
	case kept.Details != nil:
		extra["reasoning_details"] = kept.Details
	case thought != "":
		extra[cmp.Or(kept.Field, "reasoning_content")] = thought
	}
	m.SetExtraFields(extra)
	return m
}
