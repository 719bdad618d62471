package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cairn/e2e/fakemodel"
)

// start times new processes, after one that has made the agent's files.
func start(b *bench) {
	var ready, spoke []float64
	for range 1 + b.n.repeats {
		t := b.spawn().newThread()
		t.begin()
		ready, spoke = append(ready, ms(t.ready.Sub(t.spawned))), append(spoke, ms(t.end().Sub(t.spawned)))
		t.quit()
	}
	b.report("spawn to session ready", ready[1:]...)
	b.report("spawn to first token", spoke[1:]...)

	t := b.spawn().newThread()
	time.Sleep(b.n.settle)
	b.report("PSS idle, MiB", t.pss())
	t.begin()
	b.report("first request, kB", float64(len(t.asking.Body))/1000)
	t.end()
	b.report("prompt to first token, warm", times(4*b.n.repeats, func(int) float64 {
		sent := t.begin()
		return ms(t.end().Sub(sent))
	})...)
	b.report("cancel a stalled stream", times(2*b.n.repeats, func(i int) float64 {
		t.begin()
		t.stall(i)
		return t.cancel()
	})...)
}

// steps times the tools in one long turn, and then the loading of its thread.
func steps(b *bench) {
	n := b.n.steps
	t := b.spawn().newThread()
	t.begin()
	before := t.cpu()
	b.report("read step", times(2*n, t.readStep)...)
	b.report("command step (`echo`)", times(n, t.commandStep)...)
	b.report("edit step", times(n, t.editStep)...)
	b.report(fmt.Sprintf("CPU for those %d steps", 4*n), ms(t.cpu()-before))
	t.end()
	time.Sleep(b.n.settle)
	b.report(fmt.Sprintf("PSS after %d steps, MiB", 4*n), t.pss())

	t.begin()
	b.report("command step that writes a file", times(n/2, t.writingStep)...)
	times(2*n-n/2, func(i int) float64 { return t.readStep(2*n + i) })
	t.end()
	b.report(fmt.Sprintf("spawn and load %d steps", 6*n), b.repeat(func(int) float64 { return t.reload() })...)
	b.report("tool calls in that replay", float64(t.screen(t.id).cards))
}

// stream times text on its way to the editor: a flood of it, and then words at a fast model's pace.
func stream(b *bench) {
	words := make([]string, b.n.deltas)
	for i := range words {
		words[i] = fmt.Sprintf(" w%d", i)
	}
	p := b.spawn()
	var cpu []float64
	b.report(number(len(words))+" deltas, wall", b.repeat(func(int) float64 {
		t := p.newThread()
		t.begin()
		flood := fakemodel.Reply{SSE: t.asking.Render(fakemodel.Reply{Pieces: slices.Values(words)})}
		before := p.cpu()
		sent := t.reply(flood)
		took := t.stops("end_turn").Sub(sent)
		cpu = append(cpu, ms(p.cpu()-before))
		t.sees(strings.TrimSpace(strings.Join(words, "")))
		return ms(took)
	})...)
	b.report(number(len(words))+" deltas, CPU", cpu...)

	t := p.newThread()
	t.begin()
	count := 4 * b.n.steps
	sent := make(chan time.Time, count)
	word := func(i int) string { return fmt.Sprintf("(word %d)", i) }
	t.reply(fakemodel.Reply{Pieces: func(yield func(string) bool) {
		for i := range count {
			time.Sleep(5 * time.Millisecond)
			if sent <- time.Now(); !yield(word(i)) {
				return
			}
		}
	}})
	t.stops("end_turn")
	delays := times(count, func(i int) float64 { return ms(t.sees(word(i)).Sub(<-sent)) })
	b.report("delay of a delta at 200 a second, 95th percentile", quantile(delays, 0.95))
}

// grep searches a copy of Go's source tree, each time for another rare name.
func grep(b *bench) {
	b.dir = filepath.Join(b.shared, "go")
	if !exists(b.dir) {
		check(os.CopyFS(b.dir, os.DirFS(filepath.Join(command("", "go", "env", "GOROOT"), "src", b.n.tree))))
		command("", "sync")
	}
	searches := []struct{ pattern, want string }{
		{"func NewReaderSize", "size int) *Reader"},
		{"func ScanWords", "atEOF bool"},
		{"ErrAdvanceTooFar", "advance count beyond input"},
		{"func NewWriterS[a-z]+", "size int) *Writer"},
		{"ErrInvalidUnreadRune", "invalid use of UnreadRune"},
	}
	t := b.spawn().newThread()
	t.begin()
	b.report("grep of Go's source tree", b.repeat(func(i int) float64 { return t.grepStep(searches[i].pattern, searches[i].want) })...)
	t.end()
}
