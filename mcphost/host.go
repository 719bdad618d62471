// Package mcphost offers the tools, resources and prompts of MCP servers to a thread.
//
// No server can hold up a session: connecting happens in the background and every wait is bounded.
// A request that may have reached a server is never sent again. The package describes each call
// and leaves the verdict to the agent's gate. It cannot check that a server's hints are true.
package mcphost

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cairn/agent"
)

// startDelay keeps starting servers from competing for the CPU with the opening of the session.
const startDelay = 50 * time.Millisecond

// Config is what the hosts of one process share.
type Config struct {
	DataDir string // cairn's private folder; OAuth tokens are kept below it
	Version string // cairn's version, which servers are told
}

// Host runs the MCP servers of one thread and its sub-agents.
type Host struct {
	config  Config
	roots   []string
	changed func()
	edition atomic.Int64   // grows whenever the servers or what they offer change
	closing sync.WaitGroup // servers that are being stopped

	mu      sync.Mutex
	servers []*server // sorted by name; replaced, never changed in place
	closed  bool
	offered offerKey // what tools was built for
	tools   []agent.Tool
}

type offerKey struct {
	edition int64
	window  int
}

// New returns a host with no servers. Programs start in roots[0]. The function changed, which may
// be nil, is called when [Host.Commands] has changed.
func (c Config) New(roots []string, changed func()) *Host {
	return &Host{config: c, roots: roots, changed: changed}
}

// Host is [Config.New] in the form that [agent.Agent] takes.
func (c Config) Host(roots []string, changed func()) agent.ToolHost { return c.New(roots, changed) }

// Use makes these the running servers, without waiting. Of two with one name, the first counts.
func (h *Host) Use(specs []agent.MCPServer, env func() []string) {
	specs = slices.Clone(specs)
	slices.SortStableFunc(specs, func(a, b agent.MCPServer) int { return cmp.Compare(a.Name, b.Name) })
	specs = slices.CompactFunc(specs, func(a, b agent.MCPServer) bool { return a.Name == b.Name })

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return
	}
	var next []*server
	for _, spec := range specs {
		i := slices.IndexFunc(h.servers, func(s *server) bool { return reflect.DeepEqual(s.spec, spec) })
		if i >= 0 {
			h.servers[i].retry(retryAfter)
			next = append(next, h.servers[i])
			continue
		}
		s := newServer(h, spec, env)
		time.AfterFunc(startDelay, func() { s.update() })
		next = append(next, s)
	}
	if slices.Equal(next, h.servers) {
		return
	}
	hadPrompts := false
	for _, s := range h.servers {
		if !slices.Contains(next, s) {
			hadPrompts = hadPrompts || len(s.known().prompts) > 0
			h.closing.Go(s.close)
		}
	}
	h.servers = next
	h.announce(hadPrompts)
}

// announce records that what the servers offer has changed.
func (h *Host) announce(prompts bool) {
	h.edition.Add(1)
	if prompts && h.changed != nil {
		go h.changed()
	}
}

func (h *Host) running() []*server {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.servers
}

// Offer returns the tools for a model whose context holds window tokens. It waits briefly for
// servers that are starting, and for lists that a server has said are out of date.
func (h *Host) Offer(ctx context.Context, window int) agent.Offer {
	servers, since := h.running(), time.Now()
	for _, s := range servers {
		s.update() // so that they all work while the first is awaited
	}
	var notices []string
	instructions := map[string]string{}
	for _, s := range servers {
		s.await(ctx, since)
		notices = append(notices, s.takeNotices()...)
		if text := s.known().instructions; text != "" {
			instructions[s.spec.Name] = text
		}
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	if key := (offerKey{h.edition.Load(), window}); key != h.offered {
		h.offered, h.tools = key, slices.Clip(offer(h.servers, window))
	}
	return agent.Offer{Tools: h.tools, Notices: notices, Instructions: instructions}
}

// Commands returns the servers' prompts as slash commands.
func (h *Host) Commands() []agent.Command {
	var commands []agent.Command
	for _, s := range h.running() {
		for _, prompt := range s.known().prompts {
			commands = append(commands, s.command(prompt))
		}
	}
	return commands
}

// Rest ends the connections of an idle thread, also those that are yet to be made.
func (h *Host) Rest() {
	for _, s := range h.running() {
		s.mu.Lock()
		if s.resting = true; s.conn != nil {
			s.conn.close(errResting)
		}
		s.mu.Unlock()
	}
}

// Close stops every server, and all that it started.
func (h *Host) Close() {
	h.mu.Lock()
	for _, s := range h.servers {
		h.closing.Go(s.close)
	}
	h.servers, h.closed = nil, true
	h.edition.Add(1)
	h.mu.Unlock()
	h.closing.Wait()
}
