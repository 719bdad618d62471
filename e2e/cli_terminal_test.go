//go:build unix

package e2e

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"cairn/e2e/fakemodel"
)

// cliTerminal is a command on a pseudo-terminal. All that it prints counts as its stdout.
type cliTerminal struct {
	*Process
	keyboard *os.File
}

func cliOnTerminal(w *World, cmd *exec.Cmd) cliTerminal {
	w.t.Helper()
	keyboard, err := pty.StartWithAttrs(cmd, nil, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2})
	w.must(err)
	p := &Process{Cmd: cmd, w: w, name: "terminal"}
	go func() {
		_, _ = io.Copy(recorder{p, &p.stdout, "screen"}, keyboard) // it ends with an error when the command does
		_ = cmd.Wait()
		w.change(func() { p.exited = true })
	}()
	w.t.Cleanup(func() {
		p.Kill()
		_ = keyboard.Close()
	})
	return cliTerminal{p, keyboard}
}

func (c cliTerminal) answers(prompt, keys string) {
	c.w.t.Helper()
	c.Prints(prompt)
	_, err := c.keyboard.WriteString(keys)
	c.w.must(err)
}

func TestTerminalStreamsShowsDiffsAndAsks(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithEnv("TERM=xterm"))
	screen := cliOnTerminal(w, w.Command("run", "write"))
	w.Model.Calls("write_file", Args{"path": "a.txt", "content": "new\x1b[8m\n"})
	screen.Prints("\x1b[32m+new\\x1b[8m")
	screen.answers("Answer", "\nmaybe\ny\n")
	w.Model.Calls("execute", Args{"command": "touch b"})
	screen.answers("touch b", "n\n")
	more := make(chan string, 1)
	more <- "Half"
	w.Model.Replies(fakemodel.Reply{Pieces: func(yield func(string) bool) {
		for piece := range more {
			yield(piece)
		}
	}})
	func() {
		defer close(more)
		screen.Prints("Half")
	}()
	screen.Exits(0)
	w.HasFile("a.txt", "new\x1b[8m\n")
	w.HasNoFile("b")
	w.Runs("durable", "show", cliOnlyThread(w, "completed").ID).Exits(0).Prints("approved", "rejected", "touch b")
}

func TestTerminalAsksWithPipedContextAndHonoursNoColor(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "-- .cairn/config.json --\n"+cliAllowing("touch a"), WithEnv("TERM=xterm", "NO_COLOR=1"))
	cmd := w.Command("run", "go")
	cmd.Stdin = strings.NewReader("y\ny\ny\n") // context, never answers
	screen := cliOnTerminal(w, cmd)
	screen.answers("Trust this project", "y\n")
	w.Model.Plays(Call("execute", Args{"command": "touch a"}), Call("execute", Args{"command": "touch b"}))
	screen.answers("Answer", "\x04") // the end of input is no approval
	Lacks(t, "the screen", screen.Exits(3).Stdout(), "\x1b[m")
	w.HasFile("a", "")
	w.HasNoFile("b")
}

func TestTextTypedAheadAnswersNoQuestion(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "")
	screen := cliOnTerminal(w, w.Command("run", "go"))
	request := w.Model.Sees()
	screen.answers("thread", "y\nyes") // a whole line, and a half one
	screen.Prints("yes")               // the echo shows that the terminal holds them
	request.Calls("execute", Args{"command": "touch first"})
	screen.answers("touch first", "\nn\n1\n") // the last is ahead of the next question
	screen.Prints("1\r\n")
	w.Model.Calls("execute", Args{"command": "touch second"})
	screen.answers("touch second", "n\n")
	w.Model.Says("Neither ran.")
	screen.Exits(0)
	w.HasNoFile("first")
	w.HasNoFile("second")
}

func TestCtrlCAtAQuestionLeavesItForLater(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "")
	screen := cliOnTerminal(w, w.Command("run", "go"))
	w.Model.Calls("execute", Args{"command": "echo once >> log"})
	screen.answers("Answer", "\x03")
	screen.Exits(130).Prints("cairn durable resume")

	screen = cliOnTerminal(w, w.Command("durable", "resume", cliThreads(w)[0].ID))
	screen.Prints("echo once >> log")
	screen.answers("Answer", "1\n")
	w.Model.Says("Done.")
	screen.Exits(0)
	w.HasFile("log", "once\n")
}

func TestNarrowTerminalGetsShortStatusLinesAndIDs(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "", WithEnv("TERM=xterm"), WithMode("unrestricted"))
	screen := cliOnTerminal(w, w.Command("run", "go"))
	w.must(pty.Setsize(screen.keyboard, &pty.Winsize{Rows: 24, Cols: 30}))
	w.Model.Calls("execute", Args{"command": "seq -s ' ' 100; sleep 600"})
	screen.Prints("  │ 1 2 3 4 5 6 7 8 9 10 11 1…\r\n", " seq -s ' ' 100;… (")

	id := cliThreads(w)[0].ID
	cliOnTerminal(w, w.Command("durable", "list")).Exits(0).Prints("\n" + id[:8] + "  ")
}

func TestSignalsLeaveARunResumable(t *testing.T) {
	t.Parallel()
	if signal.Ignored(syscall.SIGHUP) { // as under nohup, which cairn would inherit
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := NewWorld(t, "", WithMode("unrestricted"))
			run := w.Runs("run", "go")
			w.Model.Calls("execute", Args{"command": "echo once >> log; sleep 600"})
			w.AwaitsFile("log")
			run.Signal(signal)
			run.Exits(128 + int(signal))

			w.Model.Plays(Say("Done."))
			w.Runs("durable", "resume", cliThreads(w)[0].ID).Exits(0).Prints("Done.")
			w.HasFile("log", "once\n")
		})
	}
}
