package mcphost

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"cairn/agent"
)

const (
	connectTimeout = 2 * time.Minute         // a first start through npx or uvx installs the server
	startPatience  = 4800 * time.Millisecond // a prompt is under way within 5 s
	listPatience   = time.Second
	retryAfter     = 30 * time.Second // a prompt retries a failed server no sooner
)

// server is one configured server, across any number of connections.
type server struct {
	host    *Host
	spec    agent.MCPServer
	env     func() []string
	account *account
	masker  func() *strings.Replacer
	stderr  tail
	ctx     context.Context // ends when the server is closed
	cancel  context.CancelFunc
	work    sync.WaitGroup // jobs and connections, so that closing leaves nothing behind
	legacy  bool           // it did not survive server/discover; only the running job touches this

	mu      sync.Mutex
	job     *job     // at most one runs
	conn    *conn    // the latest, which may have ended
	catalog *catalog // outlives its connection, so that a crash does not change the model's tools
	stale   bool     // the catalog must be fetched
	resting bool     // no connection is kept until a call needs one
	err     error    // why the last job failed
	failed  time.Time
	missed  bool     // the user has been told that it is absent
	notices []string // plain text
}

// job connects if need be and fetches the catalog.
type job struct {
	done     chan struct{}
	patience time.Duration // how long it may hold up model requests, in all
	deadline time.Time     // set by the first request that waits; guarded by server.mu
	conn     *conn         // with err, the outcome once done is closed
	err      error
}

func newServer(host *Host, spec agent.MCPServer, env func() []string) *server {
	s := &server{host: host, spec: spec, env: env, catalog: &catalog{}, stale: true}
	s.account = host.config.account(spec.URL)
	s.masker = sync.OnceValue(func() *strings.Replacer { return masker(spec) })
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// known returns what the server offered when last asked.
func (s *server) known() *catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catalog
}

// update starts a job if the catalog is stale, and returns the running job, if any.
func (s *server) update() *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.stale:
		return s.job
	case s.conn == nil:
		return s.begin(startPatience)
	default:
		return s.begin(listPatience)
	}
}

func (s *server) markStale() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stale = true
}

// retry gives a server that failed at least age ago another chance, in the background. After a
// fresh login it starts as if new, so that the very next request has its tools.
func (s *server) retry(age time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.err == nil:
	case needsLogin(s.err) && s.account.savedSince(s.failed):
		s.begin(startPatience)
	case time.Since(s.failed) >= age:
		s.begin(0)
	}
}

// begin returns the running job or starts one; nil once the server is closed. The caller holds mu.
func (s *server) begin(patience time.Duration) *job {
	if s.job == nil && s.ctx.Err() == nil {
		j, c := &job{done: make(chan struct{}), patience: patience}, s.conn
		s.job, s.stale = j, false
		s.work.Go(func() { s.run(j, c) })
	}
	return s.job
}

func (s *server) run(j *job, c *conn) {
	defer close(j.done)
	ctx, cancel := context.WithTimeoutCause(s.ctx, connectTimeout, timeoutError(connectTimeout))
	defer cancel()
	c, fresh, err := s.fetch(ctx, c)

	s.mu.Lock()
	defer s.mu.Unlock()
	j.conn, j.err = c, err
	if err != nil {
		if s.err == nil || s.err.Error() != err.Error() {
			s.reportAbsence("is not available: " + s.explain(err))
		}
		s.job, s.err, s.failed = nil, err, time.Now()
		return
	}
	if s.missed {
		s.notices = append(s.notices, fmt.Sprintf("MCP server %q is now connected.", s.spec.Name))
	}
	if s.resting {
		c.close(errResting)
	}
	old := s.catalog
	s.job, s.conn, s.catalog, s.err, s.missed = nil, c, fresh, nil, false
	if !reflect.DeepEqual(old.warnings, fresh.warnings) {
		for _, warning := range fresh.warnings {
			s.notices = append(s.notices, fmt.Sprintf("MCP server %q: %s.", s.spec.Name, warning))
		}
	}
	s.host.announce(!reflect.DeepEqual(old.prompts, fresh.prompts))
}

// fetch lists what the server offers, on c if that still works and else on a new connection.
func (s *server) fetch(ctx context.Context, c *conn) (*conn, *catalog, error) {
	if c != nil {
		if c.responsive(ctx) {
			fresh, err := s.list(ctx, c)
			if err == nil {
				return c, fresh, nil
			}
			if answered(err) {
				return c, s.known(), nil // a restart would cost the server its state
			}
		}
		c.retire()
	}
	c, err := s.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	fresh, err := s.list(ctx, c)
	if err != nil {
		err = c.blame(ctx, err)
		c.close(err)
		return nil, nil, err
	}
	return c, fresh, nil
}

// await holds up a model request, made at since, for as long as the running job is worth it.
func (s *server) await(ctx context.Context, since time.Time) {
	// Many servers add tools right after the handshake, so a second job may follow the first.
	for range 2 {
		j := s.update()
		if j == nil {
			return
		}
		s.mu.Lock()
		if j.deadline.IsZero() {
			j.deadline = since.Add(j.patience)
		}
		left := time.Until(j.deadline)
		s.mu.Unlock()

		select {
		case <-j.done:
		case <-ctx.Done():
			return
		case <-time.After(left):
			s.mu.Lock()
			if s.job == j && s.conn == nil && !s.missed {
				s.reportAbsence("is still starting. Its tools will join when it is ready")
			}
			s.mu.Unlock()
			return
		}
	}
}

// reportAbsence queues a notice, with the end of the server's stderr. The caller holds mu.
func (s *server) reportAbsence(why string) {
	notice := fmt.Sprintf("MCP server %q %s.", s.spec.Name, why)
	if stderr := s.stderrEnd(tailInNotice); stderr != "" {
		notice += " Its stderr ends: " + stderr
	}
	s.notices, s.missed = append(s.notices, notice), true
}

func (s *server) takeNotices() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	notices := s.notices
	s.notices = nil
	return notices
}

// connection returns a connection that is fit for a call, restarting the server if need be.
func (s *server) connection(ctx context.Context) (*conn, error) {
	s.mu.Lock()
	s.resting = false
	if c := s.conn; c != nil && c.fit() {
		s.mu.Unlock()
		return c, nil
	}
	j := s.begin(0)
	s.mu.Unlock()
	if j == nil {
		return nil, errStopped
	}
	select {
	case <-j.done:
		return j.conn, j.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(max(s.timeout(), startPatience)):
		return nil, errors.New("it is still starting")
	}
}

var (
	errStopped = errors.New("it has been stopped")
	errResting = errors.New("it was stopped while the thread was idle")
)

func (s *server) close() {
	s.mu.Lock() // so that no job begins from here on
	s.cancel()
	s.mu.Unlock()
	s.work.Wait()
}
