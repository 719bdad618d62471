package permissions

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"cairn/permissions/sandbox"
)

func (l *line) getenv(name string) string {
	if l.inherited == nil {
		l.inherited = l.policy.environment()
	}
	return sandbox.Getenv(l.inherited, name)
}

// shellVariables change what bash does, or get their values from it.
const shellVariables = "_ PATH IFS CDPATH ENV HOME PWD OLDPWD GLOBIGNORE EXECIGNORE GLOBSORT PS4 SHELLOPTS SHLVL " +
	"POSIXLY_CORRECT OPTIND RANDOM SRANDOM SECONDS LINENO HISTCMD MAILCHECK TMPDIR REPLY UID EUID PPID GROUPS " +
	"FUNCNAME PIPESTATUS DIRSTACK EPOCHSECONDS EPOCHREALTIME TEXTDOMAIN TEXTDOMAINDIR"

func shellVariable(name string) bool {
	return listed(shellVariables, name) || strings.HasPrefix(name, "BASH")
}

// variable returns a variable's value, if it is known.
func (l *line) variable(name string, s *state) (string, bool) {
	if value, ok := s.variables[name]; ok {
		return value.text, !value.unknown
	}
	switch {
	case name == "PWD": // resolved, because globs start from it
		return l.realDir(s), s.dir != ""
	case !syntax.ValidName(name), shellVariable(name) && !listed("HOME PATH TMPDIR", name):
		return "", false
	}
	value := l.getenv(name)
	return value, value != ""
}

// harmlessVariables change how a program prints or what it builds for, not which code it loads.
const harmlessVariables = "CI LANG LC_ALL LC_COLLATE LC_CTYPE TZ TERM COLUMNS NO_COLOR FORCE_COLOR CLICOLOR " +
	"CGO_ENABLED GOOS GOARCH GOMAXPROCS RUST_BACKTRACE RUST_LOG CARGO_TERM_COLOR NODE_ENV DEBUG " +
	"PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED GIT_TERMINAL_PROMPT"

func harmlessSetting(name string, value word) bool {
	return !value.unknown && !strings.Contains(value.text, "/") && listed(harmlessVariables, name) ||
		value == word{text: "cat"} && listed("PAGER GIT_PAGER", name)
}

// assign sets a shell variable. That is free unless bash or later programs would heed it.
func (l *line) assign(name string, value word, s *state) *state {
	if name != "_" && (shellVariable(name) || l.getenv(name) != "") {
		l.export(name, value, s)
	}
	return s.with(name, word{text: value.text, unknown: value.unknown || name == "_"})
}

func (l *line) export(name string, value word, s *state) {
	if harmlessSetting(name, value) {
		return
	}
	p := l.newPart(name+"="+value.text, l.realDir(s))
	p.acts("changes how later programs run")
	p.name, p.unclear = []string{"export", name + "=" + value.text}, value.unknown
	if shellVariable(name) && name != "PATH" {
		p.hides("changes how the shell reads what follows")
	}
	p.offerGrant()
}

func (l *line) declare(c *syntax.DeclClause, s *state) *state {
	plain := func(a *syntax.Assign) bool { return !a.Naked && plainAssignment(a) }
	if c.Variant.Value != "export" || len(c.Args) == 0 || slices.ContainsFunc(c.Args, func(a *syntax.Assign) bool { return !plain(a) }) {
		l.unsupported(c, s)
		return s
	}
	before := s
	for _, a := range c.Args {
		value := l.value(a.Value, before, expand.Literal)
		l.export(a.Name.Value, value, s)
		s = s.with(a.Name.Value, value)
	}
	return s
}

func plainAssignment(a *syntax.Assign) bool {
	return a.Name != nil && a.Index == nil && a.Array == nil && !a.Append
}
