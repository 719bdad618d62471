package wire

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cairn/agent/model"
)

const (
	firstWait    = 500 * time.Millisecond // doubled at each retry
	maxWait      = 2 * time.Minute        // a server that asks for more is given up on
	quickRetries = 2                      // for failures that waiting seldom cures
	maxRepairs   = 12
	minWindow    = 512
)

// Client is the [model.Client] for a target.
type Client struct {
	target Target
	name   string
	window atomic.Int64 // as an overflow error named it
	said   sync.Map     // notices that were given, by thread and topic

	mu      sync.Mutex
	dialect *dialect
	past    map[string]*dialect // by the lessons of a receipt
}

// New returns a client. It does no work yet.
func New(target Target) *Client {
	return &Client{target: target, name: target.Info().Name, past: map[string]*dialect{}}
}

// Info describes the model, with the window that its server last named.
func (c *Client) Info() model.Info {
	info := c.target.Info()
	if window := int(c.window.Load()); window > 0 {
		info.Window = min(info.Window, window)
	}
	return info
}

// Stream sends the request until it is answered, waiting out passing failures and repairing refusals.
func (c *Client) Stream(ctx context.Context, req *model.Request, emit func(model.Delta)) (*model.Reply, error) {
	key, err := c.target.Key(ctx)
	if err != nil {
		return nil, err
	}
	if emit == nil {
		emit = func(model.Delta) {}
	}
	var (
		without          []model.PartKind
		retries, repairs int
		cost             float64 // failed attempts are billed too
	)
	for ctx.Err() == nil {
		b, err := c.encodeNow(req, without)
		if err != nil {
			return nil, fmt.Errorf("encoding the request for %s: %w", c.name, err)
		}
		for _, note := range b.head.notes {
			c.noteOnce(emit, req.Thread, note, note)
		}
		d := &Draft{emit: emit}
		f := c.exchange(ctx, key, b.parts, d)
		cost += cmp.Or(d.Usage.Cost, c.target.Price.of(d.Usage))
		if f == nil {
			reply := &model.Reply{Message: d.message(c.name), Stop: d.Stop, Usage: d.Usage}
			if m := reply.Message; len(m.Calls) > 0 || strings.TrimSpace(m.Text()) != "" || reply.Stop != "" {
				m.Without, reply.Usage.Cost, reply.Receipt = without, cost, b.receipt()
				c.checkTruncation(emit, req.Thread, b, d.Usage)
				return reply, nil
			}
			f = &failure{cause: empty, message: "sent an empty reply"}
		}
		if ctx.Err() != nil {
			break
		}
		if repairs < maxRepairs {
			if change, ok := c.repair(f, b, &without); ok {
				repairs++
				emit(model.Delta{Kind: model.RetryDelta, Text: fmt.Sprintf("%s Trying again %s.", c.describe(f, key), change)})
				continue
			}
		}
		retries++
		if err := c.waitToRetry(ctx, emit, f, b, key, retries); err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// waitToRetry waits before the nth retry, or returns the error to give up with.
func (c *Client) waitToRetry(ctx context.Context, emit func(model.Delta), f *failure, b body, key string, n int) error {
	limit, wait := 0, min(firstWait<<min(n-1, 8), maxWait/4)
	switch f.cause {
	case passing:
		limit = c.target.Retries
	case silent, unreachable, empty:
		limit, wait = min(c.target.Retries, quickRetries), wait/2
	default:
	}
	wait -= rand.N(wait / 4) // so that sub-agents do not return together
	if f.wait != nil {
		wait = *f.wait
	}
	if n > limit || wait > maxWait {
		return c.giveUp(f, b, key)
	}
	emit(model.Delta{Kind: model.RetryDelta, Text: fmt.Sprintf("%s Retrying in %v (%d of %d).", c.describe(f, key), wait.Round(100*time.Millisecond), n, limit)})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
		return nil
	}
}

func (c *Client) giveUp(f *failure, b body, key string) error {
	err := &model.Error{Message: c.describe(f, key) + " " + c.remedy(f), Receipt: b.receipt()}
	switch {
	case f.cause == unauthorized && key == "" && len(c.target.Headers) == 0:
		err.Kind = model.NoKey
	case f.cause == overflow:
		err.Kind = model.Overflow
		if f.window >= minWindow {
			err.Window = f.window
			c.window.Store(int64(f.window))
		}
	}
	return err
}

// checkTruncation warns when the server counted far fewer tokens than any tokenizer would have.
func (c *Client) checkTruncation(emit func(model.Delta), thread string, b body, usage model.Usage) {
	const mostBytesPerToken = 8
	if text := b.head.text + b.history.text; usage.Input >= minWindow && usage.Input*mostBytesPerToken < text {
		c.noteOnce(emit, thread, "truncation", fmt.Sprintf(
			"%s read %d tokens of about %d sent, so its server may be truncating the conversation. "+
				`Raise the server's context size, or set the model's "contextWindow" to the real one.`, c.name, usage.Input, text/4))
	}
}

func (c *Client) noteOnce(emit func(model.Delta), thread, topic, text string) {
	if _, said := c.said.LoadOrStore([2]string{thread, topic}, true); !said {
		emit(model.Delta{Kind: model.NoticeDelta, Text: text})
	}
}

func (p Price) of(u model.Usage) float64 {
	fresh := max(0, u.Input-u.CacheRead-u.CacheWrite)
	return (float64(fresh)*p.Input + float64(u.Output)*p.Output +
		float64(u.CacheRead)*cmp.Or(p.CacheRead, p.Input) + float64(u.CacheWrite)*cmp.Or(p.CacheWrite, p.Input)) / 1e6
}
