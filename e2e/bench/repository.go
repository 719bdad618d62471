package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// repositories are of two sizes, and serve both databases.
func repositories(b *bench) {
	for _, files := range []int{50 * b.n.large, 200 * b.n.large} {
		if b.dir = filepath.Join(b.shared, fmt.Sprint(files)); !exists(b.dir) {
			fillRepository(b.dir, files)
		}
		b.at(number(files) + " files")
		repository(b)
	}
}

// repository works among many committed files, is killed, and is resumed from the command line.
func repository(b *bench) {
	defer command(b.dir, "git", "clean", "-fq")
	var t *thread
	b.report("spawn to first token", b.repeat(func(int) float64 {
		t = b.spawn().newThread()
		t.begin()
		return ms(t.end().Sub(t.spawned))
	})...)
	t.begin()
	b.report("glob", b.repeat(func(i int) float64 {
		return t.step(calls(tool("glob", "pattern")(fmt.Sprintf("**/rare%d.*", i))), fmt.Sprintf("rare%d.txt", i))
	})...)
	b.report("grep", b.repeat(func(i int) float64 {
		return t.grepStep(fmt.Sprintf("needle %d", i), fmt.Sprintf("needle %d in hay", i))
	})...)
	b.report("command step (`echo`)", b.repeat(t.commandStep)...)
	b.report("command step that writes a file", b.repeat(t.writingStep)...)
	b.report("one `git status`, for comparison", b.repeat(func(int) float64 {
		began := time.Now()
		command(b.dir, "git", "--no-optional-locks", "status", "--porcelain", "-uall")
		return ms(time.Since(began))
	})...)
	changed := 6 * b.n.steps
	times(changed, func(i int) float64 { return t.readStep(i) + t.editStep(i) })
	t.kill()
	b.report(fmt.Sprintf("`durable resume` to its request, %d files changed", changed), t.asks("durable", "resume", t.id))
}

func fillRepository(dir string, files int) {
	command("", "git", "init", "-q", dir)
	for i := range files {
		name, text := fmt.Sprintf("file%d.txt", i%50), strings.Repeat(line, 40)
		if i < 10 {
			name, text = fmt.Sprintf("rare%d.txt", i), fmt.Sprintf("needle %d in hay\n", i)
		}
		writeFile(filepath.Join(dir, fmt.Sprint(i/2500), fmt.Sprint(i/50), name), text)
	}
	time.Sleep(time.Second) // git reads a file again at each status if it is as new as the index
	command(dir, "git", "add", ".")
	command(dir, "git", "-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0", "commit", "-qm", "Fill")
	command("", "sync")
}
