package permissions

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// The built-in tools that rules treat alike, so that one cannot stand in for another.
const (
	commandTool = "execute"
	editTool    = "edit_file"
	editTools   = "edit_file write_file apply_patch"
	readTools   = "read_file grep"
)

// Rule allows, asks or denies the actions that match all of its fields that are set.
type Rule struct {
	Action  Decision          `json:"action" jsonschema:"allow, ask or deny. Deny beats ask, and ask beats allow."`
	Tool    string            `json:"tool,omitempty" jsonschema:"A tool's name; * matches any text."`
	Command string            `json:"command,omitempty" jsonschema:"The first words of a command, such as: git push"`
	Path    string            `json:"path,omitempty" jsonschema:"A file or folder, as in .gitignore, such as: migrations/**"`
	Host    string            `json:"host,omitempty" jsonschema:"The host of a fetched URL; * matches any text."`
	Branch  string            `json:"branch,omitempty" jsonschema:"The git branch; * matches any text."`
	Args    map[string]string `json:"args,omitempty" jsonschema:"Values of the tool's arguments; * matches any text."`
}

// Validate reports what is wrong with a rule from the settings, so that none is silently ignored.
func (r Rule) Validate() error {
	switch {
	case r.Action != Allow && r.Action != Ask && r.Action != Deny:
		return fmt.Errorf(`a rule's "action" must be "allow", "ask" or "deny", not %q`, r.Action)
	case r.equal(Rule{Action: r.Action}):
		return errors.New(`a rule needs a "tool", "command", "path", "host", "branch" or "args"; "tool": "*" matches everything`)
	case r.Command != "" && r.Tool != "" && !wildcard(r.Tool, commandTool):
		return fmt.Errorf(`a rule's "command" applies to the tool %q, not %q`, commandTool, r.Tool)
	case r.Host != "" && (r.Command != "" || r.Path != ""):
		return errors.New(`a rule with a "host" applies to fetches, so it cannot have a "command" or "path"`)
	case strings.Contains(r.Host, "/"):
		return fmt.Errorf(`a rule's "host" is a name like "example.com", not %q`, r.Host)
	case r.Command != "" && ruleWords(r.Command) == nil:
		return fmt.Errorf(`a rule's "command" must be the first words of one command, like "git push", not %q`, r.Command)
	case !doublestar.ValidatePattern(r.Path):
		return fmt.Errorf(`a rule's "path" is not a valid pattern: %q`, r.Path)
	}
	return nil
}

// String says what the rule covers, in a few plain words.
func (r Rule) String() string {
	var text string
	switch {
	case r.Command != "":
		text = r.Command
	case r.Host != "":
		text = "fetching from " + r.Host
	case listed(editTools, r.Tool) && r.Path == "" && r.Action == Allow:
		text = "edits to workspace files"
	case r.Tool == commandTool && r.Path != "" && r.Action == Allow:
		return printable("redirecting output to " + r.Path + r.conditions())
	case r.Tool == "":
		text = "any tool"
	default:
		text = r.Tool
	}
	if r.Path != "" {
		text += " on " + r.Path
	}
	return printable(text + r.conditions())
}

func (r Rule) conditions() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.Args)) {
		fmt.Fprintf(&text, " with %s=%s", name, r.Args[name])
	}
	if r.Branch != "" {
		text.WriteString(" on branch " + r.Branch)
	}
	return text.String()
}

func (r Rule) equal(other Rule) bool {
	return r.Action == other.Action && r.Tool == other.Tool && r.Command == other.Command && r.Path == other.Path &&
		r.Host == other.Host && r.Branch == other.Branch && maps.Equal(r.Args, other.Args)
}
