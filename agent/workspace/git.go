package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"cairn/permissions"
)

// Git runs git in the thread's folder and returns its output. It runs no program that the
// repository names, and does not rewrite the index.
func (w *Workspace) Git(ctx context.Context, args ...string) ([]byte, error) {
	return w.git().run(ctx, args...)
}

type git struct {
	dir string
	env []string
}

func (w *Workspace) git() git {
	return git{w.opts.Dir, slices.Concat(w.opts.Env(), permissions.GitEnv(w.opts.Dir))}
}

func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = g.dir, g.env
	return cmd
}

func (g git) run(ctx context.Context, args ...string) ([]byte, error) {
	out, err := g.command(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}

// GitRoot returns the nearest folder at or above dir that has a .git, or "".
func GitRoot(dir string) string {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}

func (g git) status(ctx context.Context, prefix string) (status, error) {
	out, err := g.run(ctx, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=all", "--", ".")
	return parseStatus(out, prefix), err
}

// differing returns the paths that differ between two commits, of which one may be none.
func (g git) differing(ctx context.Context, a, b string) ([]string, error) {
	args := []string{"diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative", a, b, "--"}
	if a == "" || b == "" {
		args = []string{"ls-tree", "-r", "-z", "--name-only", a + b}
	}
	out, err := g.run(ctx, args...)
	return records(out), err
}

// entries looks paths up in a copy of the index. It may return more than those.
func (g git) entries(ctx context.Context, index []byte, paths []string) (map[string]indexEntry, error) {
	if index == nil || len(paths) == 0 {
		return map[string]indexEntry{}, nil
	}
	f, err := os.CreateTemp("", "cairn-index-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(index)
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	g.env = slices.Concat(g.env, []string{"GIT_INDEX_FILE=" + f.Name(), "GIT_LITERAL_PATHSPECS=1"})
	if len(paths) > 64 { // git compares each with every entry, and a command line has its limit
		paths = nil
	}
	out, err := g.run(ctx, append([]string{"ls-files", "-z", "-v", "--stage", "--debug", "--"}, paths...)...)
	if err != nil {
		return nil, err
	}
	return parseEntries(out)
}

// blobs returns the content of those of the named objects that exist, and are not too big to track.
func (g git) blobs(ctx context.Context, names []string) (map[string][]byte, error) {
	if len(names) == 0 {
		return map[string][]byte{}, nil
	}
	cmd := g.command(ctx, "cat-file", "--batch")
	cmd.Stdin = strings.NewReader(strings.Join(names, "\n") + "\n")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	blobs := parseBlobs(out)
	return blobs, cmd.Wait()
}
