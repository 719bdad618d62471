//go:build unix

package workspace

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// shellArgs returns the arguments that go before a script. The user's own shell may be one that
// models do not write, such as fish.
var shellArgs = sync.OnceValues(func() ([]string, error) {
	for _, name := range []string{"bash", "/bin/bash"} {
		if path, err := exec.LookPath(name); err == nil {
			return []string{path, "--norc", "-c"}, nil
		}
	}
	return []string{"/bin/sh", "-c"}, nil
})

// Shell names the shell that runs commands.
func Shell() string {
	argv, _ := shellArgs()
	return filepath.Base(argv[0])
}

// UserEnv returns the process's environment. If PATH holds only the system's folders, as when the
// editor was started from a dock, the login shell is asked once for the rest.
func UserEnv() []string { return slices.Clone(userEnv()) }

var userEnv = sync.OnceValue(func() []string {
	env, shell := os.Environ(), os.Getenv("SHELL")
	if shell == "" || !systemOnly(os.Getenv("PATH")) {
		return env
	}
	for _, setting := range loginEnv(shell) {
		name, value, ok := strings.Cut(setting, "=")
		if _, set := os.LookupEnv(name); ok && !set && !slices.Contains([]string{"PWD", "OLDPWD", "SHLVL", "_"}, name) {
			env = append(env, setting)
		} else if name == "PATH" {
			env[slices.Index(env, "PATH="+os.Getenv("PATH"))] = "PATH=" + cmp.Or(value, os.Getenv("PATH"))
		}
	}
	return env
})

func systemOnly(path string) bool {
	system := []string{
		"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin",
		"/usr/games", "/usr/local/games", "/snap/bin",
	}
	return !slices.ContainsFunc(filepath.SplitList(path), func(dir string) bool { return !slices.Contains(system, dir) })
}

// loginEnv returns the environment of an interactive login shell, or nil if that fails or hangs.
func loginEnv(shell string) []string {
	const marker = "cairn-environment" // start-up files print banners around it
	cmd := exec.Command(shell, "-l", "-i", "-c", "printf "+marker+"; /usr/bin/env -0; printf "+marker)
	cmd.Dir, _ = os.UserHomeDir() // not the project, whose files some start-up hooks would run
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return nil
	}
	g, err := startGroup(cmd)
	if err != nil {
		return nil
	}
	defer g.release() // without a kill: the environment may name an ssh-agent that it started
	defer time.AfterFunc(5*time.Second, func() { g.kill(); _ = pipe.Close() }).Stop()
	// Not to the end of the pipe, which that agent may keep open.
	var out []byte
	for piece := make([]byte, 64<<10); err == nil && bytes.Count(out, []byte(marker)) < 2; {
		var n int
		n, err = pipe.Read(piece)
		out = append(out, piece[:n]...)
	}
	_ = cmd.Wait() // the markers tell whether it worked
	parts := strings.Split(string(out), marker)
	if len(parts) < 3 {
		return nil
	}
	return strings.Split(parts[1], "\x00")
}
