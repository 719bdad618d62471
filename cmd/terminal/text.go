package terminal

import (
	"strings"

	"cairn/agent/markdown"
)

// Safe returns text that cannot command a terminal. Control characters other than newline and tab,
// and the marks that reorder text, are spelled out as in \x1b.
func Safe(text string) string {
	return markdown.Visible(strings.ToValidUTF8(strings.ReplaceAll(text, "\r\n", "\n"), "\uFFFD"))
}

// Line is [Safe] for text that must stay on one line, or in one cell of a table.
func Line(text string) string { return markdown.Line(strings.ToValidUTF8(text, "\uFFFD")) }

// Plain is [Safe] for cairn's own Markdown. It drops the escapes and the fences, which only a
// renderer needs, and leaves code exactly as it is.
func Plain(markdown string) string {
	var out strings.Builder
	fence := ""
	for line := range strings.Lines(markdown) {
		switch ticks := backticks(line); {
		case fence == "" && len(ticks) >= 3 && !strings.Contains(line[len(ticks):], "`"):
			fence = ticks
		case fence == "":
			out.WriteString(unescape(line))
		case strings.TrimSuffix(line, "\n") == fence:
			fence = ""
		default:
			out.WriteString("  " + line)
		}
	}
	return Safe(out.String())
}

func backticks(text string) string { return text[:len(text)-len(strings.TrimLeft(text, "`"))] }

// unescape removes the backslashes before punctuation, outside code spans.
func unescape(line string) string {
	var out strings.Builder
	for line != "" {
		n := 1
		if ticks := backticks(line); ticks != "" {
			n = len(ticks)
			if end := strings.Index(line[n:], ticks); end >= 0 {
				n += end + len(ticks)
			}
		} else if len(line) > 1 && line[0] == '\\' && strings.IndexByte("\\`*_[]<>&~|#$", line[1]) >= 0 {
			line = line[1:]
		}
		out.WriteString(line[:n])
		line = line[n:]
	}
	return out.String()
}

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
