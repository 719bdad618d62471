package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// limits tries those of the limits that guard memory. The tests have the others.
func limits(b *bench) {
	const mib = 1 << 20
	file := filepath.Join(b.dir, "large.txt")
	writeFile(file, lines(16*mib-100)+"state: before\n")
	b.strain("edit a file of 16 MiB, and `/undo`", func(t *thread) float64 {
		took := t.step(t.edit(file, "state: before", "state: after"), "")
		expectFile(file, "state: after")
		defer expectFile(file, "state: before")
		return took + t.undoFiles()
	})
	b.strain("replace all its lines", func(t *thread) float64 {
		defer expectFile(file, "a line of unusual length\nstate")
		return t.step(calls(tool("edit_file", "path", "old_string", "ordinary", "new_string", "unusual", "replace_all", true)(file)), "")
	})
	writeFile(file, strings.Repeat("x", 16*mib+1))
	b.strain("edit a file past that", callFor(b.edit(file, "x", "y"), "16 MiB"))
	check(os.Remove(file))

	b.strain("a command changes 80 MiB of files, of which 64 are kept", callFor(calls(b.shell(
		fmt.Sprintf("for i in $(seq 20); do head -c %d /dev/urandom >$i.bin; done", 4*mib))), "Exit code 0"))
	command(b.dir, "git", "clean", "-fq")
	b.strain("a frame past 64 MiB", func(t *thread) float64 {
		t.end()
		text := strings.Repeat("x", 64*mib)
		sent := time.Now()
		t.say(text)
		defer t.begin()
		return ms(t.refused(t.turn, "64 MiB").Sub(sent))
	})
	b.useMCP()
	b.strain("an MCP result past 64 MiB", callFor(mcpCall(object{"size": 64*mib*16/17 + 100}), "64 MiB"))
}
