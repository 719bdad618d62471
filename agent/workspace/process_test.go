//go:build unix

package workspace

import (
	"bufio"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func start(t testing.TB, w *Workspace, script string) *Process {
	t.Helper()
	p, err := w.Start(Command{Script: script, CallID: "call"})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAllOutputIsThereWhenTheShellHasEnded(t *testing.T) {
	t.Parallel()
	w := New(Options{Dir: t.TempDir(), Keys: func() []string { return []string{"sk-0123456789"} }})
	t.Cleanup(w.KillAll)
	for i := range 60 {
		// The pipe stays open, and the last letter may begin a key.
		size := 64<<10 - i
		p := start(t, w, fmt.Sprintf("sleep 600 & printf %%%ds s", size))
		<-p.exited
		if got := p.Unread(); got != strings.Repeat(" ", size-1)+"s" {
			t.Fatalf("got %d of %d bytes, ending in %q", len(got), size, got[max(0, len(got)-40):])
		}
	}
}

func TestTheEndMarkIsFoundHoweverItIsRead(t *testing.T) {
	t.Parallel()
	before, after := "a"+string(endMark[:9]), string(endMark[:3])
	pieces := bufio.NewScanner(iotest.OneByteReader(strings.NewReader(before + string(endMark) + after)))
	pieces.Split(splitAtMark)
	var got string
	for pieces.Scan() {
		got += strings.ReplaceAll(pieces.Text(), string(endMark), "|")
	}
	if got != before+"|"+after {
		t.Errorf("got %q", got)
	}
}

func TestAScriptLeavesNoTraceInItsEnvironment(t *testing.T) {
	t.Parallel()
	p := start(t, New(Options{Dir: t.TempDir()}), `env | grep -ic cairn_script; echo $#`)
	if p.Wait(t.Context(), time.Minute, nil); p.Unread() != "0\n0\n" {
		t.Error("programs can see the script")
	}
}

func TestTimeoutPausesWhileFrozen(t *testing.T) {
	t.Parallel()
	w := New(Options{Dir: t.TempDir()})
	t.Cleanup(w.KillAll)
	p := start(t, w, "sleep 600")
	w.Freeze()
	ended := make(chan struct{})
	go func() { p.Wait(t.Context(), tick, nil); close(ended) }()
	if closedWithin(ended, 4*tick) {
		t.Fatal("timed out while frozen")
	}
	w.Thaw()
	<-ended
}

func TestCommandStartedWhileFrozenDoesNothing(t *testing.T) {
	t.Parallel()
	w := New(Options{Dir: t.TempDir()})
	w.Freeze()
	stopped, thawed := start(t, w, "echo ran"), start(t, w, "echo ran")
	stopped.Stop()
	if got := stopped.Unread(); got != "" || stopped.Running() {
		t.Errorf("a stopped command printed %q", got)
	}
	w.Thaw()
	if !thawed.Wait(t.Context(), time.Minute, nil) || thawed.Unread() != "ran\n" {
		t.Error("a thawed command did not run")
	}
}

func TestThawReachesAProcessThatStopsLate(t *testing.T) {
	t.Parallel()
	w := New(Options{Dir: t.TempDir()})
	t.Cleanup(w.KillAll)
	w.Freeze()
	p := start(t, w, "kill -STOP $$; echo ran")
	w.Thaw()
	if !p.Wait(t.Context(), time.Minute, nil) || p.Unread() != "ran\n" {
		t.Error("the command stayed frozen")
	}
}

func TestSpoolKeepsStartAndEndWithoutKeys(t *testing.T) {
	t.Parallel()
	opts := Options{Dir: t.TempDir(), Spool: t.TempDir(), Keys: func() []string { return []string{"sk-secret-key"} }}
	start(t, New(opts), "echo first sk-secret-key; seq 1000000; echo last").Wait(t.Context(), time.Minute, nil)
	got := New(opts).Spooled("call")
	if !strings.HasPrefix(got, "first [redacted]\n1\n") || !strings.HasSuffix(got, "1000000\nlast\n") || len(got) > 2*spoolHalf+100 {
		t.Errorf("%d bytes: %.30q", len(got), got)
	}
}

func BenchmarkCommand(b *testing.B) {
	for name, script := range map[string]string{"echo": "echo hi", "gigabyte": "yes 0123456789012345678901234567890123456789 | head -c 1000000000"} {
		b.Run(name, func(b *testing.B) {
			w := New(Options{Dir: b.TempDir(), Spool: b.TempDir()})
			for b.Loop() {
				p := start(b, w, script)
				if !p.Wait(b.Context(), time.Minute, func(string) {}) || p.Running() || p.Unread() == "" {
					b.Fatal("the command did not finish")
				}
				w.DropSpool("call")
			}
		})
	}
}
