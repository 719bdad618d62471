package permissions

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

// runUnasked runs a command that must be allowed, as its verdict says.
func runUnasked(t *testing.T, p *Policy, line string) string {
	t.Helper()
	return shell(t, p, line, expect(t, p, command(line), Allow).Env...)
}

func TestTrackedSecretIsNotShownUnasked(t *testing.T) {
	t.Parallel()
	p := project(t, ".env=KEY=first", "src/a.go", "certs/server.key=KEY")
	shell(t, p, "git init -qb main; git add .; git commit -qm one; echo b >>src/a.go; git commit -qam two; echo c >>src/a.go; touch .env")
	blob := strings.TrimSpace(shell(t, p, "git rev-parse --short HEAD:.env"))
	expectLines(t, p, Allow, "git diff\ngit show\ngit log -p -1\ngit diff HEAD~1\ngit log --stat\ngit grep b -- src\ngit grep --context 2 b src\ngit log -p -- src\nrg KEY src")
	expectLines(t, p, Ask, "git log -p\ngit log --oneline --graph -p\ngit show HEAD~1\ngit grep KEY\ngit grep -e KEY HEAD\ngit blame .env\ngit log -sp\ngit log -p --src-prefix -M\ngit grep -v -e -q\n"+
		"git grep --max-depth 3 KEY\ngit grep --context 2 KEY\ngit grep '(' -e KEY ')'\ngit reflog show -p\n"+
		"git log -L1,1:.env\ngit log -p --name-only --format=%s -- '.e*'\nrg KEY\ngit show "+blob+"\ngit cat-file -p "+blob)

	shell(t, p, "echo KEY=second >.env")
	expectLines(t, p, Ask, "git diff\ngit diff HEAD\ngit -C src diff\ngit diff --stat -p\ngit diff -U0 -M\ngit status -v")
	expectLines(t, p, Allow, "git diff --stat\ngit diff src\ngit diff --cached\ngit diff -- . ':!.env'\ngit status")
	expectLines(t, granting(p, "git add ."), Ask, "git add -A && git diff --cached")

	shell(t, p, "git stash -q")
	expectLines(t, p, Ask, "git stash show -p\ngit stash list -p\ngit show stash")
	shell(t, p, "git rm -q --cached .env certs/server.key")
	expectLines(t, p, Ask, "git diff --staged\ngit diff HEAD")
}

func TestUnaskedGitRunsNothingOfTheRepository(t *testing.T) {
	t.Parallel()
	p := project(t, "a.txt", "b.dat", "sub/c.txt", "sub/.gitattributes=* filter=inner", "nested/d.txt", "nested/.gitattributes=* filter=other",
		".gitattributes=*.txt filter=x diff=x\n*.dat diff=y", ".gitmodules=[submodule \"sub\"]\npath = sub\nurl = ./sub")
	shell(t, p, `
		for dir in sub nested .; do (cd $dir; git init -qb main; git add . 2>/dev/null; git commit -qm one); done
		trap="touch $PWD/../ran; cat"
		git config core.fsmonitor "$trap"; git config core.pager "$trap"; git config diff.external "$trap"
		git config include.path more; git config -f .git/more filter.x.clean "$trap"; git config filter.x.required true
		git config diff.x.textconv "$trap"; git config diff.y.command "$trap"
		git -C sub config filter.inner.clean "$trap"; git -C nested config filter.other.clean "$trap"
		printf '#!/bin/sh\n%s </dev/null' "$trap" >.git/hooks/post-index-change; chmod +x .git/hooks/post-index-change
		echo changed >>a.txt; echo changed >>b.dat; echo changed >>sub/c.txt; touch -d 2001-01-01 README.md sub/.gitattributes nested/d.txt`)
	index, err := os.ReadFile(p.Dir + "/.git/index")
	must(t, err)

	for line, want := range map[string]string{
		"git status --short": " m sub", "git diff a.txt": "+changed", "git diff b.dat": "+changed", "git log -p": "a.txt",
		"git blame a.txt": "changed", "git -C sub diff": "+changed",
	} {
		if out := runUnasked(t, p, line); !strings.Contains(out, want) {
			t.Errorf("%s printed %q, want %q", line, out, want)
		}
	}
	if out := runUnasked(t, p, "git diff --name-only"); out != "a.txt\nb.dat\nsub\n" {
		t.Errorf("a file that was only touched counts as changed: %q", out)
	}
	shell(t, p, "git status; git diff", GitEnv(p.Dir)...)
	if after, _ := os.ReadFile(p.Dir + "/.git/index"); !bytes.Equal(index, after) {
		t.Error("the index was rewritten")
	}
	if exists(p.Dir + "/../ran") {
		t.Fatal("a program that the repository names was run")
	}
	expect(t, granting(p, "make"), command("git status && make"), Ask)

	shell(t, p, "git status </dev/null")
	if !exists(p.Dir + "/../ran") {
		t.Error("plain git runs none of them either, so this test shows nothing")
	}
}

func TestGrantedCommitKeepsItsHooks(t *testing.T) {
	t.Parallel()
	p := granting(sampleRepository(t), "git commit -m x")
	shell(t, p, `printf '#!/bin/sh\necho hook ran' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
	if out := runUnasked(t, p, "git status && git commit --allow-empty -m x"); !strings.Contains(out, "hook ran") {
		t.Errorf("the hook was skipped: %s", out)
	}
}

func TestEmbeddedBareRepositoryAsks(t *testing.T) {
	t.Parallel()
	p := sampleRepository(t)
	shell(t, p, "git init -q --bare vendor/lib")
	expectLines(t, p, Ask, "cd vendor/lib && git status\ngit -C vendor/lib/refs log")
	shell(t, p, "! git -C vendor/lib rev-parse --git-dir", GitEnv(p.Dir+"/vendor/lib")...)
}

func TestBranch(t *testing.T) {
	t.Parallel()
	p := sampleRepository(t)
	shell(t, p, "git worktree add -qb feature/x ../tree; git worktree add -q --detach ../detached")
	for dir, want := range map[string]string{"/src": "main", "/../tree/src": "feature/x", "/../detached": "", "/../other": ""} {
		if got := Branch(p.Dir + dir); got != want {
			t.Errorf("Branch(%s) = %q, want %q", dir, got, want)
		}
	}
}
