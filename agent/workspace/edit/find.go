package edit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"cairn/agent/workspace"
)

// span is a range of bytes.
type span struct{ start, end int }

// findExact returns where old occurs, with LF standing for CRLF too. To learn whether a match is
// unique it counts overlapping ones, and only as many as an error would list.
func findExact(text, old string, unique bool) []span {
	view := workspace.ToLF(text)
	var spans []span
	raw, seen := 0, 0 // one position, in text and in view
	advance := func(raw, n int) int {
		if len(view) == len(text) {
			return raw + n
		}
		for ; n > 0; n-- {
			if strings.HasPrefix(text[raw:], "\r\n") {
				raw++
			}
			raw++
		}
		return raw
	}
	for from := 0; !unique || len(spans) <= 10; {
		i := strings.Index(view[from:], old)
		if i < 0 {
			break
		}
		raw, seen = advance(raw, from+i-seen), from+i
		spans = append(spans, span{raw, advance(raw, len(old))})
		if from = seen + len(old); unique {
			from = seen + 1
		}
	}
	return spans
}

// findLoose returns where the whole lines of old occur, compared by their gist.
func findLoose(text, old string) []span {
	if strings.TrimSpace(old) == "" {
		return nil
	}
	lines, want := splitLines(text), splitLines(old)
	starts := make([]int, len(lines)+1)
	for i, line := range lines {
		starts[i+1] = starts[i] + len(line)
	}
	var spans []span
	for _, i := range occurrences(mapLines(lines, gist), mapLines(want, gist)) {
		last := i + len(want) - 1
		end := starts[last+1]
		if !strings.HasSuffix(old, "\n") {
			end = starts[last] + len(chomp(lines[last]))
		}
		spans = append(spans, span{starts[i], end})
	}
	return spans
}

// occurrences returns each index at which lines goes on as want does.
func occurrences(lines, want []string) (at []int) {
	for i := 0; i+len(want) <= len(lines); i++ {
		if slices.Equal(lines[i:i+len(want)], want) {
			at = append(at, i)
		}
	}
	return at
}

// gist is a line without what models get wrong when they copy it.
func gist(line string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case r == '‘' || r == '’':
			return '\''
		case r == '“' || r == '”':
			return '"'
		case r >= utf8.RuneSelf && unicode.Is(unicode.Pd, r):
			return '-'
		}
		return r
	}, strings.ToValidUTF8(line, "\uFFFD"))), " ")
}

// nearest quotes the lines of text that share the most words with old.
func nearest(text, old string) string {
	const maxLines, maxWidth = 12, 200
	words := func(s string) []string {
		return strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	wanted := map[string]bool{}
	for _, word := range words(old) {
		wanted[word] = true
	}
	lines, height := splitLines(text), min(len(splitLines(old)), maxLines)
	scores := make([]int, len(lines))
	sum, best, bestEnd := 0, 0, 0
	for i, line := range lines {
		for _, word := range slices.Compact(slices.Sorted(slices.Values(words(line[:min(len(line), maxWidth)])))) {
			if wanted[word] {
				scores[i] += len(word)
			}
		}
		if sum += scores[i]; i >= height {
			sum -= scores[i-height]
		}
		if sum > best {
			best, bestEnd = sum, i+1
		}
	}
	if best == 0 {
		return " Read the file again."
	}
	first := max(0, bestEnd-height)
	quote := fmt.Sprintf(" The nearest text starts at line %d:", first+1)
	for _, line := range lines[first:bestEnd] {
		quote += fmt.Sprintf("\n%.*s", maxWidth, chomp(line))
	}
	return strings.ToValidUTF8(quote, "\uFFFD")
}

func splitLines(s string) []string { return slices.Collect(strings.Lines(s)) }

func mapLines(lines []string, f func(string) string) []string {
	mapped := make([]string, len(lines))
	for i, line := range lines {
		mapped[i] = f(line)
	}
	return mapped
}

// chomp returns a line without its ending.
func chomp(line string) string {
	if line, ok := strings.CutSuffix(line, "\n"); ok {
		return strings.TrimSuffix(line, "\r")
	}
	return line
}
