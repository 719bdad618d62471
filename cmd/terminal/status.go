package terminal

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"cairn/agent/workspace"
)

// status is a few lines below the transcript that say what is going on, and then vanish. The
// cursor rests at their start, so erasing them takes no counting.
type status struct {
	out      *Stream
	timer    *time.Timer // nil when stopped
	since    time.Time
	activity string
	output   string
	drawn    bool
}

const (
	statusPace   = 100 * time.Millisecond
	statusLines  = 5
	statusMargin = 14 // columns for the spinner and the time
)

func (p *Printer) startStatus() {
	if !p.progress.Live {
		return
	}
	s := &p.status
	*s = status{out: p.progress, since: time.Now()}
	s.timer = time.AfterFunc(statusPace, func() {
		p.update(func() {
			if s.timer == nil {
				return
			}
			if !p.asking && p.midLine == nil {
				s.draw()
			}
			s.timer.Reset(statusPace)
		})
	})
}

func (s *status) show(activity, output string) {
	if activity != s.activity {
		s.since = time.Now()
	}
	s.activity, s.output = activity, output
}

func (s *status) draw() {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	took := time.Since(s.since)
	width := max(s.out.width(), statusMargin+1)
	var text string
	if last, _ := tail(Safe(workspace.Clean(s.output)), statusLines); last != "" {
		for line := range strings.SplitSeq(last, "\n") {
			text += Shorten("  │ "+line, width) + "\n"
		}
	}
	text += fmt.Sprintf("%c %s (%s)", frames[int(took/statusPace)%len(frames)],
		Shorten(cmp.Or(s.activity, "Working"), width-statusMargin), took.Truncate(time.Second))
	// With wrapping off, each line takes one row, even with tabs and wide characters in it.
	const wrapOff, wrapOn, up = "\x1b[?7l", "\x1b[?7h", "\x1b[A"
	s.out.Printf("%s", eraseBelow+wrapOff+s.out.Paint(Dim, text)+wrapOn+"\r"+strings.Repeat(up, strings.Count(text, "\n")))
	s.drawn = true
}

const eraseBelow = "\r\x1b[J"

func (s *status) erase() {
	if s.drawn {
		s.out.Printf(eraseBelow)
		s.drawn = false
	}
}

func (s *status) stop() {
	s.erase()
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
}
