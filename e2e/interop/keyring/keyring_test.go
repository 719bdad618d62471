//go:build interop && linux

// Package keyring_test runs cairn's login against GNOME Keyring, on a bus of its own. It needs
// dbus-daemon, dbus-send and gnome-keyring-daemon:
//
//	go test -tags interop ./e2e/interop/keyring
package keyring_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cairn/e2e"
	"cairn/e2e/fakemodel"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// This bus starts no service by itself, so no password dialog can open.
const busConfig = `-- ~/bus.conf --
<busconfig>
  <listen>unix:tmpdir=/nowhere</listen>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>
`

const send = "dbus-send --print-reply --dest=org.freedesktop.secrets /org/freedesktop/secrets org.freedesktop.Secret.Service."

// desktop is a machine with a session bus, whose model takes only the key that a login gives.
type desktop struct {
	*e2e.World
	t *testing.T
}

func newDesktop(t *testing.T) desktop {
	t.Parallel()
	d := desktop{e2e.NewWorld(t, busConfig, e2e.WithEnv("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), e2e.WithServer(fakemodel.Options{Key: fakemodel.Key})), t}
	d.Setenv("XDG_RUNTIME_DIR=" + d.Getenv("TMPDIR"))
	d.start("", "dbus-daemon", "--nofork", "--print-address", "--address="+d.Getenv("DBUS_SESSION_BUS_ADDRESS"),
		"--config-file="+filepath.Join(d.Getenv("HOME"), "bus.conf")).Prints("guid=")
	return d
}

func (d desktop) start(input string, command ...string) *e2e.Process {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin = d.Dir, d.Env, strings.NewReader(input)
	return d.Starts(cmd)
}

func (d desktop) startsKeyring() *e2e.Process {
	daemon := d.start("password", "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	d.Eventually("the keyring", func() bool {
		return strings.Contains(d.Shell(send+"ReadAlias string:default || true"), "/collection/login")
	})
	return daemon
}

func (d desktop) logsIn() *e2e.Process {
	return d.start(fakemodel.Key, e2e.Binary(d.t), "login", "openai")
}

func (d desktop) keyringHoldsKey() bool {
	return strings.Contains(d.Shell(send+"SearchItems dict:string:string:service,cairn"), "/collection/login/")
}

func (d desktop) getsAnAnswer() {
	d.Model.Plays(e2e.Say("Hello."))
	d.Runs("run", "hello").Exits(0).Prints("Hello.")
}

func TestLoginUseAndLogout(t *testing.T) {
	d := newDesktop(t)
	d.startsKeyring()
	d.logsIn().Exits(0).Prints("in the OS keyring.")
	d.getsAnAnswer()
	if files := d.Shell(`grep -rlF ` + fakemodel.Key + ` "$HOME" "$CAIRN_HOME" || true`); files != "" || !d.keyringHoldsKey() {
		t.Fatalf("the key must be in the keyring alone; files with it: %q", files)
	}
	d.Runs("logout").Exits(0).Prints("Deleted")
	if d.keyringHoldsKey() {
		t.Fatal("the key is still in the keyring")
	}
	d.Runs("run", "hello").Exits(2).Prints("cairn login")
}

func TestAKeyInTheFirstPromptIsNotStored(t *testing.T) {
	d := newDesktop(t)
	d.startsKeyring()
	d.logsIn().Exits(0)
	// As a proxy the scripted model does not pass for a local server, which gets the key at once.
	d.Setenv("HTTP_PROXY=" + d.Model.URL)
	d.Setenv("OPENAI_BASE_URL=http://model.test/v1")
	editor := d.StartsAgent().NewThread()
	editor.Says("Is " + fakemodel.Key + " my key?")
	d.Model.Sees("Is [redacted] my key?").Says("Maybe.")
	editor.SeesTurnEnd("Maybe.")
	if files := d.Shell(`grep -rlF ` + fakemodel.Key + ` "$HOME" "$CAIRN_HOME" || true`); files != "" {
		t.Fatalf("the key is in %q", files)
	}
}

func TestWithoutAKeyringTheKeyGoesToAFile(t *testing.T) {
	d := newDesktop(t)
	d.logsIn().Exits(0).Prints("openai.key", "missing or locked")
	d.getsAnAnswer()
}

func TestALockedKeyringIsNamedAndStopsNoOpenEditor(t *testing.T) {
	d := newDesktop(t)
	d.startsKeyring()
	d.logsIn().Exits(0)
	editor := d.StartsAgent().NewThread()
	chats := func() {
		editor.Says("Hello.")
		d.Model.Says("Hi.")
		editor.SeesTurnEnd("Hi.")
	}
	chats()
	d.Shell(send + "Lock array:objpath:/org/freedesktop/secrets/collection/login")
	chats()
	d.Runs("run", "hello").Exits(2).Prints("Unlock it")
	d.Runs("logout").Exits(1).Prints("no longer used")
	d.logsIn().Exits(0).Prints("missing or locked")
	d.getsAnAnswer()
}

// A stopped daemon stands for a password dialog that nobody answers.
func TestAKeyringThatNeverAnswersBlocksNothingForGood(t *testing.T) {
	d := newDesktop(t)
	daemon := d.startsKeyring()
	d.logsIn().Exits(0)
	daemon.Signal(syscall.SIGSTOP)
	patient := d.Runs("run", "hello")

	editor := d.StartsAgent().NewThread()
	editor.Says("/status")
	editor.SeesTurnEnd()
	impatient := d.Runs("run", "hello").Prints("thread")
	impatient.Signal(os.Interrupt)
	impatient.Exits(130)
	patient.Exits(2).Prints("it did not answer")
}
