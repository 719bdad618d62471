package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"cairn/checkpoint"
)

func kindOf(ev event) string {
	typ := reflect.TypeOf(ev).Elem()
	for kind, known := range eventKinds {
		if known == typ {
			return kind
		}
	}
	panic("agent: " + typ.Name() + " is not in eventKinds")
}

// encodeJSON leaves <, > and & alone, so that raw JSON inside the value keeps its bytes.
func encodeJSON(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}

// decodeEvents returns the events up to the first that cannot be decoded. It uses every core, as
// this is most of what it costs to open a thread.
func decodeEvents(stored []checkpoint.Event) ([]event, error) {
	events, errs := make([]event, len(stored)), make([]error, len(stored))
	workers := min(runtime.GOMAXPROCS(0), len(stored))
	var all sync.WaitGroup
	for first := range workers {
		all.Go(func() {
			for i := first; i < len(stored); i += workers {
				events[i], errs[i] = decodeEvent(stored[i])
			}
		})
	}
	all.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return events[:i], errs[i]
	}
	return events, nil
}

// asEncoded lets the second version of the JSON package, which is faster, read all that the first writes.
var asEncoded = jsonv2.JoinOptions(
	jsonv1.FormatDurationAsNano(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func decodeEvent(stored checkpoint.Event) (event, error) {
	typ, ok := eventKinds[stored.Kind]
	if !ok {
		return nil, fmt.Errorf("the thread has a %q event, which needs a newer cairn; upgrade to open it", stored.Kind)
	}
	ev, _ := reflect.New(typ).Interface().(event)
	err := jsonv2.Unmarshal(stored.Data, ev, asEncoded)
	if err == nil && !foldable(ev) {
		err = errors.New("its fields do not fit together")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: a %q event: %w", checkpoint.ErrDamaged, stored.Kind, err)
	}
	return ev, nil
}

// foldable checks what apply takes for granted. In a shared database any program may have written the event.
func foldable(ev event) bool {
	switch ev := ev.(type) {
	case *replied:
		return ev.Message != nil && len(ev.Labels) == len(ev.Message.Calls)
	case *compacted:
		return ev.Cut >= 0
	}
	return true
}
