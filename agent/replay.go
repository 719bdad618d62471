package agent

import (
	"context"
	"strings"

	"go.uber.org/zap"

	"cairn/agent/markdown"
	"cairn/checkpoint"
)

// Replay shows the whole history and, if its last turn is unfinished, how to go on. It runs nothing.
func (t *Thread) Replay(ctx context.Context) error {
	info, err := t.replay(ctx)
	if err == nil {
		t.showStanding(info)
	}
	return err
}

func (t *Thread) replay(ctx context.Context) (checkpoint.Thread, error) {
	info, err := t.agent.Store.Find(ctx, t.ID())
	if err != nil {
		return info, err
	}
	t.view.replaying.Store(true)
	defer t.view.replaying.Store(false)
	t.replayTranscript(ctx, info.Holder != "")
	now := read(t.log, func(s *state) state { return *s })
	if now.title != "" {
		t.view.showNow(Title{Text: now.title, Time: now.updated})
	}
	if len(now.todos) > 0 {
		t.view.showNow(Plan{Todos: now.todos})
	}
	if models := t.setup.Load().Models; models != nil && now.prefix != nil {
		if client, err := models.Open(t.choices().Model); err == nil {
			t.view.showNow(t.meter(client))
		}
	}
	return info, nil
}

func (t *Thread) replayTranscript(ctx context.Context, held bool) {
	entries := read(t.log, func(s *state) []entry {
		s.touched = nil
		return frozen(s.transcript)
	})
	status := read(t.root.log, func(s *state) State { return s.status })
	for _, e := range entries {
		// Nobody will finish these calls, so they are shown as recovery is going to find them.
		if c, ok := e.(*call); ok && c.finished == nil && !held {
			if c.started != nil {
				c.finished = &finished{Outcome: outcomeUnknown, Text: shorten(t.interrupted(*c), t.resultLimit(), "")}
			} else if status == StateCancelled || status == StateFailed {
				c.finished = notRun(*c, "the turn was stopped first")
			}
		}
	}
	t.present(ctx, entries, true, func(u Update) { t.view.showNow(t.wrap(u)) })
}

// replayChild shows a sub-agent's history under its card.
func (t *Thread) replayChild(ctx context.Context, c *call, card Card) {
	child, err := t.readChild(ctx, *c)
	if err != nil {
		t.agent.Log.Warn("a sub-agent's history is left out", zap.Error(err))
		return
	}
	final := card.Status
	card.Status, card.Text = StatusRunning, ""
	t.view.showNow(t.wrap(card))
	t.view.showNow(child.asChild(StatusRunning, nil))
	child.replayTranscript(ctx, c.finished == nil)
	if c.finished != nil {
		t.view.showNow(child.asChild(final, nil))
	}
}

// showStanding tells the user of a turn that is unfinished.
func (t *Thread) showStanding(info checkpoint.Thread) {
	var text string
	switch now := StateOf(info); {
	case t.damage != nil:
		text = "The rest of this thread cannot be read: " + markdown.Escape(t.damage.Error()) + ". `/fork` starts a new thread from this part."
	case !read(t.log, (*state).unfinished):
		return
	case info.Holder != "":
		text = "This thread is running in " + markdown.Escape(info.Holder) + ". `/continue` offers to take it over."
	default:
		how := map[State]string{StateCancelled: "was cancelled", StateFailed: "failed"}[now]
		if how == "" {
			how = "was interrupted"
		}
		resume := "`/continue`"
		if t.opts.Batch {
			resume = markdown.Code("cairn durable resume " + t.ID())
		}
		text = "This turn " + how + ". " + strings.Replace(read(t.log, (*state).standing), "The turn", "It", 1) + " " + resume + " carries on."
	}
	t.view.showNow(read(t.log, func(s *state) Notice { return Notice{ID: s.notice("").ID + "-standing", Text: text} }))
}

// Watch replays the thread, and then follows the process that holds it until the turn ends.
func (t *Thread) Watch(ctx context.Context) error {
	info, err := t.replay(ctx)
	for err == nil {
		// The holder is looked up first, so that its last events are not missed.
		if err = t.log.catchUp(ctx); err != nil {
			break
		}
		t.present(ctx, read(t.log, (*state).takeTouched), true, t.view.showNow)
		if info.Holder == "" {
			t.showStanding(info)
			break
		}
		if err = t.agent.Store.Wait(ctx, t.ID(), read(t.log, func(s *state) int64 { return s.length })); err == nil {
			info, err = t.agent.Store.Find(ctx, t.ID())
		}
	}
	return err
}
