package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"cairn/e2e/fakemcp"
	"cairn/e2e/fakemodel"
)

// patience is how long any one thing may take.
const patience = time.Minute

// bench is one agent in one case: an empty HOME, an empty repository and a model of its own.
type bench struct {
	agent
	n       sizes
	results *results
	heading heading
	column  string
	wrapper []string // starts the agent
	servers []object // of MCP, which the editor passes on
	shared  string   // lasts for the whole run
	scratch string
	home    string
	dir     string
	model   *fakemodel.Server

	mu        sync.Mutex
	threads   map[string]*thread // by tag
	processes []*process
}

func newBench(a agent, root string, n sizes, results *results) *bench {
	b := &bench{agent: a, n: n, results: results, column: a.name, servers: []object{}, shared: root, threads: map[string]*thread{}}
	b.scratch = must(os.MkdirTemp(root, ""))
	b.home, b.dir = filepath.Join(b.scratch, "home"), filepath.Join(b.scratch, "project")
	check(os.Mkdir(b.home, 0o700))
	command("", "git", "init", "-q", b.dir)
	b.model = fakemodel.Start(fakemodel.Options{Unread: true}, b.route)
	for name, text := range a.files {
		writeFile(filepath.Join(b.home, name), b.expand(text))
	}
	return b
}

func (b *bench) close() {
	b.killProcesses()
	b.model.Close()
	_ = os.RemoveAll(b.scratch) // the run's root goes in any case
}

func (b *bench) killProcesses() {
	for _, p := range b.processes {
		p.kill()
	}
	b.processes = nil
}

// useExtended puts the program in ./extended in cairn's place.
func (b *bench) useExtended() { b.argv = []string{b.extended(), "acp"} }

func (b *bench) expand(text string) string { return strings.ReplaceAll(text, "MODEL_URL", b.model.URL) }

// command prepares the agent's program, with nothing of this process's environment but PATH.
func (b *bench) command(args ...string) *exec.Cmd {
	argv := slices.Concat(b.wrapper, b.argv[:1], args)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = b.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.home, "SHELL=/bin/bash", "LANG=C.UTF-8",
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(b.home, "no-bus"),
	}
	for _, variable := range b.env {
		cmd.Env = append(cmd.Env, b.expand(variable))
	}
	return cmd
}

// exchange is a request that waits for its reply.
type exchange struct {
	*fakemodel.Request
	reply chan fakemodel.Reply
}

// route hands a request to the thread whose tag it holds. One that cannot call tools asks for a
// title or a summary, and is answered here.
func (b *bench) route(r *fakemodel.Request) fakemodel.Reply {
	_, tag, _ := bytes.Cut(r.Body, []byte(tagPrefix))
	tag, _, _ = bytes.Cut(tag, []byte("."))
	b.mu.Lock()
	t := b.threads[tagPrefix+string(tag)+"."]
	b.mu.Unlock()
	if t == nil {
		return fakemodel.Reply{Text: "Benchmark"}
	}
	offered := bytes.Contains(r.Body, fmt.Appendf(nil, `"name":%q`, b.shell("").Name))
	if !offered || bytes.Contains(r.Body, []byte(`"tool_choice":"none"`)) {
		return fakemodel.Reply{Text: "Notes on " + t.tag}
	}
	e := exchange{r, make(chan fakemodel.Reply, 1)}
	select {
	case t.requests <- e:
	case <-r.Context.Done():
	}
	select {
	case reply := <-e.reply:
		return reply
	case <-r.Context.Done():
		return fakemodel.Reply{}
	}
}

// at sends further reports to a column of that name, and not to the agent's.
func (b *bench) at(column string) {
	if b.column = column; b.database != "" {
		b.column += ", Postgres"
	}
}

// report puts the median of the samples in a row.
func (b *bench) report(row string, samples ...float64) {
	b.results.add(b.heading, row, b.column, median(samples))
}

// useMCP gives each further thread an MCP server, whose one tool does what [mcpCall] orders.
func (b *bench) useMCP() {
	program, args := fakemcp.Script{Tools: []fakemcp.Tool{{Name: "do"}}}.Command()
	b.servers = []object{{"name": "fake", "command": program, "args": args, "env": []object{}}}
}

func mcpCall(order object) fakemodel.Reply { return calls(fakemodel.NewCall("mcp__fake__do", order)) }

// repeat returns a sample from each run of f.
func (b *bench) repeat(f func(i int) float64) []float64 { return times(b.n.repeats, f) }

func times(count int, f func(i int) float64) []float64 {
	samples := make([]float64, count)
	for i := range samples {
		samples[i] = f(i)
	}
	return samples
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func writeFile(path, text string) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(text), 0o644))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func expectFile(path, want string) {
	if text := string(must(os.ReadFile(path))); !strings.Contains(text, want) {
		failf("%s lacks %q", path, want)
	}
}

// command runs a program of the benchmark's own, and returns what it printed.
func command(dir string, argv ...string) string {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		failf("%s: %w", strings.Join(argv, " "), err)
	}
	return strings.TrimSpace(string(out))
}
