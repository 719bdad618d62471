package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// bullets returns a Markdown list, cut to a length that a dialog can show.
func bullets(items []string) string {
	const most = 50
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return "- " + strings.Join(items, "\n- ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func mapped[From, To any](items []From, f func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// unique returns the items in order, each once.
func unique(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool {
		again := seen[item]
		seen[item] = true
		return again
	})
}

func titleOf(words string) string {
	const most = 80
	title := []rune(strings.Join(strings.Fields(words[:min(len(words), 8*most)]), " "))
	if len(title) > most {
		return string(title[:most-1]) + "…"
	}
	return cmp.Or(string(title), "Untitled")
}

// shorten cuts the middle out of a text of over limit bytes, keeping more of its end, where errors
// are. The note says where the rest is.
func shorten(text string, limit int, note string) string {
	const slack = 300 // not worth a note
	if len(text) <= limit+slack {
		return text
	}
	head, tail := text[:limit/3], text[len(text)-limit*2/3:]
	if i := strings.LastIndexByte(head, '\n'); i > len(head)/2 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i >= 0 && i < len(tail)/2 {
		tail = tail[i+1:]
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[… %d bytes left out%s …]\n%s", head, len(text)-len(head)-len(tail), note, tail), "")
}

func capitalized(id string) string {
	return strings.ToUpper(id[:1]) + strings.ReplaceAll(id[1:], "-", " ")
}
