package agent

import (
	"slices"
	"sync"
	"sync/atomic"
)

// view passes updates to the front end, one at a time. It knows which cards are open, so that it
// can close them when a prompt is answered and show them again when a parked turn goes on.
type view struct {
	front Frontend
	// replaying makes the cards of sub-agents bring their histories along.
	replaying atomic.Bool

	mu     sync.Mutex
	open   []Update        // cards and sub-agents under way, oldest first
	failed map[string]bool // cards closed before their calls had a result
	muted  bool
	yields int      // side answers being streamed, for which the turn's text waits
	held   []Update // what waits for either

	liveMu sync.Mutex // unlike mu, never held while the front end is waited for
	live   []Update   // output that waits for mu
}

// lock takes mu, and shows the live output that came first.
func (v *view) lock() {
	v.mu.Lock()
	v.liveMu.Lock()
	live := v.live
	v.live = nil
	v.liveMu.Unlock()
	for _, u := range live {
		v.pass(u)
	}
}

// showSoon is show without the wait, for a caller that has a running command to time.
func (v *view) showSoon(u Update) {
	v.liveMu.Lock()
	defer v.liveMu.Unlock()
	if v.live = append(v.live, u); len(v.live) == 1 {
		go func() {
			v.lock()
			v.mu.Unlock()
		}()
	}
}

// show presents an update of the job under way.
func (v *view) show(u Update) {
	v.lock()
	defer v.mu.Unlock()
	v.pass(u)
}

func (v *view) pass(u Update) {
	if _, isText := u.(Text); v.muted || (isText && v.yields > 0) {
		v.held = append(v.held, u)
		return
	}
	v.flush()
	v.send(u)
}

// showNow presents an update that belongs to no job.
func (v *view) showNow(u Update) {
	v.lock()
	defer v.mu.Unlock()
	if id, status := standing(u); status == StatusFailed {
		v.markFailed(id)
	}
	v.front.Show(u)
}

func (v *view) flush() {
	for _, u := range v.held {
		v.send(u)
	}
	v.held = nil
}

func (v *view) send(u Update) {
	if id, status := standing(u); id != "" {
		if status == StatusFailed && v.failed[id] {
			return
		}
		delete(v.failed, id)
		i := slices.IndexFunc(v.open, func(open Update) bool { other, _ := standing(open); return other == id })
		switch final := status == StatusCompleted || status == StatusFailed; {
		case final && i >= 0:
			v.open = slices.Delete(v.open, i, i+1)
		case i >= 0:
			v.open[i] = u
		case !final:
			v.open = append(v.open, u)
		}
	}
	v.front.Show(u)
}

// standing returns the id and status of the card or sub-agent that an update is about, if any.
func standing(u Update) (string, Status) {
	switch u := u.(type) {
	case Card:
		return u.ID, u.Status
	case Child:
		if u.Update == nil {
			return u.ID, u.Status
		}
		return standing(u.Update)
	}
	return "", ""
}

// halted returns the update that closes an open card or sub-agent.
func halted(u Update) Update {
	switch u := u.(type) {
	case Card:
		u.Text = "Stopped."
		if u.Status == StatusPending {
			u.Text = "Not run."
		}
		u.Status = StatusFailed
		return u
	case Child:
		if u.Update == nil {
			u.Status = StatusFailed
		} else {
			u.Update = halted(u.Update)
		}
		return u
	}
	return u
}

func (v *view) markFailed(id string) {
	if v.failed == nil {
		v.failed = map[string]bool{}
	}
	v.failed[id] = true
}

// halt closes all that is open, and returns it.
func (v *view) halt() []Update {
	v.flush()
	open := v.open
	v.open = nil
	for _, u := range slices.Backward(open) {
		id, _ := standing(u)
		v.markFailed(id)
		v.front.Show(halted(u))
	}
	return open
}

func (v *view) closeAll() {
	v.lock()
	defer v.mu.Unlock()
	if !v.muted {
		v.halt()
	}
}

// mute closes all that is open, and holds back what follows.
func (v *view) mute() {
	v.lock()
	defer v.mu.Unlock()
	if !v.muted {
		v.held, v.muted = v.halt(), true
	}
}

// unmute opens again what mute closed, and shows what has happened since.
func (v *view) unmute() {
	v.lock()
	defer v.mu.Unlock()
	v.muted = false
	v.flush()
}

// reset forgets what a stopped job did not get to show.
func (v *view) reset() {
	v.lock()
	defer v.mu.Unlock()
	v.muted, v.held = false, nil
}

// yield holds the turn's text back until the returned function is called.
func (v *view) yield() func() {
	v.lock()
	defer v.mu.Unlock()
	v.yields++
	return func() {
		v.lock()
		defer v.mu.Unlock()
		if v.yields--; v.yields == 0 && !v.muted {
			v.flush()
		}
	}
}
