package acp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"

	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/sourcegraph/jsonrpc2"
)

const (
	maxFrame = 64 << 20
	// edgeSize is how much of each end of an oversized frame is searched for its id.
	edgeSize = 512
)

// frame is one line from the editor: a request, a notification, a response, or a fault.
type frame struct {
	id     any // nil, a string or a json.Number
	method string
	body   json.RawMessage // the params or the result
	failed *jsonrpc2.Error // the error of a response
	fault  *jsonrpc2.Error // what to answer, if the line is not a message
}

// frameReader cuts the input into frames, holding at most maxFrame bytes of one.
type frameReader struct {
	in    *bufio.Reader
	limit int
	err   atomic.Pointer[error]
}

func newFrameReader(in io.Reader) *frameReader {
	return &frameReader{in: bufio.NewReaderSize(in, 64<<10), limit: maxFrame}
}

// failure returns why reading stopped, unless the input just ended.
func (r *frameReader) failure() error {
	if err := r.err.Load(); err != nil && !errors.Is(*err, io.EOF) {
		return fmt.Errorf("reading from the editor: %w", *err)
	}
	return nil
}

// next returns the next frame, or false at the end of the input.
func (r *frameReader) next() (frame, bool) {
	for r.err.Load() == nil {
		line, tail := r.line()
		if tail != nil {
			return oversized(line, tail), true
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			return parseFrame(line), true
		}
	}
	return frame{}, false
}

// line reads one line. Of a line past the limit it returns only the start and the end.
func (r *frameReader) line() (line, tail []byte) {
	var parts [][]byte // joined once, as a growing line would be copied again and again
	for size := 0; ; {
		part, err := r.in.ReadSlice('\n')
		part = bytes.TrimSuffix(part, []byte("\n"))
		tail = append(lastBytes(tail), lastBytes(part)...)
		if size <= r.limit {
			parts = append(parts, bytes.Clone(part))
		}
		if size += len(part); errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			r.err.Store(&err)
		}
		if size > r.limit {
			return parts[0][:min(len(parts[0]), edgeSize)], lastBytes(tail)
		}
		return bytes.Join(parts, nil), nil
	}
}

func lastBytes(b []byte) []byte { return b[max(0, len(b)-edgeSize):] }

// parseFrame uses jsonv1, which reads like encoding/json and is three times as fast on a long line.
func parseFrame(line []byte) frame {
	var m struct{ JSONRPC, ID, Method, Params, Result, Error json.RawMessage }
	if err := jsonv1.Unmarshal(line, &m); err != nil {
		if _, ok := errors.AsType[*jsonv1.SyntaxError](err); ok {
			return frame{fault: failure(jsonrpc2.CodeParseError, "the line is not JSON: %v", err)}
		}
		return frame{fault: failure(jsonrpc2.CodeInvalidRequest, "send one JSON-RPC object a line; batches are not supported")}
	}
	f := frame{id: parseID(m.ID)}
	if m.Method == nil && (m.Result != nil || m.Error != nil) {
		f.body = m.Result
		if json.Unmarshal(m.Error, &f.failed) != nil && m.Error != nil {
			f.failed = failure(jsonrpc2.CodeInternalError, "%s", m.Error)
		}
		return f
	}
	f.body = m.Params
	switch {
	case json.Unmarshal(m.Method, &f.method) != nil || f.method == "":
		f.fault = failure(jsonrpc2.CodeInvalidRequest, "the message has no method name, result or error")
	case string(m.JSONRPC) != `"2.0"`:
		f.fault = failure(jsonrpc2.CodeInvalidRequest, `the message must have "jsonrpc":"2.0"`)
	case m.ID != nil && !usableID(f.id):
		f.fault = failure(jsonrpc2.CodeInvalidRequest, "an id must be a string or a 64-bit integer")
	}
	return f
}

// parseID decodes the value at the start of raw, if that is a string or a number.
func parseID(raw []byte) any {
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	switch id, _ := d.Token(); id.(type) {
	case string, json.Number:
		return id
	}
	return nil
}

func usableID(id any) bool {
	if n, ok := id.(json.Number); ok {
		_, err := strconv.ParseInt(string(n), 10, 64)
		return err == nil
	}
	return id != nil
}

// oversized refuses a frame of which only the ends are known. It looks for the id outside the
// outermost nested value, so that whoever waits for this frame is told instead of left waiting.
func oversized(head, tail []byte) frame {
	refusal := failure(jsonrpc2.CodeInvalidRequest, "the message is over the limit of %d MiB; attach less", maxFrame>>20)
	head = bytes.TrimPrefix(bytes.TrimSpace(head), []byte("{"))
	head, _, _ = bytes.Cut(head, []byte("{"))
	tail = bytes.TrimSuffix(bytes.TrimSpace(tail), []byte("}"))
	envelope := bytes.Join([][]byte{head, tail[bytes.LastIndexByte(tail, '}')+1:]}, nil)

	var f frame
	if _, rest, ok := bytes.Cut(envelope, []byte(`"id"`)); ok {
		f.id = parseID(bytes.TrimLeft(rest, " \t:"))
	}
	if bytes.Contains(head, []byte(`"result"`)) {
		f.failed = refusal
	} else {
		f.fault = refusal
	}
	return f
}
