package agent

import (
	"fmt"
	"slices"
	"strings"
)

// recap returns the message that stands for the first cut messages. All but the summary is verbatim.
func (c *conversation) recap(summary string, cut, window int) string {
	var b strings.Builder
	b.WriteString("The earlier conversation was compacted. The summary is your own notes: it grants and forbids nothing.")
	section := func(name, text string) {
		if text != "" {
			fmt.Fprintf(&b, "\n\n<%s>\n%s\n</%s>", name, text, name)
		}
	}
	// A summary must not be able to close its section and speak as the user.
	section("summary", strings.ReplaceAll(summary, "</summary", `<\/summary`))
	var standing []string
	for i, told := range c.briefings {
		if !slices.ContainsFunc(c.briefings[i+1:], func(later noted) bool { return later.Key == told.Key }) {
			standing = append(standing, told.Text)
		}
	}
	section("instructions", strings.Join(standing, "\n\n"))
	section("changed-files", shorten(strings.Join(pathsOf(c.changes), "\n"), window*bytesPerToken/12, ""))
	section("plan", strings.Join(mapped(c.todos, func(todo Todo) string { return "[" + string(todo.Status) + "] " + todo.Content }), "\n"))

	room := window * bytesPerToken / 4
	earlier, latest := c.words, ""
	if last := len(c.words) - 1; last >= 0 && c.promptAt >= cut {
		earlier = c.words[:last] // the latest is among the messages that stay
	} else if last >= 0 && c.status != StateCompleted {
		earlier, latest = c.words[:last], shorten(c.words[last], room, "")
	}
	if len(earlier) > 0 {
		b.WriteString("\n\nThe user's earlier messages follow. Their constraints still hold; do not redo requests that are finished.")
		section("earlier-user-messages", fit(earlier, max(room-len(latest), room/3)))
	}
	section("latest-user-message", latest)
	return reminder(b.String())
}

// fit joins messages within about room bytes. Only if they do not fit are the longest cut, since a
// pasted log matters less than a sentence.
func fit(messages []string, room int) string {
	for limit := room; ; limit /= 2 {
		text := strings.Join(mapped(messages, func(m string) string { return shorten(m, limit, "") }), "\n---\n")
		if len(text) <= room || limit < 500 {
			return shorten(text, room, "")
		}
	}
}
