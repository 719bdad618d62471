package mcphost

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"

	"github.com/mark3labs/mcp-go/client/transport"
)

func (c *conn) dialSSE() (transport.Interface, error) {
	spotter := &requestSpotter{}
	w, err := c.newHTTPWire(spotter)
	if err != nil {
		return nil, err
	}
	inner, err := transport.NewSSE(c.server.spec.URL,
		transport.WithHTTPClient(w.http), transport.WithSSELogger(quiet()), transport.WithMaxMessageBytes(maxMessage),
		transport.WithResponseTimeout(math.MaxInt64)) // calls have their own
	if err != nil {
		return nil, err
	}
	inner.SetConnectionLostHandler(func(err error) {
		if errors.Is(err, transport.ErrMessageTooLarge) {
			c.close(errTooLarge)
		}
		c.close(errors.New("it closed its event stream"))
	})
	spotter.found = func(request transport.JSONRPCRequest) {
		if inner.GetEndpoint() != nil {
			go w.answer(c.ctx, request)
		}
	}
	w.endpoint = func() string { return inner.GetEndpoint().String() }
	w.use(inner)
	return w, nil
}

// requestSpotter reads along in an event stream for the server's requests, which mcp-go's SSE
// transport drops. That transport enforces the size limit for both.
type requestSpotter struct {
	found      func(transport.JSONRPCRequest)
	line, data []byte
}

func (s *requestSpotter) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err == nil && req.Method == http.MethodGet && resp.StatusCode == http.StatusOK {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(resp.Body, s), resp.Body}
	}
	return resp, err
}

func (s *requestSpotter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		s.line = append(s.line, piece...)
		if piece[len(piece)-1] != '\n' {
			break
		}
		if data, ok := bytes.CutPrefix(s.line, []byte("data:")); ok {
			s.data = append(s.data, data...)
		} else if len(bytes.TrimSpace(s.line)) == 0 {
			var request transport.JSONRPCRequest
			if json.Unmarshal(s.data, &request) == nil && request.Method != "" && !request.ID.IsNil() {
				s.found(request)
			}
			s.data = nil
		}
		s.line = nil
	}
	return len(p), nil
}
