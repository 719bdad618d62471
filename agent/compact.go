package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cairn/agent/model"
)

// makeRoom compacts when the request leaves too little of the window for a reply and its results.
func (t *Thread) makeRoom(ctx context.Context) error {
	info, window := t.client.Info(), t.window(t.client)
	full := window - max(min(window/4, max(32_000, info.MaxOutput)), min(info.Cap, window/2))
	if t.used(window) <= max(full, t.compactAt) {
		return nil
	}
	err := t.compact(ctx, "", false)
	if err != nil && halts(ctx, err) {
		return err
	}
	if err != nil && !errors.Is(err, errNothingToCompact) {
		t.remark(err.Error())
	}
	// If that did not help, wait for the conversation to grow. The server says when it is too late.
	if t.compactAt = 0; t.used(window) > full {
		t.compactAt = t.used(window) + window/10
	}
	return nil
}

var errNothingToCompact = errors.New("there is nothing left to compact; send a shorter message, or pick a model with a larger window")

// compact replaces the earlier part of the conversation, for the model, with a recap. If forced,
// it does so even when the conversation is short.
func (t *Thread) compact(ctx context.Context, focus string, forced bool) error {
	window := t.window(t.client)
	before := read(t.log, func(s *state) conversation { return s.snapshot() })
	cut := before.cut(min(20_000, window/5), forced)
	if cut == 0 {
		return errNothingToCompact
	}
	t.show(Notice{ID: model.NewCallID(), Text: "Compacting the conversation…"})
	ev, err := t.summarize(ctx, focus, window)
	if err != nil {
		return fmt.Errorf("the conversation could not be compacted, and is unchanged: %w", err)
	}
	ev.Cut, ev.Recap = cut, before.recap(ev.Summary, cut, window)
	t.log.record(ev)
	if err := t.commit(ctx); err != nil {
		return err
	}
	t.show(t.meter(t.client))
	return nil
}

// cut returns how many messages to replace so that about keep tokens stay whole, or 0 if there is
// nothing to gain. It parts no call from its result, and keeps a prompt that has no answer yet.
func (c *conversation) cut(keep int, forced bool) int {
	cut, kept := len(c.messages), 0
	for i, m := range slices.Backward(c.messages) {
		if kept += tokensOf(m); kept > keep {
			break
		}
		if m.Role != model.ToolRole {
			cut = i
		}
	}
	least := 1
	if c.summary != "" {
		least = 2 // the first message is a recap already
	}
	if cut < least && forced {
		cut = len(c.messages)
	}
	isReply := func(m *model.Message) bool { return m.Role == model.Assistant }
	if c.promptAt > 0 || c.summary == "" {
		if !slices.ContainsFunc(c.messages[min(c.promptAt, len(c.messages)):], isReply) {
			cut = min(cut, c.promptAt)
		}
	}
	if cut < least {
		return 0
	}
	return cut
}

const summaryAsk = `Write a summary of the conversation so far, for yourself to carry on from once it is gone. Call no tools.
Cover what is finished (say that it is), what is under way, decisions and their reasons, facts learned about the code with exact paths and names, errors met, and the next step.
The user's messages, the instructions, the plan and the list of changed files are kept apart: do not repeat them, and add no rules. Fold in any earlier summary. Use at most %d words.`

// summarize asks for a summary on the cached prefix or, where that does not fit, of an abridged
// transcript.
func (t *Thread) summarize(ctx context.Context, focus string, window int) (*compacted, error) {
	budget := min(4_000, window/10)
	ask := fmt.Sprintf(summaryAsk, budget/2)
	if focus != "" {
		ask += "\nThe user asks you to focus on: " + focus
	}
	whole, began := t.request(ctx), time.Now()
	ev := &compacted{Ask: reminder(ask), Model: t.client.Info().Name, Thinking: whole.Thinking}
	firstRoom := window * bytesPerToken / 2
	if t.used(window)+max(budget, t.client.Info().Cap) > window {
		ev.Room = firstRoom
	}
	notices := relay{show: t.show}
	for tries := 1; ; tries++ {
		reply, err := t.client.Stream(ctx, ev.request(whole), func(delta model.Delta) {
			if delta.Kind == model.RetryDelta {
				notices.emit(delta)
			}
		})
		// Some servers ignore a ban on calls; the transcript goes without tools.
		called := err == nil && len(reply.Message.Calls) > 0 && ev.Room == 0
		if (called || asOverflow(err) != nil) && tries < 5 {
			ev.Room = cmp.Or(ev.Room/2, firstRoom)
			continue
		}
		if err != nil {
			return nil, err
		}
		ev.Summary = shorten(strings.TrimSpace(reply.Message.Text()), budget*bytesPerToken, "")
		if ev.Summary == "" || reply.Stop == model.Refusal {
			return nil, errors.New("the model wrote no summary")
		}
		ev.Usage, ev.Receipt, ev.Took = reply.Usage, reply.Receipt, time.Since(began)
		return ev, nil
	}
}

// request returns the request for the summary, given that for the conversation.
func (e *compacted) request(whole *model.Request) *model.Request {
	req := *whole
	if e.Room > 0 {
		req.Tools, req.Messages = nil, []*model.Message{userMessage(abridged(whole.Messages, e.Room) + "\n\n" + e.Ask)}
	} else {
		req.NoCalls, req.Messages = true, append(slices.Clip(req.Messages), userMessage(e.Ask))
	}
	return &req
}

// abridged returns the conversation as a text of about room bytes, in which long messages are cut most.
func abridged(messages []*model.Message, room int) string {
	share := max(200, room/max(1, len(messages)))
	var b strings.Builder
	for i, m := range messages {
		limit := share
		if i == 0 {
			limit = max(share, room/4) // the first request, or the last recap
		}
		fmt.Fprintf(&b, "[%s] %s\n", m.Role, shorten(m.Text(), limit, ""))
		for _, made := range m.Calls {
			fmt.Fprintf(&b, "[call] %s %s\n", made.Name, shorten(made.Args, share/2, ""))
		}
	}
	return "<conversation>\n" + shorten(b.String(), room, "") + "</conversation>"
}

// compactNow is the slash command.
func (t *Thread) compactNow(ctx context.Context, in input) (Stop, error) {
	if err := t.settle(ctx); err != nil {
		return "", err
	}
	err := t.persist(ctx, func(ctx context.Context) (err error) {
		if t.client, err = t.openModel(ctx); err != nil {
			return err
		}
		return t.compact(ctx, in.argument, true)
	})
	if errors.Is(err, errNothingToCompact) {
		t.answer("There is nothing to compact.")
		err = nil
	}
	return StopEnd, errors.Join(err, t.commit(ctx))
}
