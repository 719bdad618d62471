package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"cairn/agent/markdown"
)

// continueTurn carries on the turn that the log leaves unfinished.
func (t *Thread) continueTurn(ctx context.Context, _ input) (Stop, error) {
	unfinished := read(t.log, (*state).unfinished)
	var accepted *continued
	if unfinished || t.opts.RestoreFiles {
		var err error
		if accepted, err = t.checkWorkspace(ctx); err != nil || accepted == nil {
			return StopEnd, err
		}
	}
	if !unfinished {
		t.answer("There is nothing to continue: no turn of this thread is unfinished.")
		return StopEnd, nil
	}
	t.notify("Continuing. " + read(t.log, (*state).standing))
	t.log.recordIf(func(s *state) bool { return s.answered() && s.status == StateFailed },
		&noted{Text: "Your last reply was cut short. Go on from where it stopped."})
	t.log.record(accepted)
	t.learnKey(ctx)
	return t.turn(ctx)
}

// standing says where an unfinished turn stopped and what remains, in Markdown.
func (s *state) standing() string {
	where := "while waiting for the model"
	if open := s.openCalls(); len(open) > 0 {
		title := markdown.Code(titleOf(open[0].label.Title))
		switch {
		case open[0].waiting():
			where = "while waiting for approval of " + title
		case open[0].started == nil:
			where = "before " + title
		case open[0].started.Child == "" && len(open[0].started.Changes) == 0:
			where = "during " + title + ", whose outcome is unknown" // Zed folds away the card that says so
		default:
			where = "during " + title
		}
	}
	text := "The turn stopped " + where + "."
	done := countDone(s.todos)
	if left := len(s.todos) - done; left > 0 {
		text += fmt.Sprintf(" %d of %d todos left", left, len(s.todos))
		if done > 0 {
			text += ", " + roughly(s.worked/time.Duration(done)*time.Duration(left)) + " at the pace so far"
		}
		text += "."
	}
	return text
}

func roughly(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "under a minute"
	case d < 2*time.Hour:
		return fmt.Sprintf("about %.0f min", d.Minutes())
	default:
		return fmt.Sprintf("about %.0f hours", d.Hours())
	}
}

// settle closes an unfinished turn without running anything, so that something else can follow.
func (t *Thread) settle(ctx context.Context) error {
	for _, c := range read(t.log, (*state).openCalls) {
		result := notRun(c, "the turn was stopped before this call started")
		var err error
		if c.started != nil {
			result, err = t.reconcile(ctx, c, false)
		}
		if err != nil {
			return err
		}
		t.log.record(result)
	}
	t.log.recordIf((*state).hasQueued, &delivered{})
	t.log.recordIf(func(s *state) bool {
		return s.status == StateRunning || s.status == StateWaitingConfirm
	}, &ended{State: StateCancelled})
	return nil
}

// reconcile finds the result of a call that started and was interrupted. It never runs a call
// again, but with resume it writes the files that an edit had not reached.
func (t *Thread) reconcile(ctx context.Context, c call, resume bool) (*finished, error) {
	switch {
	case c.started.Child != "":
		return t.abandonChild(ctx, c)
	case len(c.started.Changes) > 0:
		return t.reconcileEdit(ctx, c, resume)
	}
	done := &finished{Call: c.ID, Outcome: outcomeUnknown}
	t.setText(done, t.interrupted(c))
	if !c.started.Harmless {
		done.Lasting = []string{"whatever " + markdown.Code(titleOf(c.label.Title)) + " did before it was interrupted"}
	}
	return done, nil
}

// interrupted describes a call whose process died under it.
func (t *Thread) interrupted(c call) string {
	return strings.TrimSpace(t.ws.Spooled(c.ID) + "\n" + unknownOutcome)
}

func (t *Thread) reconcileEdit(ctx context.Context, c call, resume bool) (*finished, error) {
	blobs, err := t.log.blobs(ctx, versionsOf(c.started.Changes)...)
	if err != nil {
		return nil, &saveError{err}
	}
	done := &finished{Call: c.ID, Seen: map[string]string{}}
	var lines []string
	for _, intent := range c.started.Changes {
		now, _, err := t.version(ctx, intent.Path)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		switch {
		case err != nil || (now != intent.After && now != intent.Before):
			done.Outcome = outcomeUnknown
			done.Lasting = append(done.Lasting, "an interrupted edit of "+markdown.Code(intent.Path))
			lines = append(lines, "Interrupted, outcome unknown: "+intent.Path+" is neither as before this edit nor as after it. Read it again.")
			continue
		case now == intent.After:
		case !resume:
			done.Outcome = cmp.Or(done.Outcome, outcomeNotRun)
			lines = append(lines, "Not run: the turn was stopped before "+intent.Path+" was changed.")
			continue
		default:
			if intent, err = t.restore(ctx, intent, blobs); err != nil {
				done.Outcome = cmp.Or(done.Outcome, outcomeNotRun)
				lines = append(lines, fmt.Sprintf("Not run: %s was not changed (%v); send the edit again.", intent.Path, err))
				continue
			}
		}
		done.Changes = append(done.Changes, intent)
		if t.foresees(intent) {
			done.Seen[intent.Path] = intent.After
		}
		lines = append(lines, "Changed "+intent.Path+".")
	}
	done.Text = strings.Join(lines, "\n")
	return done, nil
}
