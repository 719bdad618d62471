package workspace

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// gate holds a shell back until the watchdog knows of it. If cairn dies first, the shell reads
// the end of its input and runs nothing. With eval, errors quote and number only the script's lines.
// The script is no argument, as the bash of Git for Windows would expand it and drop backslashes.
const gate = `read -r _ || exit; exec </dev/null; cairn_script=$CAIRN_SCRIPT; unset CAIRN_SCRIPT; eval "$cairn_script"`

// unattended keeps programs from waiting for a person.
var unattended = []string{
	"TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat",
	"EDITOR=false", "VISUAL=false", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
	"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never",
}

// Command is a shell command to run in the thread's folder.
type Command struct {
	Script string
	Env    []string // NAME=VALUE settings on top of the workspace's
	// Confine, if set, wraps the shell's arguments in a sandbox. Release is called once the command is gone.
	Confine func(argv []string) (confined []string, release func(), err error)
	// CallID names the output for [Workspace.Spooled].
	CallID string
	// Secret keeps the output off the disk.
	Secret bool
}

// Process is a started command and whatever that starts.
type Process struct {
	Script string
	Secret bool

	w        *Workspace
	group    *group
	out      output
	spool    spool
	code     int           // the shell's status, once exited is closed
	caughtUp chan struct{} // the output has been read as far as endMark
	exited   chan struct{} // the shell has ended, and all that it wrote is in out
	drained  chan struct{} // nothing holds the output open any more
	gone     chan struct{} // nothing that it started is left
	killed   chan struct{}
	kill     func()
	frozen   atomic.Bool
	read     atomic.Int64 // how much output Unread has returned
}

// Start runs a command with empty input, no terminal, and both output streams in one.
func (w *Workspace) Start(c Command) (_ *Process, err error) {
	cmd, release, err := w.shellCommand(c)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			release()
		}
	}()
	out, outEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, out.Close(), outEnd.Close())
		}
	}()
	cmd.Stdout, cmd.Stderr = outEnd, outEnd
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	g, err := startGroup(cmd)
	if err != nil {
		if _, statErr := os.Stat(cmd.Dir); statErr != nil {
			err = statErr // Go blames the program for a missing folder
		}
		return nil, fmt.Errorf("starting the shell: %w", err)
	}

	p := &Process{
		Script: c.Script, Secret: c.Secret, w: w, group: g, caughtUp: make(chan struct{}),
		exited: make(chan struct{}), drained: make(chan struct{}), gone: make(chan struct{}), killed: make(chan struct{}),
	}
	if !c.Secret {
		p.spool.path = w.spoolPath(c.CallID)
	}
	p.kill = sync.OnceFunc(func() { g.kill(); close(p.killed) })
	w.running.add(p)
	_, _ = in.Write([]byte{'\n'}) // opens the gate; a shell that has already failed says why itself
	go p.collect(out, newRedactor(w.opts.Keys()))
	go p.watch(cmd, out, outEnd, release)
	return p, nil
}

func (w *Workspace) shellCommand(c Command) (cmd *exec.Cmd, release func(), err error) {
	argv, err := shellArgs()
	if err != nil {
		return nil, nil, err
	}
	argv = append(slices.Clip(argv), gate, Shell())
	release = func() {}
	if c.Confine != nil {
		if argv, release, err = c.Confine(argv); err != nil {
			return nil, nil, err
		}
	}
	cmd = exec.Command(argv[0], argv[1:]...)
	cmd.Dir = w.opts.Dir
	cmd.Env = slices.Concat(w.opts.Env(), unattended, []string{"PWD=" + cmd.Dir}, c.Env, []string{"CAIRN_SCRIPT=" + c.Script})
	return cmd, release, nil
}

// watch follows the process until nothing is left of it, and then frees what it holds.
func (p *Process) watch(cmd *exec.Cmd, out, outEnd *os.File, release func()) {
	_ = cmd.Wait() // the status says it all
	p.code = exitCode(cmd.ProcessState)
	_, _ = outEnd.Write(endMark) // this fails only if the reader has ended
	_ = outEnd.Close()
	<-p.caughtUp
	close(p.exited)
	// There is no event for the end of a process that is not our child.
	for pause := time.Millisecond; p.group.alive() && !closedWithin(p.killed, pause); {
		pause = min(2*pause, time.Second)
	}
	p.group.release()
	release()
	p.w.running.remove(p)
	close(p.gone)
	select {
	case <-p.drained: // a daemon that escaped would die of SIGPIPE if we left earlier
	case <-p.killed:
		closedWithin(p.drained, drainTime)
	}
	_ = out.Close()
}

// Stop asks everything that the command started to end, and soon kills what has not.
func (p *Process) Stop() {
	grace := 500 * time.Millisecond
	if p.frozen.Load() {
		grace = 20 * time.Millisecond // enough to drop a lock file, not to carry on with the work
	}
	p.group.terminate()
	if closedWithin(p.drained, grace) {
		closedWithin(p.exited, grace)
	}
	p.kill()
	closedWithin(p.gone, time.Second)
	closedWithin(p.drained, drainTime)
}

// Unread returns the clean output that no earlier call has returned.
func (p *Process) Unread() string {
	complete := closed(p.drained)
	text, next := p.out.since(p.read.Load(), outputHalf, outputHalf)
	if p.read.Store(next); complete {
		p.out.drop() // a finished job stays listed
	}
	return Clean(string(text))
}

// Exit returns the shell's status, or false while it runs. Death by a signal is 128 plus its number.
func (p *Process) Exit() (code int, ok bool) {
	if !closed(p.exited) {
		return 0, false
	}
	return p.code, true
}

// Running reports whether the shell, or anything that it started, still runs.
func (p *Process) Running() bool {
	// A helper of the shell or the sandbox may take a moment to follow it.
	return !closed(p.exited) || !closedWithin(p.gone, 30*time.Millisecond) && p.group.alive()
}
