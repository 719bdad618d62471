package acp

import (
	"context"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"cairn/agent"
)

type promptParams struct {
	Prompt []contentBlock
	Meta   struct {
		Steering struct{ IdleBehavior string }
	} `json:"_meta"`
}

// turn ties steering messages, which are answered on arrival, to the prompts that are open. A
// prompt is not answered before they are over, since nothing may be shown after its response.
type turn struct {
	mu      sync.Mutex
	prompts int
	steered []<-chan struct{}
}

func (t *turn) enter() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prompts++
}

// join adds a steering message to the open prompts, if there are any.
func (t *turn) join(over <-chan struct{}) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.prompts > 0 {
		t.steered = append(t.steered, over)
	}
	return t.prompts > 0
}

// leave ends a prompt. The last one waits for the steering messages.
func (t *turn) leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.prompts == 1 && len(t.steered) > 0 {
		over := t.steered[0]
		t.steered = t.steered[1:]
		t.mu.Unlock()
		<-over
		t.mu.Lock()
	}
	t.prompts--
}

func (c *conn) readPrompt(r *request) (s *session, params promptParams, blocks []agent.Block, err error) {
	if err = r.decode(&params); err != nil {
		return nil, params, nil, err
	}
	if s, err = c.session(r); err != nil {
		return nil, params, nil, err
	}
	r.params = nil // they may be large, and a turn is long
	blocks, err = readBlocks(params.Prompt)
	return s, params, blocks, err
}

func (c *conn) prompt(ctx context.Context, r *request) error {
	s, _, blocks, err := c.readPrompt(r)
	if err != nil {
		return err
	}
	s.running.Add(1)
	defer s.running.Done()
	s.resend.stop()
	s.view.introduce(s.thread.Commands())
	stop, err := s.carry(func() (agent.Stop, error) { return c.run(ctx, r, s, blocks) })
	r.reply(sdk.PromptResponse{StopReason: sdk.StopReason(stop)}, err)
	return nil
}

// carry runs a prompt as one that steering messages may join.
func (s *session) carry(run func() (agent.Stop, error)) (agent.Stop, error) {
	s.turn.enter()
	defer s.turn.leave()
	return run()
}

// steer hands a message to the running turn, or starts a turn that no prompt waits for.
func (c *conn) steer(ctx context.Context, r *request) error {
	s, params, blocks, err := c.readPrompt(r)
	if err != nil {
		return err
	}
	s.running.Add(1)
	defer s.running.Done()
	over := make(chan struct{})
	defer close(over)
	run := func() (agent.Stop, error) { return c.run(ctx, r, s, blocks) }
	switch {
	case s.turn.join(over):
		r.reply(map[string]string{"outcome": "injected"}, nil)
		_, err = run()
	case params.Meta.Steering.IdleBehavior == "promptRequired":
		r.reply(map[string]string{"outcome": "promptRequired", "reason": "noRunningTurn"}, nil)
	default:
		r.reply(map[string]string{"outcome": "startedNewTurn"}, nil)
		_, err = s.carry(run)
	}
	return err
}

// run gives a message to the thread and waits until it has been dealt with.
func (c *conn) run(ctx context.Context, r *request, s *session, blocks []agent.Block) (agent.Stop, error) {
	if c.alive.Err() != nil {
		return agent.StopCancelled, nil
	}
	defer context.AfterFunc(s.open, r.cancel)()
	s.view.userSpoke()
	wait := s.thread.Begin(ctx, blocks)
	r.place.leave()
	stop, err := wait()
	if ctx.Err() != nil || c.alive.Err() != nil || stop == agent.StopCancelled {
		return agent.StopCancelled, nil
	}
	s.view.conclude(stop, err)
	return stop, err
}

// cancelSession stops the prompts of a session, or the work of one sub-agent.
func (c *conn) cancelSession(id string) {
	for _, s := range c.openSessions() {
		if s.id == id {
			s.view.expectCancel("")
		} else if id != "" && s.view.expectCancel(id) {
			c.spawn(func() { s.thread.CancelChild(id) })
		}
	}
	c.cancelRequests(func(r *request) bool {
		return r.session == id && (r.Method == sdk.AgentMethodSessionPrompt || r.Method == methodSteer)
	})
}
