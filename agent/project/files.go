// Package project reads what a project and its user have written for an agent: instructions, skills
// and sub-agent profiles.
//
// These files reach the model without a dialog, so a project's file is not followed out of its
// repository or to a secret. A file that cannot be used is skipped and named in a problem.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cairn/agent/workspace"
	"cairn/permissions"
)

const maxFileSize = 1 << 20

// place is a folder to look in.
type place struct {
	dir string
	// root is the tree that links must stay in. It is "" for the user's own folders.
	root string
}

// ancestry returns the folders from the root of dir's repository down to dir; outside git, dir alone.
func ancestry(dir string) []place {
	dir = filepath.Clean(dir)
	root := cmp.Or(workspace.GitRoot(dir), dir)
	chain := []place{{dir: dir, root: root}}
	for dir != root {
		dir = filepath.Dir(dir)
		chain = append(chain, place{dir: dir, root: root})
	}
	slices.Reverse(chain)
	return chain
}

func (p place) join(names ...string) place {
	return place{dir: filepath.Join(p.dir, filepath.Join(names...)), root: p.root}
}

// names lists the folder, sorted. One that is absent or unreadable is empty.
func (p place) names() []string {
	entries, _ := os.ReadDir(p.dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// find returns the path of the first of the wanted files that exists, in any letter case, or "".
func (p place) find(wanted ...string) string {
	names := p.names()
	for _, want := range wanted {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, want) }); i >= 0 {
			return filepath.Join(p.dir, names[i])
		}
	}
	return ""
}

// read returns a file's text as UTF-8 with plain newlines. root is as in [place].
func read(path, root string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	if err := checkTarget(target, root); err != nil {
		return "", err
	}
	// Opening a pipe would block.
	if info, err := os.Stat(target); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	f, err := os.Open(target)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileSize {
		return "", errors.New("it is over the limit of 1 MiB")
	}
	text, isText := workspace.Decode(data)
	if !isText || strings.Contains(text, "\x00") {
		return "", errors.New("it is not text; save it as UTF-8")
	}
	return strings.ReplaceAll(workspace.ToLF(text), "\r", "\n"), nil
}

func checkTarget(target, root string) error {
	policy := permissions.Policy{Dir: root}
	switch {
	case policy.Secret(target):
		return errors.New("it leads to a secret file")
	case root == "":
		return nil
	case !policy.Inside(target):
		return errors.New("it links out of the project")
	case slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(target)), "/"), ".git"):
		return errors.New("it links into .git")
	}
	return nil
}

func skipped(path string, err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Sprintf("Skipped %s: %v.", path, err)
}
