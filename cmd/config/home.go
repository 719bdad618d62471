// Package config reads cairn's settings and keeps the user's keys, aliases and trust.
//
// Variables beat a project's files, which beat the user's file. A project can restrict at once;
// whatever else it says counts only after the user has trusted that very content.
package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sync/singleflight"
)

// Home is where one user's settings and data live. It is safe for concurrent use.
type Home struct {
	ConfigDir string
	DataDir   string

	unlocked  sync.Map           // the keys that the OS keyring has given, by the content of their files
	unlocking singleflight.Group // so that one password dialog serves all who wait for a key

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

// SaveSchema puts the settings' JSON Schema beside them, and returns its name for "$schema".
func (h *Home) SaveSchema() (string, error) {
	const name = "config.schema.json"
	return "./" + name, writePrivate(filepath.Join(h.ConfigDir, name), []byte(schema))
}
