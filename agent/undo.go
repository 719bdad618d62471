package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"cairn/agent/markdown"
)

// undo takes back the last turn. It writes the files first and the event last: every version is
// stored, and after a crash in between, the next undo finishes the job.
func (t *Thread) undo(ctx context.Context, in input) (Stop, error) {
	scope := strings.ToLower(in.argument)
	if scope != "" && scope != "files" && scope != "conversation" {
		t.answer("Use `/undo` for the whole turn, or `/undo files` or `/undo conversation` for a part.")
		return StopEnd, nil
	}
	if read(t.log, func(s *state) bool { return len(s.undo) == 0 }) {
		t.answer("There is nothing to undo.")
		return StopEnd, nil
	}
	if err := t.settle(ctx); err != nil {
		return "", err
	}
	turn := read(t.log, (*state).lastTurn)
	heading := "Undid the turn " + markdown.Code(titleOf(turn.goal)) + "."
	switch scope {
	case "files":
		heading = "Undid the file changes of the turn " + markdown.Code(titleOf(turn.goal)) + "."
	case "conversation":
		heading, turn.changes, turn.lasting = heading+" Its file changes stay.", nil, nil
	}
	ev := &rewound{FilesOnly: scope == "files"}
	if err := t.revert(ctx, ev, heading+" `/redo` brings it back.", turn.changes, turn.lasting); err != nil {
		return "", err
	}
	if ev.FilesOnly && len(ev.Changes) > 0 {
		t.log.record(&noted{Text: "The user undid your last turn's changes to: " + strings.Join(pathsOf(ev.Changes), ", ")})
	}
	return StopEnd, t.commit(ctx)
}

func (t *Thread) redo(ctx context.Context, _ input) (Stop, error) {
	undone := read(t.log, func(s *state) []redoable { return s.redo })
	if len(undone) == 0 {
		t.answer("There is nothing to redo.")
		return StopEnd, nil
	}
	if err := t.settle(ctx); err != nil {
		return "", err
	}
	last := undone[len(undone)-1]
	heading := "Redid the turn " + markdown.Code(titleOf(last.goal)) + "."
	if err := t.revert(ctx, &rewound{Redo: true}, heading, last.rewound.Changes, nil); err != nil {
		return "", err
	}
	return StopEnd, t.commit(ctx)
}

// revert takes changes back, leaving what the user has changed since, and records the event with
// an account of both.
func (t *Thread) revert(ctx context.Context, ev *rewound, heading string, changes []change, left []string) error {
	ctx = context.WithoutCancel(ctx) // half an undo serves nobody
	histories := byFile(changes)
	backs, errs := make([]change, len(histories)), make([]error, len(histories))
	for i, history := range histories {
		backs[i], errs[i] = t.stepBack(ctx, history)
	}
	blobs, err := t.log.blobs(ctx, versionsOf(backs)...)
	if err != nil {
		return err
	}
	left = slices.Clone(left)
	for i, history := range histories {
		back, err := backs[i], errs[i]
		if back.Before != back.After {
			var restoreErr error
			if back, restoreErr = t.restore(ctx, back, blobs); restoreErr == nil {
				ev.Changes = append(ev.Changes, back)
			} else {
				err = restoreErr
			}
		} else if whole := net(history); err == nil && whole.Before != whole.After && !ev.FilesOnly {
			// The file is back already, but a redo must still know its way forward.
			back.Before = whole.After
			ev.Changes = append(ev.Changes, back)
		}
		if err != nil {
			left = slices.Insert(left, 0, markdown.Code(back.Path)+": "+markdown.Escape(err.Error()))
		}
	}
	ev.Text = heading
	if len(ev.Changes) > 0 {
		ev.Text += "\n\nFiles:\n\n" + bullets(mapped(ev.Changes, func(c change) string {
			if c.After == "" {
				return markdown.Code(c.Path) + " deleted"
			}
			return markdown.Code(c.Path) + " restored"
		}))
	}
	if len(left) > 0 {
		verb := "undone"
		if ev.Redo {
			verb = "redone"
		}
		ev.Text += "\n\nCould not be " + verb + ":\n\n" + bullets(unique(left))
	}
	t.log.record(ev)
	return nil
}

// stepBack returns the change that takes a file back through its history, as far as nobody else
// has changed it in between. The error says why that is not all the way.
func (t *Thread) stepBack(ctx context.Context, history []change) (change, error) {
	back := net(history)
	now, _, err := t.version(ctx, back.Path)
	back.Before, back.After, back.Secret = now, now, false
	if err != nil {
		return back, err
	}
	for _, c := range slices.Backward(history) {
		if back.After == c.After {
			back.After, back.Secret = c.Before, back.Secret || c.Secret
		}
	}
	if back.After != history[0].Before {
		return back, errors.New("it has been changed by someone else, so those changes were left")
	}
	return back, nil
}
