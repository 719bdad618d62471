package workspace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

const (
	pageLines = 2000
	pageBytes = 50_000
	noteBytes = 200 // kept free for the line that says how to go on
)

// Span selects a page of text. Its zero value is the first page.
type Span struct {
	Line   int // the first line, counting from 1
	Column int // the first byte of that line, counting from 1
	Lines  int
	Bytes  int // the most that the page may take, its last line included
}

// Cut returns the span of a text as valid UTF-8 with LF endings. If more follows, a last line says
// how read_file goes on. It reads no further than it must, in constant memory.
func (s Span) Cut(ctx context.Context, text io.Reader) (string, error) {
	first, skipped := max(s.Line, 1), max(s.Column, 1)-1
	room := max(min(cmp.Or(s.Bytes, pageBytes), pageBytes)-noteBytes, noteBytes)
	r := bufio.NewReader(text)
	passed, err := skipLines(ctx, r, first-1)
	if err == nil {
		_, err = r.Discard(skipped)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	raw, err := io.ReadAll(io.LimitReader(r, int64(room)+1))
	switch {
	case err != nil:
		return "", err
	case len(raw) == 0 && passed+skipped == 0:
		return "[The file is empty.]", nil
	case len(raw) == 0 && skipped > 0:
		return "[That offset and column are past the end.]", nil
	case len(raw) == 0:
		return fmt.Sprintf("[Offset %d is past the end: there are %d lines.]", first, passed), nil
	}

	var page strings.Builder
	next := first
	for line := range bytes.Lines(raw) {
		shown := valid(string(line))
		tooLong := max(len(shown), len(line)) > room
		if tooLong && next == first {
			part := fitting(line, room)
			return fmt.Sprintf("%s\n[Line %d is cut. Continue with read_file offset=%d column=%d.]",
				valid(string(part)), first, first, skipped+len(part)+1), nil
		}
		if tooLong || next-first == cmp.Or(max(s.Lines, 0), pageLines) {
			return fmt.Sprintf("%s[Lines %d-%d shown. Continue with read_file offset=%d.]", ToLF(page.String()), first, next-1, next), nil
		}
		page.WriteString(shown)
		room -= max(len(shown), len(line))
		next++
	}
	return ToLF(page.String()), nil
}

// fitting returns the whole characters at the start of line that take no more than room when shown.
func fitting(line []byte, room int) []byte {
	n := 0
	for n < len(line) && utf8.FullRune(line[n:]) {
		r, size := utf8.DecodeRune(line[n:])
		if room -= utf8.RuneLen(r); room < 0 {
			break
		}
		n += size
	}
	return line[:n]
}

// skipLines reads past n lines and returns how many there were.
func skipLines(ctx context.Context, r *bufio.Reader, n int) (passed int, err error) {
	inLine := false
	for passed < n && ctx.Err() == nil {
		chunk, err := r.Peek(r.Size())
		if len(chunk) == 0 {
			if inLine {
				passed++
			}
			return passed, err
		}
		ends := bytes.Count(chunk, []byte{'\n'})
		for ; ends > 0 && passed+ends >= n; ends-- { // give back all that follows the last line to skip
			chunk = chunk[:bytes.LastIndexByte(chunk, '\n')]
			if passed+ends == n {
				_, err = r.Discard(len(chunk) + 1)
				return n, err
			}
		}
		passed += ends
		inLine = chunk[len(chunk)-1] != '\n'
		_, _ = r.Discard(len(chunk)) // it is buffered
	}
	return passed, ctx.Err()
}
