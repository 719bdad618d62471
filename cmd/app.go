package cmd

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"go.uber.org/zap"

	"cairn/agent"
	"cairn/agent/tools"
	"cairn/checkpoint"
	"cairn/cmd/config"
	"cairn/cmd/terminal"
	"cairn/cmd/tracing"
	"cairn/mcphost"
	"cairn/permissions"
)

// app is what the commands of one process share.
type app struct {
	ext     Extension
	console *terminal.Console
	home    *config.Home
	log     *zap.Logger
	started bool // the command line was understood

	refused sync.Map // digests of the project settings that the user declined to trust

	mu      sync.Mutex
	agents  map[config.Store]func() (*agent.Agent, error)
	closers []func()
}

func (a *app) start() (err error) {
	a.started, a.agents = true, map[config.Store]func() (*agent.Agent, error){}
	if a.home, err = config.Locate(); err != nil {
		return usagef("%w", err)
	}
	a.log, err = a.newLogger()
	return err
}

func (a *app) onClose(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closers = append(a.closers, f)
}

func (a *app) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, closeOne := range slices.Backward(a.closers) {
		closeOne()
	}
}

// agent returns the agent whose store holds a folder's threads.
func (a *app) agent(ctx context.Context, dir string) (*agent.Agent, error) {
	where, err := a.home.Store(agent.RealPath(dir))
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	open := a.agents[where]
	if open == nil {
		open = sync.OnceValues(func() (*agent.Agent, error) { return a.newAgent(ctx, where) })
		a.agents[where] = open
	}
	a.mu.Unlock()
	ag, err := open()
	if err != nil { // the next caller tries again
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.agents, where)
	}
	return ag, err
}

func (a *app) newAgent(ctx context.Context, where config.Store) (*agent.Agent, error) {
	person := make(chan string, 1)
	go func() { person <- where.Person(context.WithoutCancel(ctx)) }() // it may have to ask git
	store, err := a.openStore(ctx, where.Database)
	if err != nil {
		return nil, err
	}
	a.onClose(func() { _ = store.Close() }) // all that was acknowledged is stored
	ag := &agent.Agent{
		Store: store, User: <-person, DataDir: a.home.DataDir, ConfigDir: a.home.ConfigDir,
		Grants: a.grants(), Log: a.log, Settings: a.settingsIn(where), Tools: sync.OnceValue(a.tools), Host: a.mcpConfig().Host,
		Prompt: a.ext.Prompt, WrapModel: a.ext.WrapModel, WrapTool: a.ext.WrapTool,
	}
	stopTracing, err := tracing.Start(ag, version(), a.home.Keys)
	if err != nil {
		return nil, usagef("%w", err)
	}
	a.onClose(stopTracing)
	return ag, nil
}

// agentHere returns the working folder and its agent.
func (a *app) agentHere(ctx context.Context) (*agent.Agent, string, error) {
	dir, _, err := a.configHere()
	if err != nil {
		return nil, "", err
	}
	ag, err := a.agent(ctx, dir)
	return ag, dir, err
}

// configHere returns the working folder and its settings.
func (a *app) configHere() (string, *config.Config, error) {
	dir, err := workDir()
	if err != nil {
		return "", nil, err
	}
	c, err := a.home.Load(dir)
	return dir, c, err
}

func (a *app) openStore(ctx context.Context, database string) (*checkpoint.Store, error) {
	if err := os.MkdirAll(a.home.DataDir, 0o700); err != nil {
		return nil, fmt.Errorf("cairn needs a folder for its data; set CAIRN_HOME to one that you can write: %w", err)
	}
	if database != "" {
		return checkpoint.Open(ctx, database)
	}
	return checkpoint.OpenFile(ctx, filepath.Join(a.home.DataDir, "cairn.db"))
}

func (a *app) tools() []agent.Tool {
	builtin := slices.DeleteFunc(tools.All(), func(t agent.Tool) bool {
		return slices.ContainsFunc(a.ext.Tools, func(custom agent.Tool) bool { return custom.Name == t.Name })
	})
	return append(builtin, a.ext.Tools...)
}

func (a *app) grants() *permissions.Grants {
	return &permissions.Grants{Dir: filepath.Join(a.home.DataDir, "grants")}
}

func (a *app) mcpConfig() mcphost.Config {
	return mcphost.Config{DataDir: a.home.DataDir, Version: version()}
}

// workDir returns the working folder as [agent.RealPath] names it.
func workDir() (string, error) {
	dir, err := os.Getwd()
	return agent.RealPath(dir), err
}
