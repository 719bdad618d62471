// Package wire is the part of a model client that every API shares. It shapes a history into a request
// that the server will take, encodes each message once, and sees the request through failures.
//
// An [API] only translates. It never retries, and never judges an error.
package wire

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"cairn/agent/model"
)

// API is one wire format.
type API interface {
	// Head returns the request without its history. It may have entries that go before the history.
	Head(Params) (request any, field string, first []any)
	// Entries returns the elements of the history that stand for a turn.
	Entries(Turn, Options) []any
	// Post makes the request through the vendor's SDK.
	Post(ctx context.Context, to Endpoint) (*http.Response, error)
	// Reader returns a function that adds each event of one stream to the draft.
	Reader(*Draft) func(event gjson.Result)
}

// Marker is an [API] whose provider caches only up to entries that ask for it.
type Marker interface {
	Mark(entry []byte) ([]byte, error)
}

// TextResults is an [API] whose results cannot hold images. These follow in a user's turn.
type TextResults interface{ TextResults() }

// Endpoint is where and how to send a request.
type Endpoint struct {
	BaseURL string
	Key     string // may be empty
	// HTTP adds the body and sends it.
	HTTP interface {
		Do(*http.Request) (*http.Response, error)
	}
}

// Quirks are the ways in which servers of one API differ. Most are also learned from refusals.
type Quirks struct {
	Alternate      bool           `json:"alternateRoles,omitempty" jsonschema:"The chat template needs user and assistant to take turns, and call ids of nine characters."`
	Reasoning      string         `json:"replayReasoning,omitempty" jsonschema:"Send reasoning_content back: always (empty where there was none) or never. Default: where there was some."`
	ThinkingFormat string         `json:"thinkingFormat,omitempty" jsonschema:"How the thinking level is sent: effort (default), toggle, openrouter, template or budget."`
	MaxTokensField string         `json:"maxTokensField,omitempty" jsonschema:"Chat Completions' name for the output limit: max_tokens (default) or max_completion_tokens."`
	Omit           []string       `json:"omit,omitempty" jsonschema:"Request fields to leave out, such as stream_options or reasoning.summary."`
	Body           map[string]any `json:"body,omitempty" jsonschema:"Fields to add to every request, such as temperature."`
}

// Options is what an API needs to know of the model and its server.
type Options struct {
	Quirks
	ID        string   // the provider's name for the model
	Thinks    bool     // false only if it is known not to
	Levels    []string // the efforts that it takes; empty if unknown
	Images    bool
	MaxOutput int // the model's limit; 0 if unknown
}

// Price is in US dollars for a million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead,omitempty"`
	CacheWrite float64 `json:"cacheWrite,omitempty"`
}

// Target is one model on one server.
type Target struct {
	Options
	API     API
	Info    func() model.Info
	Price   Price
	BaseURL string
	Headers map[string]string
	// Key returns the key, which may be empty, or the error that asks for one.
	Key func(context.Context) (string, error)
	// KeyHelp tells the user where the key is set.
	KeyHelp     string
	IdleTimeout time.Duration
	Retries     int
}

// Params is a request without its history.
type Params struct {
	Options
	Thread, System string
	Tools          []model.Tool // with schemas that every API takes
	Thinking       string
	NoCalls        bool
	Cap            int // on the reply; 0 for none
	Window         int
	// Unthought says that the turn under way began without reasoning that can be sent back.
	Unthought bool
}

// Effort returns the model's nearest effort for the thinking level, or "" to leave it unsaid.
func (p Params) Effort() string {
	var wanted []string
	switch p.Thinking {
	case "off":
		wanted = []string{"none", "minimal", "low", "medium", "high"}
	case "low":
		wanted = []string{"low", "medium", "high"}
	case "medium":
		wanted = []string{"medium", "high"}
	case "high":
		wanted = []string{"high"}
	}
	i := slices.IndexFunc(wanted, func(effort string) bool { return len(p.Levels) == 0 || slices.Contains(p.Levels, effort) })
	if i < 0 {
		return ""
	}
	return wanted[i]
}

// Turn is a user's message, an assistant's, or all the results that answer one. It is never empty,
// its text is never blank, and it holds no reasoning or opaque data of another model.
type Turn struct {
	Role  model.Role
	Items []Item
	// Foreign marks an assistant's turn that has lost its opaque data.
	Foreign bool
}

// The kinds of item, beside those of [model.PartKind].
const (
	Call   model.PartKind = "call"
	Result model.PartKind = "result"
)

// Item is a piece of a turn.
type Item struct {
	Kind    model.PartKind
	Text    string // for a call its arguments, a JSON object; for an image its data in base64
	MIME    string
	ID      string // of the call, for a result too
	Name    string
	Opaque  json.RawMessage
	Failed  bool
	Content []Item // a result's text, then its images
}

// URL returns an image as a data URL.
func (it Item) URL() string { return "data:" + it.MIME + ";base64," + it.Text }

// Map applies f to each element. Translating is mostly this.
func Map[In, Out any](in []In, f func(In) Out) []Out {
	var out []Out
	for _, v := range in {
		out = append(out, f(v))
	}
	return out
}
