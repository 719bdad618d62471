package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// buffers are the editor's open files. They outlive cairn's processes, and behave as Zed's do.
type buffers struct {
	held     map[string]string // text that differs from the disk's: unsaved, or not yet reloaded
	lastRead map[string]string
	format   func(path, text string) string
}

const byteOrderMark = "\ufeff"

// Types replaces a buffer's text without saving it.
func (w *World) Types(name, text string) {
	w.change(func() { w.buffers.held[w.Path(name)] = text })
}

// FormatsOnSave passes all that cairn writes through a formatter, which must call no method of this package.
func (w *World) FormatsOnSave(format func(path, text string) string) {
	w.change(func() { w.buffers.format = format })
}

func (w *World) inProject(path string) bool {
	rel, err := filepath.Rel(w.Dir, path)
	return err == nil && filepath.IsLocal(rel)
}

func (w *World) readBuffer(path string) (string, *Error) {
	if !w.inProject(path) {
		return "", &Error{Code: -32002, Message: "Resource not found", Data: Args{"uri": path}}
	}
	text, held := w.buffers.held[path]
	if !held {
		data, err := os.ReadFile(path)
		// Zed answers for a missing file as for an empty one.
		if err != nil && (!os.IsNotExist(err) || !w.setup.client.likeZed) {
			return "", &Error{Code: -32603, Message: "Internal error", Data: err.Error()}
		}
		if !utf8.Valid(data) {
			data, _ = charmap.Windows1252.NewDecoder().Bytes(data)
		}
		text = strings.ReplaceAll(strings.TrimPrefix(string(data), byteOrderMark), "\r\n", "\n")
	}
	w.buffers.lastRead[path] = text
	return text, nil
}

// writeBuffer saves, in the line endings and the encoding that the file has.
func (w *World) writeBuffer(path, text string) *Error {
	if !w.inProject(path) {
		return &Error{Code: -32603, Message: "Internal error", Data: "invalid path"}
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	// Zed applies a write as a diff against the last read, so writing that text again changes nothing.
	if last, ok := w.buffers.lastRead[path]; ok && last == text && w.setup.client.likeZed {
		text, _ = w.readBuffer(path)
		w.buffers.lastRead[path] = last
	}
	if w.buffers.format != nil {
		text = w.buffers.format(path, text)
	}
	old, _ := os.ReadFile(path) // a new file has no habits
	if bytes.Contains(old, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if bytes.HasPrefix(old, []byte(byteOrderMark)) {
		text = byteOrderMark + text
	}
	if encoded, err := charmap.Windows1252.NewEncoder().String(text); err == nil && !utf8.Valid(old) {
		text = encoded
	}
	delete(w.buffers.held, path)
	if err := save(path, text); err != nil {
		return &Error{Code: -32603, Message: "Internal error", Data: err.Error()}
	}
	return nil
}
