package config

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"cairn/agent"
	"cairn/agent/model/providers"
	"cairn/permissions"
)

// Config is the settings that hold in one folder. It is shared, so do not change it.
type Config struct {
	Store
	Mode            permissions.Mode
	Model, Thinking string
	Models          *providers.Set
	Providers       map[string]providers.Provider // as the files define them
	Rules           []permissions.Rule
	Servers         []agent.MCPServer // by name; some may hold restrictions only
	// Warnings name the settings that were left out, and why.
	Warnings []string
	// Project is nil unless the folder's files hold something that takes trust.
	Project *Project

	secrets     secrets
	fromProject map[string]bool // the providers that a project defines
	sources     sources
}

// sources is all that a Config is made from, bar the environment.
type sources struct {
	user, project, servers source
	trust                  string            // the digest that the user trusts
	keys                   map[string]string // the content of each stored key's file
}

type source struct {
	path string
	data []byte // nil if there is no such file
}

// Load returns the settings for a folder, whose links must be resolved. It reads the files each
// time, and returns the same Config for as long as they stay the same. A failure is an [*Error].
func (h *Home) Load(dir string) (*Config, error) {
	src, err := h.read(dir)
	if err != nil {
		return nil, errorf("%v", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if c := h.loaded[dir]; c != nil && reflect.DeepEqual(c.sources, src) {
		return c, nil
	}
	c, err := h.build(dir, src)
	if err != nil {
		return nil, err
	}
	if h.loaded == nil {
		h.loaded = map[string]*Config{}
	}
	h.loaded[dir] = c
	return c, nil
}

// Store returns where a folder's threads are. Wrong settings hide it only if they may name it, so
// that a typo elsewhere locks nobody out of their history.
func (h *Home) Store(dir string) (Store, error) {
	c, err := h.Load(dir)
	if err == nil {
		return c.Store, nil
	}
	store := Store{os.Getenv(databaseVariable), os.Getenv("CAIRN_USER")}
	src, _ := h.read(dir)
	named := func(key string) bool {
		return bytes.Contains(slices.Concat(src.user.data, src.project.data), []byte(`"`+key+`"`))
	}
	if store.Database == "" && !named("database") || isPostgres(store.Database) && !named("user") {
		return store, nil
	}
	return Store{}, err
}

func (h *Home) read(dir string) (src sources, err error) {
	src.user.path = h.SettingsPath()
	if dir != "" {
		src.project.path, src.servers.path = h.projectFiles(dir)
	}
	for _, s := range []*source{&src.user, &src.project, &src.servers} {
		if s.data, err = readFile(s.path); err != nil {
			return src, err
		}
	}
	if src.project.data != nil || src.servers.data != nil {
		trust, _ := readFile(h.trustPath(src))
		src.trust, _, _ = strings.Cut(string(trust), "\n")
	}
	src.keys = map[string]string{}
	for _, name := range h.StoredKeys() {
		data, _ := readFile(h.keyPath(name))
		src.keys[name] = string(data)
	}
	return src, nil
}

func (h *Home) build(dir string, src sources) (*Config, error) {
	c := &Config{
		Mode: permissions.ModeAsk, Providers: map[string]providers.Provider{},
		secrets: standardSecrets(), fromProject: map[string]bool{}, sources: src,
	}
	for _, stored := range src.keys {
		if !strings.HasPrefix(stored, inKeyring) { // those become known when they are first used
			c.secrets.addValue(strings.TrimSpace(stored))
		}
	}
	if err := c.addUser(dir); err != nil {
		return nil, err
	}
	if err := c.addProject(dir, h.trustPath(src)); err != nil {
		return nil, err
	}
	if err := c.addVariables(); err != nil {
		return nil, err
	}
	var err error
	c.Models, err = h.models(c.Model, c.Providers, c.fromProject)
	return c, err
}

// Models returns the models of providers that the user has described but not yet saved.
func (h *Home) Models(name string, all map[string]providers.Provider) (*providers.Set, error) {
	return h.models(name, all, nil)
}

func (h *Home) models(name string, all map[string]providers.Provider, fromProject map[string]bool) (*providers.Set, error) {
	stored := h.StoredKeys()
	// A stored key was given for the user's provider of that name, not for a project's.
	hasKey := func(provider string) bool { return slices.Contains(stored, provider) && !fromProject[provider] }
	set, err := providers.New(providers.Config{
		Default: name, Providers: all, Getenv: os.Getenv, HasStoredKey: hasKey, StoredKey: h.storedKey,
	})
	if err != nil {
		return nil, errorf("%v", err)
	}
	return set, nil
}

func (c *Config) addUser(dir string) error {
	d, err := open(c.sources.user)
	if err != nil {
		return err
	}
	c.secrets.addFrom(d)
	f, err := c.resolve(d, func(_ at, name string) (string, error) { return lookup(name, dir), nil })
	if err != nil {
		return err
	}
	c.add(f, dir)
	return nil
}

func (c *Config) addVariables() error {
	c.Model = cmp.Or(os.Getenv("CAIRN_MODEL"), c.Model)
	c.Database = cmp.Or(os.Getenv(databaseVariable), c.Database)
	c.User = cmp.Or(os.Getenv("CAIRN_USER"), c.User)
	if c.Model != "" && !isModelName(c.Model) {
		return errorf("CAIRN_MODEL: %q %s", c.Model, wantModelName)
	}
	if c.Database != "" && !isPostgres(c.Database) {
		return errorf("%s %s; unset it for SQLite", databaseVariable, wantPostgres)
	}
	return nil
}

// open parses a config.json and checks its shape.
func open(s source) (*document, error) {
	d, err := parse(s.path, s.data)
	if err != nil {
		return nil, err
	}
	d.checkShape(&d.root, reflect.TypeFor[file](), nil)
	return d, d.err()
}

// resolve expands a well-shaped document and checks its values. A variable that one server or key
// lacks should not stop all other work, so that is only a warning.
func (c *Config) resolve(d *document, lookup func(at, string) (string, error)) (*file, error) {
	d.expand(lookup)
	f, err := d.decode()
	if err != nil {
		return nil, err
	}
	d.faults = slices.DeleteFunc(d.faults, func(x fault) bool {
		return c.leaveOutServer(f, x) || c.leaveOutKey(f, x)
	})
	if len(d.faults) > 0 {
		return nil, d.err()
	}
	d.checkValues(f)
	for _, name := range sortedKeys(f.MCPServers) {
		d.checkServer(name, f.MCPServers[name])
		for _, note := range f.MCPServers[name].foreign(name) {
			c.Warnings = append(c.Warnings, d.path+": mcpServers."+name+": "+note+".")
		}
	}
	if d.path == c.sources.servers.path {
		d.faults = slices.DeleteFunc(d.faults, func(x fault) bool { return c.leaveOutServer(f, x) })
	}
	return f, d.err()
}

// leaveOutServer switches off the server that a fault lies in, if it lies in one.
func (c *Config) leaveOutServer(f *file, x fault) bool {
	if !x.where.under("mcpServers") {
		return false
	}
	if s := f.MCPServers[x.where[1]]; !s.Disabled {
		c.Warnings = append(c.Warnings, x.text+serverLeftOut)
		s.Disabled = true
		f.MCPServers[x.where[1]] = s
	}
	return true
}

const serverLeftOut = " (the server is left out)"

// leaveOutKey drops the apiKey that a fault lies in, if it lies in one.
func (c *Config) leaveOutKey(f *file, x fault) bool {
	if !holdsKey(x.where) || x.where[2] != "apiKey" {
		return false
	}
	p := f.Providers[x.where[1]]
	if isBuiltin(x.where[1]) && p.BaseURL != "" {
		return false // the provider's standard key would go to that address in its place
	}
	p.APIKey = ""
	f.Providers[x.where[1]] = p
	c.Warnings = append(c.Warnings, x.text+" (the key is left out)")
	return true
}

// add lays a file over the settings so far. Its servers start in dir.
func (c *Config) add(f *file, dir string) {
	c.Mode = cmp.Or(permissions.Mode(f.Mode), c.Mode)
	c.Model = cmp.Or(f.Model, c.Model)
	c.Thinking = cmp.Or(f.Thinking, c.Thinking)
	c.Database = cmp.Or(f.Database, c.Database)
	c.User = cmp.Or(f.User, c.User)
	c.Rules = append(c.Rules, f.Permissions.Rules...)
	c.secrets.addValue(f.Database)
	for _, p := range f.Providers {
		c.secrets.addValue(p.APIKey)
	}
	maps.Copy(c.Providers, f.Providers)
	for name, s := range f.MCPServers {
		if s.runs() || s.restricts() {
			c.addServer(name, s, dir)
		}
	}
}

// lookup returns a variable's value. Blocks pasted from other tools also name these two folders.
func lookup(name, dir string) string {
	switch name {
	case "workspaceFolder":
		return dir
	case "userHome":
		home, _ := os.UserHomeDir()
		return home
	}
	return getenv(name)
}
