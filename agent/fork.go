package agent

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"cairn/agent/markdown"
	"cairn/checkpoint"
)

// fork copies the thread as far as it is stored. It needs no lease, so it works on a thread that
// is held by another process, or damaged.
func (t *Thread) fork(ctx context.Context, _ input) (string, error) {
	err := t.log.catchUp(ctx)
	damaged := errors.Is(err, checkpoint.ErrDamaged)
	if err != nil && !damaged {
		return "", err
	}
	if t.busy() {
		return "Wait for the turn to end, or stop it, and then `/fork`.", nil
	}
	length := read(t.log, func(s *state) int64 { return s.length })
	if read(t.log, func(s *state) bool { return s.title == "" }) {
		return "There is nothing to fork yet.", nil
	}
	info := checkpoint.Thread{ID: uuid.NewString(), Owner: t.agent.User}
	info.Cwd = t.log.dir
	if err := t.agent.Store.Copy(ctx, t.ID(), length, info); err != nil {
		return "", err
	}
	// What the original still has to do stays its own, or it would be done twice.
	copied := &Thread{session: t.session, log: t.journal(info.ID, t.log.dir)}
	if _, err := copied.log.hold(ctx, false); err != nil {
		return "", err
	}
	defer copied.log.release()
	if damaged {
		copied.doubtOpenCalls()
	}
	if err := copied.settle(ctx); err != nil {
		return "", err
	}
	if damaged {
		copied.log.record(&noted{Text: "The rest of this conversation was lost. The work may have gone further than it shows, so check before you repeat anything."})
	}
	copied.log.record(&forked{From: t.ID(), Foreign: t.foreign()})
	if err := copied.log.commit(ctx, func([]entry) {}); err != nil {
		return "", err
	}
	return "Forked into thread " + markdown.Code(info.ID) + ". Open it from the history, where its title ends in “(fork)”. " +
		"Both threads work on the same files.", nil
}

// doubtOpenCalls closes the calls that seem not to have started, in a log whose end is missing.
func (t *Thread) doubtOpenCalls() {
	for _, c := range read(t.log, (*state).openCalls) {
		if c.started == nil {
			t.log.record(&finished{Call: c.ID, Outcome: outcomeUnknown, Text: unknownOutcome})
		}
	}
}
