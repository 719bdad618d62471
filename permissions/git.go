package permissions

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A repository is what git would find from some folder. The zero value is none.
type repository struct {
	top    string // of the working tree
	gitDir string
	// bare marks a folder that is itself laid out like .git. A clone can carry one, with settings
	// of its author's choice.
	bare bool
}

func findRepository(dir string) repository {
	for {
		if gitDir := gitDirOf(dir); gitDir != "" {
			return repository{top: dir, gitDir: gitDir}
		}
		if exists(filepath.Join(dir, "HEAD")) && (exists(filepath.Join(dir, "refs")) || exists(filepath.Join(dir, "commondir"))) {
			return repository{gitDir: dir, bare: true}
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return repository{}
		}
		dir = parent
	}
}

// gitDirOf returns the resolved folder that dir/.git is or names, or "" if git would pass it by.
func gitDirOf(dir string) string {
	path := filepath.Join(dir, ".git")
	if exists(filepath.Join(path, "HEAD")) {
		return resolveIn(dir, ".git")
	}
	if named, ok := strings.CutPrefix(readText(path), "gitdir: "); ok {
		return accessIn(dir, named, reads).real
	}
	return ""
}

// commonDir returns the folder that a worktree shares with its repository.
func (r repository) commonDir() string {
	return accessIn(r.gitDir, readText(filepath.Join(r.gitDir, "commondir")), reads).real
}

// readText returns the trimmed text of a regular file, or "". Opening anything else could block.
func readText(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(path)
	return string(bytes.TrimSpace(data))
}

// Branch returns the git branch checked out in dir, or "" if there is none. It starts no process,
// unless the repository keeps its references in a table that only git can read.
func Branch(dir string) string { return branchIn(Resolve(dir)) }

func branchIn(dir string) string {
	repo := findRepository(dir)
	if repo.gitDir == "" {
		return ""
	}
	branch, ok := strings.CutPrefix(readText(filepath.Join(repo.gitDir, "HEAD")), "ref: refs/heads/")
	if branch == ".invalid" {
		out, _ := look(dir, nil, "git", "symbolic-ref", "--short", "HEAD")
		return strings.TrimSpace(out)
	}
	if !ok {
		return ""
	}
	return branch
}

// GitEnv returns environment settings under which a reading git command in dir runs no program that
// the repository names, reaches no network and does not rewrite the index. They turn off hooks and
// filters, so they are not for commands that commit or check out.
func GitEnv(dir string) []string {
	return strictGitEnv(findRepository(Resolve(dir)).overrides(0))
}

// A setting is one value of git's configuration.
type setting struct{ key, value string }

// unread stands for settings that could not be read in time, and so may name any program. Its key
// is malformed, so a git that is given it refuses to run and quotes it.
var unread = setting{key: "cairn could not check the settings of this repository in time; try again"}

// mildGitEnv holds the part of [GitEnv] that changes the result of no command.
func mildGitEnv(more ...setting) []string {
	var all []string
	for _, s := range append([]setting{{"core.fsmonitor", ""}}, more...) {
		if strings.Contains(s.key, "=") { // needs git 2.31; an older one refuses to run
			all = append(all, singleQuoted(s.key)+"="+singleQuoted(s.value))
		} else {
			all = append(all, singleQuoted(s.key+"="+s.value))
		}
	}
	// This is how "git -c" reaches submodules. Unlike GIT_CONFIG_COUNT it displaces nothing of the user's.
	return []string{"GIT_OPTIONAL_LOCKS=0", "GIT_PAGER=cat", "GIT_CONFIG_PARAMETERS=" + strings.Join(all, " ")}
}

func strictGitEnv(overrides []setting) []string {
	settings := append([]setting{
		{"core.hooksPath", os.DevNull},
		{"safe.bareRepository", "explicit"},
		{"diff.autoRefreshIndex", "false"},
		{"diff.submodule", "short"},
		{"diff.ignoreSubmodules", "dirty"}, // except in those whose settings were looked at
	}, overrides...)
	// A partial clone fetches missing objects with whatever transport the repository names.
	return append(mildGitEnv(settings...), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
}

// standIn returns what to run in place of a program that a setting names. Most of them cannot be
// set to nothing.
func standIn(key string) (string, bool) {
	section, _, _ := strings.Cut(key, ".")
	switch section + key[strings.LastIndex(key, ".")+1:] {
	case "filterclean", "filtersmudge", "filterprocess":
		return "", true
	case "filterrequired", "mergedriver", "gpgprogram", "corealternaterefscommand":
		return "false", true
	case "difftextconv":
		return "cat", true
	case "diffexternal", "diffcommand":
		return `unified() { diff -u -L "a/$1" -L "b/$1" "$2" "$5"; true; }; unified`, true
	}
	return "", false
}

// overrides returns settings that displace every program named by the repository or its
// submodules. Programs in the user's own settings, such as git-lfs, stay.
func (r repository) overrides(depth int) []setting {
	const deepest = 8
	if r.gitDir == "" || depth > deepest {
		return nil
	}
	var overrides []setting
	for _, file := range []string{filepath.Join(r.commonDir(), "config"), filepath.Join(r.gitDir, "config.worktree")} {
		for _, s := range r.settings(file, "filter textconv external command driver program include") {
			if value, ok := standIn(s.key); ok || s == unread {
				overrides = append(overrides, setting{s.key, value})
			}
		}
	}
	if r.bare {
		return overrides
	}
	modules := r.settings(filepath.Join(r.top, ".gitmodules"), "path")
	if slices.Contains(modules, unread) {
		return []setting{unread}
	}
	for _, s := range modules {
		name, ok := strings.CutSuffix(s.key, ".path")
		if !ok {
			continue
		}
		top := resolveIn(r.top, s.value)
		if rel, _ := below(r.top, top); rel != "" {
			overrides = append(overrides, repository{top: top, gitDir: gitDirOf(top)}.overrides(depth+1)...)
		}
		if !slices.ContainsFunc(modules, func(s setting) bool { return s.key == name+".ignore" }) {
			overrides = append(overrides, setting{name + ".ignore", "none"})
		}
	}
	return overrides
}

// settings has git parse a file of its configuration, if any of the words occurs in it. In most
// repositories none does, which saves a process.
func (r repository) settings(file, words string) []setting {
	if !containsAny(strings.ToLower(readText(file)), words) {
		return nil
	}
	out, err := look(r.gitDir, nil, "git", "--git-dir", r.gitDir, "config", "--file", file, "--includes", "--null", "--list")
	if errors.Is(err, errSlow) {
		return []setting{unread}
	}
	var settings []setting
	for entry := range strings.SplitSeq(out, "\x00") {
		key, value, _ := strings.Cut(entry, "\n")
		settings = append(settings, setting{key, value})
	}
	return settings
}

// lookTimeout bounds the programs that are run to reach a verdict.
const lookTimeout = 3 * time.Second

var errSlow = errors.New("it took too long")

// look runs a program that only reads, and returns what it printed, also if it failed. The
// environment is cairn's own if env is nil. Status 1, which says what was found, is no error.
func look(dir string, env []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, env, time.Second
	printed, err := cmd.Output()
	if ctx.Err() != nil || errors.Is(err, exec.ErrWaitDelay) {
		err = errSlow
	} else if cmd.ProcessState.ExitCode() == 1 {
		err = nil
	}
	return string(printed), err
}
