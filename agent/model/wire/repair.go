package wire

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"cairn/agent/model"
)

// optionalFields are those that a request can do without, each before the field that holds it.
var optionalFields = []string{
	"stream_options", "prompt_cache_key", "include", "reasoning.summary", "reasoning.effort", "reasoning_effort",
	"chat_template_kwargs", "output_config", "thinking.display", "thinking", "reasoning", "cache_control",
	"max_completion_tokens", "max_output_tokens",
}

var (
	toolIndexPattern = pattern(`(?:function_declarations\[|tools\.)(\d+)|tools\[(\d+)\]\.(?:function\.)?parameters`)
	maxOutputPattern = pattern(`max_tokens: \d+ > (\d+)`)
)

// repair finds a change to a request that the server has refused, and says what it is. Each change
// can be made only once. Those to the dialect last as long as the client; parts that are left out are
// recorded in the reply.
func (c *Client) repair(f *failure, b body, without *[]model.PartKind) (change string, ok bool) {
	// Local servers report a template's objection as their own fault, and OpenRouter a lack of vision as 404.
	if f.cause != rejected && f.cause != missing && f.status != 500 {
		return "", false
	}
	d := *b.dialect
	if change = d.relearnHistory(f); change == "" {
		switch {
		case b.history.opaque && f.mentions("signature", "encrypted", "'rs_", " rs_", "thinking` block", "thinking block", "reasoning item", "call id", "call_id", "tool_use.id"):
			*without = append(*without, model.Thought)
			return "without the model's earlier reasoning", true
		case b.history.images && f.mentions("image", " vision", "multimodal", "multi-modal"):
			*without = append(*without, model.Image)
			return "without the images", true
		case f.cause != missing: // whose message holds a model's name, which may be any word
			change = d.relearnHead(f, b.head)
		}
	}
	if change == "" {
		return "", false
	}
	d.learned = true
	learned, err := c.complete(d)
	if err != nil {
		return "", false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dialect == b.dialect { // or another request has learned something first
		c.dialect = learned
	}
	return change, true
}

// relearnHistory changes how messages are written, if the failure asks for that.
func (d *dialect) relearnHistory(f *failure) string {
	wantsReasoning := f.mentions("missing", "must be passed", "required")
	switch {
	case !d.Alternate && f.mentions("alternate", "alternating", "alternation", "after role", "consecutive", "successive", "length of 9", "nine alphanumeric", "9 alphanumeric"):
		d.Alternate = true
		return "with the roles taking turns"
	case d.Reasoning == "" && f.mentions("reasoning_content") && wantsReasoning:
		d.Reasoning = "always"
		return "with reasoning_content on every message"
	case d.Reasoning == "" && (f.mentions("reasoning_content") || f.mentions("reasoning") && f.mentions("messages")):
		d.Reasoning = "never"
		return "without sending reasoning back"
	}
	return ""
}

// relearnHead changes the tools or the other fields, if the failure asks for that.
func (d *dialect) relearnHead(f *failure, h *head) string {
	has := func(path string) bool { return gjson.GetBytes(h.fields, path).Exists() }
	if name := refusedTool(f, h.sent); name != "" {
		d.refusedTools = append(slices.Clip(d.refusedTools), name)
		return "without the tool " + name
	}
	switch limit := number(maxOutputPattern(), f.detail); {
	case limit > 0 && (d.MaxOutput == 0 || limit < d.MaxOutput):
		d.MaxOutput = limit
		return "with a lower output limit"
	case has("max_tokens") && d.MaxTokensField == "" && f.mentions("max_completion_tokens"):
		d.MaxTokensField = "max_completion_tokens"
		return "with max_completion_tokens"
	case has("max_tokens") && f.mentions("max_tokens") && f.mentions("unsupported", "not supported", "unknown", "unrecognized"):
		d.Omit = append(slices.Clip(d.Omit), "max_tokens")
		return "without max_tokens"
	case gjson.GetBytes(h.fields, "thinking.type").Str == "adaptive" && d.ThinkingFormat != "budget" && f.mentions("adaptive"):
		d.ThinkingFormat = "budget"
		return "with a thinking budget"
	case f.mentions("does not support thinking") && d.Thinks: // Ollama, of reasoning_effort
		d.Thinks = false
		return "without a thinking level"
	case h.key.thinking == "off" && !d.alwaysThinks && f.mentions("thinking", "reasoning"):
		d.alwaysThinks = true
		return "with low thinking"
	}
	for _, path := range optionalFields {
		if f.mentions(path) && has(path) && !slices.Contains(d.Omit, path) {
			d.Omit = append(slices.Clip(d.Omit), path)
			return "without " + path
		}
	}
	return ""
}

// refusedTool returns the tool whose schema the failure blames, by name or by position.
func refusedTool(f *failure, sent []string) string {
	if !f.mentions("schema", "parameters") {
		return ""
	}
	for _, name := range sent {
		if lower := strings.ToLower(name); f.mentions("'"+lower+"'", `"`+lower+`"`, "`"+lower+"`") {
			return name
		}
	}
	if found := toolIndexPattern().FindStringSubmatch(f.detail); found != nil {
		if i, err := strconv.Atoi(found[1] + found[2]); err == nil && i < len(sent) {
			return sent[i]
		}
	}
	return ""
}
