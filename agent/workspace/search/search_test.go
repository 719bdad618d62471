package search

import (
	"context"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"cairn/agent/workspace"
)

func everything(string, os.DirEntry) bool { return true }

func write(t testing.TB, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestIgnoresWhatGitIgnores(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", dir)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for _, name := range strings.Fields(`a.log keep.log top sub/top out/x sub/out gen/x gen/keep deep/a/b/tmp {a} a b.1 b.x
		only/a.go only/a.txt only/d/b.go only/d/b.txt .github/ci.yml #hash sub/local sub/b.log global`) {
		write(t, dir, name, "")
	}
	write(t, dir, ".gitignore", "\uFEFF*.log  \r\n!keep.log\n/top\nout/\ngen/**\n!gen/keep\ndeep/**/tmp\n{a}\nb.[!0-9]\n\\#hash\n# a\n")
	write(t, dir, "only/.gitignore", "*\n!*/\n!*.go\n")
	write(t, dir, "sub/.gitignore", "local\n")
	write(t, dir, "git/ignore", "global\n")
	for _, root := range []string{dir, filepath.Join(dir, "sub")} {
		cmd := exec.Command("sh", "-c", `git init -q "$0" && git ls-files -o --exclude-standard`, dir)
		cmd.Dir = root
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		got, err := Files(t.Context(), root, everything)
		if diff := cmp.Diff(strings.Fields(string(out)), got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", root, err, diff)
		}
	}
}

func TestFindsWhatRegexpFindsLineByLine(t *testing.T) {
	joined := func(most int, pieces ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, most), func(s []string) string { return strings.Join(s, "") })
	}
	rapid.Check(t, func(rt *rapid.T) {
		expr := joined(4, "ab", "a", "B", "é", ".", "x*", "(ab|c)+", "|", "^", "$", `\b`, `\s`, "[^a]", "(?i)").Draw(rt, "pattern")
		text := joined(40, "a", "b", "B", "c", "é", " ", "\n", "\r\n").Draw(rt, "text")
		p, err := Compile(expr)
		if err != nil {
			rt.Fatal(err)
		}
		if diff := diffFromRegexp(p, text, rapid.IntRange(0, 2).Draw(rt, "context"), rapid.IntRange(4, 64).Draw(rt, "chunk")); diff != "" {
			rt.Fatal(diff)
		}
	})
}

// diffFromRegexp compares a search that reads chunk bytes at a time with matching each line in turn.
func diffFromRegexp(p *Pattern, text string, around, chunk int) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	}
	var want []Line
	for i, line := range lines {
		if slices.ContainsFunc(lines[max(0, i-around):min(len(lines), i+around+1)], p.re.MatchString) {
			want = append(want, Line{i + 1, strings.ToValidUTF8(line, "\uFFFD"), p.re.MatchString(line)})
		}
	}
	s := p.scanner(Limits{PerFile: len(text) + 1, Context: around})
	s.buf = make([]byte, chunk)
	s.scan(context.Background(), strings.NewReader(text))
	return cmp.Diff(want, s.lines)
}

func FuzzPattern(f *testing.F) {
	f.Add(`(?i)ab+c|^\d{2}$`, "x\r\nABBC\n12\n", uint8(1))
	f.Add(`\bfunc (é|[^a])\z`, "func é\n\xff\nfunc b", uint8(9))
	f.Fuzz(func(t *testing.T, expr, text string, n uint8) {
		p, err := Compile(expr)
		enc, isText := workspace.Sniff([]byte(text))
		if err != nil || !isText || enc != "" || len(text) > shownLine || strings.ContainsAny(text, "\u212A\u017F") {
			return
		}
		if diff := diffFromRegexp(p, text, int(n%3), 4+int(n)); diff != "" {
			t.Fatal(diff)
		}
	})
}

// FuzzIgnore checks that any ignore file hides the files that it hides from git.
func FuzzIgnore(f *testing.F) {
	for _, seed := range []string{"*\n!*/\n!a", "a/**/b\n/b/\n", "[!a]\r\n", `\{a\}`, `c\\`, `c\  `, "[]a]", "[a-]", "[c-a]", "b/**/"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Setenv("XDG_CONFIG_HOME", dir)
	f.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for _, name := range []string{"a", "1", "-", "]", "{a}", "a,b", "c ", `c\`, "*", "!a", "ab.c", "b/ab", "b/b/a", "b/a/b", "b/a/c/a"} {
		write(f, dir, name, "")
	}
	git := func(t testing.TB, args ...string) string {
		out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	git(f, "init", "-q")
	// Git matches bytes, has named classes, reads *** and a**/ as **, and lets no class match a slash.
	knownToDiffer := regexp.MustCompile(`[^\x01-\x7f]|\[:|\*\*\*|[^/]\*\*/|\[.*/|/.*\[`)
	f.Fuzz(func(t *testing.T, rules string) {
		if knownToDiffer.MatchString(rules) {
			return
		}
		write(t, dir, ".gitignore", rules)
		want := strings.FieldsFunc(git(t, "ls-files", "-zo", "--exclude-standard"), func(r rune) bool { return r == 0 })
		if got, err := Files(t.Context(), dir, everything); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q leaves\n%q, %v; git leaves\n%q", rules, got, err, want)
		}
	})
}

// BenchmarkGrepGoTree searches all of Go's source, beside ripgrep.
func BenchmarkGrepGoTree(b *testing.B) {
	root, _ := filepath.EvalSymlinks(filepath.Join(build.Default.GOROOT, "src"))
	for _, expr := range []string{"ErrShortWrite", "(?i)errshortwrite", `func \w+Deadline\(`, `Frobnicate|Xyzzy|\d{3}QQ`} {
		b.Run(fmt.Sprintf("cairn/%s", expr), func(b *testing.B) {
			for b.Loop() {
				p, _ := Compile(expr)
				files, _ := Files(b.Context(), root, everything)
				if _, _, err := p.Grep(b.Context(), root, files, Limits{Total: 1e6, PerFile: 1e6}); err != nil || len(files) < 5000 {
					b.Fatal(err, len(files))
				}
			}
		})
		b.Run(fmt.Sprintf("rg/%s", expr), func(b *testing.B) {
			for b.Loop() {
				if err := exec.Command("rg", "-n", "--hidden", expr, root).Run(); err != nil && err.Error() != "exit status 1" {
					b.Skip(err)
				}
			}
		})
	}
}
