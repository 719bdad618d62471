package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"testing"
)

type slowEditor struct{}

func (slowEditor) ReadFile(context.Context, string) (string, error) {
	return "", context.DeadlineExceeded
}
func (slowEditor) WriteFile(context.Context, string, string) error { return context.DeadlineExceeded }

func TestWriteThatTheEditorMayYetMakeIsNotMadeTwice(t *testing.T) {
	t.Parallel()
	w := New(Options{Dir: t.TempDir(), Editor: slowEditor{}})
	if _, err := w.Apply(t.Context(), Change{Path: "new.txt", After: []byte("text\n")}); !errors.Is(err, ErrUnanswered) {
		t.Errorf("got %v, want an unknown outcome", err)
	}
	if _, err := os.Stat(w.Abs("new.txt")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file was also written to the disk (%v)", err)
	}
}

func TestTheDiskDoesNotStandInForAnEditorThatIsSlowToRead(t *testing.T) {
	t.Parallel()
	w := New(Options{Dir: t.TempDir(), Editor: slowEditor{}})
	if err := os.WriteFile(w.Abs("a.txt"), []byte("saved\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if data, err := w.Current(t.Context(), "a.txt"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %q and %v, want the timeout", data, err)
	}
}
