package permissions

import (
	"strconv"
	"strings"
	"unicode"
)

// The tables of this package are strings of names with spaces between, which cost nothing at start-up.

// listed reports whether name is among the space-separated names.
func listed(names, name string) bool {
	if name == "" || !strings.Contains(names, name) { // the usual answer, found much faster
		return false
	}
	for entry := range strings.SplitSeq(names, " ") {
		if entry == name {
			return true
		}
	}
	return false
}

func containsAny(text, parts string) bool {
	for part := range strings.SplitSeq(parts, " ") {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

func hasAnyPrefix(text, prefixes string) bool {
	for prefix := range strings.SplitSeq(prefixes, " ") {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func number(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// wildcard matches text against a pattern in which * stands for any text, slashes included.
func wildcard(pattern, text string) bool {
	first, pattern, starred := strings.Cut(pattern, "*")
	if !starred {
		return first == text
	}
	text, ok := strings.CutPrefix(text, first)
	for ok {
		var part string
		if part, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return strings.HasSuffix(text, part)
		}
		_, text, ok = strings.Cut(text, part)
	}
	return false
}

// printable spells out the characters that could break a line or disguise text.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// quoted makes a command or path fit into a reason. The dialog shows the whole of it elsewhere.
func quoted(text string) string {
	const most = 100
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return `"` + printable(strings.ReplaceAll(text, someFile, "…")) + `"`
}

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
