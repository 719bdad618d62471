package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"cairn/agent/workspace"
)

// maxFile is the size limit of every file that this package reads.
const maxFile = 1 << 20

// readFile returns a file's bytes, or nil if there is no such file.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case absent(path, err):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s is over the limit of 1 MiB", path)
	}
	return os.ReadFile(path)
}

// absent also covers a path whose parent is a plain file, such as one named .cairn.
func absent(path string, err error) bool {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return err != nil
	}
	parent, err := os.Stat(filepath.Dir(path))
	return err == nil && !parent.IsDir()
}

// writePrivate replaces a file of cairn's own in one step, readable by the user alone.
func writePrivate(path string, data []byte) error {
	before, err := readFile(path)
	if err != nil {
		return err
	}
	return Save(workspace.Change{Path: path, Before: before, After: data})
}

// Save writes a settings file unless it has changed meanwhile. Links and the file's mode survive,
// and a new file is private.
func Save(change workspace.Change) error {
	dir := filepath.Dir(change.Path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	change.Mode = 0o600
	_, err := workspace.New(workspace.Options{Dir: dir}).Apply(context.Background(), change)
	return err
}

func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
