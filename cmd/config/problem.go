package config

import (
	"fmt"
	"strings"
)

// Error is a wrong setting, or several. Each problem names its file and line, or its variable.
type Error struct{ problems []string }

func (e *Error) Error() string { return strings.Join(e.problems, "\n") }

func errorf(format string, args ...any) *Error {
	return &Error{problems: []string{fmt.Sprintf(format, args...)}}
}

// suggest names the valid word nearest to a wrong one, or all of them if none is near.
func suggest(wrong string, valid []string) string {
	nearest, least := "", len(wrong)/3+2
	for _, word := range valid {
		a, b := strings.ToLower(wrong), strings.ToLower(word)
		d := distance(a, b)
		if len(a) > 2 && (strings.Contains(a, b) || strings.Contains(b, a)) {
			d = min(d, 2)
		}
		if d < least || d == least && nearest != "" && len(word) == len(wrong) {
			nearest, least = word, d
		}
	}
	if nearest != "" && least < len(nearest) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(valid, ", ")
}

// distance counts the insertions, deletions, replacements and swaps that turn a into b.
func distance(a, b string) int {
	before, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		before, last, row = last, row, before
		row[0] = i + 1
		for j := range len(b) {
			replace := last[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
