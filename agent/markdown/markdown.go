// Package markdown sets text from users, models and tools into Markdown so that it stays text.
package markdown

import (
	"strconv"
	"strings"
	"unicode"
)

// special are the characters that may mean something within a line.
const special = "\\`*_[]<>&~|#$"

// Escape returns one line of Markdown that renders as the text.
func Escape(text string) string {
	var b strings.Builder
	for _, r := range unbroken(text) {
		if strings.ContainsRune(special, r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Code returns the text as a code span, on one line.
func Code(text string) string {
	text = unbroken(text)
	mark := delimiter(text, 1)
	if len(mark) > 1 {
		text = " " + text + " "
	}
	return mark + text + mark
}

// Fence returns the text as a code block that nothing in the text can close.
func Fence(language, text string) string {
	mark := delimiter(text, 3)
	return mark + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + mark
}

// Hidden reports whether a character could command a terminal, or hide or reorder part of what the
// user approves.
func Hidden(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r)
}

// Visible spells out each [Hidden] character, as in \x1b.
func Visible(text string) string {
	if !strings.ContainsFunc(text, Hidden) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if Hidden(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// OneLine is [Visible] for a title, a label or a table's cell: each run of white space becomes one space.
func OneLine(text string) string { return Visible(strings.Join(strings.Fields(text), " ")) }

// delimiter returns at least n backticks, and more than any run of them in the text.
func delimiter(text string, n int) string {
	run := 0
	for i := range len(text) {
		if text[i] != '`' {
			run = 0
			continue
		}
		run++
		n = max(n, run+1)
	}
	return strings.Repeat("`", n)
}

// unbroken takes out only line breaks, since other spacing may matter in code.
func unbroken(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }), " ")
}
