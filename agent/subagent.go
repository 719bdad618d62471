package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"cairn/agent/model"
	"cairn/agent/project"
	"cairn/checkpoint"
)

const (
	maxDepth    = 3
	maxChildren = 8

	subagentPrompt = "You are a sub-agent. Another agent gave you this task and sees only your last message: " +
		"make that a complete report, with exact paths. You cannot ask it questions."
)

// role is what sets a sub-agent apart from the thread that the user talks to.
type role struct {
	parent   *Thread
	card     string // the parent's call
	title    string
	depth    int
	profile  project.Profile
	readOnly bool
}

// mayUse reports whether the thread may have a tool. A sub-agent never has one that its parent lacks.
func (t *Thread) mayUse(tool string) bool {
	if t.parent == nil {
		return true
	}
	listed := t.profile.Tools == nil || slices.Contains(t.profile.Tools, tool) ||
		(tool == "apply_patch" && slices.Contains(t.profile.Tools, "edit_file"))
	return listed && tool != proposeTool && (!t.readOnly || !slices.Contains(editTools, tool)) && t.parent.mayUse(tool)
}

// wrap marks an update as a sub-agent's. The nil update reports the sub-agent itself.
func (t *Thread) wrap(u Update) Update {
	if t.parent == nil {
		return u
	}
	return t.asChild(StatusRunning, u)
}

func (t *Thread) asChild(status Status, u Update) Child {
	return Child{ID: t.ID(), Parent: t.parent.ID(), Card: t.card, Title: t.title, Status: status, Update: u}
}

// delegate runs a sub-agent to its end, from wherever its log stands.
func (t *Thread) delegate(ctx context.Context, c call, s *step) (*finished, error) {
	intent := cmp.Or(c.started, &started{Call: c.ID, Child: uuid.NewString()})
	child := &Thread{session: t.session, log: t.journal(intent.Child, t.log.dir), role: s.assignment.role}
	own, dismiss, err := t.enlist(ctx, child.ID())
	if err != nil {
		return nil, err
	}
	defer dismiss()
	if err := t.agent.Store.Create(ctx, checkpoint.Thread{ID: child.ID(), Owner: t.agent.User, Parent: t.ID()}); err != nil {
		return nil, &saveError{err}
	}
	// Whoever holds the parent holds its sub-agents.
	if _, err := child.log.hold(ctx, true); errors.Is(err, checkpoint.ErrDamaged) {
		return t.abandonChild(ctx, c)
	} else if err != nil {
		return nil, &saveError{err}
	}
	defer child.log.release()
	// The intent comes second, so that it proves that the parent is still held.
	t.log.record(intent)
	if err := t.commit(ctx); err != nil {
		return nil, err
	}
	read(child.log, (*state).takeTouched)

	t.view.show(child.asChild(StatusRunning, nil))
	result, err := t.invoke(own, s, func(ctx context.Context) (Result, error) { return child.work(ctx, s.assignment.prompt) })
	if err != nil && halts(ctx, err) {
		return nil, err
	}
	status := StatusCompleted
	if err != nil {
		status, err = StatusFailed, fmt.Errorf("the sub-agent did not finish: %w", err)
		if settleErr := errors.Join(child.settle(ctx), child.commit(ctx)); settleErr != nil {
			return nil, settleErr
		}
	}
	t.view.show(child.asChild(status, nil))
	done := t.finish(s, result, err)
	return done, t.inherit(ctx, done, child)
}

// enlist counts a running sub-agent, and returns the context that CancelChild ends.
func (s *session) enlist(ctx context.Context, id string) (context.Context, func(), error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.children) >= maxChildren {
		return nil, nil, fmt.Errorf("at most %d sub-agents run at once; start this one when others have finished", maxChildren)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	s.children[id] = func() { cancel(errStopped) }
	return ctx, func() {
		cancel(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.children, id)
	}, nil
}

// CancelChild stops a sub-agent and leaves its parent running. It reports whether there was one.
func (t *Thread) CancelChild(id string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	cancel, ok := t.children[id]
	if ok {
		cancel()
	}
	return ok
}

// work starts or continues a sub-agent's one turn, and returns its report.
func (t *Thread) work(ctx context.Context, task string) (Result, error) {
	status := read(t.log, func(s *state) State { return s.status })
	if status == StatePending {
		prompt := t.attach(ctx, []Block{{Text: task}}, false)
		prompt.Blocks = []shownBlock{{Block: Block{Text: task}}}
		t.log.record(prompt)
	} else if status != StateCompleted {
		// What the user accepted on continuing still waits in the root's log, for the end of its round.
		accepted := read(t.root.log, func(s *state) []string { return s.notes })
		t.log.record(&continued{Note: strings.Join(accepted, "\n")})
	}
	if status != StateCompleted {
		if _, err := t.turn(ctx); err != nil {
			return Result{}, err
		}
	}
	last := read(t.log, func(s *state) conversation { return s.conversation })
	if last.status != StateCompleted {
		return Result{}, errors.New(last.failure)
	}
	return Result{Text: last.messages[len(last.messages)-1].Text()}, nil
}

// inherit adds a sub-agent's effects and cost to the result of its call, so that the parent's log
// alone serves undo and fork.
func (t *Thread) inherit(ctx context.Context, done *finished, child *Thread) error {
	did := read(child.log, func(s *state) conversation { return s.conversation })
	done.Usage = read(child.log, func(s *state) model.Usage { return s.spent })
	done.Branch = read(child.log, func(s *state) *string { return s.switched })
	done.Changes, done.Lasting = did.changes, did.lasting
	if effects := did.effects(); done.Outcome != "" && effects != "" {
		done.Text += "\nThese effects of it remain:\n" + effects
	}
	stored := slices.DeleteFunc(slices.Clone(did.changes), func(c change) bool { return c.Secret })
	blobs, err := child.log.blobs(context.WithoutCancel(ctx), versionsOf(stored)...)
	if err != nil {
		return &saveError{err}
	}
	for _, data := range blobs {
		t.log.keep(data, false)
	}
	return nil
}

// readChild folds the log of a call's sub-agent, which is empty if that never began.
func (t *Thread) readChild(ctx context.Context, c call) (*Thread, error) {
	child := &Thread{
		session: t.session, log: t.journal(c.started.Child, t.log.dir),
		role: role{parent: t, card: c.ID, title: c.label.Title},
	}
	if err := child.log.catchUp(ctx); err != nil && !errors.Is(err, checkpoint.ErrNotFound) && !errors.Is(err, checkpoint.ErrDamaged) {
		return nil, err
	}
	return child, nil
}

// fenceChildren ends any earlier holder's leases on unfinished sub-agents. One that was asleep
// when it lost the thread could otherwise start a command for them before it notices.
func (t *Thread) fenceChildren(ctx context.Context) error {
	for _, c := range read(t.log, (*state).openCalls) {
		if c.started == nil || c.started.Child == "" {
			continue
		}
		lease, err := t.agent.Store.Acquire(ctx, c.started.Child, true)
		if errors.Is(err, checkpoint.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		lease.Release()
		child, err := t.readChild(ctx, c)
		if err == nil {
			err = child.fenceChildren(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// abandonChild closes the call of a sub-agent that will not be continued. Its own log stays as it is.
func (t *Thread) abandonChild(ctx context.Context, c call) (*finished, error) {
	child, err := t.readChild(ctx, c)
	if err == nil {
		err = child.settle(ctx)
	}
	if err != nil {
		return nil, err
	}
	done := &finished{Call: c.ID, Outcome: outcomeUnknown, Text: "The sub-agent was interrupted before it reported; it may have done part of its task."}
	return done, t.inherit(ctx, done, child)
}
