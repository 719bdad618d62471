package cmd

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"cairn/agent"
	"cairn/cmd/config"
)

// editor is a program that cairn can be registered with.
type editor struct {
	id, name string
	settings string // the file that lists its agents
}

func editors() ([]editor, error) {
	home, homeErr := os.UserHomeDir()
	settings, err := os.UserConfigDir()
	zed := filepath.Join(settings, "zed")
	switch runtime.GOOS {
	case "darwin":
		zed = filepath.Join(home, ".config", "zed")
	case "windows":
		zed = filepath.Join(settings, "Zed")
	}
	return []editor{
		{"zed", "Zed", filepath.Join(zed, "settings.json")},
		{"jetbrains", "JetBrains IDEs", filepath.Join(home, ".jetbrains", "acp.json")},
	}, errors.Join(homeErr, err)
}

// entry is the path to a field of cairn's entry in an editor's settings.
func entry(field ...string) []string { return append([]string{"agent_servers", "cairn"}, field...) }

// register returns the editor's settings with cairn in them. It sets field by field, so that what
// the user added to the entry stays.
func (e editor) register(home *config.Home) (*config.Draft, error) {
	program, err := programPath()
	if err != nil {
		return nil, err
	}
	if strings.Contains(filepath.ToSlash(program), "/go-build") {
		return nil, usagef("`go run` made this cairn, and Go will delete it; " +
			"for an editor, run `go install ./cmd/cairn` and then `cairn init`")
	}
	draft, err := config.Edit(e.settings)
	if err != nil {
		return nil, err
	}
	if os.Getenv("CAIRN_HOME") != "" { // an editor does not see the shell's variables
		draft.Set(home.DataDir, entry("env", "CAIRN_HOME")...)
	}
	draft.Set([]string{"acp"}, entry("args")...)
	draft.Set(program, entry("command")...)
	if e.id == "zed" {
		draft.Set("custom", entry("type")...)
	}
	return draft, nil
}

// programPath returns this program's absolute path. A link that it was started through is kept,
// because package managers repoint those when they upgrade.
func programPath() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	if typed, err := exec.LookPath(os.Args[0]); err == nil {
		if link, err := filepath.Abs(typed); err == nil && agent.RealPath(link) == agent.RealPath(path) {
			return link, nil
		}
	}
	return path, nil
}
