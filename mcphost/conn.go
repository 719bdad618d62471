package mcphost

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

const (
	maxMessage = 64 << 20
	// probeTimeout bounds questions that any live server answers at once.
	probeTimeout = 2 * time.Second
	// closeGrace is the time that a server gets to end by itself.
	closeGrace = 500 * time.Millisecond
)

var (
	errTooLarge = fmt.Errorf("it sent a message over the limit of %d MiB", maxMessage>>20)
	errBroken   = errors.New("its connection broke")
)

// conn is one process or one HTTP session.
type conn struct {
	server       *server
	client       *client.Client
	ctx          context.Context // ends with the connection; its cause says why
	close        context.CancelCauseFunc
	instructions string // from the handshake
	// suspect is set by a timeout: the server may be slow at that one call, or stuck for good.
	suspect atomic.Bool

	mu      sync.Mutex
	calls   []*exchange // under way, oldest first
	retired bool        // takes no new calls, and closes after the last
}

// connect reaches the server by the first transport and protocol era that work.
func (s *server) connect(ctx context.Context) (*conn, error) {
	handshakeOnly := client.WithProtocolVersion(mcp.LATEST_LEGACY_PROTOCOL_VERSION)
	switch spec := s.spec; {
	case spec.Transport == "sse":
		return s.open(ctx, (*conn).dialSSE, handshakeOnly)
	case spec.Transport == "http" || spec.Transport == "" && spec.Command == "":
		c, err := s.open(ctx, (*conn).dialHTTP)
		if errors.Is(err, transport.ErrLegacySSEServer) {
			// MCP's rule for telling the two HTTP transports apart.
			if c, err = s.open(ctx, (*conn).dialSSE, handshakeOnly); err != nil {
				err = fmt.Errorf("its url answers neither as streamable HTTP nor as SSE: %w", err)
			}
		}
		return c, err
	case spec.Transport == "stdio" || spec.Transport == "":
		if !s.legacy {
			c, err := s.open(ctx, (*conn).spawn, client.WithDiscoverTimeout(probeTimeout))
			if err == nil || ctx.Err() != nil {
				return c, err
			}
		}
		// Some older servers exit on a first request other than initialize.
		c, err := s.open(ctx, (*conn).spawn, handshakeOnly)
		s.legacy = err == nil
		return c, err
	default:
		return nil, fmt.Errorf("its transport %q is not stdio, http or sse", spec.Transport)
	}
}

func (s *server) open(ctx context.Context, dial func(*conn) (transport.Interface, error), options ...client.ClientOption) (*conn, error) {
	c := &conn{server: s}
	c.ctx, c.close = context.WithCancelCause(s.ctx)
	// The transport lives on the connection's context, so giving up has to end that.
	defer context.AfterFunc(ctx, func() { c.close(context.Cause(ctx)) })()

	wire, err := dial(c)
	if err != nil {
		c.close(err)
		return nil, err
	}
	c.client = client.NewClient(wire, append(options, client.WithRootsHandler(c), client.WithElicitationHandler(c))...)
	c.client.OnNotification(c.notified)
	if err := c.handshake(); err != nil {
		err = c.blame(ctx, err)
		c.close(err)
		return nil, err
	}
	if mcp.IsModernProtocol(c.client.ProtocolVersion()) {
		s.work.Go(c.listen)
	}
	return c, nil
}

func (c *conn) handshake() error {
	if err := c.client.Start(c.ctx); err != nil {
		return err
	}
	var hello mcp.InitializeRequest
	hello.Params.ClientInfo = mcp.Implementation{Name: "cairn", Version: c.server.host.config.Version}
	hello.Params.Capabilities.Elicitation = &mcp.ElicitationCapability{Form: &struct{}{}, URL: &struct{}{}}
	greeting, err := c.client.Initialize(c.ctx, hello)
	if err != nil && answered(err) {
		// A server without initialize may have started too slowly for server/discover. It is up now.
		greeting, err = c.client.Initialize(c.ctx, hello)
	}
	if err != nil {
		return err
	}
	c.instructions = greeting.Instructions
	return nil
}

// listen subscribes to changes of the lists, which servers before MCP 2026-07-28 send unasked.
func (c *conn) listen() {
	can := c.client.GetServerCapabilities()
	filter := mcp.SubscriptionFilter{
		ToolsListChanged:   can.Tools != nil && can.Tools.ListChanged,
		PromptsListChanged: can.Prompts != nil && can.Prompts.ListChanged,
	}
	if !filter.ToolsListChanged && !filter.PromptsListChanged {
		return
	}
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		if err := c.client.Listen(c.ctx, filter); err != nil && answered(err) {
			return
		}
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(pause):
			c.server.markStale() // a change may have gone unheard
		}
	}
}

// notified runs on the transport's reader, so it must not wait for the server.
func (c *conn) notified(note mcp.JSONRPCNotification) {
	switch note.Method {
	case mcp.MethodNotificationToolsListChanged:
		c.server.markStale()
	case mcp.MethodNotificationPromptsListChanged:
		c.server.markStale()
		c.server.update() // the user's command list should not wait for a model request
	case string(mcp.MethodNotificationProgress):
		fields := note.Params.AdditionalFields
		if e := c.find(func(e *exchange) bool { return e.call != nil && fields["progressToken"] == e.call.ID }); e != nil {
			e.progress(c.server.hide(progressLine(fields)))
		}
	}
}

// find returns the newest exchange under way that matches, or nil.
func (c *conn) find(match func(*exchange) bool) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range slices.Backward(c.calls) {
		if match(e) {
			return e
		}
	}
	return nil
}

// change applies f to the connection's state, and closes a retired connection once it is idle.
func (c *conn) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	if c.retired && len(c.calls) == 0 {
		c.close(errBroken)
	}
}

func (c *conn) retire() { c.change(func() { c.retired = true }) }

func (c *conn) live() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.retired && c.ctx.Err() == nil
}

func (c *conn) fit() bool { return c.live() && !c.suspect.Load() }

// responsive tells a server that was only slow, and should keep its state, from one that is stuck.
func (c *conn) responsive(ctx context.Context) bool {
	if !c.live() || !c.suspect.Load() {
		return c.live()
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := c.client.ListToolsByPage(ctx, mcp.ListToolsRequest{}) // newer servers have no ping
	c.suspect.Store(err != nil && !answered(err))
	return c.fit()
}
