package permissions

import (
	"cmp"
	"path/filepath"
	"strings"
)

// controlNames are the files and folders that decide what git and cairn run.
const controlNames = ".git .cairn .mcp.json"

// A use is what an action does with a path.
type use int

const (
	passes use = iota // hands it to a program that may do anything with it
	lists             // learns its name and size, or those of its entries
	reads
	writes
	ignores // it is text, and no path at all
)

func (u use) verb() string {
	return [...]string{passes: "uses", lists: "lists", reads: "reads", writes: "writes"}[u]
}

// An access is one path that an action touches.
type access struct {
	path string // absolute and clean, with its links as they were written
	real string // resolved
	use  use
	tree bool // everything below it too
	// stored marks content that comes from git's history, which the sandbox does not hide.
	stored bool
}

// accessIn describes the use of a path by a program that runs in the resolved folder dir.
func accessIn(dir, path string, use use) access {
	if rooted(path) {
		return access{path: filepath.Clean(path), real: resolveNear(dir, path), use: use}
	}
	return access{path: filepath.Join(dir, path), real: resolveIn(dir, path), use: use}
}

// places knows where the workspace and cairn's own folders really are.
type places struct {
	policy *Policy
	roots  []string // resolved; the thread's folder comes first

	private []string // resolved when first needed
}

func (p *Policy) places() *places {
	roots := []string{Resolve(p.Dir)}
	for _, dir := range p.ExtraDirs {
		roots = append(roots, resolveNear(roots[0], dir))
	}
	return &places{policy: p, roots: roots}
}

// Inside reports whether path, with its links resolved, lies in the workspace.
func (p *Policy) Inside(path string) bool {
	w := p.places()
	return w.inside(accessIn(w.roots[0], path, reads).real)
}

// Secret reports whether path is a secret file or one of cairn's own, or a link to one.
func (p *Policy) Secret(path string) bool {
	w := p.places()
	return w.secret(accessIn(w.roots[0], path, reads))
}

// rootOf returns the folder of the workspace that holds a resolved path, and the path within it.
func (w *places) rootOf(real string) (root, rel string) {
	for _, root := range w.roots {
		if rel, ok := below(root, real); ok {
			return root, rel
		}
	}
	return "", ""
}

func (w *places) inside(real string) bool {
	root, _ := w.rootOf(real)
	return root != ""
}

// show returns a path as the user knows it.
func (w *places) show(path string) string {
	if rel, ok := below(w.roots[0], path); ok {
		return cmp.Or(filepath.ToSlash(rel), ".")
	}
	return path
}

func (w *places) privateDirs() []string {
	if w.private == nil {
		for _, dir := range w.policy.Private {
			if dir != "" {
				w.private = append(w.private, resolveNear(w.roots[0], dir))
			}
		}
	}
	return w.private
}

// isPrivate reports whether a resolved path is among cairn's settings and data. A workspace that
// the user opened within those is not.
func (w *places) isPrivate(real string) bool {
	root, _ := w.rootOf(real)
	for _, dir := range w.privateDirs() {
		if _, ok := below(dir, real); ok && len(dir) >= len(root) {
			return true
		}
	}
	return false
}

func (w *places) secret(a access) bool {
	if a.use == lists {
		return false
	}
	if SecretName(a.real) || a.path != a.real && SecretName(a.path) {
		return a.stored || !isDir(a.real) || listed(secretFolders, plainName(filepath.Base(a.real))) // .env may be a virtualenv
	}
	// A process's environment holds its keys.
	return w.isPrivate(a.real) || strings.HasPrefix(a.real, "/proc/") && filepath.Base(a.real) == "environ"
}

// controls reports whether changing the path could change what git or cairn run.
func (w *places) controls(a access) bool {
	root, rel := w.rootOf(a.real)
	if rel == "" && a.tree && a.use == writes {
		return true
	}
	if hasControlName(rel) || hasControlName(w.show(a.path)) {
		return true
	}
	for _, dir := range controlPaths(root) {
		if _, ok := below(dir, a.real); ok {
			return true
		}
	}
	return false
}

func hasControlName(path string) bool {
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if listed(controlNames, plainName(name)) {
			return true
		}
	}
	return false
}

// controlPaths returns where a folder's control files really are: each may be a link, and .git
// may be a file that names another folder.
func controlPaths(root string) []string {
	settings := resolveIn(root, ".cairn")
	paths := []string{settings, resolveIn(settings, "config.json"), resolveIn(root, ".mcp.json")}
	if gitDir := gitDirOf(root); gitDir != "" {
		paths = append(paths, gitDir)
	}
	return paths
}

// objection says why an access always asks, as the end of a sentence, or returns "".
func (w *places) objection(a access) string {
	var what string
	switch {
	case w.isPrivate(a.real):
		what = "part of cairn's own settings and data"
	case w.secret(a):
		what = "a secret file"
	case !w.inside(a.real):
		what = "outside the workspace"
	case (a.use == writes || a.use == passes) && w.controls(a):
		what = "where git or cairn keep their settings"
	default:
		return ""
	}
	name := quoted(w.show(a.path))
	if w.show(a.path) != w.show(a.real) && w.inside(a.path) {
		name += ", a link to " + quoted(w.show(a.real))
	}
	return a.use.verb() + " " + name + ", which is " + what
}
