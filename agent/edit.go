package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"cairn/agent/model"
	"cairn/agent/workspace"
	"cairn/permissions"
)

var editTools = []string{"write_file", "edit_file", "apply_patch"}

// edit runs a step that changes files: it shows the diff if it must ask, records the versions,
// and only then writes.
func (t *Thread) edit(ctx context.Context, s *step) (*finished, error) {
	err := t.gate(ctx, s, func(ctx context.Context) (preview []change, err error) {
		defer t.survive(&err)
		changes, _, err := t.workOut(ctx, s)
		// Why an edit does not fit says what the file holds, so that may need approval too.
		reading := permissions.Action{Tool: "read_file", Kind: permissions.Read, Paths: s.Action.Paths}
		if err != nil && s.call.Policy.Judge(reading).Decision != permissions.Allow {
			return nil, nil
		}
		return t.keepChanges(changes, s.call.Verdict.Secret), err
	})
	if err != nil {
		return nil, err
	}
	if _, err := t.job.Load().attend(ctx); err != nil {
		return nil, err
	}
	t.editing.Lock()
	defer t.editing.Unlock()
	var made []change
	result, err := t.invoke(ctx, s, func(ctx context.Context) (Result, error) {
		for tries := 1; ; tries++ {
			changes, note, err := t.workOut(ctx, s)
			if err != nil {
				return Result{}, err
			}
			intent := t.keepChanges(changes, s.call.Verdict.Secret)
			t.log.record(&started{Call: s.call.ID, Changes: intent})
			if err := t.commit(ctx); err != nil {
				return Result{}, err
			}
			var result Result
			made, result, err = t.write(ctx, changes, intent)
			if errors.Is(err, workspace.ErrStale) && len(made) == 0 && tries < 3 {
				continue
			}
			result.Text = note + result.Text
			if err != nil && len(changes) > 1 {
				result.Text = fmt.Sprintf("%d of %d files were changed before this:", len(made), len(changes))
			} else if err != nil {
				result.Text = ""
			}
			return result, err
		}
	})
	unanswered := errors.Is(err, workspace.ErrUnanswered)
	if err != nil && !unanswered && halts(ctx, err) {
		return nil, err
	}
	done := t.finish(s, result, err)
	done.Changes = made
	if unanswered {
		done.Outcome, done.Lasting = outcomeUnknown, []string{"an edit that the editor did not confirm"}
	}
	return done, nil
}

// workOut returns a step's changes. The model never sees a provider key, so a file that it rewrites
// from what it read would lose that key.
func (t *Thread) workOut(ctx context.Context, s *step) ([]workspace.Change, string, error) {
	changes, note, err := s.Edit(ctx)
	for _, c := range changes {
		if len(c.After) > workspace.MaxFile { // it could be neither edited again nor undone
			return nil, "", fmt.Errorf("nothing was changed: %s would be %w", t.rel(c.Path), workspace.ErrTooBig)
		}
		if holdsKey(c.Before, t.keys()) && bytes.Count(c.After, []byte(model.Redacted)) > bytes.Count(c.Before, []byte(model.Redacted)) {
			return nil, "", fmt.Errorf("nothing was changed: %s holds a key that you see as %s, and this would overwrite it; "+
				"edit the other lines only", t.rel(c.Path), model.Redacted)
		}
	}
	return changes, note, err
}

// write applies changes in order, as far as it can, and returns them as they came out.
func (t *Thread) write(ctx context.Context, changes []workspace.Change, intent []change) ([]change, Result, error) {
	var made []change
	result := Result{Seen: map[string]string{}}
	for i, planned := range changes {
		after, err := t.ws.Apply(ctx, planned)
		if err != nil {
			return made, result, err
		}
		actual := intent[i]
		if !bytes.Equal(after, planned.After) {
			sent, _ := workspace.Decode(planned.After)
			saved, _ := workspace.Decode(after)
			result.Text += "\nOn saving, the editor changed the file further:\n" + workspace.Unified(actual.Path, sent, saved)
			planned.After = after
			actual = t.keepChanges([]workspace.Change{planned}, actual.Secret)[0]
		}
		made = append(made, actual)
		if t.foresees(actual) {
			result.Seen[planned.Path] = actual.After
		}
	}
	return made, result, nil
}

// foresees reports whether the model knows the whole file after its edit. An edit shows it nothing
// of what someone else has changed in the rest.
func (t *Thread) foresees(c change) bool {
	return c.Before == "" || c.Before == workspace.Version(nil) ||
		read(t.log, func(s *state) bool { return s.seen[c.Path] == c.Before })
}
