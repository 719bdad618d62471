package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/tailscale/hujson"

	"cairn/agent/workspace"
)

// document is a parsed settings file, which knows the line of each value.
type document struct {
	path     string
	root     hujson.Value
	newlines []int // offsets
	faults   []fault
}

// fault is something wrong at one place in a document.
type fault struct {
	where at
	text  string
}

// at is the way from a document's root to a value.
type at []string

func (a at) to(name string) at { return append(slices.Clip(a), name) }

func (a at) under(prefix ...string) bool {
	return len(a) >= len(prefix) && slices.Equal(a[:len(prefix)], prefix)
}

// maxDepth keeps the parser, which recurses, from exhausting the stack.
const maxDepth = 1000

// parse reads JSON with comments and trailing commas. A file with no value is an empty object.
func parse(path string, data []byte) (*document, error) {
	text, ok := workspace.Decode(data)
	if !ok {
		return nil, errorf("%s is not a text file; save it as UTF-8", path)
	}
	d, depth := &document{path: path}, 0
	for i := range len(text) {
		switch text[i] {
		case '\n':
			d.newlines = append(d.newlines, i)
		case '[', '{':
			if depth++; depth > maxDepth {
				return nil, errorf("%s:%d: nested too deeply", path, d.line(i))
			}
		case ']', '}':
			depth = max(depth-1, 0)
		}
	}
	var err error
	// The parser wants a line comment to end with a newline.
	if d.root, err = hujson.Parse([]byte(strings.TrimSuffix(text, "\n") + "\n")); err != nil {
		if !hujson.Extra(text + "\n").IsValid() {
			where := strings.NewReplacer("hujson: line ", "", ", column ", ":").Replace(err.Error())
			return nil, errorf("%s:%s", path, where)
		}
		comments := strings.TrimLeft(strings.TrimSuffix(text, "\n")+"\n", "\n")
		d.root = hujson.Value{BeforeExtra: hujson.Extra(comments), Value: &hujson.Object{}, AfterExtra: hujson.Extra("\n")}
	}
	return d, nil
}

func (d *document) line(offset int) int { return sort.SearchInts(d.newlines, offset) + 1 }

func (d *document) faultAt(offset int, where at, text string) {
	if len(where) > 0 {
		text = strings.Join(where, ".") + ": " + text
	}
	d.faults = append(d.faults, fault{where, fmt.Sprintf("%s:%d: %s", d.path, d.line(offset), text)})
}

func (d *document) failf(where at, format string, args ...any) {
	if len(d.faults) > maxFaults {
		return // finding a line takes a search, and nobody would read it
	}
	offset := 0
	if value := d.root.Find(pointer(where)); value != nil {
		offset = value.StartOffset
	}
	d.faultAt(offset, where, fmt.Sprintf(format, args...))
}

func pointer(where at) string {
	var p strings.Builder
	for _, name := range where {
		p.WriteString("/" + strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1"))
	}
	return p.String()
}

const maxFaults = 20

// err returns the faults found so far, if there are any.
func (d *document) err() error {
	if len(d.faults) == 0 {
		return nil
	}
	e := &Error{}
	for _, f := range d.faults[:min(len(d.faults), maxFaults)] {
		e.problems = append(e.problems, f.text)
	}
	return e
}

// compact returns the document as plain JSON, without comments or spaces.
func (d *document) compact() []byte {
	plain := d.root.Clone()
	plain.Minimize()
	return plain.Pack()
}

// decode needs a document that has passed [document.checkShape].
func (d *document) decode() (*file, error) {
	var f file
	if err := json.Unmarshal(d.compact(), &f); err != nil {
		return nil, errorf("%s: %v", d.path, err)
	}
	return &f, nil
}
