package main

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"cairn/checkpoint"
)

// longThread reads and edits in turns of a hundred steps, compacting as the default window demands.
func longThread(b *bench) {
	t, before, done := b.spawn().newThread(), b.storeSize(), 0
	for _, length := range []int{b.n.large, 10 * b.n.large} {
		var reads, edits []float64
		for done < length {
			t.begin()
			for range b.n.steps {
				reads, edits, done = append(reads, t.readStep(done)), append(edits, t.editStep(done)), done+2
			}
			t.end()
		}
		b.at(number(length) + " steps")
		b.report("read step", reads...)
		b.report("edit step", edits...)
		b.report("PSS, MiB", t.pss())
		b.report("spawn and load", b.repeat(func(int) float64 { return t.reload() })...)
		b.report("store, MB", (b.storeSize()-before)/1e6)
		b.report("`/undo` of the last turn", b.repeat(func(int) float64 { return t.undo(done - 2) })...)
		b.report("`/btw` to its request", b.repeat(func(int) float64 { return t.btw() })...)
		t.begin()
		b.report("sub-agent to its request", b.repeat(t.delegate)...)
		t.end()
	}
}

// manyThreads fills the store with copies of a thread.
func manyThreads(b *bench) {
	t := b.spawn().newThread()
	t.begin()
	t.end()
	t.quit()
	ctx, store, count := context.Background(), b.openStore(), 1
	defer store.Close()
	first := must(store.Find(ctx, t.id))
	for _, total := range []int{b.n.large, 10 * b.n.large} {
		for ; count < total; count++ {
			another := checkpoint.Thread{ID: uuid.NewString(), Owner: first.Owner, Summary: first.Summary}
			check(store.Copy(ctx, first.ID, first.Length, another))
		}
		b.at(number(total) + " threads")
		var lists []float64
		b.report("spawn to session ready", b.repeat(func(int) float64 {
			t := b.spawn().newThread()
			defer t.quit()
			sent := time.Now()
			page := t.await(t.ask("session/list", object{"cwd": b.dir}))
			if len(page.Result.Sessions) == 0 {
				failf("no threads were listed")
			}
			lists = append(lists, ms(page.at.Sub(sent)))
			return ms(t.ready.Sub(t.spawned))
		})...)
		b.report("first page of `session/list`", lists...)
		b.report("`durable list --json`, all of them", b.repeat(func(int) float64 {
			began := time.Now()
			if listed := strings.Count(string(must(b.command("durable", "list", "--json").Output())), `"id"`); listed != total {
				failf("%d of %d threads were listed", listed, total)
			}
			return ms(time.Since(began))
		})...)
		b.report("`durable show` of one, by the start of its id", b.repeat(func(int) float64 {
			return b.launch("durable", "show", t.id[:13]).prints(t.tag)
		})...)
	}
}
