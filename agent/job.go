package agent

import (
	"context"
	"errors"
	"sync"
	"time"
)

// parkTime is how long a cancelled turn waits for a side question before its commands are killed.
// An editor's "send now" is a cancel and then a prompt, and looks just like its stop button.
const parkTime = 1500 * time.Millisecond

var (
	errStopped = errors.New("stopped by the user")
	errClosed  = errors.New("the thread is closed")
)

// job is a turn or a slash command under way. It outlives the prompt that began it: a cancel
// parks it, and a side question may take it up again.
type job struct {
	session *session
	stop    context.CancelCauseFunc
	turning chan struct{} // closed once a turn has begun, which further prompts can join
	done    chan struct{}
	result  Stop // set before done closes, like err
	err     error

	mu    sync.Mutex
	shift *shift
	over  bool
}

// shift is the time in which one prompt attends a job.
type shift struct {
	ctx    context.Context
	end    context.CancelFunc
	ready  chan struct{} // closed when the job may go on
	next   chan struct{} // closed when another shift follows
	parked *time.Timer   // set once parked; stops the job
}

func newShift(ctx context.Context) *shift {
	s := &shift{ready: make(chan struct{}), next: make(chan struct{})}
	s.ctx, s.end = context.WithCancel(ctx)
	return s
}

// startJob runs work, attended by the prompt with this context.
func (s *session) startJob(prompt context.Context, work func(context.Context) (Stop, error)) *job {
	ctx, stop := context.WithCancelCause(context.WithoutCancel(prompt))
	j := &job{session: s, stop: stop, turning: make(chan struct{}), done: make(chan struct{}), shift: newShift(prompt)}
	close(j.shift.ready)
	s.view.reset()
	s.job.Store(j)
	s.agent.idle.remove(s)
	go func() {
		defer close(j.done)
		defer s.agent.idle.add(s)
		defer stop(nil)
		j.result, j.err = work(ctx)
		if cause := context.Cause(ctx); j.err != nil && cause != nil {
			j.err = cause
		}
		if errors.Is(j.err, errStopped) || errors.Is(j.err, errClosed) {
			j.result, j.err = StopCancelled, nil
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		j.over = true
		s.ws.Thaw()
		s.view.closeAll()
	}()
	return j
}

func (j *job) current() *shift {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.shift
}

// running reports whether the job is under way, and not parked.
func (j *job) running() bool {
	if j == nil {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return !j.over && j.shift.ctx.Err() == nil
}

// await returns when the job is done, or parks it when the prompt or the shift is cancelled.
func (j *job) await(prompt context.Context, s *shift) (Stop, error) {
	select {
	case <-j.done:
	case <-s.ctx.Done():
	case <-prompt.Done():
	}
	j.mu.Lock()
	cancelled := prompt.Err() != nil || s.parked != nil || !j.over
	if cancelled {
		j.park(s)
	}
	j.mu.Unlock()
	if cancelled {
		return StopCancelled, nil
	}
	<-j.done
	return j.result, j.err
}

// park silences the job and freezes its commands. The caller holds j.mu.
func (j *job) park(s *shift) {
	s.end()
	if j.over || s.parked != nil {
		return
	}
	wait := parkTime
	if j.session.opts.Batch || !j.session.ws.Freeze() {
		wait = 0
	}
	j.session.view.mute() // second, since it may wait for the editor
	s.parked = time.AfterFunc(wait, func() { j.stop(errStopped) })
}

// adopt takes up a parked job for a new prompt: its commands run again at once, and the rest
// after resume. It returns nil if the job is not parked.
func (j *job) adopt(prompt context.Context) *shift {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	old := j.shift
	if j.over || old.ctx.Err() == nil {
		return nil
	}
	if j.park(old); !old.parked.Stop() {
		return nil
	}
	j.shift = newShift(prompt)
	close(old.next)
	j.session.ws.Thaw()
	return j.shift
}

func (j *job) resume(s *shift) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if s.ctx.Err() != nil {
		return
	}
	j.session.view.unmute()
	if j.over {
		j.session.view.closeAll()
	}
	close(s.ready)
}

// attend waits while the job is parked, and returns the shift that lets it go on.
func (j *job) attend(ctx context.Context) (*shift, error) {
	for ctx.Err() == nil {
		s := j.current()
		select {
		case <-s.ready:
		case <-s.ctx.Done():
		case <-ctx.Done():
		}
		if s.ctx.Err() == nil && ctx.Err() == nil {
			return s, nil
		}
		select {
		case <-s.next:
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

// during returns a context that also ends with the shift.
func (s *shift) during(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(s.ctx, cancel)
	return ctx, func() { detach(); cancel() }
}

// persist runs f, which must be safe to repeat. A park drops it, and it starts over afterwards.
func (s *session) persist(ctx context.Context, f func(context.Context) error) error {
	for {
		shift, err := s.job.Load().attend(ctx)
		if err != nil {
			return err
		}
		attempt, cancel := shift.during(ctx)
		err = f(attempt)
		dropped := attempt.Err() != nil || shift.ctx.Err() != nil
		cancel()
		if err == nil || !dropped {
			return err
		}
	}
}
