// Package agent runs threads: conversations in which a model works with tools.
//
// A thread is a log of events, and all else is computed from it: the next request, what the user
// sees, and what recovery must do. The loop records, then acts, then tells, so a crash loses no
// finished step and repeats no side effect. It cannot know what an interrupted command did, and
// says so.
package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"cairn/agent/model"
	"cairn/agent/workspace"
	"cairn/checkpoint"
	"cairn/permissions"
)

// Agent holds what threads share. Its fields must not change once it has a thread.
type Agent struct {
	Store     *checkpoint.Store
	User      string
	DataDir   string
	ConfigDir string
	Grants    *permissions.Grants
	Log       *zap.Logger
	// Settings runs when a thread opens, with no confirm, and before each turn. Confirm shows a
	// yes-or-no dialog. An error fails that turn; the thread lives on.
	Settings func(ctx context.Context, dir string, confirm func(title, markdown string) (bool, error)) (Settings, error)
	// Tools returns the same list each time. It is not called before a thread is open, as making schemas takes a while.
	Tools func() []Tool
	// Host makes a thread's host of MCP servers, which calls changed when its commands have changed.
	Host func(roots []string, changed func()) ToolHost

	// The hooks below may be nil.

	// Prompt rewrites the system prompt of a new thread.
	Prompt    func(system string) string
	WrapModel func(model.Client) model.Client
	// WrapTool wraps each call once the gate has let it through. It may refuse the call or change
	// its result, but not its arguments: what runs is what was judged.
	WrapTool func(next ToolFunc) ToolFunc
	// WrapTurn wraps each turn. Its model calls, tools and sub-agents get contexts derived from
	// the one given to turn.
	WrapTurn func(ctx context.Context, thread string, turn func(context.Context) error) error

	idle idlers
}

// ToolFunc runs a tool call.
type ToolFunc func(ctx context.Context, call model.Call) (Result, error)

// Settings are what the user has set up for a folder.
type Settings struct {
	Mode       permissions.Mode
	Model      string
	Thinking   string
	Models     model.Directory
	Rules      []permissions.Rule
	MCPServers []MCPServer
	Aliases    map[string]string
	Env        func() []string // for commands and servers
	Keys       func() []string // values that nothing may store
	Notices    []string        // plain text, each shown once
}

// Options say where and for whom a thread works.
type Options struct {
	Dir        string
	ExtraDirs  []string
	MCPServers []MCPServer
	Front      Frontend
	Editor     workspace.Editor // nil works on the disk
	// Mode and Model override the thread's own and those of the settings.
	Mode  permissions.Mode
	Model string
	// Batch suits a terminal command: a held thread or a changed workspace is an error and not a
	// dialog, unless the fields below allow it, and a cancel stops commands at once.
	Batch         bool
	TakeOver      bool
	AcceptChanges bool
	RestoreFiles  bool
}

// New starts a thread. It is listed once it has a prompt.
func (a *Agent) New(ctx context.Context, opts Options) (*Thread, error) {
	info := checkpoint.Thread{ID: uuid.NewString(), Owner: a.User}
	info.Cwd = RealPath(opts.Dir)
	if err := a.Store.Create(ctx, info); err != nil {
		return nil, err
	}
	t := a.thread(info, opts)
	t.prepare(ctx)
	return t, nil
}

// Open reads a stored thread, and runs nothing. Without opts.Dir it works in the thread's own folder.
func (a *Agent) Open(ctx context.Context, id string, opts Options) (*Thread, error) {
	info, err := a.Store.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	if opts.Dir == "" {
		opts.Dir = info.Cwd
	}
	t := a.thread(info, opts)
	if err := t.log.catchUp(ctx); errors.Is(err, checkpoint.ErrDamaged) {
		t.damage = err
	} else if err != nil {
		return nil, err
	}
	t.log.state.touched = nil
	// An editor names the folders each time. A terminal goes on in those that this user gave before.
	if p := t.log.state.opening; opts.Batch && opts.ExtraDirs == nil && p != nil && p.User == a.User {
		t.opts.ExtraDirs = p.ExtraDirs
	}
	t.prepare(ctx)
	return t, nil
}

// Discard deletes a thread and all that is kept for it. It leaves the workspace alone.
func (a *Agent) Discard(ctx context.Context, id string) error {
	info, err := a.Store.Find(ctx, id)
	if errors.Is(err, checkpoint.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := a.Store.Delete(ctx, id); err != nil {
		return err
	}
	return errors.Join(a.Grants.Forget(info.Cwd, id), os.RemoveAll(a.spool(id)))
}

// spool names the folder for the output of a thread's running commands.
func (a *Agent) spool(id string) string {
	// An id from a shared database is another person's text, so it is no file name.
	return filepath.Join(a.DataDir, "output", checkpoint.Hash([]byte(id))[:32])
}

// RealPath resolves links, which is how threads, grants and trust name a folder. A path that is
// gone keeps its name.
func RealPath(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return filepath.Clean(dir)
}
