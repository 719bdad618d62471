// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"cairn/agent/model"
	"cairn/agent/model/wire"
)

// API is the [wire.API].
type API struct{}

// seal is the opaque data of a thought: a signature, or the whole of a redacted one.
type seal struct {
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

const (
	// The API requires a limit on the reply.
	unknownMaxOutput = 16_384
	minBudget        = 1024
)

// Post implements [wire.API].
func (API) Post(ctx context.Context, to wire.Endpoint) (res *http.Response, err error) {
	// NewClient would look for credentials of its own, and send them to whichever provider this is.
	client := sdk.Client{Options: []option.RequestOption{
		option.WithBaseURL(strings.TrimSuffix(to.BaseURL, "/v1")), option.WithHTTPClient(to.HTTP), option.WithMaxRetries(0),
	}}
	if to.Key != "" {
		// Compatible servers know this header better than the SDK's bearer token.
		client.Options = append(client.Options, option.WithHeader("X-Api-Key", to.Key))
	}
	err = client.Post(ctx, "v1/messages", nil, &res)
	return res, err
}

// Head implements [wire.API].
func (API) Head(p wire.Params) (request any, field string, first []any) {
	params := sdk.MessageNewParams{
		Model:     p.ID,
		MaxTokens: int64(cmp.Or(p.Cap, min(cmp.Or(p.MaxOutput, unknownMaxOutput), max(p.Window/4, 1)))),
		Tools: wire.Map(p.Tools, func(t model.Tool) sdk.ToolUnionParam {
			return sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
				Name: t.Name, Description: sdk.String(t.Doc), InputSchema: param.Override[sdk.ToolInputSchemaParam](t.Schema),
			}}
		}),
	}
	if n := len(params.Tools); n > 0 {
		params.Tools[n-1].OfTool.CacheControl = sdk.NewCacheControlEphemeralParam()
	}
	if strings.TrimSpace(p.System) != "" {
		params.System = []sdk.TextBlockParam{{Text: p.System, CacheControl: sdk.NewCacheControlEphemeralParam()}}
	}
	if p.NoCalls {
		params.ToolChoice.OfNone = new(sdk.NewToolChoiceNoneParam())
	}
	setThinking(&params, p)
	return params, "messages", nil
}

func setThinking(params *sdk.MessageNewParams, p wire.Params) {
	switch {
	case p.Thinking == "":
	case p.Thinking == "off":
		params.Thinking.OfDisabled = new(sdk.NewThinkingConfigDisabledParam())
	case p.ThinkingFormat != "budget":
		params.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{Display: sdk.ThinkingConfigAdaptiveDisplaySummarized}
		params.OutputConfig.Effort = sdk.OutputConfigEffort(p.Effort())
	case !p.Unthought: // older models cannot start to think in the middle of a turn
		budget := min(map[string]int64{"low": 2048, "medium": 8192, "high": 24_576}[p.Thinking], params.MaxTokens*3/4)
		if budget >= minBudget {
			params.Thinking = sdk.ThinkingConfigParamOfEnabled(budget)
		}
	}
}

// Entries implements [wire.API].
func (API) Entries(turn wire.Turn, _ wire.Options) []any {
	var blocks []sdk.ContentBlockParamUnion
	for _, it := range turn.Items {
		var sealed seal
		_ = json.Unmarshal(it.Opaque, &sealed) // only signed thoughts have any
		switch {
		case sealed.Redacted != "":
			blocks = append(blocks, sdk.NewRedactedThinkingBlock(sealed.Redacted))
		case sealed.Signature != "":
			blocks = append(blocks, sdk.NewThinkingBlock(sealed.Signature, it.Text))
		case it.Kind != model.Thought:
			blocks = append(blocks, block(it))
		}
	}
	if turn.Role == model.Assistant {
		return []any{sdk.NewAssistantMessage(blocks...)}
	}
	return []any{sdk.NewUserMessage(blocks...)}
}

func block(it wire.Item) sdk.ContentBlockParamUnion {
	switch it.Kind {
	case model.Image:
		return sdk.NewImageBlockBase64(it.MIME, it.Text)
	case wire.Call:
		return sdk.NewToolUseBlock(it.ID, json.RawMessage(it.Text), it.Name)
	case wire.Result:
		result := sdk.ToolResultBlockParam{ToolUseID: it.ID, Content: wire.Map(it.Content, func(it wire.Item) sdk.ToolResultBlockParamContentUnion {
			b := block(it)
			return sdk.ToolResultBlockParamContentUnion{OfText: b.OfText, OfImage: b.OfImage}
		})}
		if it.Failed && len(it.Content) == 1 { // an error may hold only text
			result.IsError = sdk.Bool(true)
		}
		return sdk.ContentBlockParamUnion{OfToolResult: &result}
	default:
		return sdk.NewTextBlock(it.Text)
	}
}

// Mark implements [wire.Marker].
func (API) Mark(entry []byte) ([]byte, error) {
	last := gjson.GetBytes(entry, "content.#").Int() - 1
	return sjson.SetRawBytes(entry, fmt.Sprintf("content.%d.cache_control", last), []byte(`{"type":"ephemeral"}`))
}
