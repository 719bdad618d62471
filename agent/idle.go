package agent

import (
	"slices"
	"sync"
)

// maxAwake is how many idle threads keep their MCP servers running. Some editors never close a thread.
const maxAwake = 16

// idlers are the open threads that have no job, but hold on to what the next one may need.
type idlers struct {
	mu    sync.Mutex
	awake []*session // the longest idle first
}

// add may put the thread that has been idle longest to rest. It needs no waking: what it lets go
// of is made again on demand.
func (l *idlers) add(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.awake = append(l.awake, s); len(l.awake) > maxAwake {
		l.awake[0].host.Rest()
		l.awake[0].ws.Rest()
		l.awake = slices.Delete(l.awake, 0, 1)
	}
}

func (l *idlers) remove(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.awake = slices.DeleteFunc(l.awake, func(other *session) bool { return other == s })
}
