// Package permissions decides whether an action runs, asks the user or is denied, and says why.
//
// It judges what an action declares. It cannot see what a program does once it runs; that is the
// job of the sandbox.
//
// [Policy.Judge] splits an action into parts and decides on them (policy.go), by their paths
// (places.go) and by the rules (match.go). To split a command line it follows the shell (shell.go),
// expands the words (words.go) and looks each program up (command.go) in a table (programs.go).
package permissions

import "encoding/json"

// Kind classifies an action.
type Kind int

// The kinds of action. The zero value is the careful one.
const (
	Call     Kind = iota // a tool whose effect cairn cannot see, such as an MCP or custom tool
	Read                 // reads Paths
	Edit                 // writes or deletes Paths
	Command              // runs Command in a shell
	Fetch                // gets URL
	Internal             // touches nothing but the thread, like updating the plan
)

// Action is what a tool call is about to do.
type Action struct {
	Tool    string
	Args    json.RawMessage
	Kind    Kind
	Paths   []string // absolute, with links not yet resolved
	Command string
	URL     string
	// Unconfined asks to run Command outside the sandbox.
	Unconfined bool

	// What is known about a Call.
	ReadOnly  bool   // it changes nothing
	OpenWorld bool   // it reaches beyond its own server
	Forbidden string // if set, why it is denied in every mode
	Confirm   string // if set, why it asks in every mode and cannot be always allowed
}

// Decision is the outcome of judging an action.
type Decision string

// The decisions.
const (
	Allow Decision = "allow"
	Ask   Decision = "ask"
	Deny  Decision = "deny"
)

// Verdict is a decision with its reason and its conditions.
type Verdict struct {
	Decision Decision
	Reason   string // one plain sentence for the dialog, the card and the model
	// Grants are the rules that "always allow" would store. With none, it is not offered.
	Grants []Rule
	// ReadOnly marks a command that changes no files.
	ReadOnly bool
	// Secret marks an action that reads or writes a secret file, whose content must not be stored.
	Secret bool
	// Confined marks a command that must run in the sandbox.
	Confined bool
	// Env holds NAME=VALUE settings that the command must run with.
	Env []string
}
