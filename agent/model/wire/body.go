package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"cairn/agent/model"
)

// dialect is how the server is spoken to. It never changes: what is learned makes a new one.
type dialect struct {
	Options
	refusedTools                []string
	alwaysThinks                bool
	learned                     bool // it differs from the settings
	userBridge, assistantBridge []byte
}

// head is an encoded request up to its first message.
type head struct {
	key    headKey
	tools  []model.Tool // as given
	sent   []string     // the names of those that were not left out
	fields []byte       // the request without a history, as a JSON object
	data   []byte
	text   int
	notes  []string
}

type headKey struct {
	dialect                  *dialect
	thread, system, thinking string
	noCalls, unthought       bool
	limit, window            int
}

// body is a request that is ready to send.
type body struct {
	shape
	parts   [][]byte // not joined, which would copy the whole conversation at each step
	head    *head
	history history
}

// complete encodes what the dialect says of its own.
func (c *Client) complete(d dialect) (_ *dialect, err error) {
	if d.userBridge, err = encodeTurns(c.target.API, d.Options, textTurn(model.User, userBridge)); err != nil {
		return nil, err
	}
	d.assistantBridge, err = encodeTurns(c.target.API, d.Options, textTurn(model.Assistant, assistantBridge))
	return &d, err
}

// currentDialect makes the first dialect late, to keep the SDK's encoders off the start-up path.
func (c *Client) currentDialect() (d *dialect, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dialect == nil {
		c.dialect, err = c.complete(dialect{Options: c.target.Options})
	}
	return c.dialect, err
}

func (c *Client) encodeNow(req *model.Request, without []model.PartKind) (body, error) {
	d, err := c.currentDialect()
	if err != nil {
		return body{}, err
	}
	return c.encode(req, shape{d, c.Info().Window, without})
}

func (c *Client) encode(req *model.Request, s shape) (b body, err error) {
	t := transcriptOf(req.Messages)
	t.mu.Lock()
	defer t.mu.Unlock()
	b.shape = s
	var data []byte
	if b.history, data, err = t.extend(c, c.styleOf(s, req.Messages), req); err != nil {
		return b, err
	}
	if key := c.headKey(req, b); t.head == nil || t.head.key != key || !slices.EqualFunc(t.head.tools, req.Tools, model.Tool.Equal) {
		if t.head, err = newHead(c.target.API, key, req.Tools); err != nil {
			return b, err
		}
	}
	entries, err := b.history.marked(c.target.API, data)
	b.head, b.parts = t.head, slices.Concat([][]byte{t.head.data}, entries, [][]byte{[]byte("]}")})
	return b, err
}

func (c *Client) headKey(req *model.Request, b body) headKey {
	d := b.dialect
	key := headKey{
		dialect: d, thread: req.Thread, system: req.System, noCalls: req.NoCalls,
		unthought: d.ThinkingFormat == "budget" && b.history.unthought && b.history.last == model.ToolRole,
		limit:     cmp.Or(req.MaxOutput, c.target.Info().Cap), window: b.window,
	}
	if d.Thinks {
		key.thinking = req.Thinking
	}
	if key.thinking == "off" && d.alwaysThinks {
		key.thinking = "low"
	}
	if d.MaxOutput > 0 {
		key.limit = min(key.limit, d.MaxOutput)
	}
	return key
}

func newHead(api API, key headKey, tools []model.Tool) (*head, error) {
	h := &head{key: key, tools: slices.Clone(tools), text: len(key.system)}
	p := Params{
		Options: key.dialect.Options, Thread: key.thread, System: validText(key.system), Tools: h.portableTools(),
		Thinking: key.thinking, Cap: key.limit, Window: key.window, Unthought: key.unthought,
	}
	p.NoCalls = key.noCalls && len(p.Tools) > 0
	request, field, first := api.Head(p)
	var err error
	if h.fields, err = json.Marshal(request); err != nil {
		return nil, err
	}
	if h.fields, err = applyQuirks(h.fields, p.Quirks); err != nil {
		return nil, fmt.Errorf(`the provider's "body" or "omit" setting: %w`, err)
	}
	lead, err := join(first)
	if err != nil {
		return nil, err
	}
	if len(lead) > 0 {
		lead = append(lead, ',')
	}
	h.data = fmt.Appendf(nil, `%s,%q:[%s`, h.fields[:len(h.fields)-1], field, lead)
	return h, nil
}

func (h *head) portableTools() (tools []model.Tool) {
	for _, tool := range h.tools {
		if slices.Contains(h.key.dialect.refusedTools, tool.Name) {
			continue
		}
		schema, err := portableSchema(tool.Schema)
		if err != nil {
			h.notes = append(h.notes, fmt.Sprintf("The tool %s is left out: %v.", tool.Name, err))
			continue
		}
		tools = append(tools, model.Tool{Name: tool.Name, Doc: validText(tool.Doc), Schema: schema})
		h.sent = append(h.sent, tool.Name)
		h.text += len(tool.Doc) + len(schema)/2 // templates drop much of a schema's punctuation
	}
	return tools
}

func applyQuirks(fields []byte, q Quirks) (_ []byte, err error) {
	for _, name := range slices.Sorted(maps.Keys(q.Body)) {
		if fields, err = sjson.SetBytes(fields, gjson.Escape(name), q.Body[name]); err != nil {
			return nil, err
		}
	}
	for _, path := range q.Omit {
		if fields, err = sjson.DeleteBytes(fields, path); err != nil {
			return nil, err
		}
	}
	return sjson.SetBytes(fields, "stream", true)
}
