package permissions

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cairn/permissions/sandbox"
)

func needSandbox(t testing.TB) {
	t.Helper()
	if err := sandbox.Check(); err != nil {
		t.Skip(err)
	}
}

// project makes a folder with the given files, as "name" or "name=content", beside a home folder.
func project(t testing.TB, files ...string) *Policy {
	t.Helper()
	base := Resolve(t.TempDir())
	dir, home := filepath.Join(base, "app"), filepath.Join(base, "home")
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "DEPLOY_TOKEN=hunter2",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	p := &Policy{Mode: ModeAsk, Dir: dir, Private: []string{filepath.Join(home, "cairn")}, Env: func() []string { return env }}
	for _, file := range append(files, "../home/cairn/config.json={}", "README.md") {
		name, content, _ := strings.Cut(file, "=")
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content+"\n"), 0o644))
	}
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shell runs a script in the project, and fails the test if it fails.
func shell(t testing.TB, p *Policy, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = p.Dir, append(p.Env(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// sampleRepository is a repository with an ignored .env.
func sampleRepository(t testing.TB) *Policy {
	t.Helper()
	p := project(t, ".env=KEY=1", ".env.example", ".gitignore=.env", "notes.txt", "package.json", "src/main.go", "src/util.go",
		"docs/usage.md", "scripts/check.sh", "web/app.js", "../other/notes.txt")
	shell(t, p, "git init -qb main; git add .; git commit -qm one; echo two >>notes.txt; git commit -qam two")
	return p
}

func command(line string) Action { return Action{Tool: "execute", Kind: Command, Command: line} }

// granting returns the policy after "always allow" was chosen for each command.
func granting(p *Policy, commands ...string) *Policy {
	granted := *p
	for _, line := range commands {
		granted.Grants = append(granted.Grants, granted.Judge(command(line)).Grants...)
	}
	return &granted
}

func expect(t *testing.T, p *Policy, action Action, want Decision) Verdict {
	t.Helper()
	verdict := p.Judge(action)
	if verdict.Decision != want || verdict.Reason == "" {
		t.Errorf("%s mode, %s %s%v%s%s with grants %v: %s (%s), want %s", p.Mode, action.Tool,
			action.Command, action.Paths, action.URL, action.Args, p.Grants, verdict.Decision, verdict.Reason, want)
	}
	return verdict
}
