package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
)

// Agent is a `cairn acp` process and the editor's end of its connection.
type Agent struct {
	*World
	Process *Process
	// Hello is the response to initialize.
	Hello *Response

	stdin    io.WriteCloser
	writing  sync.Mutex
	reading  sync.Mutex // held while the editor reads nothing
	partial  []byte     // the start of a line from cairn
	serial   int
	frames   []Frame
	pending  map[string]*Request // by the JSON of their id
	strays   []*Response
	raw      bool // the test has sent frames of its own
	sessions map[string]*Transcript
	dialogs  []*Dialog // not answered yet
	slowAt   string    // the method whose requests wait in delayed
	delayed  []Frame
}

// Frame is a message from cairn.
type Frame struct {
	JSONRPC string
	ID      json.RawMessage
	Method  string
	Params  json.RawMessage
	Result  json.RawMessage
	Error   *Error
	Line    string `json:"-"`
}

// Error is a JSON-RPC error.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitempty"`
}

// Request is a request to cairn.
type Request struct {
	ID       int
	a        *Agent
	method   string
	session  string
	response *Response
	textFrom int    // how much the agent had said in the session when it was sent
	text     string // what it said from then until the response
}

// Response is cairn's answer to a request.
type Response struct {
	Frame
	w *World
}

// StartsAgent starts `cairn acp` and initializes it.
func (w *World) StartsAgent() *Agent {
	w.t.Helper()
	return w.Connects(w.Command("acp")).Initializes()
}

// Connects starts an agent, made with [World.Command], and sends nothing.
func (w *World) Connects(cmd *exec.Cmd) *Agent {
	w.t.Helper()
	a := &Agent{World: w, pending: map[string]*Request{}, sessions: map[string]*Transcript{}}
	var err error
	a.stdin, err = cmd.StdinPipe()
	w.must(err)
	cmd.Stdout = lineWriter{a}
	a.Process = w.Starts(cmd)
	return a
}

// Initializes sends initialize with the capabilities of the world's client.
func (a *Agent) Initializes() *Agent {
	a.t.Helper()
	a.Hello = a.Call("initialize", Args{
		"protocolVersion":    1,
		"clientCapabilities": json.RawMessage(a.setup.client.Capabilities),
		"clientInfo":         Args{"name": a.setup.client.Name, "version": a.setup.client.Version},
	}).Succeeds()
	return a
}

// Request sends a request without waiting.
func (a *Agent) Request(method string, params Args) *Request {
	r := &Request{a: a, method: method}
	r.session, _ = params["sessionId"].(string)
	a.change(func() {
		a.serial++
		r.ID = a.serial
		a.pending[fmt.Sprint(r.ID)] = r
		a.noteRequest(r)
	})
	a.write(Args{"id": r.ID, "method": method, "params": params})
	return r
}

// Call sends a request and waits for its response.
func (a *Agent) Call(method string, params Args) *Response {
	a.t.Helper()
	return a.Request(method, params).Response()
}

// Notify sends a notification.
func (a *Agent) Notify(method string, params Args) { a.write(Args{"method": method, "params": params}) }

// SendsLine sends a line as it is. What cairn answers is for [Agent.Stray].
func (a *Agent) SendsLine(line string) {
	a.change(func() { a.raw = true })
	a.writeLine([]byte(line))
}

// Stray waits for the next response that answers no [Agent.Request].
func (a *Agent) Stray() *Response {
	a.t.Helper()
	var r *Response
	a.await("a response", func() bool {
		if len(a.strays) > 0 {
			r, a.strays = a.strays[0], a.strays[1:]
		}
		return r != nil
	}, a.Process.gone)
	return r
}

// HangsUp closes cairn's input.
func (a *Agent) HangsUp() { _ = a.stdin.Close() }

// StopsReading leaves cairn's output unread until resume is called, or the test ends.
func (a *Agent) StopsReading() (resume func()) {
	a.reading.Lock()
	resume = sync.OnceFunc(a.reading.Unlock)
	a.t.Cleanup(resume)
	return resume
}

// Delays leaves cairn's requests of one method undone until resume is called.
func (a *Agent) Delays(method string) (resume func()) {
	a.change(func() { a.slowAt = method })
	return func() {
		a.change(func() {
			for _, f := range a.delayed {
				a.receiveRequest(f)
			}
			a.slowAt, a.delayed = "", nil
		})
	}
}

// Frames returns all that cairn has sent.
func (a *Agent) Frames() []Frame {
	return read(a.World, func() []Frame { return slices.Clone(a.frames) })
}

// Sent returns the requests or notifications of one method that cairn has sent.
func (a *Agent) Sent(method string) []Frame {
	return slices.DeleteFunc(a.Frames(), func(f Frame) bool { return f.Method != method })
}

// AwaitsFrame waits until cairn has sent a frame whose JSON has all of wants.
func (a *Agent) AwaitsFrame(wants ...string) Frame {
	a.t.Helper()
	i := -1
	a.await(fmt.Sprintf("a frame with %q", wants), func() bool {
		i = slices.IndexFunc(a.frames, func(f Frame) bool { return hasAll(f.Line, wants) })
		return i >= 0
	}, a.Process.gone)
	return a.Frames()[i]
}

func (a *Agent) write(message Args) {
	message["jsonrpc"] = "2.0"
	line, err := json.Marshal(message)
	if err != nil {
		panic(err) // a fault in the test
	}
	a.writeLine(line)
}

func (a *Agent) writeLine(line []byte) {
	a.writing.Lock()
	defer a.writing.Unlock()
	a.change(func() { a.note("editor >", "%.700s", line) })
	_, _ = a.stdin.Write(append(line, '\n')) // if cairn is dead, the next wait says so
}

// respond answers a request of cairn's. It does not block, so the lock may be held.
func (a *Agent) respond(id json.RawMessage, result any, failure *Error) {
	message := Args{"id": id, "result": result}
	if failure != nil {
		message = Args{"id": id, "error": failure}
	}
	go a.write(message)
}

// lineWriter receives cairn's stdout.
type lineWriter struct{ a *Agent }

func (l lineWriter) Write(data []byte) (int, error) {
	l.a.reading.Lock()
	defer l.a.reading.Unlock()
	for part := range bytes.Lines(data) {
		l.a.partial = append(l.a.partial, part...)
		if line, whole := bytes.CutSuffix(l.a.partial, []byte("\n")); whole {
			l.a.partial = nil
			l.a.receive(line)
		}
	}
	return len(data), nil
}

// Response waits for the response.
func (r *Request) Response() *Response {
	r.a.t.Helper()
	r.a.await("the response to "+r.method, func() bool { return r.response != nil }, r.a.Process.gone)
	return r.response
}

// Succeeds checks that the response is a result.
func (r *Response) Succeeds() *Response {
	r.w.t.Helper()
	if r.Error != nil {
		r.w.t.Fatalf("the request failed with %d: %s", r.Error.Code, r.Error.Message)
	}
	return r
}

// Decode checks that the response is a result, and decodes it.
func (r *Response) Decode(into any) {
	r.w.t.Helper()
	r.w.must(json.Unmarshal(r.Succeeds().Result, into))
}

// Fails checks that the response is an error with the given code, whose message has all of wants.
func (r *Response) Fails(code int, wants ...string) *Response {
	r.w.t.Helper()
	if r.Error == nil || r.Error.Code != code {
		r.w.t.Fatalf("want error %d, got %.1000s", code, r.Line)
	}
	Contains(r.w.t, "the error", r.Error.Message, wants...)
	return r
}
