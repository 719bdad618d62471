// Package config reads cairn's settings and keeps the user's keys, aliases and trust.
//
// Variables beat a project's files, which beat the user's file. A project can restrict at once;
// whatever else it says counts only after the user has trusted that very content.
package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"cairn/agent/workspace"
)

// Home is where one user's settings and data live. It is safe for concurrent use.
type Home struct {
	ConfigDir string
	DataDir   string

	unlocked sync.Map // the keys that the OS keyring has given, by the content of their files

	mu     sync.Mutex
	loaded map[string]*Config // the latest for each folder
}

// Locate finds the user's folders. It creates nothing.
func Locate() (*Home, error) {
	if dir := os.Getenv("CAIRN_HOME"); dir != "" {
		dir, err := filepath.Abs(dir)
		return &Home{ConfigDir: dir, DataDir: dir}, err
	}
	settings, settingsErr := os.UserConfigDir()
	data, dataErr := userDataDir()
	if err := errors.Join(settingsErr, dataErr); err != nil {
		return nil, fmt.Errorf("no folder for cairn's files; set CAIRN_HOME: %w", err)
	}
	return &Home{ConfigDir: filepath.Join(settings, "cairn"), DataDir: filepath.Join(data, "cairn")}, nil
}

func userDataDir() (string, error) {
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, since a database must not roam
	case "darwin":
		return os.UserConfigDir()
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}

// SettingsPath names the user's settings file.
func (h *Home) SettingsPath() string { return filepath.Join(h.ConfigDir, "config.json") }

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

// SaveSchema puts the settings' JSON Schema beside them, and returns its name for "$schema".
func (h *Home) SaveSchema() (string, error) {
	const name = "config.schema.json"
	return "./" + name, writePrivate(filepath.Join(h.ConfigDir, name), []byte(schema))
}
