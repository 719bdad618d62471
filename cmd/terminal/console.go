// Package terminal is the front end of cairn's commands: it shows a thread to a person, or to a
// program as JSON lines, and asks for approvals.
//
// Text from models, tools and stores passes through [Safe] before it reaches a terminal.
package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Console is the process's standard streams.
type Console struct {
	Out, Err *Stream

	in      *os.File
	lines   *bufio.Reader
	pending chan typed // a read that has outlived its question
}

type typed struct {
	text string
	err  error
}

// Stream is an output that knows whether a person watches it.
type Stream struct {
	io.Writer
	// Live says that it is a terminal which understands escape sequences.
	Live bool

	terminal, color bool
	fd              int
}

// NewConsole wraps the standard streams. It honours NO_COLOR and TERM=dumb.
func NewConsole() *Console {
	return &Console{Out: newStream(os.Stdout), Err: newStream(os.Stderr), in: os.Stdin}
}

func newStream(f *os.File) *Stream {
	s := &Stream{Writer: f, fd: int(f.Fd())}
	s.terminal = term.IsTerminal(s.fd)
	s.Live = s.terminal && os.Getenv("TERM") != "dumb" && enableEscapes(f)
	s.color = s.Live && os.Getenv("NO_COLOR") == ""
	return s
}

// width returns how many columns the terminal has now.
func (s *Stream) width() int {
	columns, _, _ := term.GetSize(s.fd)
	if columns <= 0 {
		return 80
	}
	return columns
}

// Style is a look of text.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint styles text, if the stream takes colour.
func (s *Stream) Paint(style Style, text string) string {
	if !s.color || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[m"
}

// Printf writes to the stream. A stream that fails has nobody left to tell.
func (s *Stream) Printf(format string, args ...any) { _, _ = fmt.Fprintf(s, format, args...) }

// Interactive reports whether a person is there to answer questions.
func (c *Console) Interactive() bool { return c.Err.terminal && term.IsTerminal(int(c.in.Fd())) }

// Piped reports whether stdin is a pipe or a file, rather than a terminal or the null device.
func (c *Console) Piped() bool {
	info, err := c.in.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}

// ReadAll reads piped input to its end, or to limit bytes. Afterwards answers come from the
// terminal, if there is one.
func (c *Console) ReadAll(ctx context.Context, limit int64) (string, error) {
	text, err := c.await(ctx, func() (string, error) {
		data, err := io.ReadAll(io.LimitReader(c.in, limit))
		return string(data), err
	})
	if err == nil && c.Err.terminal {
		if keyboard, err := os.OpenFile(keyboardDevice, os.O_RDWR, 0); err == nil {
			c.in = keyboard
		}
	}
	return text, err
}

// await runs a read, which cannot be interrupted, and waits for it or for the context's end.
func (c *Console) await(ctx context.Context, read func() (string, error)) (string, error) {
	if c.pending == nil {
		pending := make(chan typed, 1)
		c.pending = pending
		go func() {
			text, err := read()
			pending <- typed{text, err}
		}()
	}
	select {
	case got := <-c.pending:
		c.pending = nil
		return got.text, got.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// dropTypedAhead discards what was typed before a question, which cannot be an answer to it.
func (c *Console) dropTypedAhead() error {
	if !term.IsTerminal(int(c.in.Fd())) {
		return nil
	}
	select {
	case <-c.pending: // a line for a question that was withdrawn
		c.pending = nil
	default:
	}
	c.lines = nil
	return flushInput(c.in)
}

// Prompt asks for a line. At the end of input it returns [io.EOF].
func (c *Console) Prompt(ctx context.Context, prompt string) (string, error) {
	if c.lines == nil {
		c.lines = bufio.NewReader(c.in)
	}
	c.Err.Printf("%s ", c.Err.Paint(Bold, prompt))
	lines := c.lines
	line, err := c.await(ctx, func() (string, error) { return lines.ReadString('\n') })
	if err != nil || !c.Interactive() {
		c.Err.Printf("\n") // no Enter was echoed
	}
	if errors.Is(err, io.EOF) && line != "" && !c.Interactive() {
		err = nil
	}
	return strings.TrimSpace(line), err
}

// Secret asks for a line without showing what is typed.
func (c *Console) Secret(ctx context.Context, prompt string) (string, error) {
	fd := int(c.in.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return c.Prompt(ctx, prompt)
	}
	defer func() { _ = term.Restore(fd, state) }() // echo must come back after Ctrl-C too
	defer c.Err.Printf("\n")
	c.Err.Printf("%s ", c.Err.Paint(Bold, prompt))
	line, err := c.await(ctx, func() (string, error) {
		line, err := term.ReadPassword(fd)
		return string(line), err
	})
	return strings.TrimSpace(line), err
}

// Warn shows remarks on stderr.
func (c *Console) Warn(texts ...string) {
	for _, text := range texts {
		c.Err.Printf("%s\n", c.Err.Paint(Yellow, Safe(text)))
	}
}
