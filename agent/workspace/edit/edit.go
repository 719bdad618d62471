// Package edit works out new text from a model's replacements and patches.
//
// It forgives differences in whitespace and quotes only to find a place. What an edit does not
// change keeps its bytes, line endings included.
package edit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"cairn/agent/workspace"
)

// Replacement swaps one text for another, verbatim.
type Replacement struct {
	Old, New string
	All      bool
}

// Outcome says how a replacement matched.
type Outcome struct {
	Count int
	Loose bool // only when whitespace and the style of quotes were ignored
}

// Apply returns the text after the replacement.
func (r Replacement) Apply(text string) (string, Outcome, error) {
	if r.Old == "" {
		return "", Outcome{}, errors.New("old_string is empty; use write_file to create or replace a file")
	}
	if r.Old == r.New {
		return "", Outcome{}, errors.New("old_string and new_string are the same")
	}
	old, replacement := workspace.ToLF(r.Old), workspace.ToLF(r.New)
	spans, loose := findExact(text, old, !r.All), false
	if len(spans) == 0 {
		spans, loose = findLoose(text, old), true
	}
	switch {
	case len(spans) == 0:
		return "", Outcome{}, fmt.Errorf("old_string was not found.%s", nearest(text, old))
	case len(spans) > 1 && loose:
		return "", Outcome{}, fmt.Errorf("old_string was not found exactly, and with whitespace ignored it matches at lines %s; copy the text exactly", lineNumbers(text, spans))
	case len(spans) > 1 && !r.All:
		return "", Outcome{}, fmt.Errorf("old_string occurs more than once, at lines %s; add surrounding lines or set replace_all", lineNumbers(text, spans))
	}

	var out strings.Builder
	done, eol, nextLine := 0, usualEnding(text), -1
	legacy := !utf8.ValidString(text)
	for _, s := range spans {
		// In GBK and Shift-JIS, the second byte of a character can look like ASCII.
		if legacy && s.start > 0 && text[s.start-1] >= utf8.RuneSelf && text[s.start] >= '@' {
			return "", Outcome{}, fmt.Errorf("the file is not UTF-8, and the match at line %s may start inside a character; start old_string elsewhere", lineNumbers(text, []span{s}))
		}
		if s.start > nextLine {
			nextLine, eol = lineEnding(text, s.start, eol)
		}
		out.WriteString(text[done:s.start])
		out.WriteString(rewrite(text[s.start:s.end], old, replacement, eol))
		if done = s.end; out.Len() > workspace.MaxFile {
			return "", Outcome{}, fmt.Errorf("it would be %w", workspace.ErrTooBig)
		}
	}
	out.WriteString(text[done:])
	return out.String(), Outcome{len(spans), loose}, nil
}

// Overwrite returns content with the line endings of the text that it replaces.
func Overwrite(text, content string) string {
	lf, crlf := strings.Count(text, "\n"), strings.Count(text, "\r\n")
	switch crlf {
	case 0:
		return content
	case lf:
		return workspace.ToCRLF(content)
	}
	return rewrite(text, workspace.ToLF(text), workspace.ToLF(content), usualEnding(text))
}

// Storable checks that an edit can be written to a file whose character set may be unknown.
func Storable(before, after string) error {
	if utf8.ValidString(before) {
		return nil
	}
	// New text is UTF-8, so any that is not ASCII shows as a run of bytes that was not there before.
	isASCII := func(r rune) bool { return r < utf8.RuneSelf }
	had := map[string]bool{}
	for run := range strings.FieldsFuncSeq(before, isASCII) {
		had[run] = true
	}
	for run := range strings.FieldsFuncSeq(after, isASCII) {
		if !had[run] {
			return fmt.Errorf("the file is not UTF-8 and its encoding is unknown, so it cannot take %q; write only ASCII, or convert it with iconv first", strings.ToValidUTF8(run, ""))
		}
	}
	return nil
}

// lineNumbers lists where the first spans start.
func lineNumbers(text string, spans []span) string {
	const listed = 10
	var numbers []string
	for _, s := range spans[:min(len(spans), listed)] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(text[:s.start], "\n")))
	}
	if len(spans) > listed {
		numbers = append(numbers, "…")
	}
	return strings.Join(numbers, ", ")
}
