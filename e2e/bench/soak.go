package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"time"

	"cairn/e2e/fakemodel"
)

// soak does mixed work in one process. In each round a new thread does every chore, and one that
// lasts throughout does one. A quarter of the threads are left open, as some editors leave all.
// Closing those at the end shows what has leaked.
func soak(b *bench) {
	b.useExtended()
	b.useMCP()
	p := b.spawn()
	lasting := p.newThread()
	open := []*thread{lasting}
	began, rounds := time.Now(), 0
	workUntil := func(share float64) {
		for ; rounds < 4 || time.Since(began).Seconds() < share*b.n.soak.Seconds(); rounds++ {
			t := p.newThread()
			for i, chore := range chores {
				chore(t, i)
			}
			chores[rounds%len(chores)](lasting, rounds)
			switch rounds % 4 {
			case 0:
				open = append(open, t)
			case 1:
				t.call("session/delete")
			default:
				t.call("session/close")
			}
			command(b.dir, "git", "clean", "-fq")
			time.Sleep(b.n.rest)
		}
	}
	sample := func(when string) {
		b.at(when)
		b.report("threads so far", float64(1+rounds))
		b.report("threads open", float64(len(open)))
		p.reportVitals()
	}
	closeAll := func() {
		for _, t := range open {
			t.call("session/close")
		}
		open = nil
	}

	workUntil(0.02)
	closeAll()
	sample("warmed up")
	lasting.call("session/load")
	open = append(open, lasting)
	workUntil(0.5)
	sample("halfway")
	workUntil(1)
	sample("at the end")
	closeAll()
	sample("all closed")
}

// reportVitals asks the extended program about itself, in a thread that it then deletes.
func (p *process) reportVitals() {
	time.Sleep(3 * p.n.settle) // for parked turns and short jobs to end
	t := p.newThread()
	t.begin()
	t.step(calls(fakemodel.NewCall("vitals", object{})), "vitals: ")
	t.end()
	t.call("session/delete")
	_, text, _ := bytes.Cut(t.asking.Body, []byte("vitals: "))
	var goroutines, heap, requests, toolCalls float64
	must(fmt.Sscanf(string(text), "%f goroutines, %f bytes, %f requests, %f calls", &goroutines, &heap, &requests, &toolCalls))
	files, children := len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.cmd.Process.Pid)))), len(p.tree())-1
	log.Printf("%s: %v goroutines, %d files, %d children, %.1f MiB", p.column, goroutines, files, children, heap/(1<<20))
	p.report("model requests so far", requests)
	p.report("tool calls so far", toolCalls)
	p.report("goroutines", goroutines)
	p.report("open files", float64(files))
	p.report("child processes", float64(children))
	p.report("live heap, MiB", heap/(1<<20))
}
