package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cairn/agent/project"
	"cairn/cmd/config"
	"cairn/cmd/terminal"
	"cairn/mcphost"
	"cairn/permissions"
	"cairn/permissions/sandbox"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the set-up, and say how to fix what is wrong",
		Long: "Check settings, model, store, MCP servers, sandbox, folder rights and editor\n" +
			"entries. It sends the model one short request, and exits 1 if anything is wrong.",
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error { return (&doctor{app: a}).examine(c.Context()) },
	}
}

type doctor struct {
	*app
	faults int
}

func (d *doctor) examine(ctx context.Context) error {
	dir, c, err := d.configHere()
	if err != nil {
		d.fault("settings", err, "correct that; the model, the store and the MCP servers are checked once it loads")
	} else {
		d.settings(dir, c)
		d.model(ctx, c)
		d.store(ctx, c)
		d.servers(ctx, dir, c)
	}
	d.sandbox(c)
	d.folders()
	d.editors()
	if d.faults > 0 {
		return cmp.Or(ctx.Err(), fmt.Errorf("faults found: %d", d.faults))
	}
	return nil
}

func (d *doctor) line(style terminal.Style, mark, topic, text string) {
	text = strings.ReplaceAll(strings.TrimSpace(terminal.Safe(d.redact(text))), "\n", "\n"+strings.Repeat(" ", 16))
	d.console.Out.Printf("%s  %-9s %s\n", d.console.Out.Paint(style, mark), topic, text)
}

func (d *doctor) ok(topic, text string) { d.line(terminal.Green, "ok  ", topic, text) }

// note is for what is worth knowing and stops nothing.
func (d *doctor) note(topic, text string) { d.line(terminal.Yellow, "note", topic, text) }

func (d *doctor) fault(topic string, what any, fix string) {
	d.faults++
	d.line(terminal.Red, "FAIL", topic, fmt.Sprintf("%v\nFix: %s", what, fix))
}

func (d *doctor) settings(dir string, c *config.Config) {
	_, aliases := d.home.Aliases()
	_, instructions := project.Instructions(dir, d.home.ConfigDir)
	_, skills := project.Skills(dir, d.home.ConfigDir)
	_, profiles := project.Profiles(dir, d.home.ConfigDir)
	problems := slices.Concat(c.Warnings, aliases, instructions, skills, profiles)
	for _, problem := range problems {
		d.fault("settings", problem, "correct or remove it")
	}
	if len(problems) == 0 {
		path := d.home.SettingsPath()
		if _, err := os.Stat(path); err != nil {
			path = "none yet in " + path
		}
		d.ok("settings", fmt.Sprintf("%s; mode %s", path, c.Mode))
	}
	if untrusted(c) {
		d.note("settings", untrustedNotice(c.Project))
	}
}

func (d *doctor) model(ctx context.Context, c *config.Config) {
	if name, err := probe(ctx, c.Models, ""); err != nil {
		d.fault("model", err, "`cairn init` asks for the provider, its key and the model, and checks them")
	} else {
		d.ok("model", name+" answers")
	}
}

func (d *doctor) store(ctx context.Context, c *config.Config) {
	what, fix := "SQLite in "+d.home.DataDir, "make that folder writable, or set CAIRN_HOME to another"
	if c.Database != "" {
		what = "Postgres, where you are " + c.Person(ctx)
		fix = `start the server, or correct CAIRN_DATABASE_URL or "database"; with neither, cairn uses SQLite`
	}
	if err := d.probeStore(ctx, c.Database); err != nil {
		d.fault("store", err, fix)
	} else {
		d.ok("store", what)
	}
}

func (d *doctor) servers(ctx context.Context, dir string, c *config.Config) {
	reports, err := d.mcpReports(ctx, dir, c)
	if err != nil {
		d.fault("mcp", err, "run `cairn mcp list`; if that names a file of grants, delete the file")
	}
	for _, r := range reports {
		switch r.State {
		case mcphost.Connected:
			d.ok("mcp", fmt.Sprintf("%s is connected; tools: %d", r.Name, len(r.Tools)))
		case mcphost.NeedsLogin:
			d.fault("mcp", r.Name+" needs a login", "cairn mcp login "+r.Name)
		default:
			d.fault("mcp", strings.TrimSpace(fmt.Sprintf("%s: %s: %s\n%s", r.Name, r.State, r.Error, r.Stderr)),
				`correct its entry in "mcpServers", or set "disabled": true there`)
		}
		for _, warning := range r.Warnings {
			d.fault("mcp", r.Name+": "+warning, `correct its entry in "mcpServers"`)
		}
	}
}

// sandbox counts a missing one as a fault only where the mode depends on it.
func (d *doctor) sandbox(c *config.Config) {
	switch err := sandbox.Check(); {
	case err == nil:
		d.ok("sandbox", "confines commands in auto mode")
	case c != nil && c.Mode == permissions.ModeAuto:
		d.fault("sandbox", err, "do as that says, or choose another mode")
	default:
		d.note("sandbox", fmt.Sprintf("auto mode would ask before each command: %v", err))
	}
}

func (d *doctor) folders() {
	for _, dir := range slices.Compact([]string{d.home.ConfigDir, d.home.DataDir}) {
		info, err := os.Stat(dir)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = tryWriting(dir)
		}
		switch {
		case err != nil:
			d.fault("folders", err, "make the folder yours and writable, or set CAIRN_HOME to another")
		case runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0:
			d.fault("folders", dir+" is open to other users", fmt.Sprintf("chmod 700 %q", dir))
		default:
			d.ok("folders", dir+" is private and writable")
		}
	}
}

func tryWriting(dir string) error {
	f, err := os.CreateTemp(dir, "doctor")
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

func (d *doctor) editors() {
	all, _ := editors() // without a home folder, no entry is found
	registered := false
	for _, e := range all {
		draft, err := config.Edit(e.settings)
		if err != nil {
			d.fault("editors", err, "correct that file")
			continue
		}
		program := draft.Get(entry("command")...)
		if program == "" {
			continue
		}
		registered = true
		fix := "cairn init --editor " + e.id + " --yes"
		if _, err := exec.LookPath(program); err != nil {
			d.fault("editors", fmt.Sprintf("%s names %s, which cannot be run", e.settings, program), fix)
		} else if draft.Get(entry("args", "0")...) == "" {
			d.fault("editors", e.settings+` starts cairn without the argument "acp"`, fix)
		} else {
			d.ok("editors", e.name+": "+program)
		}
	}
	if !registered {
		d.note("editors", "none has an entry for cairn; add one with `cairn init --editor zed` or `--editor jetbrains`")
	}
}
