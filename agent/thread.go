package agent

import (
	"context"
	"errors"
	"fmt"

	"cairn/agent/markdown"
	"cairn/agent/model"
	"cairn/checkpoint"
	"cairn/permissions"
)

// Thread is an open conversation. Its methods are safe for concurrent use.
type Thread struct {
	*session
	log    *journal
	damage error // why only a part of the log could be read
	role         // what sets a sub-agent apart

	// Only the goroutine that runs the turn uses the rest.
	client    model.Client
	tools     map[string]Tool
	offered   []model.Tool    // the definitions that the prefix was last compared with
	planned   map[string]step // the calls of the last reply
	visited   map[string]bool // folders whose instructions were looked for in this turn
	pending   []noted         // for the model, once the round is over
	compactAt int             // after a compaction that did not help, the size at which to try again
}

// Stop says why a prompt has ended.
type Stop string

// The reasons.
const (
	StopEnd       Stop = "end_turn"
	StopCancelled Stop = "cancelled"
	StopMaxTokens Stop = "max_tokens"
	StopRefusal   Stop = "refusal"
)

// ID names the thread.
func (t *Thread) ID() string { return t.log.id }

// Prompt runs a prompt or a slash command to its end. When ctx ends it returns [StopCancelled] at
// once, with every card closed, and shows nothing more.
//
// During a turn, a prompt joins that turn between two rounds of tools, and "/btw" is answered
// beside it. Errors that callers tell apart are [ErrNobodyToAsk], [*ChangedError],
// [*checkpoint.HeldError] and [*model.Error].
func (t *Thread) Prompt(ctx context.Context, blocks []Block) (Stop, error) {
	return t.Begin(ctx, blocks)()
}

// Begin is Prompt in two halves. Prompts take effect in the order of the calls to Begin, which
// does not block.
func (t *Thread) Begin(ctx context.Context, blocks []Block) (wait func() (Stop, error)) {
	admitted := make(chan struct{})
	t.mu.Lock()
	ahead := t.admitted
	t.admitted = admitted
	t.mu.Unlock()

	var stop Stop
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		<-ahead
		finish := t.admit(ctx, blocks)
		close(admitted)
		if stop, err = finish(); ctx.Err() != nil {
			stop, err = StopCancelled, nil
		}
	}()
	return func() (Stop, error) {
		<-done
		return stop, err
	}
}

// admit finds a prompt its place: beside the job under way, inside it, or after it. It returns
// the rest of the prompt's work.
func (t *Thread) admit(ctx context.Context, blocks []Block) func() (Stop, error) {
	in := parseInput(blocks)
	own, isOwn := ownCommand(in.command)
	if own.beside != nil {
		return own.beside(t, ctx, in)
	}
	if j := t.job.Load(); j != nil {
		if !isOwn && t.steer(ctx, j, in) {
			shift := j.current()
			return func() (Stop, error) { return j.await(ctx, shift) }
		}
		select {
		case <-j.done:
		case <-j.current().ctx.Done():
			j.stop(errStopped)
			<-j.done
		case <-ctx.Done():
			return stopped
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return stopped
	}
	j := t.startJob(ctx, func(ctx context.Context) (Stop, error) {
		return t.holding(ctx, func() (Stop, error) {
			if isOwn {
				return own.run(t, ctx, in)
			}
			return t.startTurn(ctx, in)
		})
	})
	shift := j.current()
	return func() (Stop, error) { return j.await(ctx, shift) }
}

func stopped() (Stop, error) { return StopCancelled, nil }

// steer queues a prompt in the job's turn, and reports whether that was still possible.
func (t *Thread) steer(ctx context.Context, j *job, in input) bool {
	select {
	case <-j.turning:
	case <-j.done:
	case <-j.current().ctx.Done():
	}
	if !j.running() {
		return false
	}
	if _, err := t.log.hold(ctx, false); err != nil {
		return false
	}
	defer t.log.release()
	prompt, err := t.compose(ctx, in)
	if err != nil {
		return false // it gets a turn of its own, which reports the error
	}
	prompt.Queued = true
	return t.log.recordIf(func(s *state) bool { return s.status == StateRunning }, prompt) && t.commit(ctx) == nil
}

// holding runs work under the thread's lease, and stops the job if that is lost.
func (t *Thread) holding(ctx context.Context, work func() (Stop, error)) (Stop, error) {
	lost, err := t.log.hold(ctx, t.opts.TakeOver)
	if held, ok := errors.AsType[*checkpoint.HeldError](err); ok && !t.opts.Batch {
		yes, askErr := t.confirm(ctx, "Take this thread over?", fmt.Sprintf(
			"It is running in %s. Taking it over stops that process's work on it.", markdown.Escape(held.Holder)))
		if askErr != nil {
			return "", askErr
		}
		if !yes {
			t.answer("The thread stays with " + markdown.Escape(held.Holder) +
				", and your message was not sent. `/fork` starts a thread of your own from here.")
			return StopEnd, nil
		}
		lost, err = t.log.hold(ctx, true)
	}
	if errors.Is(err, checkpoint.ErrDamaged) {
		return "", fmt.Errorf("%w; /fork starts a new thread from its intact part", err)
	}
	if err != nil {
		return "", err
	}
	defer t.log.release()
	if err := t.fenceChildren(ctx); err != nil {
		return "", err
	}

	j, over := t.job.Load(), make(chan struct{})
	defer close(over)
	go func() {
		select {
		case <-lost:
			j.stop(&saveError{checkpoint.ErrFenced})
			t.ws.KillAll()
		case <-over:
		}
	}()
	t.present(ctx, read(t.log, (*state).takeTouched), true, t.show) // what other processes have done
	return work()
}

// startTurn begins a turn with a prompt.
func (t *Thread) startTurn(ctx context.Context, in input) (Stop, error) {
	t.learnKey(ctx)
	prompt, err := t.compose(ctx, in)
	if err != nil {
		return "", err
	}
	if err := t.settle(ctx); err != nil {
		return "", err
	}
	prompt.User, prompt.ExtraDirs, prompt.Branch = t.agent.User, t.opts.ExtraDirs, permissions.Branch(t.opts.Dir)
	t.log.record(prompt)
	return t.turn(ctx)
}

// busy reports whether a prompt would join a turn under way.
func (t *Thread) busy() bool { return t.job.Load().running() }

// Close stops the thread's work, commands and servers. A turn under way can be continued later.
func (t *Thread) Close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.closing()
	if j := t.job.Load(); j != nil {
		cause := errClosed
		if !j.running() {
			cause = errStopped
		}
		j.stop(cause)
		<-j.done
	}
	t.agent.idle.remove(t.session)
	t.ws.KillAll()
	t.host.Close()
}

// commit stores what has been recorded and shows it.
func (t *Thread) commit(ctx context.Context) error {
	return t.log.commit(ctx, func(touched []entry) {
		t.present(context.WithoutCancel(ctx), touched, false, t.show)
		for _, e := range touched {
			if c, ok := e.(*call); ok && c.finished != nil && c.label.Kind == KindExecute {
				t.ws.DropSpool(c.ID) // the log has its output now
			}
		}
	})
}

func (t *Thread) show(u Update) { t.view.show(t.wrap(u)) }

// notify shows a remark beside the work.
func (t *Thread) notify(text string) { t.show(Notice{ID: model.NewCallID(), Text: text}) }

// answer shows the answer to a slash command.
func (t *Thread) answer(text string) { t.show(Notice{ID: model.NewCallID(), Text: text, Answer: true}) }
