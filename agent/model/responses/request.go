// Package responses speaks OpenAI's Responses API. The provider stores nothing: each request holds the
// whole conversation, with the model's reasoning in encrypted form.
package responses

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/openai/openai-go/v3"
	sdk "github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"cairn/agent/model"
	"cairn/agent/model/wire"
)

// API is the [wire.API].
type API struct{}

// origin is the opaque data of text and calls. That of a thought is its whole item.
type origin struct {
	ID    string `json:"id,omitempty"`
	Phase string `json:"phase,omitempty"`
}

// minOutput is the lowest limit that the API takes.
const minOutput = 16

// Post implements [wire.API].
func (API) Post(ctx context.Context, to wire.Endpoint) (*http.Response, error) {
	return wire.PostOpenAI(ctx, to, "responses")
}

// Head implements [wire.API].
func (API) Head(p wire.Params) (request any, field string, first []any) {
	params := sdk.ResponseNewParams{
		Model: p.ID,
		Store: openai.Bool(false),
		Tools: wire.Map(p.Tools, func(t model.Tool) sdk.ToolUnionParam {
			// Strict, the default, would make every argument required.
			function := sdk.FunctionToolParam{Name: t.Name, Description: openai.String(t.Doc), Strict: openai.Bool(false)}
			function.SetExtraFields(map[string]any{"parameters": t.Schema})
			return sdk.ToolUnionParam{OfFunction: &function}
		}),
	}
	if p.System != "" {
		params.Instructions = openai.String(p.System)
	}
	if p.Thread != "" {
		params.PromptCacheKey = openai.String(p.Thread)
	}
	if p.NoCalls {
		params.ToolChoice.OfToolChoiceMode = openai.Opt(sdk.ToolChoiceOptionsNone)
	}
	if p.Cap > 0 {
		params.MaxOutputTokens = openai.Int(int64(max(p.Cap, minOutput)))
	}
	if p.Thinks {
		params.Include = []sdk.ResponseIncludable{sdk.ResponseIncludableReasoningEncryptedContent}
		params.Reasoning.Effort = openai.ReasoningEffort(p.Effort())
		if p.Effort() != "none" && (p.Effort() != "" || len(p.Levels) > 0) {
			params.Reasoning.Summary = openai.ReasoningSummaryAuto
		}
	}
	return params, "input", nil
}

// Entries implements [wire.API].
func (API) Entries(turn wire.Turn, _ wire.Options) []any {
	switch turn.Role {
	case model.Assistant:
		return assistant(turn.Items)
	case model.ToolRole:
		return wire.Map(turn.Items, result)
	default:
		m := sdk.EasyInputMessageParam{Role: sdk.EasyInputMessageRoleUser, Type: sdk.EasyInputMessageTypeMessage}
		m.Content.OfInputItemContentList = wire.Map(turn.Items, func(it wire.Item) sdk.ResponseInputContentUnionParam {
			if it.Kind == model.Image {
				image := sdk.ResponseInputImageParam{ImageURL: openai.String(it.URL()), Detail: sdk.ResponseInputImageDetailAuto}
				return sdk.ResponseInputContentUnionParam{OfInputImage: &image}
			}
			return sdk.ResponseInputContentParamOfInputText(it.Text)
		})
		return []any{m}
	}
}

func assistant(items []wire.Item) (entries []any) {
	// An item's id makes the API look for the reasoning that came with it.
	reasoned := slices.ContainsFunc(items, isEncrypted)
	for _, it := range items {
		var from origin
		_ = json.Unmarshal(it.Opaque, &from) // another model's items have none
		if !reasoned {
			from.ID = ""
		}
		switch {
		case it.Kind == wire.Call:
			call := sdk.ResponseFunctionToolCallParam{CallID: it.ID, Name: it.Name, Arguments: it.Text}
			if from.ID != "" {
				call.ID = openai.String(from.ID)
			}
			entries = append(entries, call)
		case it.Kind == model.Thought:
			if isEncrypted(it) {
				entries = append(entries, it.Opaque)
			}
		case from.ID != "":
			text := sdk.ResponseOutputTextParam{Text: it.Text, Annotations: []sdk.ResponseOutputTextAnnotationUnionParam{}}
			entries = append(entries, sdk.ResponseOutputMessageParam{
				ID: from.ID, Status: sdk.ResponseOutputMessageStatusCompleted, Phase: sdk.ResponseOutputMessagePhase(from.Phase),
				Content: []sdk.ResponseOutputMessageContentUnionParam{{OfOutputText: &text}},
			})
		default:
			m := sdk.EasyInputMessageParam{Role: sdk.EasyInputMessageRoleAssistant, Type: sdk.EasyInputMessageTypeMessage, Phase: sdk.EasyInputMessagePhase(from.Phase)}
			m.Content.OfString = openai.String(it.Text)
			entries = append(entries, m)
		}
	}
	return entries
}

// isEncrypted looks inside, since a provider may have spoken another API when the item was stored.
func isEncrypted(it wire.Item) bool { return gjson.GetBytes(it.Opaque, "encrypted_content").Str != "" }

func result(it wire.Item) any {
	out := sdk.ResponseInputItemFunctionCallOutputParam{CallID: openai.String(it.ID)}
	if len(it.Content) == 1 {
		out.Output.OfString = openai.String(it.Content[0].Text)
		return out
	}
	out.Output.OfResponseFunctionCallOutputItemArray = wire.Map(it.Content, func(it wire.Item) sdk.ResponseFunctionCallOutputItemUnionParam {
		if it.Kind == model.Image {
			return sdk.ResponseFunctionCallOutputItemUnionParam{OfInputImage: &sdk.ResponseInputImageContentParam{ImageURL: openai.String(it.URL())}}
		}
		return sdk.ResponseFunctionCallOutputItemParamOfInputText(it.Text)
	})
	return out
}
