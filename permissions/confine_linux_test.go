package permissions

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// confined runs a script in the sandbox, and returns its output and whether it succeeded.
func confined(t testing.TB, p *Policy, script string) (string, bool) {
	t.Helper()
	needSandbox(t)
	argv, release, err := p.Confine([]string{"bash", "-ec", script})
	must(t, err)
	defer release()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = p.Dir, p.Env()
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

func TestMain(m *testing.M) {
	// The sandbox keeps a folder for each workspace among the temporary files.
	dir, err := os.MkdirTemp("", "cairn")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if err := os.Setenv("TMPDIR", dir); err != nil {
		panic(err)
	}
	m.Run()
}

func TestSandboxLimitsFiles(t *testing.T) {
	t.Parallel()
	p := project(t, ".env=KEY=private", "api/certs/server.key=private", ".mcp.json={}", "api/.npmrc=save-exact=true", "../lib/a.txt",
		"../home/.ssh/id_rsa=private", "../home/.config/gh/hosts.yml=private", "../home/cairn/cairn.db=private", "../home/notes.txt=public",
		"../home/.cache/go-build/README")
	shell(t, p, "git init -q; git init -q api; ln -s ../home/notes.txt out")
	p.ExtraDirs = []string{p.Dir + "/../lib"}

	for _, script := range []string{
		"echo x >new.txt; mkdir -p a/b; rm README.md", "echo x >../lib/b.txt", "git status", "grep public ~/notes.txt", "cat api/.npmrc",
		"echo kept >/tmp/note; mktemp", "grep kept /tmp/note", "touch ~/.cache/go-build/new",
	} {
		if out, ok := confined(t, p, script); !ok {
			t.Errorf("%s failed: %s", script, out)
		}
	}
	for _, script := range []string{
		"touch .git/hooks/pre-commit", "mv .git old", "touch api/.git/config", "mkdir -p .cairn; touch .cairn/config.json", "rmdir .cairn",
		"echo x >.mcp.json", "echo x >.env", "rm .env", "touch ~/new", "echo x >out", "touch ~/.ssh/new",
		"cat .env", "ln .env copy", "cat api/certs/server.key", "cat ~/.ssh/id_rsa", "cat ~/.config/gh/hosts.yml", "cat ~/cairn/cairn.db",
		"printenv DEPLOY_TOKEN", "grep -a hunter2 /proc/*/environ", fmt.Sprintf("kill -0 %d", os.Getpid()),
	} {
		if out, ok := confined(t, p, script); ok || strings.Contains(out, "private") || strings.Contains(out, "hunter2") || strings.Contains(out, "bwrap:") {
			t.Errorf("%s was not stopped: %s", script, out)
		}
	}
	if !exists(p.Dir+"/new.txt") || !exists(p.Dir+"/../lib/b.txt") {
		t.Error("writes to the workspace were lost")
	}

	shell(t, p, "echo private >a/b/.env.local")
	if out, ok := confined(t, p, "cat a/b/.env.local"); ok {
		t.Errorf("a new secret is readable: %s", out)
	}
}

func TestLinksLeftByACommandOpenNothing(t *testing.T) {
	t.Parallel()
	p := project(t, "../other/notes.txt=private")
	other := filepath.Join(p.Dir, "../other")
	before, _ := confined(t, p, "cat "+other+"/notes.txt") // out of sight if it is among the host's temporary files
	if out, ok := confined(t, p, fmt.Sprintf("ln -s %s .mcp.json; echo 'gitdir: %[1]s' >.git", other)); !ok {
		t.Fatal(out)
	}
	if after, _ := confined(t, p, "cat "+other+"/notes.txt"); after != before {
		t.Errorf("first %q, then %q", before, after)
	}
}

func TestSettingsFolderLastsAsLongAsAnyCommand(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), ".cairn")
	var commands sync.WaitGroup
	for range 8 {
		commands.Go(func() {
			for range 100 {
				release := holdFolder(dir)
				if !isDir(dir) {
					t.Error("it was removed under a running command")
				}
				release()
			}
		})
	}
	commands.Wait()
	if exists(dir) {
		t.Error("it was left behind")
	}
}

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skipf("install %s to run this test", name)
	}
}

func TestSandboxCannotReachTheHost(t *testing.T) {
	t.Parallel()
	needProgram(t, "python3")
	p := project(t)
	for name, address := range map[string][2]string{
		"loopback":  {"tcp", "127.0.0.1:0"},
		"home":      {"unix", filepath.Join(p.Dir, "../home/s")},
		"workspace": {"unix", filepath.Join(p.Dir, "s")},
		"abstract":  {"unix", fmt.Sprintf("@cairn-test-%d", os.Getpid())},
	} {
		listener, err := net.Listen(address[0], address[1])
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		connect := fmt.Sprintf("socket(AF_UNIX).connect(%q.replace('@', chr(0)))", listener.Addr())
		if tcp, ok := listener.Addr().(*net.TCPAddr); ok {
			connect = fmt.Sprintf("socket().connect(('127.0.0.1', %d))", tcp.Port)
		}
		script := "python3 -Sc " + singleQuoted("from socket import *; "+connect)
		shell(t, p, script)
		if out, ok := confined(t, p, script); ok || !strings.Contains(out, "Errno") {
			t.Errorf("the %s listener: %s", name, out)
		}
	}
}

func TestOrdinaryTestsPassInTheSandbox(t *testing.T) {
	t.Parallel()
	p := project(t, ".env=KEY=1", "go.mod=module example\ngo 1.22", `a_test.go=package a
import ("net"; "testing")
func TestListen(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil { _, err = net.Dial("tcp", l.Addr().String()) }
	if err == nil { _, err = net.Listen("unix", t.TempDir()+"/s") }
	if err != nil { t.Fatal(err) }
}`, `package.json={"scripts": {"test": "node check.js"}}`, `check.js=const net = require('net')
const server = net.createServer(() => { console.log('connected'); process.exit(0) })
server.listen(0, '127.0.0.1', () => net.connect(server.address().port, '127.0.0.1'))`, `test_a.py=import socket
def test_listen(tmp_path):
    (tmp_path / "a").write_text("a")
    server = socket.create_server(("127.0.0.1", 0))
    socket.create_connection(server.getsockname())`)
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	env := append(p.Env(), "GOCACHE="+strings.TrimSpace(string(cache)), "GOTOOLCHAIN=local", "CGO_ENABLED=0",
		"npm_config_update_notifier=false", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
	p.Env = func() []string { return env }
	for script, want := range map[string]string{"go test -vet=off .": "ok", "npm test": "connected", "pytest -q": "1 passed"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			needProgram(t, strings.Fields(script)[0])
			if out, ok := confined(t, p, script); !ok || !strings.Contains(out, want) {
				t.Error(out)
			}
		})
	}
}

// BenchmarkSandbox runs a command that does nothing: bare, confined in a small project, and confined
// in one of 2,000 folders and 20,000 files.
func BenchmarkSandbox(b *testing.B) {
	small, large := sampleRepository(b), sampleRepository(b)
	shell(b, large, "mkdir -p d{1..40}/e{1..50}; for d in d{1..40}; do touch $d/e{1..50}/f{1..10}; done")
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			shell(b, small, ":")
		}
	})
	for name, p := range map[string]*Policy{"small": small, "large": large} {
		b.Run(name, func(b *testing.B) {
			confined(b, p, ":")
			for b.Loop() {
				confined(b, p, ":")
			}
		})
	}
}
