package agent

import (
	"encoding/json"
	"reflect"
	"time"

	"cairn/agent/model"
	"cairn/permissions"
)

// event is an entry of a thread's log. The types in this file are the storage format: their JSON
// and their names in eventKinds only ever gain members. Paths inside the thread's folder are
// relative to it, so that a thread can move.
type event interface {
	// apply folds the event into the state.
	apply(s *state, at time.Time)
}

var eventKinds = map[string]reflect.Type{
	"chosen":     reflect.TypeFor[chosen](),
	"prefixed":   reflect.TypeFor[prefixed](),
	"prompted":   reflect.TypeFor[prompted](),
	"delivered":  reflect.TypeFor[delivered](),
	"noted":      reflect.TypeFor[noted](),
	"replied":    reflect.TypeFor[replied](),
	"unanswered": reflect.TypeFor[unanswered](),
	"asked":      reflect.TypeFor[asked](),
	"answered":   reflect.TypeFor[answered](),
	"started":    reflect.TypeFor[started](),
	"finished":   reflect.TypeFor[finished](),
	"ended":      reflect.TypeFor[ended](),
	"continued":  reflect.TypeFor[continued](),
	"compacted":  reflect.TypeFor[compacted](),
	"pinned":     reflect.TypeFor[pinned](),
	"rewound":    reflect.TypeFor[rewound](),
	"forked":     reflect.TypeFor[forked](),
}

// chosen holds what a user picked for the thread. An empty field leaves that choice as it was.
type chosen struct {
	User     string           `json:"user,omitempty"`
	Mode     permissions.Mode `json:"mode,omitempty"`
	Model    string           `json:"model,omitempty"`
	Thinking string           `json:"thinking,omitempty"`
}

// prefixed is the start of every request from here on.
type prefixed struct {
	System string       `json:"system"`
	Tools  []model.Tool `json:"tools"`
	// Briefed has the version of each briefing that System includes.
	Briefed map[string]string `json:"briefed,omitempty"`
}

// prompted is a message from the user, or a sub-agent's task.
type prompted struct {
	ID     string       `json:"id"`
	Words  string       `json:"words"`  // what the user wrote, without attachments
	Blocks []shownBlock `json:"blocks"` // for the user
	Parts  []model.Part `json:"parts"`  // for the model
	Pin    string       `json:"pin,omitempty"`
	Branch string       `json:"branch,omitempty"`
	// ExtraDirs are the workspace's further folders, for a terminal in which User resumes the turn.
	User      string   `json:"user,omitempty"`
	ExtraDirs []string `json:"extraDirs,omitempty"`
	// Seen has the version of each file that Parts include.
	Seen map[string]string `json:"seen,omitempty"`
	// Whole is the blob of words that were too long for any model, and so were shortened.
	Whole string `json:"whole,omitempty"`
	// Queued marks a message that arrived during a turn, and waits for a delivered event.
	Queued bool `json:"queued,omitempty"`

	withSecrets []model.Part // replaces Parts while this process lives
}

// shownBlock is a block without its bulk.
type shownBlock struct {
	Block
	MIME string `json:"mime,omitempty"`
	Blob string `json:"blob,omitempty"`
}

// delivered moves the queued notes and messages into the conversation.
type delivered struct{}

// noted is a message from cairn to the model. With a key it is a briefing: it stands until the
// next one with that key, and survives compaction.
type noted struct {
	Key  string `json:"key,omitempty"`
	Text string `json:"text"`
}

// replied is a finished message from the model.
type replied struct {
	ID string `json:"id"`
	model.Reply
	Labels   []Label       `json:"labels,omitempty"` // one for each call
	Thinking string        `json:"thinking,omitempty"`
	Took     time.Duration `json:"took"`
	// Withheld names the calls whose arguments, bound for a secret file, are not stored.
	Withheld []string `json:"withheld,omitempty"`

	withSecrets *model.Message // replaces Message while this process lives
}

// unanswered is a request that failed, kept for the trace.
type unanswered struct {
	Model    string          `json:"model"`
	Thinking string          `json:"thinking,omitempty"`
	Receipt  json.RawMessage `json:"receipt"`
	Error    string          `json:"error"`
	Took     time.Duration   `json:"took"`
}

// asked is a permission request.
type asked struct {
	Call    string   `json:"call"`
	Reason  string   `json:"reason"`
	Changes []change `json:"changes,omitempty"`
}

// answered is the user's answer to a permission request.
type answered struct {
	Call    string `json:"call"`
	User    string `json:"user"`
	Allowed bool   `json:"allowed"`
	Option  string `json:"option,omitempty"` // its label
}

// started is the intent to run a call that has side effects.
type started struct {
	Call    string   `json:"call"`
	Changes []change `json:"changes,omitempty"` // an edit's
	Child   string   `json:"child,omitempty"`   // a sub-agent's thread
	// Harmless marks a call that is known to change nothing.
	Harmless bool `json:"harmless,omitempty"`
}

// finished is the result of a call.
type finished struct {
	Call    string            `json:"call"`
	Outcome outcome           `json:"outcome,omitempty"`
	Text    string            `json:"text"`            // as the model sees it
	Whole   string            `json:"whole,omitempty"` // the blob of a text that was shortened
	Images  []model.Part      `json:"images,omitempty"`
	Exit    *int              `json:"exit,omitempty"`
	Seen    map[string]string `json:"seen,omitempty"`
	Changes []change          `json:"changes,omitempty"`
	Lasting []string          `json:"lasting,omitempty"` // effects that undo cannot take back, in Markdown
	Branch  *string           `json:"branch,omitempty"`  // the git branch that the call switched to
	Todos   []Todo            `json:"todos,omitzero"`
	Usage   model.Usage       `json:"usage,omitzero"` // a sub-agent's
	Keep    bool              `json:"keep,omitempty"` // Text survives compaction
	Took    time.Duration     `json:"took,omitempty"`

	withSecrets string // replaces Text while this process lives
}

// outcome says how a call ended. The empty one is success.
type outcome string

const (
	outcomeFailed   outcome = "failed"
	outcomeDenied   outcome = "permission_denied"
	outcomeRejected outcome = "rejected"
	outcomeNotRun   outcome = "not_run"
	outcomeUnknown  outcome = "unknown"
)

// change is a file going from one version to another. A version is a blob's hash, or empty where
// the file is absent.
type change struct {
	Path   string    `json:"path"`
	Before string    `json:"before,omitempty"`
	After  string    `json:"after,omitempty"`
	Mode   uint32    `json:"mode,omitempty"`
	At     time.Time `json:"at"` // orders the changes of parallel sub-agents
	// Target is where Path led, if it went through a symbolic link.
	Target string `json:"target,omitempty"`
	// Large marks a change that is not worth reading back only to show its diff again.
	Large bool `json:"large,omitempty"`
	// Secret marks a change whose versions are not stored.
	Secret bool `json:"secret,omitempty"`
}

// ended closes a turn.
type ended struct {
	State   State  `json:"state"`
	Error   string `json:"error,omitempty"`
	Refused bool   `json:"refused,omitempty"` // the turn's messages leave the conversation
}

// continued reopens a turn, in a workspace that the user has accepted.
type continued struct {
	Files  map[string]string `json:"files,omitempty"` // versions that differed from the log
	Branch string            `json:"branch,omitempty"`
	Note   string            `json:"note,omitempty"` // for the model; it waits for a delivered event
}

// compacted replaces the first Cut messages, for the model, with Recap.
type compacted struct {
	Cut     int           `json:"cut"`
	Recap   string        `json:"recap"`
	Summary string        `json:"summary"` // the model's part of Recap
	Model   string        `json:"model"`
	Usage   model.Usage   `json:"usage,omitzero"`
	Took    time.Duration `json:"took"`
	// Ask is what the model was asked: after the conversation or, given Room, after a transcript of
	// that many bytes.
	Ask      string          `json:"ask"`
	Room     int             `json:"room,omitempty"`
	Receipt  json.RawMessage `json:"receipt,omitempty"`
	Thinking string          `json:"thinking,omitempty"`
}

// pinned is a constraint that holds for the whole thread.
type pinned struct {
	Text string `json:"text"`
}

// rewound is an undo or a redo.
type rewound struct {
	Redo      bool     `json:"redo,omitempty"`
	FilesOnly bool     `json:"filesOnly,omitempty"`
	Changes   []change `json:"changes,omitempty"` // what it did to files
	Text      string   `json:"text"`              // what the user was told
}

// forked follows the events that were copied from another thread.
type forked struct {
	From string `json:"from"`
	// Foreign marks a copy of another person's thread.
	Foreign bool `json:"foreign,omitempty"`
}
