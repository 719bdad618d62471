package workspace

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Job is a process that runs on after its call.
type Job struct {
	ID string
	*Process
}

// processes is what a workspace has started.
type processes struct {
	mu     sync.Mutex
	live   map[*Process]bool // true in the foreground
	jobs   []Job
	frozen bool
	// The latest stretch of time in which a command ran. It has no end while one does.
	busyFrom, busyUntil time.Time
}

func (r *processes) add(p *Process) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.live == nil {
		r.live = map[*Process]bool{}
	}
	if len(r.live) == 0 && time.Since(r.busyUntil) > reloadTime {
		r.busyFrom = time.Now()
	}
	r.live[p] = true
	if r.frozen {
		p.freeze()
	}
}

func (r *processes) remove(p *Process) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.live, p)
	r.busyUntil = time.Now()
}

// reloadTime is how long an editor may take to notice that a file has changed.
const reloadTime = 2 * time.Second

// justWrote reports whether a command may have written a file too lately for an editor to know.
func (r *processes) justWrote(modified time.Time) bool {
	const clockSlack = 10 * time.Millisecond // file times come from a coarse clock
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(modified) < reloadTime && modified.Add(clockSlack).After(r.busyFrom) &&
		(len(r.live) > 0 || modified.Before(r.busyUntil))
}

// Background makes the process a job, which is not frozen with its turn, and returns the job's id.
// Ids are random, so that one from before a restart cannot name another job.
func (p *Process) Background() string {
	const keptJobs = 16 // finished ones, whose output stays readable
	r := &p.w.running
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.live[p] {
		r.live[p] = false
	}
	p.thaw()
	extra := len(r.jobs) - len(r.live) - keptJobs
	r.jobs = slices.DeleteFunc(r.jobs, func(j Job) bool {
		if extra < 0 || !closed(j.gone) {
			return false
		}
		extra--
		return true
	})
	id := strings.ToLower(rand.Text()[:5])
	r.jobs = append(r.jobs, Job{id, p})
	return id
}

// Jobs returns the background jobs, oldest first.
func (w *Workspace) Jobs() []Job {
	w.running.mu.Lock()
	defer w.running.mu.Unlock()
	return slices.Clone(w.running.jobs)
}

// Freeze suspends the commands in the foreground and their timeouts, and any that start before
// [Workspace.Thaw]. It reports false where the system cannot do that.
func (w *Workspace) Freeze() bool {
	r := &w.running
	r.mu.Lock()
	defer r.mu.Unlock()
	r.frozen = canFreeze
	for p, foreground := range r.live {
		if foreground && r.frozen {
			p.freeze()
		}
	}
	return r.frozen
}

// Thaw lets frozen commands go on.
func (w *Workspace) Thaw() {
	r := &w.running
	r.mu.Lock()
	defer r.mu.Unlock()
	r.frozen = false
	for p := range r.live {
		p.thaw()
	}
}

func (p *Process) freeze() {
	p.frozen.Store(true)
	p.group.freeze()
}

// thaw lets the process go on, and says so again a few times: on Linux, a child that is being forked
// during both signals gets only the one that stops it. The caller holds the lock of the processes.
func (p *Process) thaw() {
	if !p.frozen.Swap(false) {
		return
	}
	p.group.thaw()
	for _, pause := range []time.Duration{20 * time.Millisecond, 200 * time.Millisecond, 2 * time.Second} {
		time.AfterFunc(pause, func() {
			p.w.running.mu.Lock()
			defer p.w.running.mu.Unlock()
			if !p.frozen.Load() {
				p.group.thaw()
			}
		})
	}
}

// KillAll kills every command, background jobs too. The workspace stays usable, and is not frozen.
func (w *Workspace) KillAll() {
	w.running.mu.Lock()
	live := maps.Clone(w.running.live)
	w.running.frozen = false
	w.running.mu.Unlock()
	for p := range live {
		p.kill()
	}
	for p := range live {
		closedWithin(p.gone, time.Second)
	}
}
