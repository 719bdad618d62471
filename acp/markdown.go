package acp

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"cairn/agent/markdown"
)

// inline makes one line that reads as text where it is rendered as Markdown. Words that Markdown
// would change become code spans, which, unlike backslashes, also read well where it is not.
func inline(text string) string {
	words := strings.Fields(markdown.Visible(text))
	for i, word := range words {
		first, _ := utf8.DecodeRuneInString(word)
		opensBlock := i == 0 && !unicode.IsLetter(first) // a heading, a list or a quote
		if opensBlock || isMarkup(word) {
			words[i] = markdown.Code(word)
		}
	}
	return strings.Join(words, " ")
}

// prose keeps the code spans of an error, makes each line a paragraph, and makes the rest, which may
// quote a server, read as text.
func prose(text string) string {
	return regexp.MustCompile("`[^`\n]+`|[^\\s`]+|`|\n+").ReplaceAllStringFunc(markdown.Visible(text), func(word string) string {
		switch {
		case word[0] == '\n':
			return "\n\n"
		case word == "`":
			return markdown.Escape(word)
		case word[0] != '`' && isMarkup(word):
			return markdown.Code(word)
		}
		return word
	})
}

func isMarkup(word string) bool {
	if strings.ContainsAny(word, "\\`*[<&~$") || strings.Contains(word, "--") {
		return true
	}
	// Underscores between letters or digits mean nothing.
	for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if strings.HasPrefix(part, "_") || strings.HasSuffix(part, "_") {
			return true
		}
	}
	return false
}

// ending returns about the last limit bytes of text, marking a cut.
func ending(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	start := len(text) - limit
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return "…" + text[start:]
}
