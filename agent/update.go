package agent

import (
	"context"
	"errors"
	"time"

	"cairn/agent/model"
)

// Frontend is the user's side of a thread: an editor or a terminal.
type Frontend interface {
	// Show presents an update. Calls for one thread and its sub-agents never overlap.
	Show(Update)
	// Ask puts a question and returns the ID of the chosen option. Anything else, or an error, is
	// no approval. It returns promptly when the context ends. One thread asks one thing at a time.
	Ask(ctx context.Context, q Question) (string, error)
}

// ErrNobodyToAsk is what [Frontend.Ask] returns when no user is there. The turn parks until one is.
var ErrNobodyToAsk = errors.New("waiting for an approval that nobody can give here")

// Question is a dialog.
type Question struct {
	Child   string // the sub-agent's thread that asks; empty for the thread itself
	Card    Card   // already shown, with the diffs to approve
	Text    string // Markdown: why cairn asks, and any detail
	Options []Option
}

// Option is one answer to a question.
type Option struct {
	ID    string
	Label string // plain text
	Kind  OptionKind
}

// OptionKind says what an option means.
type OptionKind string

// The kinds of option.
const (
	AllowOnce   OptionKind = "allow_once"
	AllowAlways OptionKind = "allow_always"
	RejectOnce  OptionKind = "reject_once"
)

// Update is something to show. Live turns and replays are made of the same updates.
type Update interface{ update() }

// UserMessage is a prompt. It is shown only when replaying or watching, and for a sub-agent's task.
type UserMessage struct {
	ID     string
	Blocks []Block
}

// Text is a piece of the model's answer or reasoning. Pieces with one ID form one message.
type Text struct {
	ID      string
	Text    string
	Thought bool
}

// Notice is a whole message from cairn itself, in Markdown.
type Notice struct {
	ID   string
	Text string
	// Answer marks the answer to a slash command, as opposed to a remark beside the work.
	Answer bool
}

// Card is the whole current state of a tool call. The first one with an ID announces the call.
type Card struct {
	ID string
	Label
	Tool   string
	Status Status
	Text   string // plain text: the result, or why the call failed
	Images []Image
	Diffs  []Diff
	// Output is a finished command's output, for a front end that saw no [Output] of it.
	Output string
	Exit   *int
}

// Status is how far a call has come.
type Status string

// The statuses.
const (
	StatusPending   Status = "pending"
	StatusRunning   Status = "in_progress"
	StatusCompleted Status = "completed"
	StatusFailed    Status = "failed"
)

// Diff is a whole text file before and after. A side is nil where the file is absent.
type Diff struct {
	Path          string
	Before, After *string
}

// Output is more output of a running command, or another call's progress, as valid UTF-8.
type Output struct {
	Card string
	Text string
}

// Plan is the whole todo list.
type Plan struct{ Todos []Todo }

// Todo is one entry of the plan.
type Todo struct {
	Content string `json:"content"`
	Status  Status `json:"status" jsonschema:"pending, in_progress or completed"`
}

// Title names the thread.
type Title struct {
	Text string
	Time time.Time
}

// Meter reports how full the context is and what the thread has used so far, sub-agents included.
type Meter struct {
	Used, Window int
	Total        model.Usage
}

// Choices are the thread's settings, shown whenever a value or its alternatives may have changed.
type Choices struct{ All []Choice }

// Choice is one setting: "mode", "model" or "thinking".
type Choice struct {
	ID, Name string
	Current  string // always one of Values
	Values   []Value
}

// Value is an alternative of a choice.
type Value struct{ ID, Name, Doc string }

// Commands is the slash-command list, shown when it changes.
type Commands struct{ All []Command }

// Command is a slash command.
type Command struct {
	Name, Doc string
	Hint      string // describes its input; empty if it takes none
	// Expand makes the prompt that the command stands for. It is nil for cairn's own commands.
	Expand func(ctx context.Context, input string) (string, error)

	pins bool // its text survives compaction, and the input follows it
}

// Child is an update of a sub-agent's thread, at any depth. The first and the last for a
// sub-agent have no Update: they report its start and its end.
type Child struct {
	ID, Parent string // thread ids
	Card       string // the parent's card that stands for the sub-agent
	Title      string
	Status     Status
	Update     Update // never a Child
}

func (UserMessage) update() {}
func (Text) update()        {}
func (Notice) update()      {}
func (Card) update()        {}
func (Output) update()      {}
func (Plan) update()        {}
func (Title) update()       {}
func (Meter) update()       {}
func (Choices) update()     {}
func (Commands) update()    {}
func (Child) update()       {}
