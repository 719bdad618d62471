package search

import (
	"bytes"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// byFrequency lists the bytes that are common in source code, the most common first.
const byFrequency = " e\ttr\na,inso0xcl)(du.pf1m/gh=v_b\"2A:yS{}T8E64R3IC5wDMOPLkNF97[]-*V"

// literal is text that every match contains. Skipping to its rarest byte is many times faster
// than running a regular expression.
type literal struct {
	text   []byte
	fold   bool // in ASCII only, so "k" misses the Kelvin sign and "s" the long s
	rare   int  // an index into text
	rarity int
}

// requiredLiteral returns the most telling literal of an expression; its text is nil if there is none.
func requiredLiteral(re *syntax.Regexp) literal {
	var best literal
	switch re.Op {
	case syntax.OpLiteral:
		return newLiteral(string(re.Rune), re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, sub := range re.Sub {
			if l := requiredLiteral(sub); l.worth() > best.worth() {
				best = l
			}
		}
	default:
	}
	return best
}

func (l literal) worth() int { return min(len(l.text), 8) * (l.rarity + 20) }

func newLiteral(text string, fold bool) literal {
	if len(text) < 2 || strings.ContainsRune(text, utf8.RuneError) || fold && utf8.RuneCountInString(text) != len(text) {
		return literal{}
	}
	if fold {
		text = strings.ToLower(text)
	}
	l := literal{text: []byte(text), fold: fold}
	for i, c := range l.text {
		rarity := strings.IndexByte(byFrequency, c)
		if rarity < 0 {
			rarity = len(byFrequency)
		}
		if rarity > l.rarity {
			l.rare, l.rarity = i, rarity
		}
	}
	return l
}

// index returns a position within the first occurrence, or -1.
func (l literal) index(data []byte) int {
	c := l.text[l.rare]
	if !l.fold || c < 'a' || c > 'z' {
		return l.indexBy(data, 0, len(data), c)
	}
	// In windows, or a case that never occurs would be sought to the end again for each match.
	const window = 4096
	for from := 0; from < len(data); from += window {
		to := min(from+window, len(data))
		lower, upper := l.indexBy(data, from, to, c), l.indexBy(data, from, to, c-'a'+'A')
		if lower >= 0 && upper >= 0 {
			return min(lower, upper)
		}
		if found := max(lower, upper); found >= 0 {
			return found
		}
	}
	return -1
}

func (l literal) indexBy(data []byte, from, to int, rare byte) int {
	for ; ; from++ {
		i := bytes.IndexByte(data[from:to], rare)
		if i < 0 {
			return -1
		}
		from += i
		if start := from - l.rare; start >= 0 && start+len(l.text) <= len(data) {
			if word := data[start : start+len(l.text)]; bytes.Equal(word, l.text) || l.fold && bytes.EqualFold(word, l.text) {
				return from
			}
		}
	}
}
