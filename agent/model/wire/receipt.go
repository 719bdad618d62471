package wire

import (
	"bytes"
	"encoding/json"
	"hash/crc32"

	"cairn/agent/model"
)

// shape is what a body depends on beside the request and the settings.
type shape struct {
	dialect *dialect
	window  int
	without []model.PartKind
}

// receipt is a stored shape, with the checksum of the body that it led to.
type receipt struct {
	Sum     uint32           `json:"sum"`
	Window  int              `json:"window"`
	Without []model.PartKind `json:"without,omitempty"`
	Lessons json.RawMessage  `json:"lessons,omitempty"`
}

// lessons points to the parts of a dialect that a refusal can change, for JSON to read or write.
func (d *dialect) lessons() any {
	return &struct {
		Alternate      *bool     `json:"alternate"`
		Reasoning      *string   `json:"reasoning"`
		ThinkingFormat *string   `json:"thinkingFormat"`
		MaxTokensField *string   `json:"maxTokensField"`
		MaxOutput      *int      `json:"maxOutput"`
		Thinks         *bool     `json:"thinks"`
		AlwaysThinks   *bool     `json:"alwaysThinks"`
		Omit           *[]string `json:"omit"`
		RefusedTools   *[]string `json:"refusedTools"`
	}{&d.Alternate, &d.Reasoning, &d.ThinkingFormat, &d.MaxTokensField, &d.MaxOutput, &d.Thinks, &d.alwaysThinks, &d.Omit, &d.refusedTools}
}

func (b body) sum() (sum uint32) {
	for _, part := range b.parts {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	return sum
}

func (b body) receipt() json.RawMessage {
	r := receipt{Sum: b.sum(), Window: b.window, Without: b.without}
	if b.dialect.learned {
		r.Lessons, _ = json.Marshal(b.dialect.lessons()) // plain values always encode
	}
	data, _ := json.Marshal(r)
	return data
}

// Encode implements [model.Client].
func (c *Client) Encode(req *model.Request) ([]byte, error) {
	if req.Receipt == nil {
		b, err := c.encodeNow(req, nil)
		return bytes.Join(b.parts, nil), err
	}
	var r receipt
	if err := json.Unmarshal(req.Receipt, &r); err != nil {
		return nil, err
	}
	d, err := c.pastDialect(r.Lessons)
	if err != nil {
		return nil, err
	}
	b, err := c.encode(req, shape{d, r.Window, r.Without})
	if err == nil && b.sum() != r.Sum {
		err = model.ErrInexact
	}
	return bytes.Join(b.parts, nil), err
}

// pastDialect returns the same dialect for the same lessons, so that messages are encoded once.
func (c *Client) pastDialect(lessons json.RawMessage) (*dialect, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d, ok := c.past[string(lessons)]; ok {
		return d, nil
	}
	taught := dialect{Options: c.target.Options}
	if lessons != nil {
		taught.Omit = nil // or decoding would overwrite the settings' own
		if err := json.Unmarshal(lessons, taught.lessons()); err != nil {
			return nil, err
		}
	}
	d, err := c.complete(taught)
	if err == nil {
		c.past[string(lessons)] = d
	}
	return d, err
}
