package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"cairn/agent/workspace"
)

// Draft is a JSON file with comments, such as an editor's settings, and changes to it that are not
// saved yet. Everything but the changed values stays byte for byte.
type Draft struct {
	doc     *document
	before  []byte
	changed bool
}

// Edit reads a file for changing. A missing file counts as empty.
func Edit(path string) (*Draft, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return draftOf(path, data)
}

func draftOf(path string, data []byte) (*Draft, error) {
	if !utf8.Valid(data) {
		return nil, errorf("%s is not UTF-8, so cairn leaves it alone; save it as UTF-8", path)
	}
	doc, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	return &Draft{doc: doc, before: data}, nil
}

// Get returns the string at a path of names, or "" if there is none.
func (d *Draft) Get(path ...string) string {
	if v := d.doc.root.Find(pointer(path)); v != nil && v.Value.Kind() == '"' {
		literal, _ := v.Value.(hujson.Literal)
		return literal.String()
	}
	return ""
}

// Set puts a value at a path of names, making the objects on the way. A failure shows in
// [Draft.Change].
func (d *Draft) Set(value any, path ...string) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	parsed, parseErr := hujson.Parse(text.Bytes())
	if err := errors.Join(err, parseErr); err != nil {
		d.doc.failf(path, "%v", err)
		return
	}
	v, indent := &d.doc.root, ""
	for i, name := range path {
		object, ok := v.Value.(*hujson.Object)
		if !ok {
			d.doc.faults = nil // the same one, from an earlier call
			d.doc.failf(path[:i], "must be an object in {…}")
			return
		}
		v, indent = d.member(object, name, indent)
	}
	old := hujson.Value{Value: v.Value}.Clone()
	if old.Minimize(); !bytes.Equal(old.Pack(), bytes.TrimSpace(text.Bytes())) {
		v.Value, d.changed = parsed.Value, true
	}
}

// member returns an object's member and its indentation. A missing one is added as an empty
// object, in first place, where it disturbs no comma or comment of the others.
func (d *Draft) member(object *hujson.Object, name, outer string) (*hujson.Value, string) {
	newline, indent := "\n", outer+"  "
	if bytes.Contains(d.before, []byte("\r\n")) {
		newline = "\r\n"
	}
	if len(object.Members) > 0 {
		space := string(object.Members[0].Name.BeforeExtra)
		if i := strings.LastIndexByte(space, '\n'); i >= 0 && strings.TrimSpace(space[i:]) == "" {
			indent = space[i+1:]
		}
	} else if !bytes.Contains(object.AfterExtra, []byte("\n")) {
		object.AfterExtra = hujson.Extra(string(object.AfterExtra) + newline + outer)
	}
	for i := len(object.Members) - 1; i >= 0; i-- {
		if nameOf(&object.Members[i]) == name {
			return &object.Members[i].Value, indent
		}
	}
	object.Members = append([]hujson.ObjectMember{{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(newline + indent), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: &hujson.Object{}},
	}}, object.Members...)
	return &object.Members[0].Value, indent
}

// Change returns the file before and after, for [Save], or nil if nothing differs.
func (d *Draft) Change() (*workspace.Change, error) {
	if err := d.doc.err(); err != nil || !d.changed {
		return nil, err
	}
	encoding, _ := workspace.Sniff(d.before)
	return &workspace.Change{Path: d.doc.path, Before: d.before, After: encoding.Bytes(d.doc.root.String())}, nil
}
