package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// Report is a thread at a glance.
type Report struct {
	Goal      string // the words that began the latest turn
	Todos     []Todo
	Decisions []Decision
	Diffs     []Diff // each file from before the thread to now
	Summary   string // of the latest compaction
	Stopped   string // where an unfinished turn stopped, in Markdown
	Damage    error  // why the report covers only the start of the thread
}

// Decision is an answer to a dialog, or a denial.
type Decision struct {
	Time    time.Time
	Title   string
	Outcome string // "approved", "rejected" or "permission_denied"
	Reason  string
	User    string
}

// Report describes the thread, sub-agents included.
func (t *Thread) Report(ctx context.Context) (Report, error) {
	report := read(t.log, func(s *state) Report {
		report := Report{Goal: s.goal, Todos: s.todos, Summary: s.summary, Damage: t.damage}
		if s.unfinished() {
			report.Stopped = s.standing()
		}
		return report
	})
	calls, err := t.calls(ctx)
	if err != nil {
		return report, err
	}
	for _, c := range calls {
		decision := Decision{Time: c.at, Title: c.label.Title}
		switch {
		case c.finished != nil && c.finished.Outcome == outcomeDenied:
			decision.Outcome, decision.Reason = string(outcomeDenied), strings.TrimPrefix(c.finished.Text, deniedPrefix)
		case c.answered != nil && c.answered.Allowed:
			decision.Outcome, decision.Reason, decision.User = "approved", c.answered.Option, c.answered.User
		case c.answered != nil:
			decision.Outcome, decision.Reason, decision.User = string(outcomeRejected), cmp.Or(c.asked, &asked{}).Reason, c.answered.User
		default:
			continue
		}
		report.Decisions = append(report.Decisions, decision)
	}
	f, err := t.footprint(ctx)
	if err != nil {
		return report, err
	}
	changes := slices.DeleteFunc(mapped(byFile(f.changes), net), func(c change) bool { return c.Before == c.After })
	blobs, err := t.log.blobs(ctx, versionsOf(changes)...)
	report.Diffs = t.diffsOf(changes, blobs)
	return report, err
}

// calls returns the calls of the transcript, each followed by those of its sub-agent.
func (t *Thread) calls(ctx context.Context) ([]*call, error) {
	var all []*call
	for _, e := range read(t.log, func(s *state) []entry { return frozen(s.transcript) }) {
		c, ok := e.(*call)
		if !ok {
			continue
		}
		if all = append(all, c); c.started == nil || c.started.Child == "" {
			continue
		}
		child, err := t.readChild(ctx, *c)
		if err != nil {
			return nil, err
		}
		inner, err := child.calls(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, inner...)
	}
	return all, nil
}
