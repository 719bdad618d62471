package workspace

import (
	"bytes"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// maxBuffer is the size of the largest file that goes through the editor.
const maxBuffer = 8 << 20

// form is what an editor takes away from a file when it opens it, and puts back when it saves.
type form struct {
	enc   Encoding
	crlf  bool // most lines end in CRLF
	mixed bool // not all lines end alike, or a CR stands alone; an editor would even that out
}

// formOf reports false for a file that cannot go through an editor unharmed.
func formOf(data []byte) (f form, text string, ok bool) {
	f.enc, ok = Sniff(data)
	if !ok || len(data) > maxBuffer {
		return form{}, "", false
	}
	text = f.enc.Text(data)
	if f.enc != plain && !bytes.Equal(f.store(text), data) {
		return form{}, "", false // broken UTF-16, or a second mark
	}
	lf, cr, crlf := strings.Count(text, "\n"), strings.Count(text, "\r"), strings.Count(text, "\r\n")
	f.crlf = crlf*2 > lf
	f.mixed = cr != crlf || crlf != 0 && crlf != lf
	return f, text, utf8.ValidString(text)
}

// store returns the bytes that saving a buffer would write.
func (f form) store(buffer string) []byte {
	buffer = strings.TrimPrefix(buffer, string(utf8BOM))
	if f.crlf {
		buffer = ToCRLF(buffer)
	}
	return f.enc.Bytes(buffer)
}

// mirror writes text the way the editor wrote buffer. Some hide the mark and the line endings and
// restore them on saving; others pass the bytes through.
func mirror(buffer, text string) string {
	if !strings.Contains(buffer, "\r\n") {
		text = ToLF(text)
	}
	if strings.HasPrefix(buffer, string(utf8BOM)) {
		text = string(utf8BOM) + text
	}
	return text
}

// garbled reports whether the editor failed to decode a file.
func garbled(buffer, text string) bool {
	return strings.ContainsAny(buffer, "\x00\uFFFD") && !strings.ContainsAny(text, "\x00\uFFFD")
}

// bufferState is how a buffer relates to its file.
type bufferState int

const (
	saved    bufferState = iota
	unsaved              // the user has typed
	outdated             // the file has changed and the editor has not caught up
)

// buffers tells the user's typing from a buffer that is merely late. Both differ from the disk,
// but writing a late buffer back would undo whatever changed the file.
type buffers struct {
	mu    sync.Mutex
	paths map[string]*history
}

// history holds the fingerprints of one file.
type history struct {
	disk, buffer uint64   // when last seen
	replaced     []uint64 // what either held before the disk last changed
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint is the same for texts that an editor shows alike.
func fingerprint(text string) uint64 {
	text = strings.ReplaceAll(ToLF(strings.TrimPrefix(text, string(utf8BOM))), "\r", "\n")
	return maphash.String(fingerprintSeed, text)
}

// compare classifies a buffer. fresh says that a command may have written the file a moment ago.
func (b *buffers) compare(path, diskText, bufferText string, fresh bool) bufferState {
	disk, buffer := fingerprint(diskText), fingerprint(bufferText)
	b.mu.Lock()
	defer b.mu.Unlock()
	h, moved := b.see(path, disk)
	h.buffer = buffer
	switch {
	case buffer == disk:
		h.replaced = nil
		return saved
	case slices.Contains(h.replaced, buffer):
		return outdated
	case moved && fresh:
		h.replaced = append(h.replaced, buffer)
		return outdated
	}
	return unsaved
}

// held notes what a file held before a command changed it, as the editor may show that still.
func (b *buffers) held(path, text string) {
	disk := fingerprint(text)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.see(path, disk)
}

// see records what the disk holds, and reports whether that is news.
func (b *buffers) see(path string, disk uint64) (h *history, moved bool) {
	const remembered = 16
	h = b.paths[path]
	switch {
	case h == nil:
		if b.paths == nil {
			b.paths = map[string]*history{}
		}
		h = &history{disk: disk, buffer: disk}
		b.paths[path] = h
		return h, true
	case h.disk == disk:
		return h, false
	}
	h.replaced = append(h.replaced[max(0, len(h.replaced)-remembered):], h.disk, h.buffer)
	h.disk = disk
	return h, true
}

// forget makes the next buffer count as current, whatever it holds. It precedes a write to it.
func (b *buffers) forget(path string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if h := b.paths[path]; h != nil {
		h.replaced = nil
	}
}
