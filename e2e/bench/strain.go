package main

import "cairn/e2e/fakemodel"

// strain times one job in a new process under the memory cap, and notes that process's peak. The
// job gets a thread whose turn has begun, and must leave it so: the thread has to live on.
func (b *bench) strain(row string, job func(t *thread) float64) {
	b.wrapper = []string{"prlimit", "--data=" + b.n.memoryCap}
	t := b.spawn().newThread()
	defer b.killProcesses()
	t.begin()
	took := job(t)
	b.at("ms")
	b.report(row, took)
	t.end()
	b.at("peak MiB")
	b.report(row, t.peak())
}

// callFor is a job of one call, whose result must hold want.
func callFor(call fakemodel.Reply, want string) func(*thread) float64 {
	return func(t *thread) float64 { return t.step(call, want) }
}

// promptWith is a job of one prompt, of which the model must learn want.
func promptWith(attached object, want string) func(*thread) float64 {
	return func(t *thread) float64 {
		t.end()
		sent := t.begin(attached)
		t.told(want)
		return ms(t.asking.Arrived.Sub(sent))
	}
}

// undoFiles ends the turn, times the undoing of its changes, and begins another.
func (t *thread) undoFiles() float64 {
	t.end()
	defer t.begin()
	return t.slash("/undo files")
}
