package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"cairn/agent/workspace"
)

const (
	chunkSize = 256 << 10
	maxLine   = 16 << 20 // a longer line is searched in pieces
	shownLine = 300      // bytes of a line, around its match
)

// Pattern is a regular expression that is matched against single lines.
type Pattern struct {
	re      *regexp.Regexp
	prog    *syntax.Prog
	literal literal
}

// Compile parses an expression in RE2 syntax.
func Compile(expr string) (*Pattern, error) {
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	tree, _ := syntax.Parse(expr, syntax.Perl) // it has just compiled
	tree = tree.Simplify()
	prog, err := syntax.Compile(tree)
	return &Pattern{re, prog, requiredLiteral(tree)}, err
}

// Line is a matching line, or one near it.
type Line struct {
	Number int
	Text   string // valid UTF-8; a long line is cut around its match
	Match  bool
}

// Hit is a file with matches.
type Hit struct {
	File  string
	Lines []Line
}

// Limits bound a search.
type Limits struct {
	Total, PerFile int // matches
	Context        int // lines on each side of one
}

// Grep searches files, named relative to root, and returns the hits in their order. It stops
// once there are more than limits.Total matches. Binary and unreadable files are only counted.
func (p *Pattern) Grep(ctx context.Context, root string, files []string, limits Limits) (hits []Hit, skipped int, err error) {
	found := make([][]Line, len(files))
	var next, matches, unread atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(files)) {
		workers.Go(func() {
			s := p.scanner(limits)
			// Files are taken in order and always finished, so those searched are always the first.
			for matches.Load() <= int64(limits.Total) && ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(files) {
					return
				}
				if !s.scanFile(ctx, filepath.Join(root, files[i])) {
					unread.Add(1)
					continue
				}
				found[i] = s.lines
				matches.Add(int64(s.matches))
			}
		})
	}
	workers.Wait()
	for i, lines := range found {
		if lines != nil {
			hits = append(hits, Hit{files[i], lines})
		}
	}
	return hits, int(unread.Load()), ctx.Err()
}

// scanner searches one file after another.
type scanner struct {
	*Pattern
	Limits
	candidate func([]byte) int
	buf       []byte

	lines   []Line
	matches int
	owed    int // lines of context still to add after the last match
}

func (p *Pattern) scanner(limits Limits) *scanner {
	s := &scanner{Pattern: p, Limits: limits, buf: make([]byte, chunkSize), candidate: p.literal.index}
	if p.literal.text == nil {
		s.candidate = newDFA(p.prog).index
	}
	return s
}

func (s *scanner) scanFile(ctx context.Context, path string) bool {
	f, err := open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return s.scan(ctx, f)
}

// scan reports whether the file is text and could be read.
func (s *scanner) scan(ctx context.Context, file io.Reader) bool {
	s.lines, s.matches, s.owed = nil, 0, 0
	n, err := io.ReadFull(file, s.buf)
	enc, isText := workspace.Sniff(s.buf[:n])
	if !isText {
		return false
	}
	if enc != "" {
		file = enc.Reader(io.MultiReader(bytes.NewReader(bytes.Clone(s.buf[:n])), file))
		n, err = io.ReadFull(file, s.buf)
	}
	from, number := 0, 1 // where the search goes on, after lines kept as context, and that line's number
	for err == nil && s.matches < s.PerFile && ctx.Err() == nil {
		end := from + bytes.LastIndexByte(s.buf[from:n], '\n') + 1
		if end == from && n < maxLine {
			s.buf = append(s.buf, make([]byte, n)...)
		} else {
			if end == from {
				end = n
			}
			s.search(s.buf[:end], from, number)
			number += bytes.Count(s.buf[from:end], []byte{'\n'})
			keep := end
			for i := 0; i < s.Context && keep > 0 && end-lineStart(s.buf, keep-1) < chunkSize/2; i++ {
				keep = lineStart(s.buf, keep-1)
			}
			n, from = copy(s.buf, s.buf[keep:n]), end-keep
		}
		var more int
		more, err = io.ReadFull(file, s.buf[n:])
		n += more
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		s.search(s.buf[:n], from, number)
		return true
	}
	return err == nil
}

func lineStart(data []byte, pos int) int { return bytes.LastIndexByte(data[:pos], '\n') + 1 }

// search looks through whole lines, starting with the one at pos, which has the given number.
func (s *scanner) search(data []byte, pos, number int) {
	counted := pos
	for pos < len(data) && s.matches < s.PerFile {
		if s.owed == 0 {
			i := s.candidate(data[pos:])
			if i < 0 {
				return
			}
			pos += lineStart(data[pos:], i)
		}
		line, _, _ := bytes.Cut(data[pos:], []byte{'\n'})
		if match := s.re.Match(bytes.TrimSuffix(line, []byte{'\r'})); match || s.owed > 0 {
			number, counted = number+bytes.Count(data[counted:pos], []byte{'\n'}), pos
			if s.owed--; match {
				s.addBefore(data[:pos], number-1, s.Context)
				s.matches, s.owed = s.matches+1, s.Context
			}
			s.add(line, number, match)
		}
		pos += len(line) + 1
	}
}

// addBefore adds up to n lines from the end of data, the last of which has the given number.
func (s *scanner) addBefore(data []byte, number, n int) {
	if n == 0 || len(data) == 0 || len(s.lines) > 0 && s.lines[len(s.lines)-1].Number >= number {
		return
	}
	start := lineStart(data, len(data)-1)
	s.addBefore(data[:start], number-1, n-1)
	s.add(data[start:len(data)-1], number, false)
}

func (s *scanner) add(line []byte, number int, match bool) {
	line = bytes.TrimSuffix(line, []byte{'\r'})
	if len(line) > shownLine {
		start := 0
		if match {
			start = max(0, s.re.FindIndex(line)[0]-shownLine/3)
		}
		part := bytes.TrimFunc(line[start:min(start+shownLine, len(line))], func(r rune) bool { return r == utf8.RuneError })
		line = fmt.Appendf(nil, "[line cut; from column %d of %d] %s", start+1, len(line), part)
	}
	s.lines = append(s.lines, Line{number, strings.ToValidUTF8(string(line), "\uFFFD"), match})
}
