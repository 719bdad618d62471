package workspace

import (
	"context"
	"time"
)

const (
	tick = 100 * time.Millisecond
	// drainTime is how long output is awaited from what a shell left running, such as tee.
	drainTime = 100 * time.Millisecond
)

// Wait waits for the shell to end, and reports false if the context or the timeout ends first.
// Time spent frozen does not count. If progress is set, it gets the output as a terminal would,
// throttled; a command that ends at once sends it nothing.
func (p *Process) Wait(ctx context.Context, timeout time.Duration, progress func(string)) bool {
	defer p.spool.close()
	feed := feed{out: &p.out, send: progress}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	// Counting ticks leaves out the time that a laptop sleeps, too.
	for timeout > 0 {
		select {
		case <-p.exited:
			closedWithin(p.drained, drainTime)
			p.spool.saveEnd(&p.out)
			feed.finish()
			return true
		case <-ctx.Done():
			return false
		case <-ticker.C:
			p.spool.saveEnd(&p.out)
			if !p.frozen.Load() {
				timeout -= tick
				feed.tick()
			}
		}
	}
	feed.finish()
	return false
}

// feed sends live output at a rate that an editor can draw.
type feed struct {
	out   *output
	send  func(string)
	pos   int64
	sent  int
	ticks int
}

func (f *feed) tick() {
	const generous = 1 << 20 // after this much, the card only shows signs of life
	f.ticks++
	if f.sent < generous {
		f.flush(32 << 10)
	} else if f.ticks%20 == 0 {
		f.flush(512)
	}
}

func (f *feed) finish() {
	if f.sent > 0 {
		f.flush(32 << 10)
	}
}

func (f *feed) flush(limit int) {
	var text []byte
	if text, f.pos = f.out.since(f.pos, 0, limit); len(text) > 0 && f.send != nil {
		f.sent += len(text)
		f.send(valid(string(text)))
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func closedWithin(c <-chan struct{}, d time.Duration) bool {
	select {
	case <-c:
		return true
	case <-time.After(d):
		return false
	}
}
