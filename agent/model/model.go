// Package model holds provider-neutral messages and the interface that every model API implements.
//
// Messages are stored in a thread's log as JSON, so their field names are part of the storage format.
package model

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
)

// Client talks to one model. It is safe for concurrent use.
type Client interface {
	Info() Info
	// Stream sends the request and returns the finished reply, retrying passing failures.
	// A failure of the provider is an [*Error].
	Stream(ctx context.Context, req *Request, emit func(Delta)) (*Reply, error)
	// Encode returns the body that Stream sends for the request or, given a receipt, the one that it
	// sent. If it cannot match that, it returns the nearest and [ErrInexact].
	Encode(req *Request) ([]byte, error)
}

// ErrInexact says that a body which was built again is not the one that was sent.
var ErrInexact = errors.New("this differs from what was sent: the log leaves out secrets, or the settings or cairn have changed since")

// Directory finds models by their "provider/model" name.
type Directory interface {
	// Open returns a model without touching the network. The empty name means the default model.
	Open(name string) (Client, error)
	// Known lists the models that the user's keys reach, without touching the network.
	Known() []Info
	// Discover asks local servers for their models, which Known and Open reflect afterwards.
	Discover(ctx context.Context)
	// Unlock fetches a model's key ahead of its first request, which reports any failure.
	Unlock(ctx context.Context, name string)
}

// Info describes a model.
type Info struct {
	Name      string // provider/model
	Title     string
	Window    int // tokens of input and output together
	MaxOutput int // 0 when unknown
	Cap       int // the user's limit on a reply, which servers take out of the window; 0 for none
	Thinks    bool
	Patches   bool // trained to edit with apply_patch
}

// Role says who wrote a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	ToolRole  Role = "tool"
)

// Message is one entry of a conversation. It must not change once it has been part of a request,
// because clients keep its encoding. Each call of an assistant message is answered by one tool
// message, directly after it and in the order of the calls.
type Message struct {
	Role   Role   `json:"role"`
	Parts  []Part `json:"parts,omitempty"`
	Calls  []Call `json:"calls,omitempty"`  // assistant only
	Model  string `json:"model,omitempty"`  // assistant only: the provider/model that wrote it
	CallID string `json:"callId,omitempty"` // tool only
	Failed bool   `json:"failed,omitempty"` // tool only
	// Without names the kinds of part, in earlier messages, that the provider refused before it wrote
	// this one. Later requests to that model leave out the same, so they keep its prefix.
	Without []PartKind `json:"without,omitempty"`

	memo atomic.Value
}

// PartKind says what a part holds.
type PartKind string

// The kinds of part.
const (
	Text    PartKind = "text"
	Thought PartKind = "thought"
	Image   PartKind = "image"
)

// Part is a piece of a message.
type Part struct {
	Kind   PartKind        `json:"kind"`
	Text   string          `json:"text,omitempty"`
	MIME   string          `json:"mime,omitempty"`
	Blob   string          `json:"blob,omitempty"`   // an image's hash, for [Request.Blob]
	Opaque json.RawMessage `json:"opaque,omitempty"` // returned untouched to the model that made it
	After  int             `json:"after,omitempty"`  // how many of the message's calls came before this part
}

// Call is a model's request to run a tool.
type Call struct {
	ID     string          `json:"id"` // unique in its thread and made by cairn, not by the provider
	Name   string          `json:"name"`
	Args   string          `json:"args"`            // as received, so possibly not valid JSON
	Alias  string          `json:"alias,omitempty"` // the provider's id; only its own model sees it
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Tool is a tool's definition as the model sees it.
type Tool struct {
	Name   string          `json:"name"`
	Doc    string          `json:"doc"`
	Schema json.RawMessage `json:"schema"`
}

// Request asks for the next assistant message.
type Request struct {
	Thread   string // keys the provider's cache
	System   string
	Tools    []Tool
	Messages []*Message
	Thinking string // one of [ThinkingLevels]; empty leaves it to the provider
	NoCalls  bool   // keep the tools, for the cache's sake, but forbid calling them
	// MaxOutput caps the reply in tokens; 0 leaves it to the client.
	MaxOutput int
	Blob      func(hash string) ([]byte, error)
	// Receipt, from a [Reply] or an [Error], is for [Client.Encode].
	Receipt json.RawMessage
}

// ThinkingLevels are the values of [Request.Thinking].
var ThinkingLevels = []string{"off", "low", "medium", "high"}

// DeltaKind says what a delta carries.
type DeltaKind int

// The kinds of delta.
const (
	TextDelta    DeltaKind = iota
	ThoughtDelta           // the model's reasoning
	NoticeDelta            // a sentence for the user, such as a warning
	RetryDelta             // a sentence for the user; what was streamed so far is void
)

// Delta is a piece of a reply under way.
type Delta struct {
	Kind DeltaKind
	Text string
}

// Stop says why a reply ended, when not by the model's choice.
type Stop string

// The reasons. A reply that the model finished has the empty one.
const (
	MaxTokens Stop = "max_tokens"
	Refusal   Stop = "refusal"
)

// Reply is a finished assistant message.
type Reply struct {
	Message *Message `json:"message"`
	Stop    Stop     `json:"stop,omitempty"`
	Usage   Usage    `json:"usage,omitzero"`
	// Receipt is what the client needs, beside the request, to build the body that it sent again.
	Receipt json.RawMessage `json:"receipt,omitempty"`
}

// Usage counts the tokens of one request. It is zero when the server reports none.
type Usage struct {
	Input      int     `json:"input,omitempty"` // all of the input, cached or not
	CacheRead  int     `json:"cacheRead,omitempty"`
	CacheWrite int     `json:"cacheWrite,omitempty"`
	Output     int     `json:"output,omitempty"`
	Cost       float64 `json:"cost,omitempty"` // US dollars
}

// Add counts another request in.
func (u *Usage) Add(more Usage) {
	u.Input += more.Input
	u.CacheRead += more.CacheRead
	u.CacheWrite += more.CacheWrite
	u.Output += more.Output
	u.Cost += more.Cost
}

// ErrorKind tells apart the failures that callers act on.
type ErrorKind int

// The kinds of failure.
const (
	Failed   ErrorKind = iota
	NoKey              // the user must log in first
	Overflow           // the request does not fit the model's window
)

// Error is a failed request. Its message gives the provider's own words and the remedy, on one line.
type Error struct {
	Kind    ErrorKind
	Message string
	Window  int             // for Overflow, the real window if the server named it
	Receipt json.RawMessage // of the last attempt; nil if nothing was sent
}

func (e *Error) Error() string { return e.Message }
