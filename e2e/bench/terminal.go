package main

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"time"

	"cairn/checkpoint"
	"cairn/e2e/fakemodel"
)

// terminal has `run` read files and edit every fourth in a single turn, kills it,
// and uses the other commands on that thread.
func terminal(b *bench) {
	b.useExtended()
	for _, length := range []int{b.n.large, 10 * b.n.large} {
		b.at(number(length) + " steps")
		t := b.register()
		t.process = b.launch("run", "--mode", "accept-edits", "Work on "+t.tag).process
		t.awaitRequest()
		var reads, edits []float64
		var edited string
		for i := 0; len(reads)+len(edits) < length; i++ {
			if reads = append(reads, t.readStep(i)); i%4 == 0 {
				edits, edited = append(edits, t.editStep(i)), filepath.Base(t.file(i))
			}
		}
		b.report("`run`: one of the last read steps", reads[len(reads)*9/10:]...)
		b.report("`run`: one of the last edit steps", edits[len(edits)*9/10:]...)
		b.report("`run`: peak RSS, MiB", t.peak())
		t.kill()

		id := b.latestThread()
		b.report("`durable show`", b.launch("durable", "show", id).prints(edited))
		b.report("`trace`", b.launch("trace", id).prints(edited))
		b.report("`btw` to its request", t.asks("btw", id, "How far is it?"))
		b.report("`durable resume` to its request", t.asks("durable", "resume", id))
		command(b.dir, "git", "clean", "-fq")
	}
}

func (b *bench) latestThread() string {
	store := b.openStore()
	defer store.Close()
	threads, _, err := store.List(context.Background(), checkpoint.Filter{Cwd: b.dir, Limit: 1})
	check(err)
	return threads[0].ID
}

// launched is one of cairn's commands, under way.
type launched struct {
	*process
	printed bytes.Buffer
}

func (b *bench) launch(args ...string) *launched {
	l := &launched{}
	l.process = b.start(args, func(_ *process, stdout io.Reader) { _, _ = l.printed.ReadFrom(stdout) })
	check(l.stdin.Close())
	return l
}

// prints waits for the command to succeed with want in its output, and returns how long it ran.
func (l *launched) prints(want string) float64 {
	<-l.gone
	if err := l.cmd.Wait(); err != nil || !bytes.Contains(l.printed.Bytes(), []byte(want)) {
		l.fail("the command ended with " + l.cmd.ProcessState.String() + ", and should have printed " + want)
	}
	return ms(time.Since(l.spawned))
}

// asks runs a command that asks the model once, and returns the time to that request.
func (t *thread) asks(args ...string) float64 {
	l := t.launch(args...)
	t.process, t.turn = l.process, nil
	t.awaitRequest()
	t.reply(fakemodel.Reply{Text: "That is all."})
	l.prints("That is all.")
	return ms(t.asking.Arrived.Sub(l.spawned))
}
