package main

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// parallel has many threads read and edit at once, in one process and then each in its own.
func parallel(b *bench) {
	p := b.spawn()
	for _, count := range []int{max(1, b.n.steps/5), 2 * b.n.steps} {
		row := fmt.Sprintf("%d threads in one process", count)
		b.at("steps a second")
		b.report(row, b.together(count, p.newThread))
		b.at("PSS in MiB")
		b.report(row, p.pss())
	}
	counts := []int{max(2, b.n.steps/3)}
	if b.database != "" {
		counts = append(counts, b.n.steps)
	}
	b.at("steps a second")
	for _, count := range counts {
		b.report(fmt.Sprintf("%d processes on one store", count), b.together(count, func() *thread { return b.spawn().newThread() }))
		b.killProcesses()
	}
}

func (b *bench) together(count int, open func() *thread) (stepsPerSecond float64) {
	var threads []*thread
	for range count {
		threads = append(threads, open())
	}
	var all errgroup.Group
	began, pairs := time.Now(), 2*b.n.repeats
	for _, t := range threads {
		all.Go(func() error {
			return attempt(func() {
				t.begin()
				times(pairs, func(i int) float64 { return t.readStep(i) + t.editStep(i) })
				t.end()
			})
		})
	}
	check(all.Wait())
	return float64(2*pairs*count) / time.Since(began).Seconds()
}

// distant puts Postgres 20 ms away.
func distant(b *bench) {
	if b.database == "" {
		return
	}
	var trips atomic.Int64
	location, proxy := delayed(b.database, 20*time.Millisecond, &trips)
	defer proxy.Close()
	b.env = append(slices.Clip(b.env), "CAIRN_DATABASE_URL="+location)
	measure := func(name string, step func(int) float64) {
		var counts []float64
		b.column = "ms"
		b.report(name, b.repeat(func(i int) float64 {
			before := trips.Load()
			took := step(i)
			counts = append(counts, float64(trips.Load()-before))
			return took
		})...)
		b.column = "round trips"
		b.report(name, counts...)
	}
	t := b.spawn().newThread()
	t.begin()
	measure("read step", t.readStep)
	measure("command step (`echo`)", t.commandStep)
	measure("edit step with a dialog", t.editStep)
	t.end()
}
