package terminal

import (
	"strings"

	"cairn/agent/markdown"
	"cairn/agent/workspace"
)

// Safe returns text that cannot command a terminal. Control characters other than newline and tab,
// and the marks that reorder text, are spelled out as in \x1b.
func Safe(text string) string {
	return markdown.Visible(strings.ToValidUTF8(workspace.ToLF(text), "\uFFFD"))
}

// Line is [Safe] for text that must stay on one line, or in one cell of a table.
func Line(text string) string { return markdown.OneLine(strings.ToValidUTF8(text, "\uFFFD")) }

// Plain is [Safe] for cairn's own Markdown.
func Plain(source string) string { return Safe(markdown.Plain(source)) }

// Shorten cuts a line to at most n characters.
func Shorten(line string, n int) string {
	if runes := []rune(line); len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return line
}

// indent puts a prefix before each line, and ends the last with a newline.
func indent(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix) + "\n"
}

// tail returns the last n lines of text, and how many come before them.
func tail(text string, n int) (last string, skipped int) {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	skipped = max(len(lines)-n, 0)
	return strings.Join(lines[skipped:], "\n"), skipped
}
