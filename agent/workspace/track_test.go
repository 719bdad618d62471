//go:build unix

package workspace

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com",
	}
}

func sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", "umask 022; "+script)
	cmd.Dir, cmd.Env = dir, gitEnv()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestTracksWhatACommandDid(t *testing.T) {
	const commit = "git add -A; git commit -qm x"
	for name, c := range map[string]struct{ setup, folder, command, want string }{
		"edit, create, delete": {command: "echo 2 >a; : >'n é'; rm sub/b", want: `a "1\n">"2\n" 644; n é nil>"" 644; sub/b "b\n">nil 644`},
		"rename":               {setup: "chmod +x a;" + commit, command: "git mv a z", want: `a "1\n">nil 755; z nil>"1\n" 755`},
		"user's edits":         {setup: "echo u >a; echo u >sub/b; echo u >new", command: "echo 2 >a", want: `a "u\n">"2\n" 644`},
		"reverting an edit":    {setup: "echo u >a; echo u >new", command: "git stash -qu", want: `a "u\n">"1\n" 644; new "u\n">nil 644`},
		"commit":               {setup: "echo u >sub/b", command: "echo 2 >a;" + commit, want: `a "1\n">"2\n" 644`},
		"first commit":         {setup: "rm -rf .git; git init -q", command: "echo n >n;" + commit, want: `n nil>"n\n" 644`},
		"checkout":             {setup: "echo 2 >a; echo n >n;" + commit, command: "git checkout -q HEAD~", want: `a "2\n">"1\n" 644; n "n\n">nil 644`},
		"soft reset":           {setup: "echo 2 >a;" + commit, command: "git reset -q HEAD~"},
		"subfolder":            {folder: "sub", command: "echo 2 >b; echo 2 >../a; echo n >n; git commit -qam x", want: `b "b\n">"2\n" 644; n nil>"n\n" 644`},
		"CRLF checkout":        {setup: "git config core.autocrlf true; rm a; git checkout -q a", command: "rm a sub/b;" + commit, want: `a "1\r\n">nil 644; sub/b "b\n">nil 644`},
		"ignored":              {setup: "echo log >.gitignore;" + commit, command: "echo x >log"},
		"no longer ignored":    {setup: "echo log >.gitignore; echo x >log;" + commit, command: ": >.gitignore", want: `.gitignore "log\n">"" 644; untracked log`},
		"beyond undo":          {command: "chmod +x a; ln -s a link; echo k >.env; head -c 5000000 /dev/zero >big", want: "untracked .env; untracked a; untracked big; untracked link"},
		"untouched big file":   {setup: "head -c 5000000 /dev/zero >big; git init -q nested; echo x >nested/x", command: "true"},
		"no longer tracked":    {command: "git rm -q --cached a; echo 2 >a; git commit -qm x", want: `a "1\n">"2\n" 644`},
		"big, of unknown size": {setup: "head -c 5000000 /dev/zero >big;" + commit + "; git read-tree HEAD", command: "echo 2 >big; echo 2 >a", want: `a "1\n">"2\n" 644; untracked big`},
		"file becomes folder":  {command: "rm -r sub; echo s >sub", want: `sub nil>"s\n" 644; sub/b "b\n">nil 644`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			sh(t, root, "git init -q; mkdir sub; echo 1 >a; echo b >sub/b;"+commit+";"+c.setup)
			w := New(Options{Dir: filepath.Join(root, c.folder), Env: gitEnv})
			tracker, err := w.Track(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			sh(t, w.Dir(), c.command)
			const gitState = "find .git -type f | sort | xargs cksum"
			state := sh(t, root, gitState)
			changes, untracked, err := tracker.Changes(t.Context())
			var got []string
			for _, c := range changes {
				got = append(got, fmt.Sprintf("%s %s>%s %o", w.Rel(c.Path), quoted(c.Before), quoted(c.After), c.Mode))
			}
			for _, path := range untracked {
				got = append(got, "untracked "+w.Rel(path))
			}
			if got := strings.Join(got, "; "); got != c.want || err != nil {
				t.Errorf("got  %s, %v\nwant %s", got, err, c.want)
			}
			if sh(t, root, gitState) != state {
				t.Error("tracking changed .git")
			}
		})
	}
}

func quoted(data []byte) string {
	if data == nil {
		return "nil"
	}
	return fmt.Sprintf("%q", data)
}

func BenchmarkTrackAmongDirtyFiles(b *testing.B) {
	w := New(Options{Dir: b.TempDir(), Env: gitEnv})
	sh(b, w.Dir(), "git init -q; for i in $(seq 2000); do echo $i >f$i; done")
	for b.Loop() {
		tracker, err := w.Track(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		if changes, _, err := tracker.Changes(b.Context()); err != nil || len(changes) > 0 {
			b.Fatal(changes, err)
		}
	}
}
