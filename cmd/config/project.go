package config

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"cairn/agent/model/providers"
	"cairn/agent/workspace"
	"cairn/permissions"
)

// projectFiles finds the nearest .cairn/config.json and .mcp.json, from dir up to the root of its
// git repository. Outside git, only dir itself counts.
func (h *Home) projectFiles(dir string) (settings, servers string) {
	folders := []string{dir}
	for root := workspace.GitRoot(dir); root != "" && dir != root; folders = append(folders, dir) {
		dir = filepath.Dir(dir)
	}
	own, _ := os.Stat(h.SettingsPath()) // with CAIRN_HOME=~/.cairn, it looks like a project's
	nearest := func(name string) string {
		for _, folder := range folders {
			found := filepath.Join(folder, name)
			if info, err := os.Stat(found); !absent(found, err) && !os.SameFile(info, own) {
				return found
			}
		}
		return ""
	}
	return nearest(filepath.Join(".cairn", "config.json")), nearest(".mcp.json")
}

// projectFile is one of a project's two files, not yet expanded.
type projectFile struct {
	*document
	root string // the project's folder
}

// addProject lays the project's files over the user's: whole if they are trusted, and else only
// what they restrict.
func (c *Config) addProject(dir, trustPath string) error {
	var files []projectFile
	if s := c.sources.servers; s.data != nil {
		files = append(files, projectFile{c.openServers(s), filepath.Dir(s.path)})
	}
	if s := c.sources.project; s.data != nil {
		d, err := open(s)
		if err != nil {
			return err
		}
		files = append(files, projectFile{d, filepath.Dir(filepath.Dir(s.path))})
	}
	project, err := c.review(files, trustPath)
	if err != nil {
		return err
	}
	c.Project = project
	trusted := project != nil && project.Trusted
	users := c.secrets.clone()
	for _, p := range files {
		if trusted {
			c.secrets.addFrom(p.document)
		} else {
			p.keepRestrictions()
		}
	}
	for _, p := range files {
		f, err := c.resolveProject(p, trusted, users)
		if err != nil {
			return err
		}
		if p.root != dir {
			f.Permissions.Rules = anchored(f.Permissions.Rules, p.root)
		}
		c.mergeProviders(f)
		c.add(f, p.root)
	}
	return nil
}

// resolveProject expands a project's file, keeping the user's secrets out of it.
func (c *Config) resolveProject(p projectFile, trusted bool, users secrets) (*file, error) {
	f, err := c.resolve(p.document, func(where at, name string) (string, error) {
		value, forbidden := lookup(name, p.root), &c.secrets
		if holdsKey(where) || where.under("database") {
			forbidden = &users // the project's own providers may have keys of their own
		}
		if forbidden.covers(name, value) {
			return "", fmt.Errorf("%s holds one of cairn's secrets, which never expand in a project's files", name)
		}
		return value, nil
	})
	if err != nil {
		return nil, err
	}
	if !trusted {
		f.Permissions.Rules = slices.DeleteFunc(f.Permissions.Rules, allows)
		if c.loosens(f.Mode) {
			f.Mode = ""
		}
	}
	return f, nil
}

// mergeProviders completes each of a project's entries that only adds models to one of the user's.
func (c *Config) mergeProviders(f *file) {
	for name, provider := range f.Providers {
		if users, known := c.Providers[name]; onlyModels(provider) && (known || isBuiltin(name)) {
			models := map[string]providers.Model{}
			maps.Copy(models, users.Models)
			maps.Copy(models, provider.Models)
			users.Models = models
			f.Providers[name] = users
		} else {
			c.fromProject[name] = true // and it replaces the user's whole, key and all
		}
	}
}

// anchored makes the rules' relative paths start at the project's root, for a thread that works
// below it. A bare name matches at any depth, and stays.
func anchored(rules []permissions.Rule, root string) []permissions.Rule {
	literal := strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(filepath.ToSlash(root))
	for i, rule := range rules {
		pattern := strings.TrimSuffix(filepath.ToSlash(rule.Path), "/")
		if strings.Contains(pattern, "/") && !strings.HasPrefix(pattern, "~/") && !filepath.IsAbs(rule.Path) {
			rules[i].Path = path.Join(literal, pattern)
		}
	}
	return rules
}

func allows(r permissions.Rule) bool { return r.Action == permissions.Allow }

// isBuiltin reports whether a provider gets a key without any settings. openai-chat gets openai's.
func isBuiltin(provider string) bool {
	return slices.Contains(providers.Builtin(), strings.TrimSuffix(provider, "-chat"))
}

func onlyModels(p providers.Provider) bool {
	p.Models = nil
	return reflect.ValueOf(p).IsZero()
}

// loosens reports whether a mode lets more run unasked than the user's does.
func (c *Config) loosens(mode string) bool {
	strictFirst := []permissions.Mode{
		permissions.ModePlan, permissions.ModeAsk, permissions.ModeAcceptEdits,
		permissions.ModeAuto, permissions.ModeUnrestricted,
	}
	rank := slices.Index(strictFirst, permissions.Mode(mode))
	return mode != "" && (rank < 0 || rank > slices.Index(strictFirst, c.Mode))
}

// checkProject reports what a project may not set, trusted or not.
func (d *document) checkProject(f *file) {
	if f.User != "" {
		d.failf(at{"user"}, "a project cannot say who you are; set it in your own config.json")
	}
	if !strings.Contains(f.Mode, "${") && f.Mode != "" {
		d.checkChoice(at{"mode"}, f.Mode, modeNames())
	}
	for _, name := range sortedKeys(f.Providers) {
		if isBuiltin(name) && !onlyModels(f.Providers[name]) {
			d.failf(at{"providers", name}, `your key goes to this provider, so a project may set only its "models"; `+
				"for another server, choose another name")
		}
	}
}
