package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cairn/e2e/fakemodel"
)

// unread has the editor stop reading for a while, in which there is a great deal to show.
func unread(b *bench) {
	pause := func(t *thread, reply fakemodel.Reply, row string) (resumed time.Time) {
		t.deaf.Add(1)
		defer t.deaf.Done()
		t.reply(reply)
		time.Sleep(3 * b.n.settle)
		b.at("peak MiB meanwhile")
		b.report(row, t.peak())
		return time.Now()
	}
	piece, pieces := lines(1000), 20*b.n.large
	row := fmt.Sprintf("catching up with a reply of %d MB", pieces/1000)
	b.strain(row, func(t *thread) float64 {
		resumed := pause(t, fakemodel.Reply{Pieces: slices.Values(slices.Repeat([]string{piece}, pieces))}, row)
		took := t.stops("end_turn").Sub(resumed)
		t.sees(strings.Repeat(piece, pieces))
		t.begin()
		return ms(took)
	})
	row = fmt.Sprintf("catching up with a command that prints %s MB", number(b.n.large))
	b.strain(row, func(t *thread) float64 {
		resumed := pause(t, calls(t.shell(fmt.Sprintf("yes %s | head -c %d; echo that  was all", strings.TrimSpace(line), b.n.large*1e6))), row)
		t.awaitRequest()
		t.told("that was all")
		return ms(time.Since(resumed))
	})
}
