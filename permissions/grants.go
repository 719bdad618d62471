package permissions

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// Grants keeps a user's "always allow" answers, one file per project. Several processes may share
// its folder.
type Grants struct {
	Dir string

	mu     sync.Mutex
	loaded map[string]loadedGrants // by project
}

// Grant is a stored answer.
type Grant struct {
	Rule Rule `json:"rule"`
	// Thread is the one thread that it holds in, or empty for the whole project.
	Thread string `json:"thread,omitempty"`
}

// grantsFile is the stored format. Project is there for a person who opens the file.
type grantsFile struct {
	Project string  `json:"project"`
	Grants  []Grant `json:"grants"`
}

type loadedGrants struct {
	path   string
	info   fs.FileInfo // nil if there was no file
	grants []Grant
}

// For returns the rules granted in the thread, those for the whole project included.
func (g *Grants) For(project, thread string) ([]Rule, error) {
	grants, err := g.List(project)
	var rules []Rule
	for _, grant := range grants {
		if grant.Thread == "" || grant.Thread == thread {
			rules = append(rules, grant.Rule)
		}
	}
	return rules, err
}

// List returns the project's grants, oldest first.
func (g *Grants) List(project string) ([]Grant, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	entry, ok := g.loaded[project]
	if !ok {
		entry.path = g.path(project)
	}
	info, err := os.Stat(entry.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		entry.grants = nil
	case err != nil:
		return nil, fmt.Errorf("read grants: %w", err)
	case !unchanged(entry.info, info):
		if entry.grants, err = readGrants(entry.path); err != nil {
			return nil, err
		}
	}
	entry.info = info
	if g.loaded == nil {
		g.loaded = map[string]loadedGrants{}
	}
	g.loaded[project] = entry
	return slices.Clone(entry.grants), nil
}

// Add grants the rules in one thread or, if thread is empty, in the whole project.
func (g *Grants) Add(project, thread string, rules []Rule) error {
	return g.update(project, func(grants []Grant) []Grant {
		for _, rule := range rules {
			known := func(grant Grant) bool { return grant.Thread == thread && grant.Rule.equal(rule) }
			if !slices.ContainsFunc(grants, known) {
				grants = append(grants, Grant{Rule: rule, Thread: thread})
			}
		}
		return grants
	})
}

// Revoke removes the grants that [Rule.String] describes as rule, from the project and all its
// threads, and counts them.
func (g *Grants) Revoke(project, rule string) (int, error) {
	return g.remove(project, func(grant Grant) bool {
		return grant.Rule.String() == rule || rule != "" && grant.Rule.Command == rule
	})
}

// Forget removes the grants of one thread.
func (g *Grants) Forget(project, thread string) error {
	_, err := g.remove(project, func(grant Grant) bool { return thread != "" && grant.Thread == thread })
	return err
}

func (g *Grants) remove(project string, drop func(Grant) bool) (removed int, err error) {
	if grants, err := g.List(project); err != nil || !slices.ContainsFunc(grants, drop) {
		return 0, err
	}
	err = g.update(project, func(grants []Grant) []Grant {
		kept := slices.DeleteFunc(grants, drop)
		removed = len(grants) - len(kept)
		return kept
	})
	return removed, err
}

func (g *Grants) path(project string) string {
	sum := sha256.Sum256([]byte(Resolve(project)))
	return filepath.Join(g.Dir, hex.EncodeToString(sum[:12])+".json")
}

// update replaces the project's file under a lock, so that no other process's change is lost and
// readers need no lock.
func (g *Grants) update(project string, change func([]Grant) []Grant) error {
	if err := os.MkdirAll(g.Dir, 0o700); err != nil {
		return fmt.Errorf("store grants: %w", err)
	}
	lock := flock.New(filepath.Join(g.Dir, "lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("store grants: %w", err)
	}
	defer lock.Close()

	path := g.path(project)
	grants, err := readGrants(path)
	if err != nil {
		return err
	}
	if err := writeGrants(path, grantsFile{Project: project, Grants: change(grants)}); err != nil {
		return fmt.Errorf("store grants: %w", err)
	}
	return nil
}

func readGrants(path string) ([]Grant, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read grants: %w", err)
	}
	var file grantsFile
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("the grants in %s are damaged (%w); delete that file to start afresh", path, err)
	}
	return file.Grants, nil
}

func writeGrants(path string, content grantsFile) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := errors.Join(encoder.Encode(content), file.Sync(), file.Close()); err != nil {
		return err
	}
	// The file system's own clock ticks too slowly for readers to tell two quick changes apart.
	if err := os.Chtimes(file.Name(), time.Time{}, time.Now()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// unchanged reports whether two looks at a path saw the same content.
func unchanged(before, now fs.FileInfo) bool {
	if before == nil || now == nil {
		return before == now
	}
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}
