package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cairn/agent/markdown"
	"cairn/agent/model"
)

// askModel gets and records the next reply. It compacts first if it must, and once more if the
// server still finds the request too long.
func (t *Thread) askModel(ctx context.Context) (reply *model.Reply, err error) {
	err = t.persist(ctx, func(ctx context.Context) error {
		if err := t.equip(ctx); err != nil {
			return err
		}
		t.update()
		if err := t.makeRoom(ctx); err != nil {
			return err
		}
		reply, err = t.stream(ctx)
		overflow := asOverflow(err)
		if overflow == nil {
			return err
		}
		t.learnWindow(overflow)
		if compactErr := t.compact(ctx, "", true); compactErr != nil {
			return fmt.Errorf("%w\n\nCompacting was tried, but %w", err, compactErr)
		}
		if reply, err = t.stream(ctx); asOverflow(err) != nil {
			return fmt.Errorf("%w %s", err, t.stillTooLong())
		}
		return err
	})
	return reply, err
}

func asOverflow(err error) *model.Error {
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Kind == model.Overflow {
		return failure
	}
	return nil
}

// request returns the request for the conversation as it stands. The caller holds the journal's lock.
func (s *state) request(ctx context.Context, log *journal, thinking string) *model.Request {
	req := &model.Request{
		Thread: log.id, Messages: slices.Clip(s.messages), Thinking: thinking,
		Blob: func(hash string) ([]byte, error) { return log.blob(ctx, hash) },
	}
	if s.prefix != nil {
		req.System, req.Tools = s.prefix.System, s.prefix.Tools
	}
	return req
}

func (t *Thread) request(ctx context.Context) *model.Request {
	thinking := t.choices().thinking()
	return read(t.log, func(s *state) *model.Request { return s.request(ctx, t.log, thinking) })
}

// stream sends the conversation, shows the reply as it comes, and records it whole.
func (t *Thread) stream(ctx context.Context) (*model.Reply, error) {
	if err := t.commit(ctx); err != nil {
		return nil, err
	}
	req, began := t.request(ctx), time.Now()
	relay := relay{id: model.NewCallID(), show: t.show}
	reply, err := t.client.Stream(ctx, req, relay.emit)
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Receipt != nil {
		t.log.record(&unanswered{
			Model: t.client.Info().Name, Thinking: req.Thinking, Receipt: failure.Receipt, Error: failure.Message, Took: time.Since(began),
		})
	}
	if err != nil {
		return nil, err
	}
	if text := reply.Message.Text(); !relay.spoke && text != "" {
		relay.emit(model.Delta{Text: text}) // middleware may answer without streaming
	}
	t.recordReply(&replied{ID: relay.id, Reply: *reply, Thinking: req.Thinking, Took: time.Since(began)})
	t.show(t.meter(t.client))
	return reply, nil
}

// relay shows the deltas of one reply.
type relay struct {
	id    string
	show  func(Update)
	spoke bool
}

func (r *relay) emit(delta model.Delta) {
	switch delta.Kind {
	case model.TextDelta, model.ThoughtDelta:
		r.spoke = r.spoke || delta.Kind == model.TextDelta
		r.show(Text{ID: r.id, Text: delta.Text, Thought: delta.Kind == model.ThoughtDelta})
	case model.RetryDelta:
		r.id, r.spoke = model.NewCallID(), false
		fallthrough
	case model.NoticeDelta:
		r.show(Notice{ID: model.NewCallID(), Text: markdown.Escape(delta.Text)})
	}
}

// recordReply plans the reply's calls, to label them and to keep secrets out of the log.
func (t *Thread) recordReply(ev *replied) {
	message := ev.Message
	stored := slices.Clone(message.Calls)
	t.planned = make(map[string]step, len(stored))
	policy := t.basePolicy()
	for i, made := range message.Calls {
		step := t.plan(made)
		t.planned[made.ID] = step
		label := step.Label
		label.Locations = slices.Clone(label.Locations)
		for i := range label.Locations {
			label.Locations[i].Path = t.rel(label.Locations[i].Path)
		}
		ev.Labels = append(ev.Labels, label)
		if step.editsSecret(policy) {
			ev.Withheld = append(ev.Withheld, made.ID)
			stored[i].Args = "{}"
		}
	}
	if len(ev.Withheld) > 0 {
		ev.withSecrets = message
		ev.Message = &model.Message{Role: message.Role, Parts: message.Parts, Calls: stored, Model: message.Model, Without: message.Without}
	}
	t.log.record(ev)
}
