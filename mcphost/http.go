package mcphost

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// postTimeout bounds the messages that get no answer: cancellations and replies to the server.
const postTimeout = 10 * time.Second

// quiet silences mcp-go, whose messages may quote a URL with a key in it.
func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

// httpWire adds what both of mcp-go's HTTP transports lack: telling the server of a cancelled call,
// and answering its requests however long the user takes. It also hides that the streamable one
// listens for notifications, which would hold the client to the older protocol.
type httpWire struct {
	wire
	http     *http.Client
	endpoint func() string // where messages are posted
	handle   transport.RequestHandler
	version  string
}

func (c *conn) newHTTPWire(base http.RoundTripper) (*httpWire, error) {
	s := c.server
	origin, err := parseURL(s.spec.URL)
	if err != nil {
		return nil, err
	}
	auth := &authorizer{base: base, origin: origin, headers: s.spec.Headers, account: s.account, sessionLost: c.retire}
	return &httpWire{wire: wire{conn: c}, http: &http.Client{Transport: auth}}, nil
}

func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New(`it needs a "command", or a "url" that starts with http:// or https://`)
	}
	return u, nil
}

// use makes inner the wire's transport, until the connection ends.
func (w *httpWire) use(inner transport.HTTPConnection) {
	w.Interface = inner
	w.conn.server.work.Go(func() {
		<-w.conn.ctx.Done()
		closed := make(chan struct{})
		go func() {
			defer close(closed)
			_ = inner.Close() // tells the server that the session is over, which may be slow
		}()
		wait(closed, closeGrace)
	})
}

func (c *conn) dialHTTP() (transport.Interface, error) {
	w, err := c.newHTTPWire(http.DefaultTransport)
	if err != nil {
		return nil, err
	}
	address := c.server.spec.URL
	//nolint:staticcheck // Servers before MCP 2026-07-28 have no other way to send list_changed.
	inner, err := transport.NewStreamableHTTP(address,
		transport.WithContinuousListening(), transport.WithContinuousListeningBackoff(time.Second, time.Minute),
		transport.WithHTTPBasicClient(w.http), transport.WithHTTPLogger(quiet()), transport.WithHTTPMaxMessageBytes(maxMessage))
	if err != nil {
		return nil, err
	}
	inner.SetRequestHandler(func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
		w.answer(context.WithoutCancel(ctx), request) // ctx allows only 30 s
		return nil, nil                               //nolint:nilnil // No response: it has been sent.
	})
	w.endpoint = func() string { return address }
	w.use(inner)
	return w, nil
}

func (w *httpWire) SetRequestHandler(handle transport.RequestHandler) {
	w.conn.change(func() { w.handle = knownOnly(handle) })
}

func (w *httpWire) SetProtocolVersion(version string) {
	w.conn.change(func() { w.version = version })
	if inner, ok := w.Interface.(transport.HTTPConnection); ok {
		inner.SetProtocolVersion(version)
	}
}

func (w *httpWire) state() (handle transport.RequestHandler, version string) {
	w.conn.mu.Lock()
	defer w.conn.mu.Unlock()
	return w.handle, w.version
}

func (w *httpWire) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	response, err := w.wire.SendRequest(ctx, request)
	if err == nil || ctx.Err() == nil || exchangeOf(ctx) == nil {
		return response, err
	}
	// From MCP 2026-07-28 on, closing the request is what cancels it.
	if _, version := w.state(); !mcp.IsModernProtocol(version) {
		go w.post(mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION, Notification: mcp.Notification{
			Method: string(mcp.MethodNotificationCancelled),
			Params: mcp.NotificationParams{AdditionalFields: map[string]any{"requestId": request.ID}},
		}})
	}
	return nil, err
}

func (w *httpWire) answer(ctx context.Context, request transport.JSONRPCRequest) {
	handle, _ := w.state()
	if handle == nil {
		w.post(transport.NewJSONRPCErrorResponse(request.ID, mcp.INVALID_REQUEST, "cairn has not said hello yet", nil))
		return
	}
	response, err := handle(ctx, request)
	if err != nil {
		response = transport.NewJSONRPCErrorResponse(request.ID, mcp.INVALID_PARAMS, err.Error(), nil)
	}
	w.post(response)
}

// post sends a message that nobody here waits for. If it is lost, the call that it concerns times out.
func (w *httpWire) post(message any) {
	ctx, cancel := context.WithTimeout(context.Background(), postTimeout)
	defer cancel()
	body, err := json.Marshal(message)
	if err != nil {
		return
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.endpoint(), bytes.NewReader(body))
	if err != nil {
		return
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	if _, version := w.state(); version != "" {
		req.Header.Set(transport.HeaderKeyProtocolVersion, version)
	}
	if session := w.GetSessionId(); session != "" {
		req.Header.Set(transport.HeaderKeySessionID, session)
	}
	if resp, err := w.http.Do(req); err == nil {
		_ = resp.Body.Close()
	}
}
