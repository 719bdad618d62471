package terminal

import (
	"fmt"
	"strings"
	"time"

	"cairn/agent"
)

// Report prints the sections of a thread's report that have content.
func (s *Stream) Report(dir string, r agent.Report) {
	section := func(heading, body string) {
		if body != "" {
			s.Printf("\n%s\n%s", s.Paint(Bold, heading), body)
		}
	}
	prose := func(text string) string {
		if text == "" {
			return ""
		}
		return indent("  ", Safe(text))
	}
	var decisions strings.Builder
	for _, d := range r.Decisions {
		outcome := Line(d.Outcome)
		if d.User != "" {
			outcome += " by " + Line(d.User)
		}
		fmt.Fprintf(&decisions, "  %s  %s: %s\n", d.Time.Local().Format(time.DateTime), outcome, Line(d.Title))
		if d.Reason != "" {
			decisions.WriteString(s.Paint(Dim, "    "+Line(d.Reason)) + "\n")
		}
	}
	section("Goal", prose(r.Goal))
	section("Stopped", prose(Plain(r.Stopped)))
	section("Plan", s.checklist(r.Todos))
	section("Summary", prose(r.Summary))
	section("Approvals and denials", decisions.String())
	section("Changes", s.Diffs(dir, r.Diffs))
}
