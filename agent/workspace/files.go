package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrStale reports that a file no longer holds what a change was worked out from.
var ErrStale = errors.New("the file has changed")

// ErrUnanswered reports a write that the editor has not confirmed in time, and may yet carry out.
var ErrUnanswered = errors.New("outcome unknown: the editor did not confirm the write in time, and may yet make it; read the file again")

// Change takes one file from one content to another, in bytes as on disk. Nil stands for an absent
// file; an empty file is not nil.
type Change struct {
	Path          string
	Before, After []byte
	Mode          fs.FileMode // for a file that has to be created; 0 is the default
}

// file is what the user has at a path.
type file struct {
	disk []byte
	data []byte // disk, or the unsaved text in the same encoding
	// buffer is the editor's text, set only if the editor has the file and is up to date with it.
	buffer *string
}

// Current returns what the user has now, unsaved typing included, in the file's own encoding.
// It returns nil if the file is absent.
func (w *Workspace) Current(ctx context.Context, path string) ([]byte, error) {
	f, err := w.load(ctx, w.Abs(path))
	return f.data, err
}

func (w *Workspace) load(ctx context.Context, path string) (file, error) {
	// Only the disk tells an absent file from an empty one, and how the text is encoded.
	disk, info, err := readDisk(path)
	f := file{disk: disk, data: disk}
	if err != nil || disk == nil || w.opts.Editor == nil {
		return f, err
	}
	form, text, ok := formOf(disk)
	if !ok {
		return f, nil
	}
	buffer, err := w.opts.Editor.ReadFile(ctx, path)
	if errors.Is(err, context.DeadlineExceeded) {
		return f, err // the disk may lack what the user has typed
	}
	if err != nil {
		return f, ctx.Err() // editors refuse files outside the project
	}
	if garbled(buffer, text) {
		return f, nil
	}
	switch w.buffers.compare(path, text, buffer, w.running.justWrote(info.ModTime())) {
	case unsaved:
		f.data, f.buffer = form.store(buffer), &buffer
	case saved:
		f.buffer = &buffer
	case outdated:
	}
	return f, nil
}

// Apply makes a change, unless the file no longer holds Before: then it fails with [ErrStale].
// It returns what the file holds afterwards, which differs from After if the editor formatted it.
func (w *Workspace) Apply(ctx context.Context, c Change) (after []byte, err error) {
	c.Path = w.Abs(c.Path)
	w.writing.Lock()
	defer w.writing.Unlock()

	f, err := w.load(ctx, c.Path)
	switch {
	case err != nil:
		return nil, err
	case !same(f.data, c.Before):
		return nil, fmt.Errorf("%s: %w", w.Rel(c.Path), ErrStale)
	case same(c.Before, c.After):
		return c.After, nil
	case c.After == nil:
		return nil, os.Remove(c.Path)
	}
	if text, ok := f.forEditor(c); ok && w.opts.Editor != nil {
		// An editor carries a write out even if it is cancelled, so its outcome is awaited.
		sent := context.WithoutCancel(ctx)
		err := w.writeEditor(sent, c.Path, f, text)
		if err == nil {
			if after, err = w.Current(sent, c.Path); !errors.Is(err, context.DeadlineExceeded) {
				return after, err
			}
		}
		if errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("%s: %w", w.Rel(c.Path), ErrUnanswered)
		}
		// An editor that never had the file may refuse it merely for lying outside the project.
		now, _, _ := readDisk(c.Path)
		if ctx.Err() != nil || !errors.Is(err, errors.ErrUnsupported) && now != nil {
			return nil, fmt.Errorf("the editor could not write %s: %w", w.Rel(c.Path), err)
		}
	}
	if err := writeDisk(c.Path, c.After, c.Mode); err != nil {
		return nil, fmt.Errorf("writing %s: %w", w.Rel(c.Path), err)
	}
	return c.After, nil
}

func (w *Workspace) writeEditor(ctx context.Context, path string, f file, text string) error {
	if f.disk == nil {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		// Zed applies a write as a diff against our last read, which may be of a file since deleted.
		_, _ = w.opts.Editor.ReadFile(ctx, path)
	}
	w.buffers.forget(path)
	return w.opts.Editor.WriteFile(ctx, path, text)
}

// forEditor returns the text that makes an editor store the change. It reports false where an
// editor would alter other bytes, or has no current buffer to write to.
func (f file) forEditor(c Change) (text string, ok bool) {
	want, text, ok := formOf(c.After)
	if !ok {
		return "", false
	}
	if f.disk == nil {
		return text, want == form{} && (c.Mode == 0 || c.Mode == 0o644)
	}
	if f.buffer == nil {
		return "", false
	}
	have, _, _ := formOf(f.data)
	return mirror(*f.buffer, text), want == have && !want.mixed
}
