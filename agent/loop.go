package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cairn/agent/model"
)

// turn works until the model has answered, and records how that went.
func (t *Thread) turn(ctx context.Context) (stop Stop, err error) {
	run := func(ctx context.Context) (err error) {
		stop, err = t.loop(ctx)
		return err
	}
	if t.agent.WrapTurn != nil {
		err = t.agent.WrapTurn(ctx, t.ID(), run)
	} else {
		err = run(ctx)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	switch {
	case err == nil, errors.Is(err, errClosed): // a closed thread is an interrupted one
	case errors.Is(err, errStopped), errors.Is(err, context.Canceled):
		t.log.record(&ended{State: StateCancelled})
	case errors.Is(err, ErrNobodyToAsk):
		t.log.record(&ended{State: StateWaitingConfirm})
	default:
		t.log.record(&ended{State: StateFailed, Error: err.Error()})
	}
	if saveErr := t.commit(ctx); saveErr != nil {
		return "", saveErr
	}
	return stop, err
}

// loop alternates between the calls that the log holds open and the model. It keeps nothing that
// matters outside the log, so it starts a turn and continues one in the same way.
func (t *Thread) loop(ctx context.Context) (Stop, error) {
	if err := t.beginTurn(ctx); err != nil {
		return "", err
	}
	var rounds repeats
	for {
		round := read(t.log, func(s *state) []*call { return s.round })
		if err := t.runCalls(ctx); err != nil {
			return "", err
		}
		if err := rounds.add(round); err != nil {
			return "", err
		}
		if t.log.recordIf((*state).answered, &ended{State: StateCompleted}) {
			return StopEnd, nil
		}
		reply, err := t.askModel(ctx)
		if err != nil {
			return "", err
		}
		switch {
		case reply.Stop == model.Refusal:
			t.dropRefused()
			return StopRefusal, nil
		case reply.Stop == model.MaxTokens && len(reply.Message.Calls) == 0:
			t.log.record(&ended{State: StateFailed, Error: "the reply reached the model's output limit"})
			return StopMaxTokens, nil
		case reply.Stop == model.MaxTokens:
			round = read(t.log, func(s *state) []*call { return s.round })
			t.closeCalls("your reply was cut off by the output limit; make smaller calls")
			if err := rounds.add(round); err != nil {
				return "", err
			}
		case len(reply.Message.Calls) == 0 && writesCall(reply.Message.Text()):
			t.remark("The model wrote a tool call as text, so it did not run. " +
				"Turn on the server's tool parser (llama.cpp: --jinja; vLLM: --enable-auto-tool-choice).")
		}
	}
}

// beginTurn saves what began the turn, and reads what may have changed since the last one.
func (t *Thread) beginTurn(ctx context.Context) error {
	if t.parent == nil {
		t.recordChoices()
	}
	if err := t.commit(ctx); err != nil {
		return err
	}
	if t.parent == nil {
		close(t.job.Load().turning)
		now := t.refresh(ctx, func(title, text string) (bool, error) { return t.confirm(ctx, title, text) })
		if now.err != nil {
			return now.err
		}
		t.remark(now.problems...)
		t.showChoices() // the settings or another process may have changed them
	}
	t.visited, t.planned, t.offered, t.compactAt = map[string]bool{}, nil, nil, 0
	t.brief(ctx)
	if len(read(t.log, (*state).openCalls)) == 0 {
		return nil
	}
	return t.equip(ctx)
}

// dropRefused ends a turn whose messages must leave the conversation. What it had already done
// stays known, or the model might do it again.
func (t *Thread) dropRefused() {
	t.closeCalls("the reply was refused")
	done := read(t.log, (*state).lastTurn).effects()
	t.log.record(&ended{State: StateFailed, Error: "the model refused the request", Refused: true})
	if done != "" {
		t.log.record(&noted{Text: "A turn was removed from this conversation, but these effects of it remain:\n" + done})
	}
}

// closeCalls answers the open calls without running them.
func (t *Thread) closeCalls(why string) {
	for _, c := range read(t.log, (*state).openCalls) {
		t.log.record(notRun(c, why))
	}
}

func notRun(c call, why string) *finished {
	return &finished{Call: c.ID, Outcome: outcomeNotRun, Text: "Not run: " + why + "."}
}

// repeats notices a model that makes the same calls with the same results, again and again.
type repeats struct {
	last  []*call
	count int
}

func (r *repeats) add(round []*call) error {
	const most = 6
	if len(round) == 0 {
		return nil
	}
	if !slices.EqualFunc(round, r.last, sameCall) {
		r.count = 0
	}
	r.last = round
	if r.count++; r.count < most {
		return nil
	}
	return fmt.Errorf("stopped because the model repeated the same %s call %d times with the same result; "+
		"tell it what to try instead, or pick another model", round[0].Name, most)
}

func sameCall(a, b *call) bool {
	x, y := a.finished, b.finished
	// A shortened text names its call, so the whole ones are compared.
	return a.Name == b.Name && a.Args == b.Args && x.Whole == y.Whole && (x.Whole != "" || x.Text == y.Text) &&
		x.withSecrets == y.withSecrets && len(y.Changes) == 0
}

// writesCall reports whether a reply is a tool call that the server failed to parse.
func writesCall(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasSuffix(text, "</tool_call>") || strings.HasSuffix(text, "</function>") ||
		strings.HasPrefix(text, "[TOOL_CALLS]") || (strings.HasPrefix(text, `{"name"`) && strings.Contains(text, `"arguments"`))
}
