package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/zap"

	"cairn/agent"
	"cairn/agent/markdown"
	"cairn/agent/model"
	"cairn/checkpoint"
)

const (
	methodSetModel = "session/set_model" // no longer in the schema, but editors still send it
	methodSteer    = "_session/steering"

	codeLogInFirst = -32000
	codeNotFound   = -32002
	codeCancelled  = -32800

	// An editor with maxHandlers requests unanswered for maxStall is taken to be gone.
	maxHandlers = 1024
	maxStall    = 10 * time.Second
)

// empty is the result of a request that has nothing to report.
type empty struct{}

// request is a request from the editor that is being handled.
type request struct {
	*jsonrpc2.Request
	conn    *conn
	params  json.RawMessage
	session string // the sessionId among the params, if any
	cancel  context.CancelFunc
	place   place
	replied bool
}

func (c *conn) handle(ctx context.Context, r *request) (any, error) {
	switch r.Method {
	case sdk.AgentMethodInitialize:
		return c.initialize(r)
	case sdk.AgentMethodAuthenticate:
		return empty{}, c.authenticate(ctx, r)
	case sdk.AgentMethodAuthStatus:
		return c.authStatus(ctx), nil
	case sdk.AgentMethodLogout:
		return empty{}, c.Auth.Logout(ctx)
	case sdk.AgentMethodSessionNew, sdk.AgentMethodSessionLoad, sdk.AgentMethodSessionResume:
		return nil, c.openSession(ctx, r)
	case sdk.AgentMethodSessionList:
		return nil, c.listSessions(ctx, r)
	case sdk.AgentMethodSessionClose:
		return empty{}, c.closeSession(r)
	case sdk.AgentMethodSessionDelete:
		return empty{}, c.deleteSession(ctx, r)
	case sdk.AgentMethodSessionPrompt:
		return nil, c.prompt(ctx, r)
	case methodSteer:
		return nil, c.steer(ctx, r)
	case sdk.AgentMethodSessionSetConfigOption, sdk.AgentMethodSessionSetMode, methodSetModel:
		return c.setChoice(ctx, r)
	case sdk.AgentMethodSessionCancel, sdk.ProtocolMethodCancelRequest:
		return empty{}, nil // done on arrival
	}
	return nil, failure(jsonrpc2.CodeMethodNotFound, "cairn has no method %.100q", r.Method)
}

// dispatch runs on the read loop, so a cancel finds every request that was sent before it.
func (c *conn) dispatch(ctx context.Context, req *jsonrpc2.Request, params json.RawMessage) {
	var target struct {
		SessionID string
		RequestID json.RawMessage
	}
	_ = jsonv1.Unmarshal(params, &target) // the handler reports bad params
	switch req.Method {
	case sdk.AgentMethodSessionCancel:
		c.cancelSession(target.SessionID)
	case sdk.ProtocolMethodCancelRequest:
		id := parseID(target.RequestID)
		c.cancelRequests(func(r *request) bool { return id == r.wireID() })
	}
	if req.Notif {
		return
	}

	r := &request{Request: req, conn: c, params: params, session: target.SessionID}
	if c.client.Load() == nil {
		if req.Method == sdk.AgentMethodInitialize {
			r.reply(c.initialize(r)) // here, because the next frame may depend on it
		} else {
			c.spawn(func() { r.reply(nil, failure(jsonrpc2.CodeInvalidRequest, "send initialize first")) })
		}
		return
	}
	ctx, r.cancel = context.WithCancel(ctx)
	r.place = c.enqueue(r.session)
	c.mu.Lock()
	c.requests[r] = struct{}{}
	c.mu.Unlock()
	if !c.spawn(func() { c.serve(ctx, r) }) {
		c.finish(r)
	}
}

func (c *conn) serve(ctx context.Context, r *request) {
	defer c.finish(r)
	defer func() {
		if p := recover(); p != nil {
			c.Log.Error("a request panicked", zap.String("method", r.Method), zap.Any("panic", p), zap.Stack("stack"))
			r.reply(nil, fmt.Errorf("cairn hit a bug while handling %s: %v", r.Method, p))
		}
	}()
	r.place.wait()
	r.reply(c.handle(ctx, r))
}

func (c *conn) finish(r *request) {
	r.cancel()
	r.place.leave()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.requests, r)
}

// spawn runs a handler beside the read loop, unless the editor has gone.
func (c *conn) spawn(handler func()) bool {
	select {
	case c.slots <- struct{}{}:
	case <-time.After(maxStall):
		c.Log.Error("the editor keeps sending but does not read")
		c.hangUp()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.alive.Err() != nil {
		return false
	}
	c.handlers.Go(func() {
		handler()
		<-c.slots
	})
	return true
}

func (c *conn) cancelRequests(match func(*request) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for r := range c.requests {
		if match(r) {
			r.cancel()
		}
	}
}

// place is a position in the queue that makes one session's requests start in the order sent.
type place struct {
	before <-chan struct{}
	leave  func() // lets the next request start; may be called again
}

func (c *conn) enqueue(session string) place {
	if session == "" {
		return place{leave: func() {}}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	before, left := c.queues[session], make(chan struct{})
	c.queues[session] = left
	return place{before, sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		close(left)
		if c.queues[session] == left {
			delete(c.queues, session)
		}
	})}
}

func (p place) wait() {
	if p.before != nil {
		<-p.before
	}
}

// wireID returns the request's id as parseID would.
func (r *request) wireID() any {
	if r.ID.IsString {
		return r.ID.Str
	}
	return json.Number(fmt.Sprint(int64(r.ID.Num)))
}

// decode reads the params, ignoring fields that it does not know.
func (r *request) decode(params any) error {
	if r.params == nil {
		return nil
	}
	err := jsonv1.Unmarshal(r.params, params)
	if wrong, ok := errors.AsType[*jsonv1.UnmarshalTypeError](err); ok {
		return badParams("%s: params%s cannot be a JSON %s", r.Method, strings.TrimSuffix("."+wrong.Field, "."), wrong.Value)
	}
	if err != nil {
		return badParams("%s: %v", r.Method, err)
	}
	return nil
}

// reply answers the request, once. A handler that has more to do afterwards calls it itself.
func (r *request) reply(result any, err error) {
	if r.replied {
		return
	}
	r.replied = true
	c, ctx := r.conn, context.Background()
	c.out.waitForRoom(ctx)
	if err != nil {
		c.Log.Info("a request failed", zap.String("method", r.Method), zap.Error(err))
		err = c.rpc.ReplyWithError(ctx, r.ID, r.wireError(err))
	} else {
		err = c.rpc.Reply(ctx, r.ID, result)
	}
	if err != nil {
		c.Log.Warn("could not reply", zap.String("method", r.Method), zap.Error(err))
	}
}

// wireError picks the code that tells the editor what to do about an error.
func (r *request) wireError(err error) *jsonrpc2.Error {
	if e, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*model.Error](err); ok && e.Kind == model.NoKey {
		return failure(codeLogInFirst, "%v", err)
	}
	switch {
	case errors.Is(err, checkpoint.ErrNotFound) && r.session != "":
		e := failure(codeNotFound, "session %.100q was not found; load it or start a new thread", r.session)
		e.SetError(map[string]string{"sessionId": r.session})
		return e
	case errors.Is(err, agent.ErrBadChoice), errors.Is(err, checkpoint.ErrBadCursor):
		return badParams("%v", err)
	case errors.Is(err, context.Canceled):
		return failure(codeCancelled, "the request was cancelled")
	}
	return failure(jsonrpc2.CodeInternalError, "%v", err)
}

func failure(code int64, format string, args ...any) *jsonrpc2.Error {
	return &jsonrpc2.Error{Code: code, Message: markdown.OneLine(fmt.Sprintf(format, args...))}
}

func badParams(format string, args ...any) *jsonrpc2.Error {
	return failure(jsonrpc2.CodeInvalidParams, format, args...)
}
