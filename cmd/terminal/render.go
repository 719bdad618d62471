package terminal

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"cairn/agent"
	"cairn/agent/model"
	"cairn/agent/workspace"
)

// Diffs renders unified diffs, with paths relative to dir.
func (s *Stream) Diffs(dir string, diffs []agent.Diff) string {
	var out strings.Builder
	for line := range strings.Lines(Safe(unified(dir, diffs))) {
		line = strings.TrimSuffix(line, "\n")
		if style, ok := diffStyle(line); ok {
			line = s.Paint(style, line)
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

func unified(dir string, diffs []agent.Diff) string {
	var out strings.Builder
	for _, d := range diffs {
		path := d.Path
		if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
			path = filepath.ToSlash(rel)
		}
		path = strings.ReplaceAll(path, "\n", `\n`)
		switch diff := workspace.Unified(path, orEmpty(d.Before), orEmpty(d.After)); {
		case diff == "" && d.Before == nil && d.After != nil:
			out.WriteString("+++ b/" + path + " (new and empty)\n")
		case diff == "" && d.Before != nil && d.After == nil:
			out.WriteString("--- a/" + path + " (empty, and deleted)\n")
		default:
			out.WriteString(diff)
		}
	}
	return out.String()
}

func diffStyle(line string) (Style, bool) {
	switch {
	case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		return Bold, true
	case strings.HasPrefix(line, "+"):
		return Green, true
	case strings.HasPrefix(line, "-"):
		return Red, true
	}
	return Cyan, strings.HasPrefix(line, "@@")
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

// checklist renders entries of a plan.
func (s *Stream) checklist(todos []agent.Todo) string {
	var out strings.Builder
	for _, todo := range todos {
		line := "[ ] " + Line(todo.Content)
		switch todo.Status {
		case agent.StatusCompleted:
			line = s.Paint(Dim, "[x] "+Line(todo.Content))
		case agent.StatusRunning:
			line = s.Paint(Bold, "[>] "+Line(todo.Content))
		default:
		}
		out.WriteString("  " + line + "\n")
	}
	return out.String()
}

// title names a call. A command is shown whole, with its later lines set in so that none can pass
// for one of cairn's.
func title(card agent.Card) string {
	if card.Kind != agent.KindExecute {
		return Line(card.Title)
	}
	// To a shell, a carriage return before a newline is part of the word.
	command := Safe(strings.ReplaceAll(card.Title, "\r", `\r`))
	return "$ " + strings.ReplaceAll(command, "\n", "\n  > ")
}

// promptText renders a prompt, with each attachment by its name.
func promptText(blocks []agent.Block) string {
	var text strings.Builder
	for _, b := range blocks {
		switch {
		case b.Image != nil:
			text.WriteString(" [image] ")
		case b.Mention != nil:
			text.WriteString(" @" + cmp.Or(b.Mention.Name, b.Mention.Path, b.Mention.URI) + " ")
		default:
			text.WriteString(b.Text)
		}
	}
	return strings.TrimSpace(text.String())
}

// Usage renders what requests have used.
func Usage(u model.Usage) string {
	text := fmt.Sprintf("%d tokens in (%d cached), %d out", u.Input, u.CacheRead, u.Output)
	if u.Cost > 0 {
		text += fmt.Sprintf(", $%.4f", u.Cost)
	}
	return text
}
