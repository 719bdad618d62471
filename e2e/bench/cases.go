package main

import "time"

// sizes say how much work the cases are.
type sizes struct {
	repeats    int           // of what is timed as a whole
	steps      int           // the unit of a thread: twice as many reads, and as many commands and edits
	deltas     int           // in one reply
	settle     time.Duration // before memory is read
	tree       string        // the part of Go's source tree to search
	large      int           // the unit of the scale cases
	memoryCap  string        // in bytes, for the huge cases
	soak, rest time.Duration // in all, and between two rounds
}

var (
	fullSize = sizes{
		repeats: 5, steps: 50, deltas: 20_000, settle: time.Second, tree: ".", large: 1000, memoryCap: "1073741824", rest: 5 * time.Second,
	}
	// The race detector needs more than any cap.
	quickSize = sizes{repeats: 1, steps: 2, deltas: 100, tree: "bufio", large: 2, memoryCap: "unlimited"}
)

const capped = ", with each process capped at 1 GiB by `prlimit --data`"

type benchCase struct {
	name string
	run  func(*bench)
	heading
}

const milliseconds = "ms, unless stated"

var sideBySide = heading{"Side by side", milliseconds}

// standardCases suit any agent.
var standardCases = []benchCase{
	{"start", start, sideBySide}, {"steps", steps, sideBySide}, {"stream", stream, sideBySide}, {"grep", grep, sideBySide},
}

// scaleCases use cairn's own commands. Most are measured at two sizes, to show what grows.
var scaleCases = []benchCase{
	{"long", longThread, heading{"A long thread, of reads and edits in turns of 100 steps", milliseconds}},
	{"terminal", terminal, heading{"One long turn in a terminal, by a program built on the Go API", milliseconds}},
	{"many", manyThreads, heading{"Many threads in the store", milliseconds}},
	{"repository", repositories, heading{"A large repository, of 1 kB files", milliseconds}},
	{"parallel", parallel, heading{"Work at once, with the model and the editor on the same cores", ""}},
	{"distant", distant, heading{"With Postgres 20 ms away", ""}},
	{"files", hugeFiles, heading{"Huge files" + capped, ""}},
	{"input", hugeInput, heading{"Huge input" + capped, ""}},
	{"limits", limits, heading{"Input at a limit, and just past it" + capped, ""}},
	{"unread", unread, heading{"An editor that stops reading" + capped, ""}},
}
