package mcphost

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"cairn/agent/markdown"
)

// excerpt returns the start of a text, on one line.
func excerpt(text string, limit int) string { return cut(markdown.OneLine(text), limit) }

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// visible spells out, as JSON would, the characters that could hide or reorder part of a dialog.
// Unlike markdown.Visible it keeps JSON valid, and shows characters of no width.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsPrint(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// shellWord returns a server's name as the user would type it in a command.
func shellWord(name string) string {
	if plain(name) == name {
		return name
	}
	return "'" + strings.ReplaceAll(excerpt(name, 200), "'", `'\''`) + "'"
}
