package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"unicode"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"
)

var errBadEvent = errors.New("an event is not valid JSON")

// read adds a response's events to the draft, until the last.
func (d *Draft) read(api API, body io.Reader) error {
	add := api.Reader(d)
	event := func(data []byte) error {
		switch data = bytes.TrimSpace(data); {
		case string(data) == "[DONE]":
			d.Complete, d.Closed = true, true
		case len(data) == 0 || data[0] != '{' && data[0] != '[': // a keep-alive
		case !isJSON(data):
			return errBadEvent // to skip it could lose a part of some arguments
		default:
			add(gjson.ParseBytes(data))
		}
		return nil
	}
	buffered := bufio.NewReaderSize(body, 16<<10)
	if strings.ContainsRune("{[<", skipBlanks(buffered)) {
		// Not a stream: a whole reply, an error under status 200, or a web page.
		whole, err := io.ReadAll(buffered)
		if err == nil && (event(whole) != nil || !d.Complete && d.failure == nil) {
			f := parseFailure(http.StatusOK, string(whole))
			f.cause = notAnAPI
			return f
		}
		return err
	}
	// The blank line delivers a last event that lacks its own.
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(io.MultiReader(buffered, strings.NewReader("\n\n")))})
	for !d.Closed && events.Next() {
		if err := event(events.Event().Data); err != nil {
			return err
		}
	}
	return events.Err()
}

// isJSON keeps long data from gjson, which is faster but lets nesting overflow the stack.
func isJSON(data []byte) bool {
	if len(data) > 64<<10 {
		return json.Valid(data)
	}
	return gjson.ValidBytes(data)
}

// skipBlanks passes white space and a byte order mark, and returns what is next; 0 at the end.
func skipBlanks(r *bufio.Reader) rune {
	for {
		next, _, err := r.ReadRune()
		if err != nil || !unicode.IsSpace(next) && next != '\uFEFF' {
			_ = r.UnreadRune()
			return next
		}
	}
}
