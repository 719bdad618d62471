package main

import (
	"bytes"
	"fmt"
	"time"

	"cairn/e2e/fakemodel"
)

const tagPrefix = "bench-thread-"

// thread is an ACP session, of which the benchmark plays both ends: the user and the model.
type thread struct {
	*process
	id       string
	ready    time.Time // when it was opened
	number   int
	tag      string // is in each prompt, so that the model can tell the threads apart
	requests chan exchange
	asking   exchange     // the request that the model has yet to answer
	turn     <-chan frame // the answer to the latest prompt
	answers  int
}

func (p *process) newThread() *thread {
	opened := p.await(p.ask("session/new", object{"cwd": p.dir, "mcpServers": p.servers}))
	t := p.register()
	t.process, t.id, t.ready = p, opened.Result.SessionID, opened.at
	return t
}

// register returns a thread that the model knows, and that has no process yet.
func (b *bench) register() *thread {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := &thread{number: len(b.threads), requests: make(chan exchange)}
	t.tag = fmt.Sprintf("%s%d.", tagPrefix, t.number)
	b.threads[t.tag] = t
	return t
}

// reload loads the thread in a new process, and returns the time from spawning that to the end of the replay.
func (t *thread) reload() float64 {
	t.quit()
	t.process = t.spawn()
	t.ready = t.call("session/load")
	return ms(max(t.ready.Sub(t.spawned), t.sees(t.answer()).Sub(t.spawned)))
}

// call loads, closes or deletes the session, and returns when that was done.
func (t *thread) call(method string) time.Time {
	return t.await(t.ask(method, object{"sessionId": t.id, "cwd": t.dir, "mcpServers": t.servers})).at
}

// say sends a prompt, and returns when it did.
func (t *thread) say(text string, attached ...object) time.Time {
	sent := time.Now()
	t.turn = t.ask("session/prompt", object{"sessionId": t.id, "prompt": append([]object{{"type": "text", "text": text}}, attached...)})
	return sent
}

// slash runs a slash command that needs no model, and returns how long it took.
func (t *thread) slash(command string) float64 {
	sent := t.say(command)
	return ms(t.stops("end_turn").Sub(sent))
}

// begin sends a prompt and waits until the model has it. It returns when the prompt was sent.
func (t *thread) begin(attached ...object) time.Time {
	sent := t.say("Carry on with "+t.tag, attached...)
	t.awaitRequest()
	return sent
}

func (t *thread) awaitRequest() {
	select {
	case t.asking = <-t.requests:
	case f := <-t.turn:
		t.fail(fmt.Sprintf("the turn ended early: %s%s\n%s", f.Result.StopReason, f.Error, tail(t.screen(t.id).text)))
	case <-t.gone:
		t.fail("the agent exited")
	case <-time.After(patience):
		t.fail("no request reached the model")
	}
}

// reply has the model answer, and returns when it did.
func (t *thread) reply(reply fakemodel.Reply) time.Time {
	sent := time.Now()
	t.asking.reply <- reply
	return sent
}

// end has the model end the turn, and returns when its words reached the editor.
func (t *thread) end() time.Time {
	t.answers++
	t.reply(fakemodel.Reply{Text: t.answer()})
	t.stops("end_turn")
	return t.sees(t.answer())
}

func (t *thread) answer() string { return fmt.Sprintf("That was turn %d.", t.answers) }

// stops waits for the end of the turn, and returns when it came.
func (t *thread) stops(reason string) time.Time {
	f := t.await(t.turn)
	if f.Result.StopReason != reason {
		t.fail(fmt.Sprintf("the turn stopped with %q, not %q", f.Result.StopReason, reason))
	}
	return f.at
}

// stall has the model fall silent in the middle of a reply.
func (t *thread) stall(i int) {
	words := fmt.Sprintf("Stalling, take %d.", i)
	t.reply(fakemodel.Reply{Text: words + "\n", Stall: true})
	t.sees(words)
}

// cancel stops the turn, and returns how long that took.
func (t *thread) cancel() float64 {
	sent := time.Now()
	t.send(object{"method": "session/cancel", "params": object{"sessionId": t.id}})
	return ms(t.stops("cancelled").Sub(sent))
}

// sees waits for text from the agent, and returns when it arrived.
func (t *thread) sees(text string) (at time.Time) {
	t.until(fmt.Sprintf("the text %.80q", text), func() (found bool) {
		at, found = t.screen(t.id).find(text)
		return found
	})
	return at
}

func (t *thread) until(what string, done func() bool) {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.fail(fmt.Sprintf("waited in vain for %s, and saw\n%s", what, tail(t.screen(t.id).text)))
		}
	}
}

// step returns the time from the model sending a call to its getting the result, which must hold want.
func (t *thread) step(call fakemodel.Reply, want string) float64 {
	sent := t.reply(call)
	t.awaitRequest()
	t.told(want)
	return ms(t.asking.Arrived.Sub(sent))
}

// told checks the request that waits for its reply.
func (t *thread) told(want string) {
	if !bytes.Contains(t.asking.Body, []byte(want)) {
		t.fail(fmt.Sprintf("the model was not told %q, but\n%s", want, tail(t.asking.Body)))
	}
}
