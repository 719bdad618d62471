package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// The editor allows every call but those with one of these words in their title.
const rejected, unanswered = "to-be-rejected", "to-be-left-unanswered"

// process is a running agent, and the editor that talks to it. This editor offers neither files
// nor terminals, and answers each dialog at once.
type process struct {
	*bench
	cmd     *exec.Cmd
	spawned time.Time
	stderr  *os.File
	gone    chan struct{}  // closed at the end of its output
	deaf    sync.WaitGroup // the editor reads nothing until this is done

	writing sync.Mutex
	stdin   io.WriteCloser

	mu      sync.Mutex
	waiting []chan frame // by request id
	screens map[string]*screen
}

// frame has the parts of any ACP message that the benchmark looks at.
type frame struct {
	ID, Error json.RawMessage
	Method    string
	Params    struct {
		SessionID string
		Options   []struct{ OptionID, Kind string }
		ToolCall  struct{ Title string }
		Update    struct {
			SessionUpdate string
			Content       json.RawMessage
		}
	}
	Result struct {
		SessionID, StopReason string
		Sessions              []struct{}
	}
	at time.Time
}

// spawn starts the agent and initializes it.
func (b *bench) spawn() *process {
	p := b.start(b.argv[1:], (*process).receive)
	p.await(p.ask("initialize", object{"protocolVersion": 1, "clientCapabilities": object{}}))
	return p
}

// start runs the agent's program, and has read take all its output.
func (b *bench) start(args []string, read func(*process, io.Reader)) *process {
	p := &process{bench: b, cmd: b.command(args...), gone: make(chan struct{}), screens: map[string]*screen{}}
	p.stderr = must(os.CreateTemp(b.scratch, "stderr"))
	p.cmd.Stderr, p.stdin = p.stderr, must(p.cmd.StdinPipe())
	stdout := must(p.cmd.StdoutPipe())
	p.spawned = time.Now()
	check(p.cmd.Start())
	go func() {
		defer close(p.gone)
		read(p, stdout)
	}()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.processes = append(b.processes, p)
	return p
}

func (p *process) send(message object) {
	message["jsonrpc"] = "2.0"
	p.writing.Lock()
	defer p.writing.Unlock()
	_ = json.NewEncoder(p.stdin).Encode(message) // whoever waits for an answer sees that the agent is gone
}

func (p *process) ask(method string, params object) <-chan frame {
	answer := make(chan frame, 1)
	p.mu.Lock()
	p.waiting = append(p.waiting, answer)
	id := len(p.waiting) - 1
	p.mu.Unlock()
	p.send(object{"id": id, "method": method, "params": params})
	return answer
}

// await returns the answer to a request, which must not be an error.
func (p *process) await(answer <-chan frame) frame {
	f := p.outcome(answer)
	if f.Error != nil {
		p.fail("the agent answered " + string(f.Error))
	}
	return f
}

// refused waits for an error that holds want, and returns when it came.
func (p *process) refused(answer <-chan frame, want string) time.Time {
	f := p.outcome(answer)
	if !strings.Contains(string(f.Error), want) {
		p.fail(fmt.Sprintf("the agent's error was %q, without %q", tail(f.Error), want))
	}
	return f.at
}

func (p *process) outcome(answer <-chan frame) (f frame) {
	select {
	case f = <-answer:
	case <-p.gone:
		p.fail("the agent exited")
	case <-time.After(patience):
		p.fail("the agent did not answer")
	}
	return f
}

func (p *process) fail(why string) {
	printed, _ := os.ReadFile(p.stderr.Name())
	failf("%s\n%s", why, tail(printed))
}

func tail(text []byte) []byte { return text[max(0, len(text)-1000):] }

func (p *process) receive(stdout io.Reader) {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, 64<<10), 128<<20)
	for lines.Scan() {
		p.deaf.Wait()
		f := frame{at: time.Now()}
		if json.Unmarshal(lines.Bytes(), &f) != nil {
			continue
		}
		switch {
		case f.Method == "session/update":
			p.screen(f.Params.SessionID).show(f)
		case f.Method == "session/request_permission":
			p.choose(f)
		case f.Method == "":
			var id int
			p.mu.Lock()
			if json.Unmarshal(f.ID, &id) == nil && id < len(p.waiting) {
				p.waiting[id] <- f
			}
			p.mu.Unlock()
		case f.ID != nil:
			p.send(object{"id": f.ID, "error": object{"code": -32601, "message": "Method not found"}})
		}
	}
}

// choose answers a dialog.
func (p *process) choose(f frame) {
	kind := "allow_once"
	switch title := f.Params.ToolCall.Title; {
	case strings.Contains(title, unanswered):
		p.screen(f.Params.SessionID).waiting.Store(true)
		return
	case strings.Contains(title, rejected):
		kind = "reject_once"
	}
	for _, option := range f.Params.Options {
		if option.Kind == kind {
			p.send(object{"id": f.ID, "result": object{"outcome": object{"outcome": "selected", "optionId": option.OptionID}}})
			return
		}
	}
}

// quit lets the agent save what it has, as closing an editor does.
func (p *process) quit() {
	started := p.tree()
	_ = p.stdin.Close()
	select {
	case <-p.gone:
	case <-time.After(time.Second):
	}
	killAll(started)
	p.kill()
}

func (p *process) kill() {
	if p.cmd.ProcessState == nil {
		killAll(p.tree())
		_ = p.cmd.Wait() // it was killed
		_ = p.stderr.Close()
	}
}
