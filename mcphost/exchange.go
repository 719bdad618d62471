package mcphost

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client"

	"cairn/agent"
)

const (
	defaultTimeout = 2 * time.Minute
	progressEvery  = 100 * time.Millisecond
)

// exchange is one request on the user's or the model's behalf, from sending to its final result.
type exchange struct {
	call      *agent.Call     // nil for a slash command
	ctx       context.Context // ends with the exchange
	reply     reply           // with malformed, set by the wire
	malformed error

	mu      sync.Mutex
	clock   *time.Timer // runs while no form is open
	forms   int
	shownAt time.Time
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	e, _ := ctx.Value(exchangeKey{}).(*exchange)
	return e
}

type timeoutError time.Duration

func (e timeoutError) Error() string { return "it timed out after " + time.Duration(e).String() }

func (s *server) timeout() time.Duration { return cmp.Or(s.spec.Timeout, defaultTimeout) }

// exchange runs send once, under the server's timeout, and returns the last result that it got.
// The error is fit for the model and the user.
func (s *server) exchange(ctx context.Context, call *agent.Call, send func(context.Context, *client.Client) error) (reply, error) {
	c, err := s.connection(ctx)
	if err != nil {
		return reply{}, s.failure("is not available, so the call was not sent: " + s.explain(err))
	}
	ctx, cancel := context.WithCancelCause(ctx)
	e := &exchange{call: call}
	e.ctx = context.WithValue(ctx, exchangeKey{}, e)
	e.clock = time.AfterFunc(s.timeout(), func() { cancel(timeoutError(s.timeout())) })
	c.change(func() { c.calls = append(c.calls, e) })
	defer func() {
		cancel(nil)
		e.mu.Lock() // waits for progress that is being shown
		e.clock.Stop()
		e.mu.Unlock()
		c.change(func() { c.calls = slices.DeleteFunc(c.calls, func(other *exchange) bool { return other == e }) })
	}()

	if err := send(e.ctx, c.client); err != nil {
		return reply{}, s.diagnose(ctx, c, err)
	}
	if e.malformed != nil {
		return reply{}, fmt.Errorf("MCP server %q took the call, but its result is malformed: %s", s.spec.Name, s.explain(e.malformed))
	}
	return e.reply, nil
}

// resultOf is an exchange for the model.
func (s *server) resultOf(ctx context.Context, call *agent.Call, send func(context.Context, *client.Client) error) (agent.Result, error) {
	r, err := s.exchange(ctx, call, send)
	if err != nil {
		return agent.Result{}, err
	}
	return s.result(r), nil
}

// progress shows a line on the call's card, unless one has just been shown.
func (e *exchange) progress(line string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() == nil && time.Since(e.shownAt) >= progressEvery {
		e.shownAt = time.Now()
		e.call.Progress(excerpt(line, 200) + "\n")
	}
}

func progressLine(fields map[string]any) string {
	done, _ := fields["progress"].(float64)
	message, _ := fields["message"].(string)
	if total, _ := fields["total"].(float64); total > 0 {
		return fmt.Sprintf("%.0f%% %s", 100*done/total, message)
	}
	return cmp.Or(message, fmt.Sprint(done))
}

// pause stops the clock while the user is the one being waited for. Resuming starts it afresh.
func (e *exchange) pause(timeout time.Duration) (resume func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.forms++
	e.clock.Stop()
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.forms--; e.forms == 0 && e.ctx.Err() == nil {
			e.clock.Reset(timeout)
		}
	}
}
