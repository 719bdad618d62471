package mcphost

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"cairn/agent/workspace"
)

// spawn starts the server's program, under the guard that ends it with cairn.
func (c *conn) spawn() (transport.Interface, error) {
	s := c.server
	cmd, err := s.program()
	if err != nil {
		return nil, err
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Not StdoutPipe: Wait would close that with the server's last words unread.
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	s.stderr.reset()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = childOut, &s.stderr, closeGrace
	stop, err := workspace.StartGuarded(cmd)
	_ = childOut.Close()
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}

	exited := make(chan struct{})
	s.work.Go(func() {
		_ = cmd.Wait() // ProcessState says how it ended
		c.close(fmt.Errorf("it exited (%s)", cmd.ProcessState))
		close(exited)
	})
	output := &stdoutReader{conn: c, pipe: stdout, ended: make(chan struct{})}
	s.work.Go(func() {
		<-c.ctx.Done()
		_ = stdin.Close()
		wait(exited, closeGrace)
		stop()
		wait(output.ended, closeGrace)
		_ = stdout.Close()
	})
	stdio := transport.NewIO(output, stdinWriter{stdin, c}, nil)
	transport.WithCommandLogger(quiet())(stdio)
	return stdioWire{wire{stdio, c}, stdio}, nil
}

func wait(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}

// program finds the command on the PATH that it will run with. That is not cairn's own when the
// editor was started from a dock.
func (s *server) program() (*exec.Cmd, error) {
	dir, env := cmp.Or(s.spec.Dir, s.host.roots[0]), slices.Clone(s.env())
	for name, value := range s.spec.Env {
		env = append(env, name+"="+value)
	}
	folders := []string{dir}
	if filepath.Base(s.spec.Command) == s.spec.Command {
		folders = nil
		for _, entry := range env {
			name, value, _ := strings.Cut(entry, "=")
			if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
				// A relative entry would let a repository supply the program.
				folders = slices.DeleteFunc(filepath.SplitList(value), func(f string) bool { return !filepath.IsAbs(f) })
			}
		}
	} else if filepath.IsAbs(s.spec.Command) {
		folders = []string{""}
	}
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, s.spec.Command)); err == nil {
			cmd := exec.CommandContext(context.Background(), path, s.spec.Args...) // the guard ends it
			cmd.Dir, cmd.Env = dir, env
			return cmd, nil
		}
	}
	return nil, fmt.Errorf("its command %q was not found or is not executable; install it or give its full path", s.spec.Command)
}

type stdioWire struct {
	wire
	stdio *transport.Stdio
}

func (w stdioWire) SetRequestHandler(handle transport.RequestHandler) {
	w.stdio.SetRequestHandler(knownOnly(handle))
}

// hangUp ends a connection whose pipe has failed. It first leaves time for the exit, which is the
// better explanation and comes with the whole of stderr.
func (c *conn) hangUp() {
	wait(c.ctx.Done(), 2*closeGrace)
	c.close(errors.New("it closed its standard input or output"))
}

type stdinWriter struct {
	io.WriteCloser
	conn *conn
}

func (w stdinWriter) Write(p []byte) (int, error) {
	n, err := w.WriteCloser.Write(p)
	if err != nil {
		w.conn.hangUp()
	}
	return n, err
}

// stdoutReader ends the connection at the end of the output, or at a line over the limit.
type stdoutReader struct {
	conn  *conn
	pipe  io.Reader
	line  int // bytes since the last newline
	ended chan struct{}
	once  sync.Once
}

func (r *stdoutReader) Read(p []byte) (int, error) {
	n, err := r.pipe.Read(p)
	rest, _, ended := bytes.Cut(p[:n], []byte("\n"))
	if r.line += len(rest); r.line > maxMessage {
		n, err = 0, errTooLarge
		r.conn.close(err)
	} else if ended {
		r.line = n - 1 - bytes.LastIndexByte(p[:n], '\n')
	}
	if err != nil {
		r.once.Do(func() { close(r.ended) })
		r.conn.hangUp()
	}
	return n, err
}
