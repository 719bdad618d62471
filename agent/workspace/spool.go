package workspace

import (
	"net/url"
	"os"
	"path/filepath"
	"sync"
)

// spoolHalf is how much of the start of the output, and of its end, survives a crash.
const spoolHalf = 512 << 10

// spool copies a command's output to a file. It is an extra: if the disk is full, the command
// goes on without it.
type spool struct {
	mu      sync.Mutex
	path    string // empty once there is nothing more to write
	file    *os.File
	written int   // bytes of the start
	end     int64 // the position up to which the end is saved
}

func (w *Workspace) spoolPath(callID string) string {
	if w.opts.Spool == "" || callID == "" {
		return ""
	}
	return filepath.Join(w.opts.Spool, url.QueryEscape(callID)+".out")
}

// Spooled returns what a call's command has printed so far, even if the cairn that ran it has died.
func (w *Workspace) Spooled(callID string) string {
	data, _ := os.ReadFile(w.spoolPath(callID)) // a command that printed nothing has no file
	return Clean(string(data))
}

// DropSpool deletes a call's spooled output, once its result is stored.
func (w *Workspace) DropSpool(callID string) { _ = os.Remove(w.spoolPath(callID)) }

// saveStart writes output as it comes, until the first half is full.
func (s *spool) saveStart(p []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p = p[:min(len(p), spoolHalf-s.written)]
	if s.path == "" || len(p) == 0 {
		return
	}
	if s.file == nil {
		_ = os.MkdirAll(filepath.Dir(s.path), 0o700)
		s.file, _ = os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	_, _ = s.file.Write(p)
	s.written += len(p)
}

// saveEnd rewrites the second half with the latest output.
func (s *spool) saveEnd(out *output) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, total := out.since(0, 0, 0); s.path == "" || s.written < spoolHalf || total == s.end {
		return
	}
	var end []byte
	end, s.end = out.since(spoolHalf, 0, spoolHalf)
	_, _ = s.file.WriteAt(end, spoolHalf)
	_ = s.file.Truncate(spoolHalf + int64(len(end)))
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.file.Close()
	s.path = ""
}
