package mcphost

import (
	"strings"
	"sync"

	"cairn/agent/workspace"
)

// tail keeps the end of a server's stderr.
type tail struct {
	mu   sync.Mutex
	data []byte
}

// Far more is kept than shown, so that a secret at the edge is still whole when it is hidden.
const tailKept, tailShown, tailInNotice = 32 << 10, 1500, 400

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if len(t.data) > 2*tailKept {
		t.data = append(t.data[:0], t.data[len(t.data)-tailKept:]...)
	}
	return len(p), nil
}

func (t *tail) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = nil
}

// stderrEnd returns the last size bytes of the server's stderr, fit to show.
func (s *server) stderrEnd(size int) string {
	s.stderr.mu.Lock()
	text := string(s.stderr.data)
	s.stderr.mu.Unlock()
	// Twice: cleaning could alter a secret, or join one that escapes had split.
	text = strings.TrimSpace(s.hide(workspace.Clean(s.hide(text))))
	if len(text) > size {
		text = "…" + strings.ToValidUTF8(text[len(text)-size:], "")
	}
	return text
}
