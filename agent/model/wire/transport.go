package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const (
	maxErrorBody = 1 << 20
	maxReply     = 256 << 20 // events and all; it stops a server that never ends
	drainTime    = 2 * time.Second
	writeBuffer  = 64 << 10
)

// connections is http.DefaultTransport, but for many long requests to one server.
var connections = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
	ForceAttemptHTTP2:   true,
	TLSHandshakeTimeout: 10 * time.Second,
	IdleConnTimeout:     90 * time.Second,
	MaxIdleConnsPerHost: 128, // one for each thread at work
	WriteBufferSize:     writeBuffer,
	// Without pings, each retry after a laptop's sleep would go down the same dead connection.
	HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
}

// Transport sends requests to one provider and to nobody else.
type Transport struct{ Headers map[string]string }

// Do sends a request with the provider's headers. Any answer but success is an error.
func (t Transport) Do(req *http.Request) (*http.Response, error) {
	for name, value := range t.Headers {
		req.Header.Set(name, value)
	}
	// A server may close a connection just as it is used again; llama.cpp does after each stream. This
	// key is not sent, but lets net/http try a fresh connection if no answer had begun.
	req.Header["Idempotency-Key"] = req.Header.Values("Idempotency-Key")
	client := http.Client{Transport: connections, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// Go would take x-api-key, custom headers and the conversation along to another server.
		if next.URL.Scheme != req.URL.Scheme || next.URL.Host != req.URL.Host || next.Method != req.Method || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	res, err := client.Do(req)
	if err != nil || res.StatusCode < http.StatusMultipleChoices {
		return res, err
	}
	defer func() { _ = res.Body.Close() }()
	text, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBody)) // the status says enough without it
	f := parseFailure(res.StatusCode, string(text))
	f.readHeader(res.Header)
	return nil, f
}

// upload sends a request whose body is in parts.
type upload struct {
	Transport
	parts [][]byte
}

func (u upload) size() (n int64) {
	for _, part := range u.parts {
		n += int64(len(part))
	}
	return n
}

func (u upload) open() io.ReadCloser {
	if u.size() < writeBuffer { // from this reader, net/http sends headers and body in one write
		return io.NopCloser(bytes.NewReader(bytes.Join(u.parts, nil)))
	}
	return io.NopCloser(new(net.Buffers(slices.Clone(u.parts))))
}

// Do adds the body here, since the SDKs can measure and resend only one that is in one piece.
func (u upload) Do(req *http.Request) (*http.Response, error) {
	req.Body, req.ContentLength = u.open(), u.size()
	req.GetBody = func() (io.ReadCloser, error) { return u.open(), nil }
	req.Header.Set("Content-Type", "application/json")
	return u.Transport.Do(req)
}

var errIdle = errors.New("idle")

// exchange sends one request and reads its reply into the draft. A silence of the idle timeout ends it.
func (c *Client) exchange(caller context.Context, key string, parts [][]byte, d *Draft) *failure {
	// The caller's cancel holds only until this returns, or the end of a turn would cost the connection.
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(caller))
	defer context.AfterFunc(caller, func() { cancel(nil) })()
	watch := &watchedReader{limit: c.target.IdleTimeout, timer: time.AfterFunc(c.target.IdleTimeout, func() { cancel(errIdle) })}

	res, err := c.target.API.Post(ctx, Endpoint{BaseURL: c.target.BaseURL, Key: key, HTTP: upload{Transport{c.target.Headers}, parts}})
	if err == nil {
		watch.body = io.LimitReader(res.Body, maxReply)
		err = d.read(c.target.API, watch)
	}
	idle := errors.Is(context.Cause(ctx), errIdle)
	go func() {
		defer cancel(nil)
		defer watch.timer.Stop()
		if d.Complete {
			// Reading to the end lets the connection serve another request. The reply does not wait for it.
			watch.timer.Reset(drainTime)
			_, _ = io.CopyN(io.Discard, watch.body, maxErrorBody)
		}
		if watch.body != nil {
			_ = res.Body.Close()
		}
	}()
	var f *failure
	switch {
	case d.failure != nil:
		return d.failure
	case d.Complete:
		return nil
	case errors.As(err, &f):
		return f
	case idle:
		return &failure{cause: silent, message: fmt.Sprintf("sent nothing for %v", c.target.IdleTimeout)}
	case res == nil:
		if inner, ok := errors.AsType[*url.Error](err); ok {
			err = inner.Err // without the URL, which may hold a secret
		}
		return &failure{cause: unreachable, message: fmt.Sprintf("could not be reached: %v", err)}
	case err != nil:
		return &failure{cause: passing, message: fmt.Sprintf("broke off its reply: %v", err)}
	}
	return &failure{cause: passing, message: "broke off its reply"}
}

// watchedReader runs its timer only while it waits for the server, not while the user's side is slow.
type watchedReader struct {
	body  io.Reader
	limit time.Duration
	timer *time.Timer
}

func (w *watchedReader) Read(p []byte) (int, error) {
	w.timer.Reset(w.limit)
	defer w.timer.Stop()
	return w.body.Read(p)
}
