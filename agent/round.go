package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"cairn/agent/markdown"
	"cairn/agent/model"
	"cairn/agent/workspace"
	"cairn/permissions"
)

// step is a planned call.
type step struct {
	Step
	call   *Call
	made   model.Call
	err    error // why the call cannot run
	passed bool  // the gate has let it through
}

func (t *Thread) plan(made model.Call) (s step) {
	s = step{made: made, call: &Call{
		ID: made.ID, Workspace: t.ws, Policy: t.basePolicy(), Limit: t.resultLimit(), thread: t,
	}}
	defer func() { s.Title = cmp.Or(s.Title, made.Name) }()
	defer t.survive(&s.err)
	tool, known := t.tools[made.Name]
	switch {
	case !known:
		s.err = fmt.Errorf("there is no tool named %q; use one of: %s",
			made.Name, strings.Join(slices.Sorted(maps.Keys(t.tools)), ", "))
	case !json.Valid([]byte(made.Args)):
		s.err = errors.New("not run: the arguments are not valid JSON, perhaps because they were cut off; send the call again")
	default:
		s.Step, s.err = tool.Plan(s.call, json.RawMessage(made.Args))
	}
	s.Action.Tool = cmp.Or(s.Action.Tool, made.Name)
	if s.Action.Args == nil {
		s.Action.Args = json.RawMessage(made.Args)
	}
	if s.Action.Kind == permissions.Call {
		s.Action.ReadOnly = s.Action.ReadOnly || s.Effect == Reads
		s.Detail = cmp.Or(s.Detail, markdown.Fence("json", made.Args))
	}
	return s
}

// survive turns a tool's panic into its error.
func (t *Thread) survive(err *error) {
	if cause := recover(); cause != nil {
		t.agent.Log.Error("a tool panicked", zap.Any("cause", cause), zap.Stack("stack"))
		*err = fmt.Errorf("the tool crashed: %v", cause)
	}
}

// runCalls runs the open calls. Those that act run in order, and the others between them together.
// If it fails, the calls that have no result stay open.
func (t *Thread) runCalls(ctx context.Context) error {
	var together errgroup.Group
	var steps []*step
	defer func() {
		for _, s := range steps {
			if s.passed {
				t.visit(s.Action.Paths)
			}
		}
	}()
	for _, c := range read(t.log, (*state).openCalls) {
		s, ok := t.planned[c.ID]
		if !ok {
			s = t.plan(c.Call)
		}
		steps = append(steps, &s)
		if s.Effect != Acts {
			together.Go(func() error { return t.runCall(ctx, c, &s) })
			continue
		}
		if err := together.Wait(); err != nil {
			return err
		}
		if err := t.runCall(ctx, c, &s); err != nil {
			return err
		}
	}
	return together.Wait()
}

// runCall takes one call through the gate, runs it, and records its result.
func (t *Thread) runCall(ctx context.Context, c call, s *step) error {
	began := time.Now()
	var result *finished
	var err error
	switch {
	case c.started != nil && (c.started.Child == "" || s.err != nil):
		result, err = t.reconcile(ctx, c, true)
	case c.withheld:
		result = notRun(c, "its arguments were bound for a secret file and so were not stored; send the call again")
	case s.err != nil:
		err = s.err
	case s.Edit != nil:
		result, err = t.edit(ctx, s)
	default:
		if err = t.gate(ctx, s, nil); err == nil {
			began = time.Now()
			result, err = t.run(ctx, c, s)
		}
	}
	if err != nil {
		if halts(ctx, err) {
			return err
		}
		result = t.finish(s, Result{}, err)
	}
	result.Took = time.Since(cmp.Or(s.call.approved, began))
	t.log.record(result)
	return t.commit(ctx)
}

// halts reports whether an error stops the turn, as opposed to failing one call.
func halts(ctx context.Context, err error) bool {
	_, unsaved := errors.AsType[*saveError](err)
	return unsaved || ctx.Err() != nil || errors.Is(err, ErrNobodyToAsk)
}

// run runs a step that has passed the gate.
func (t *Thread) run(ctx context.Context, c call, s *step) (*finished, error) {
	switch s.Effect {
	case delegates:
		return t.delegate(ctx, c, s)
	case Acts:
		return t.act(ctx, s)
	}
	if kind := s.Action.Kind; s.call.approved.IsZero() && (kind == permissions.Read || kind == permissions.Internal) {
		// Nothing depends on a quick local read, so it is stored and shown once, with its result.
		slow := time.AfterFunc(30*time.Millisecond, func() { _ = t.commit(ctx) }) // the next commit reports a failure
		defer slow.Stop()
	} else if err := t.commit(ctx); err != nil {
		return nil, err
	}
	var result Result
	err := t.persist(ctx, func(ctx context.Context) (err error) {
		result, err = t.invoke(ctx, s, s.Run)
		return cmp.Or(ctx.Err(), err)
	})
	if err != nil {
		return nil, err
	}
	return t.finish(s, result, nil), nil
}

// act runs a step that must not run twice.
func (t *Thread) act(ctx context.Context, s *step) (*finished, error) {
	isCommand := s.Action.Kind == permissions.Command
	harmless := s.call.Verdict.ReadOnly || s.Action.ReadOnly || s.Action.Kind == permissions.Internal
	var tracker *workspace.Tracker
	if isCommand && !harmless {
		var err error
		if tracker, err = t.ws.Track(ctx); err != nil {
			t.agent.Log.Warn("cannot track a command's changes", zap.Error(err))
		}
	}
	shift, err := t.job.Load().attend(ctx)
	if err != nil {
		return nil, err
	}
	t.log.record(&started{Call: s.call.ID, Harmless: harmless})
	if err := t.commit(ctx); err != nil {
		return nil, err
	}
	// A park freezes a command. Anything else it can only cancel.
	running := ctx
	if isCommand {
		if _, err := t.job.Load().attend(ctx); err != nil {
			return notRun(call{Call: s.made}, "the user stopped the turn first"), nil
		}
	} else {
		var cancel context.CancelFunc
		running, cancel = shift.during(ctx)
		defer cancel()
	}
	var branch string
	if !harmless {
		branch = permissions.Branch(t.opts.Dir)
	}
	result, err := t.invoke(running, s, s.Run)
	cut := running.Err() != nil && (err != nil || result.Failed || (isCommand && result.Exit == nil))
	if cut {
		result, err = Result{Text: strings.TrimSpace(result.Text + "\n" + unknownOutcome)}, nil
	}
	done := t.finish(s, result, err)
	if cut {
		done.Outcome = outcomeUnknown
	}
	if !harmless {
		t.noteEffects(context.WithoutCancel(ctx), s, tracker, done)
		if now := permissions.Branch(t.opts.Dir); now != branch {
			done.Branch = &now
		}
	}
	return done, nil
}

// noteEffects adds to a result what its call did to files, and what undo will not reach.
func (t *Thread) noteEffects(ctx context.Context, s *step, tracker *workspace.Tracker, done *finished) {
	what := markdown.Code(titleOf(s.Title))
	if tracker != nil {
		// An edit by a parallel sub-agent is wholly before this look at the files, or wholly after.
		t.editing.Lock()
		defer t.editing.Unlock()
		changes, untracked, err := tracker.Changes(ctx)
		if err == nil {
			done.Changes = t.keepChanges(changes, s.call.Verdict.Secret)
			done.Lasting = []string{"anything else that " + what + " did (ignored files, git history, other systems)"}
			for _, path := range untracked {
				done.Lasting = append(done.Lasting, markdown.Code(t.rel(path))+", changed by "+what)
			}
			return
		}
		t.agent.Log.Warn("cannot track a command's changes", zap.Error(err))
	}
	done.Lasting = []string{"whatever " + what + " did"}
}

// invoke runs a step's work inside the agent's middleware.
func (t *Thread) invoke(ctx context.Context, s *step, work func(context.Context) (Result, error)) (result Result, err error) {
	defer t.survive(&err)
	if t.agent.WrapTool == nil {
		return work(ctx)
	}
	return t.agent.WrapTool(func(ctx context.Context, _ model.Call) (Result, error) { return work(ctx) })(ctx, s.made)
}
