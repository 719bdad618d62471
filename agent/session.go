package agent

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"cairn/agent/markdown"
	"cairn/agent/project"
	"cairn/agent/workspace"
	"cairn/checkpoint"
	"cairn/permissions"
)

// session is what an open thread shares with its sub-agents.
type session struct {
	agent *Agent
	opts  Options
	root  *Thread
	owner string
	ws    *workspace.Workspace
	host  ToolHost
	view  *view
	setup atomic.Pointer[setup]
	job   atomic.Pointer[job] // the latest; nil before the first prompt

	asking     chan struct{} // holds a token while a dialog is open
	editing    sync.Mutex    // held from working out an edit until it is written
	choosing   sync.Mutex    // keeps choices from being shown after a newer pick
	discovered chan struct{} // closed once local servers have named their models
	closing    context.CancelFunc

	mu       sync.Mutex
	picked   chosen // choices that are not in the log yet
	planFrom permissions.Mode
	remarked map[string]bool
	windows  map[string]int // by model, as overflow errors have told
	children map[string]context.CancelFunc
	admitted chan struct{} // closed once the latest prompt has found its place
	side     *sideChannel
	closed   bool
}

// setup is what was last read from the settings and the project's files. It does not change.
type setup struct {
	Settings
	err      error // why Settings are stale
	skills   []project.Skill
	profiles []project.Profile
	problems []string
}

func (a *Agent) thread(info checkpoint.Thread, opts Options) *Thread {
	s := &session{
		agent: a, opts: opts, owner: info.Owner,
		view:   &view{front: opts.Front},
		asking: make(chan struct{}, 1), discovered: make(chan struct{}), admitted: make(chan struct{}),
		picked:   chosen{Mode: opts.Mode, Model: opts.Model},
		remarked: map[string]bool{}, windows: map[string]int{}, children: map[string]context.CancelFunc{},
	}
	close(s.admitted)
	s.setup.Store(&setup{})
	s.ws = workspace.New(workspace.Options{
		Dir: opts.Dir, Editor: opts.Editor, Env: s.env, Keys: s.keys, Spool: a.spool(info.ID), Private: s.private(),
	})
	s.root = &Thread{session: s, log: s.journal(info.ID, RealPath(opts.Dir))}
	return s.root
}

// foreign reports whether the thread is another person's, or a fork of one. Such a log may name
// files but not authorise writing them.
func (s *session) foreign() bool {
	return s.owner != s.agent.User || read(s.root.log, func(s *state) bool { return s.foreign })
}

func (s *session) journal(id, dir string) *journal {
	return &journal{store: s.agent.Store, id: id, dir: dir, keys: s.keys, state: newState()}
}

// prepare reads the settings and starts what a first prompt would otherwise wait for.
func (s *session) prepare(ctx context.Context) {
	s.host = s.agent.Host(append([]string{s.opts.Dir}, s.opts.ExtraDirs...), func() {
		s.view.showNow(Commands{All: s.root.Commands()})
	})
	now := s.readSetup(ctx, nil)
	s.adopt(now)
	s.agent.idle.add(s)
	ctx, s.closing = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(s.discovered)
		s.discover(ctx, now)
		if ctx.Err() == nil {
			s.showChoices()
		}
	}()
}

// refresh takes in any change to the setup.
func (s *session) refresh(ctx context.Context, confirm func(title, text string) (bool, error)) *setup {
	now := s.readSetup(ctx, confirm)
	if now.Models != s.setup.Load().Models {
		s.discover(context.WithoutCancel(ctx), now) // it is not tried again
	}
	s.adopt(now)
	return now
}

// readSetup reads the settings and the project's skills and sub-agents.
func (s *session) readSetup(ctx context.Context, confirm func(title, text string) (bool, error)) *setup {
	now := &setup{}
	if now.Settings, now.err = s.agent.Settings(ctx, s.opts.Dir, confirm); now.err != nil {
		now.Settings = s.setup.Load().Settings
	}
	var skills, profiles []string
	now.skills, skills = project.Skills(s.opts.Dir, s.agent.ConfigDir)
	now.profiles, profiles = project.Profiles(s.opts.Dir, s.agent.ConfigDir)
	now.problems = slices.Concat(now.Notices, skills, profiles)
	return now
}

func (s *session) adopt(now *setup) {
	s.setup.Store(now)
	if now.err == nil {
		s.host.Use(MergeServers(s.opts.MCPServers, now.MCPServers), s.env)
	}
}

// discover asks local servers for their models and windows.
func (s *session) discover(ctx context.Context, now *setup) {
	if now.Models == nil {
		return
	}
	_, _ = now.Models.Open(s.root.choices().Model) // only servers in use are asked
	now.Models.Discover(ctx)
}

func (s *session) env() []string {
	if env := s.setup.Load().Env; env != nil {
		return env()
	}
	return []string{}
}

func (s *session) private() []string { return []string{s.agent.DataDir, s.agent.ConfigDir} }

// remark tells the user of problems, each once.
func (s *session) remark(problems ...string) {
	for _, problem := range problems {
		s.mu.Lock()
		known := s.remarked[problem]
		s.remarked[problem] = true
		s.mu.Unlock()
		if !known {
			s.root.notify(markdown.Escape(problem))
		}
	}
}

// rel returns a path as the log holds it.
func (s *session) rel(path string) string { return filepath.ToSlash(s.ws.Rel(path)) }

// abs is the inverse of rel.
func (s *session) abs(path string) string { return s.ws.Abs(filepath.FromSlash(path)) }
