package acp

import "strings"

// excerpt cuts both sides of a diff down to the lines from its first change to its
// last, and a few around them.
func excerpt(before, after string) (string, string) {
	const context = 3
	shorter := min(len(before), len(after))
	head, tail := 0, 0 // how much the two share at each end
	for head < shorter && before[head] == after[head] {
		head++
	}
	for tail < shorter-head && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	for range 1 + context {
		head = max(0, strings.LastIndexByte(before[:head], '\n'))
		_, rest, _ := strings.Cut(before[len(before)-tail:], "\n")
		tail = len(rest)
	}
	if head > 0 {
		head++ // past the end of the last line that is left out
	}
	return before[head : len(before)-tail], after[head : len(after)-tail]
}
