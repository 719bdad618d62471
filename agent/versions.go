package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cairn/agent/workspace"
	"cairn/permissions"
)

// largeFile is the size past which a replay leaves out a file's diffs.
const largeFile = 1 << 20

// keepChanges stores the versions of changed files, unless they are secret. All are if the call
// touched a secret, which it may have copied.
func (t *Thread) keepChanges(changes []workspace.Change, touchedSecret bool) []change {
	policy, keys, now := t.basePolicy(), t.keys(), time.Now()
	kept := make([]change, len(changes))
	for i, c := range changes {
		secret := touchedSecret || policy.Secret(c.Path) || holdsKey(c.Before, keys) || holdsKey(c.After, keys)
		kept[i] = change{
			Path: t.rel(c.Path), Target: t.target(c), Before: t.log.keep(c.Before, secret), After: t.log.keep(c.After, secret),
			Mode: uint32(c.Mode), At: now, Secret: secret, Large: max(len(c.Before), len(c.After)) > largeFile,
		}
	}
	return kept
}

// target returns the file that a change reaches through links, or "" if it passes none.
func (t *Thread) target(c workspace.Change) string {
	path := permissions.Resolve(c.Path)
	if c.After == nil { // to delete a link leaves its file alone
		path = filepath.Join(permissions.Resolve(filepath.Dir(c.Path)), filepath.Base(c.Path))
	}
	if rel, err := filepath.Rel(t.log.dir, path); err == nil && filepath.IsLocal(rel) {
		path = rel
	}
	if path = filepath.ToSlash(path); path == t.rel(c.Path) {
		return ""
	}
	return path
}

// file is the same for all changes of one file, whichever links they went through.
func (c change) file() string { return cmp.Or(c.Target, c.Path) }

// version returns what a file holds now, and the hash of that.
func (t *Thread) version(ctx context.Context, path string) (string, []byte, error) {
	data, err := t.ws.Current(ctx, t.abs(path))
	if err != nil || data == nil {
		return "", nil, err
	}
	return workspace.Version(data), data, nil
}

// restore takes a file from one stored version to another, and returns the change as it came out.
func (t *Thread) restore(ctx context.Context, c change, blobs map[string][]byte) (change, error) {
	path := t.abs(c.Path)
	if c.Secret {
		return c, errors.New("copies of secret files are not kept")
	}
	before, hasBefore := blobs[c.Before]
	after, hasAfter := blobs[c.After]
	if !hasBefore || !hasAfter {
		return c, errors.New("its stored version is missing")
	}
	if t.foreign() {
		policy := t.basePolicy()
		policy.Mode = permissions.ModeAcceptEdits
		verdict := policy.Judge(permissions.Action{Tool: "write_file", Kind: permissions.Edit, Paths: []string{path}})
		if verdict.Decision != permissions.Allow {
			return c, errors.New("another person's thread may not write it unasked")
		}
	}
	saved, err := t.ws.Apply(ctx, workspace.Change{Path: path, Before: before, After: after, Mode: fs.FileMode(c.Mode).Perm()})
	if c.At = time.Now(); err == nil && !bytes.Equal(saved, after) {
		c.After = t.log.keep(saved, false)
	}
	return c, err
}

func versionsOf(changes []change) []string {
	var hashes []string
	for _, c := range changes {
		hashes = append(hashes, c.Before, c.After)
	}
	return hashes
}

// byFile groups changes by file, each group in order of time, and the groups by name.
func byFile(changes []change) [][]change {
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b change) int {
		if order := strings.Compare(a.file(), b.file()); order != 0 {
			return order
		}
		return a.At.Compare(b.At)
	})
	var groups [][]change
	for i, c := range changes {
		if i == 0 || c.file() != changes[i-1].file() {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
	}
	return groups
}

// net returns a file's history as one change.
func net(history []change) change {
	whole := history[len(history)-1]
	if whole.Before = history[0].Before; whole.Before == "" {
		whole.Path = whole.file() // or taking it back would delete a link, and not the file
	}
	for _, c := range slices.Backward(history) {
		whole.Mode = cmp.Or(whole.Mode, c.Mode) // an edit leaves the mode unsaid
	}
	return whole
}

func pathsOf(changes []change) []string {
	return unique(mapped(changes, func(c change) string { return c.Path }))
}
