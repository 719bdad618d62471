package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cairn/agent/markdown"
	"cairn/agent/model"
	"cairn/permissions"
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
			return fmt.Errorf("%w However, %w", err, compactErr)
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

// equip opens the chosen model, gathers the tools, and starts a new prefix if they have changed.
func (t *Thread) equip(ctx context.Context) (err error) {
	if t.client, err = t.openModel(ctx); err != nil {
		return err
	}
	offer := t.host.Offer(ctx, t.window(t.client))
	if ctx.Err() != nil {
		return ctx.Err() // servers that were still starting are missing from the offer
	}
	t.remark(offer.Notices...)
	own := append(t.ownTools(), t.agent.Tools()...)
	t.tools = make(map[string]Tool, len(own)+len(offer.Tools))
	var offered []model.Tool
	for _, tool := range slices.Concat(own, offer.Tools) {
		if !t.mayUse(tool.Name) {
			continue
		}
		if _, replaced := t.tools[tool.Name]; replaced {
			offered = slices.DeleteFunc(offered, func(d model.Tool) bool { return d.Name == tool.Name })
		}
		t.tools[tool.Name] = tool
		if tool.Suits == nil || tool.Suits(t.client.Info()) {
			offered = append(offered, model.Tool{Name: tool.Name, Doc: tool.Doc, Schema: tool.Schema})
		}
	}
	if t.offered == nil || !slices.EqualFunc(offered, t.offered, sameTool) {
		t.offered = offered
		t.offer(slices.Clone(offered), own)
	}
	return nil
}

func sameTool(a, b model.Tool) bool {
	return a.Name == b.Name && a.Doc == b.Doc && bytes.Equal(a.Schema, b.Schema)
}

// offer records the tool definitions, unless the prefix has them.
func (t *Thread) offer(tools []model.Tool, own []Tool) {
	prefix := *read(t.log, func(s *state) *prefixed { return s.prefix })
	for i := range tools {
		if i < len(prefix.Tools) && sameTool(tools[i], prefix.Tools[i]) {
			continue
		}
		// The log holds JSON compacted, and a request must be the same after a restart.
		var schema bytes.Buffer
		if json.Compact(&schema, tools[i].Schema) == nil {
			tools[i].Schema = schema.Bytes()
		}
		// An upgrade that only rewords one of cairn's tools is not worth the cache.
		if i < len(prefix.Tools) && i < len(own) && slices.ContainsFunc(own, func(t Tool) bool { return t.Name == tools[i].Name }) {
			if sent := prefix.Tools[i]; sent.Name == tools[i].Name && bytes.Equal(sent.Schema, tools[i].Schema) {
				tools[i] = sent
			}
		}
	}
	if !slices.EqualFunc(tools, prefix.Tools, sameTool) {
		prefix.Tools = tools
		t.log.record(&prefix)
	}
}

// openModel returns the model that the thread is to use now.
func (t *Thread) openModel(ctx context.Context) (model.Client, error) {
	now := t.setup.Load()
	if now.Models == nil {
		return nil, now.err
	}
	name := t.choices().Model
	client, err := now.Models.Open(name)
	if err != nil && name == "" {
		// A local server may be about to name the default model.
		select {
		case <-t.discovered:
		case <-ctx.Done():
		}
		client, err = now.Models.Open(name)
	}
	if err == nil && t.agent.WrapModel != nil {
		client = t.agent.WrapModel(client)
	}
	return client, err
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

// editsSecret reports whether a call's arguments may hold lines of a secret file. An edit that is
// malformed has no paths, so any word of it counts as one.
func (s step) editsSecret(policy *permissions.Policy) bool {
	if s.err != nil && slices.Contains(editTools, s.made.Name) {
		words := strings.FieldsFunc(s.made.Args, func(r rune) bool { return strings.ContainsRune(" \n\"\\", r) })
		return slices.ContainsFunc(words, permissions.SecretName)
	}
	return s.Action.Kind == permissions.Edit && slices.ContainsFunc(s.Action.Paths, policy.Secret)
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
		ev.Message = &model.Message{Role: message.Role, Parts: message.Parts, Calls: stored, Model: message.Model}
	}
	t.log.record(ev)
}
