package workspace

import (
	"bytes"
	"io"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cairn/checkpoint"
)

// Encoding is how a file stores text, named by its byte order mark. Without a mark the bytes are
// taken as they are, so an edit keeps any character set.
type Encoding string

const (
	plain   Encoding = ""
	utf8BOM Encoding = "\xef\xbb\xbf"
	utf16LE Encoding = "\xff\xfe"
	utf16BE Encoding = "\xfe\xff"
)

// sniffLen is how much of a file decides whether it is text. Git looks as far.
const sniffLen = 8000

// Sniff returns the encoding of a file that starts with head, and whether it is text.
func Sniff(head []byte) (enc Encoding, isText bool) {
	for _, mark := range []Encoding{utf8BOM, utf16LE, utf16BE} {
		if bytes.HasPrefix(head, []byte(mark)) {
			enc = mark
		}
	}
	if enc.wide() {
		return enc, !bytes.HasPrefix(head[2:], []byte{0, 0}) // that would be UTF-32
	}
	return enc, bytes.IndexByte(head[:min(len(head), sniffLen)], 0) < 0
}

func (e Encoding) wide() bool { return e == utf16LE || e == utf16BE }

func (e Encoding) utf16() encoding.Encoding {
	if e == utf16BE {
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
}

// Text returns a file's text without the mark. Bytes that are not UTF-8 stay as they are.
func (e Encoding) Text(data []byte) string {
	if e.wide() {
		text, _ := e.utf16().NewDecoder().Bytes(data[len(e):]) // replaces, never fails
		return string(text)
	}
	return string(data[len(e):])
}

// Reader decodes a file as a stream, like [Encoding.Text].
func (e Encoding) Reader(file io.Reader) io.Reader {
	if e == plain {
		return file
	}
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// Bytes is the inverse of [Encoding.Text]. The result is never nil.
func (e Encoding) Bytes(text string) []byte {
	if e.wide() {
		text, _ = e.utf16().NewEncoder().String(text) // replaces, never fails
	}
	return append(append(make([]byte, 0, len(e)+len(text)), e...), text...)
}

// Decode returns a file's text for display: valid UTF-8 with no byte order mark.
func Decode(data []byte) (text string, ok bool) {
	enc, ok := Sniff(data)
	if !ok {
		return "", false
	}
	return valid(enc.Text(data)), true
}

// Version names a file's content. It is also the name of the blob that stores it.
func Version(data []byte) string { return checkpoint.Hash(data) }

// Unified returns a unified diff, or "" if nothing differs.
func Unified(path, before, after string) string {
	path = strings.TrimPrefix(path, "/")
	return udiff.Unified("a/"+path, "b/"+path, before, after)
}

func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// ToLF ends each line with LF. A lone CR stays.
func ToLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// ToCRLF ends each line with CRLF.
func ToCRLF(s string) string { return strings.ReplaceAll(ToLF(s), "\n", "\r\n") }
