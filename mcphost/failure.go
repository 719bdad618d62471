package mcphost

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// diagnose says what became of a failed request, above all whether it may have taken effect, and
// marks the connection for what the next call must do.
func (s *server) diagnose(ctx context.Context, c *conn, err error) error {
	const unknown = ". The outcome is unknown: check whether it took effect before calling again"
	var (
		visit   mcp.URLElicitationRequiredError
		timeout timeoutError
	)
	switch {
	case errors.As(err, &visit):
		var steps []string
		for _, step := range visit.Elicitations {
			steps = append(steps, step.Message+" "+step.URL)
		}
		return fmt.Errorf("MCP server %q needs the user to visit a page first: %s", s.spec.Name, s.hide(strings.Join(steps, "; ")))
	case answered(err) && ctx.Err() == nil:
		return fmt.Errorf("MCP server %q answered with an error: %s", s.spec.Name, s.explain(err))
	case turnedAway(err):
		c.retire()
		return s.failure("did not take the call: " + s.explain(err))
	case errors.As(context.Cause(ctx), &timeout):
		c.suspect.Store(true)
		return s.failure(fmt.Sprintf("timed out after %v (toolTimeoutMs), and the call was cancelled%s", s.timeout(), unknown))
	case ctx.Err() != nil:
		return fmt.Errorf("the call to MCP server %q was cancelled%s", s.spec.Name, unknown)
	default:
		why := s.explain(c.blame(ctx, err))
		c.retire()
		return s.failure("failed during the call: " + why + unknown + ". The next call reconnects")
	}
}

// turnedAway reports whether a request certainly did not reach the server's tools. Only a failed
// POST shows that: a GET fails while fetching the rest of an answer.
func turnedAway(err error) bool {
	var (
		request *url.Error
		refused refusedError
		network *net.OpError
	)
	return errors.As(err, &request) && request.Op == "Post" &&
		(needsLogin(err) || errors.As(err, &refused) || errors.As(err, &network) && network.Op == "dial")
}

func (s *server) failure(what string) error {
	text := fmt.Sprintf("MCP server %q %s.", s.spec.Name, what)
	if stderr := s.stderrEnd(tailShown); stderr != "" {
		text += "\nThe end of its stderr:\n" + stderr
	}
	return errors.New(text)
}

// explain puts an error on one line, without secrets and with the remedy if there is one.
func (s *server) explain(err error) string {
	var (
		request *url.Error
		broken  *transport.Error
	)
	switch {
	case needsLogin(err):
		return "it needs a login; run: cairn mcp login " + shellWord(s.spec.Name)
	case errors.Is(err, transport.ErrSessionTerminated):
		return "it has forgotten the session (HTTP 404)"
	case errors.As(err, &request):
		err = request.Err // the rest quotes the URL, which may hold a key
	case errors.As(err, &broken):
		err = broken.Err
	}
	return excerpt(s.hide(err.Error()), 2000)
}

// answered reports whether err is the server's own reply, as opposed to a failure to get one.
func answered(err error) bool {
	_, broken := errors.AsType[*transport.Error](err)
	return !broken
}

// blame replaces a transport's vague error with the reason why ctx or the connection ended.
func (c *conn) blame(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case c.ctx.Err() != nil && (!answered(err) || errors.Is(err, context.Canceled)):
		return context.Cause(c.ctx)
	case errors.Is(err, transport.ErrMessageTooLarge):
		return errTooLarge
	}
	return err
}
