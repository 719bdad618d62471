// Package workspace is a thread's view of the machine: the files as the user has them, unsaved
// typing included, and the commands that run on them.
//
// It asks no permission and keeps no history. A write changes a file only if it still holds what
// the caller expects, and no command outlives cairn unless it starts a session of its own.
package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// Editor reads and writes the user's buffers. A method that the editor does not offer returns
// [errors.ErrUnsupported].
type Editor interface {
	ReadFile(ctx context.Context, path string) (string, error)
	WriteFile(ctx context.Context, path, text string) error
}

// Options configure a [Workspace]. Only Dir is required.
type Options struct {
	Dir    string
	Editor Editor
	// Env returns the environment of commands. It is not called until one runs.
	Env func() []string
	// Spool is a private folder where the output of running commands survives a crash.
	Spool string
	// Keys returns values to blank out of command output. They must be too long to occur by chance.
	Keys func() []string
	// Private lists cairn's own folders, whose changes are not tracked.
	Private []string
}

// Workspace is safe for concurrent use.
type Workspace struct {
	opts    Options
	writing sync.Mutex // makes the check and the write of Apply one step
	buffers buffers
	repo    repository
	running processes
}

// New returns a workspace without touching the disk.
func New(opts Options) *Workspace {
	if opts.Env == nil {
		opts.Env = os.Environ
	}
	if opts.Keys == nil {
		opts.Keys = func() []string { return nil }
	}
	return &Workspace{opts: opts}
}

// Dir returns the thread's folder.
func (w *Workspace) Dir() string { return w.opts.Dir }

// Abs returns the clean absolute form of a path that may be relative to the thread's folder or
// start with "~/". It resolves no links.
func (w *Workspace) Abs(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[1:])
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(w.opts.Dir, path)
}

// Rel returns a path for display: relative inside the thread's folder, absolute outside it.
func (w *Workspace) Rel(path string) string {
	path = w.Abs(path)
	if rel, ok := within(w.opts.Dir, path); ok {
		return filepath.ToSlash(rel)
	}
	return path
}

func within(dir, path string) (rel string, ok bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}
