package permissions

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// compiled returns what a program says of a script that it reads and does not run.
func compiled(t *testing.T, program string, args ...string) string {
	t.Helper()
	needProgram(t, program)
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"LC_ALL=C"}
	out, _ := cmd.CombinedOutput() // a script that it refuses does no harm
	return string(out)
}

// With --sandbox, GNU sed refuses the commands that read, write and run.
func FuzzSed(f *testing.F) {
	for _, script := range []string{`/a/,/b/{/c/!p}`, `s/[^]/]/;s/w out/x/`, `s|[[:alpha:]\\]*|\||g;y/ab/cd/`, `1w out`, `$!N;s,a,b,2`} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if plainSed().MatchString(script) && strings.Contains(compiled(t, "sed", "--sandbox", "-n", "-e", script), "sandbox mode") {
			t.Errorf("%q passes for plain", script)
		}
	})
}

// In mawk's listing, a negative number before print is a redirection.
func FuzzAwk(f *testing.F) {
	reachesOut := regexp.MustCompile(`(?m)^\d+ \.\t(pushint\t-|system$|getline$|\w+\t(ENVIRON|ARGV)$)`)
	for _, script := range []string{
		`/a|["b]/ {printf "%s > %d\n", $1, $2 / 2}`, `/"/ {print > "x"}`, `$1 >= 2 || $2 ~ /system/ {print "\"|"} # "`, `{print | "x"}`,
	} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if plainAwk(script) && reachesOut.MatchString(compiled(t, "mawk", "-W", "dump", "--", script)) {
			t.Errorf("%q passes for plain", script)
		}
	})
}

func FuzzResolve(f *testing.F) {
	p := project(f, "a/b/c")
	shell(f, p, `ln -s a/b d; ln -s .. a/u; ln -s "$PWD/a" r; ln -s ../../d/c a/b/l; ln -s o o`)
	for _, path := range []string{"d/../b/l", "a/u/r//./u/d/c", "o/x", "../app/r/.."} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		path = p.Dir + "/" + path
		got := resolveNear(p.Dir, path)
		if _, err := os.Stat(path); err != nil || strings.Contains(got, "/proc") {
			return
		}
		if want, err := filepath.EvalSymlinks(path); err == nil && got != want {
			t.Errorf("%q resolves to %q, want %q", path, got, want)
		}
	})
}
