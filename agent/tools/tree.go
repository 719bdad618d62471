package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"

	"cairn/agent"
	"cairn/agent/workspace/search"
)

// tree is the files that a search covers.
type tree struct {
	root     string // with links resolved
	shown    string // the root as the model knows it
	files    []string
	withheld int // files and folders that the policy keeps from searches
}

// listTree returns the files below a folder, leaving out the files and folders that keep refuses or
// that are withheld. A file that is named outright has been judged itself, and is returned as it is.
func listTree(ctx context.Context, call *agent.Call, dir string, withhold func(path string) bool, keep func(rel string, entry fs.DirEntry) bool) (tree, error) {
	t := tree{shown: call.Workspace.Rel(dir)}
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return t, fmt.Errorf("%s does not exist", t.shown)
	case err != nil:
		return t, err
	case info.Mode().IsRegular():
		return tree{root: filepath.Dir(dir), shown: call.Workspace.Rel(filepath.Dir(dir)), files: []string{filepath.Base(dir)}}, nil
	case !info.IsDir():
		return t, fmt.Errorf("%s is neither a file nor a folder", t.shown)
	}
	if t.root, err = filepath.EvalSymlinks(dir); err != nil {
		return t, err
	}
	var withheld atomic.Int64
	t.files, err = search.Files(ctx, t.root, func(rel string, entry fs.DirEntry) bool {
		if !keep(rel, entry) {
			return false
		}
		if withhold(filepath.Join(t.root, rel)) {
			withheld.Add(1)
			return false
		}
		return true
	})
	t.withheld = int(withheld.Load())
	return t, err
}

func (t tree) name(file string) string {
	return strings.ToValidUTF8(path.Join(filepath.ToSlash(t.shown), file), "\uFFFD")
}

func (t tree) note() string {
	if t.withheld == 0 {
		return ""
	}
	return fmt.Sprintf("\n[%d secret or restricted paths were left out.]", t.withheld)
}

// globMatcher matches a pattern with a slash against whole paths, and one without against names.
func globMatcher(pattern string) (func(rel string) bool, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("%q is not a valid glob; check its brackets and braces", pattern)
	}
	if strings.Contains(pattern, "/") {
		pattern = strings.TrimPrefix(pattern, "./")
		return func(rel string) bool { return doublestar.MatchUnvalidated(pattern, rel) }, nil
	}
	return func(rel string) bool { return doublestar.MatchUnvalidated(pattern, path.Base(rel)) }, nil
}

// listing gathers lines up to the size that the model sees whole.
type listing struct {
	strings.Builder
	limit int
}

func (l *listing) add(line string) bool {
	const notes = 200
	if l.Len()+len(line) > l.limit-notes {
		return false
	}
	l.WriteString(line + "\n")
	return true
}

func searchTitle(call *agent.Call, title, dir string) string {
	if name := call.Workspace.Rel(dir); name != "." {
		return title + " in " + name
	}
	return title
}
