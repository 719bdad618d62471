package permissions

import (
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"cairn/permissions/sandbox"
)

// someFile stands for the name of any ordinary file, in the output of a program like find.
const someFile = "\uE000"

// substitutedFile stands for the pipe of <(...) and >(...).
const substitutedFile = "/dev/fd/63"

// A word is an argument after the shell has expanded it.
type word struct {
	text    string // as written, if it is unknown
	unknown bool
	splits  bool // unknown and unquoted, so it may be any number of words
}

func texts(words []word) []string {
	list := make([]string, len(words))
	for i, w := range words {
		list[i] = w.text
	}
	return list
}

func isUnknown(w word) bool { return w.unknown }

func number(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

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

// An inspection is what was learnt about the expansions within some syntax.
type inspection struct {
	unknown bool
	outputs map[*syntax.CmdSubst]stream
}

// inspect follows the commands within words, tests and arithmetic, and asks about expansions that
// could run more.
func (l *line) inspect(node syntax.Node, s *state) *inspection {
	found := &inspection{}
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst:
			if found.outputs == nil {
				found.outputs = map[*syntax.CmdSubst]stream{}
			}
			found.outputs[n] = l.statements(n.Stmts, s, unknownStream).output
			return false
		case *syntax.ProcSubst:
			l.statements(n.Stmts, s, unknownStream)
			return false
		case *syntax.ParamExp:
			found.unknown = !l.parameter(n, s) || found.unknown
		case *syntax.ArithmExp:
			found.unknown = !l.arithmetic(n.X, s) || found.unknown
		case *syntax.ArithmCmd:
			l.arithmetic(n.X, s)
		case *syntax.BinaryTest:
			if listed("-eq -ne -le -ge -lt -gt", n.Op.String()) {
				l.arithmetic(n.X, s)
				l.arithmetic(n.Y, s)
			}
		case *syntax.UnaryTest:
			if n.Op == syntax.TsVarSet || n.Op == syntax.TsRefVar {
				l.opaquePart(l.sourceOf(n), "evaluates a variable's name")
			}
		case *syntax.ExtGlob:
			found.unknown = true
			l.opaquePart(l.sourceOf(n), "uses shell syntax that cairn does not follow")
		}
		return true
	})
	return found
}

// parameter reports whether the value of an expansion like $name or ${name%.go} is known.
func (l *line) parameter(p *syntax.ParamExp, s *state) bool {
	evaluates := p.Exp != nil && listed("= := @", p.Exp.Op.String()) ||
		!l.plainIndex(p.Index) || p.Slice != nil && (!l.plainIndex(p.Slice.Offset) || !l.plainIndex(p.Slice.Length))
	if p.Param == nil || p.Excl || evaluates {
		l.opaquePart(l.sourceOf(p), "is an expansion that can run code or set a variable")
		return false
	}
	name := p.Param.Value
	value, known := l.variable(name, s)
	if _, own := s.variables[name]; !own && known && secretVariable(name, value) {
		l.newPart(l.sourceOf(p), l.realDir(s)).doubt("may hold a credential")
		return false
	}
	l.spend(len(value) / bytesPerStep)
	if p.Index != nil || p.Slice != nil || multiplies(p.Repl) {
		return false
	}
	return known && (p.Exp == nil && p.Repl == nil || !isSample(value))
}

// plainIndex reports whether an index, if there is one, gives bash nothing to evaluate.
func (l *line) plainIndex(index syntax.ArithmExpr) bool {
	return index == nil || number(l.sourceOf(index)) || listed("@ *", l.sourceOf(index))
}

// multiplies reports whether a replacement could make a value many times longer.
func multiplies(r *syntax.Replace) bool {
	const short = 8
	return r != nil && r.All && r.With != nil && (r.With.Lit() == "" || len(r.With.Lit()) > short)
}

// arithmetic reports whether an expression's value is known. Bash evaluates a variable's value as
// an expression in turn, which can run commands, so anything but numbers asks.
func (l *line) arithmetic(expression syntax.Node, s *state) bool {
	safe, known := true, true
	syntax.Walk(expression, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.BinaryArithm:
			op := n.Op.String()
			safe = safe && (!strings.HasSuffix(op, "=") || listed("== != <= >=", op))
		case *syntax.UnaryArithm:
			safe = safe && n.Op != syntax.Inc && n.Op != syntax.Dec
		case *syntax.Word:
			text := strings.Trim(l.sourceOf(n), `"`)
			value, isKnown := l.variable(strings.TrimPrefix(text, "$"), s)
			status := listed("$? $#", text)
			safe, known = safe && (number(text) || status || isKnown && number(value)), known && !status
			return false
		}
		return true
	})
	if !safe {
		l.opaquePart(l.sourceOf(expression), "is arithmetic that can run code or set a variable")
	}
	return safe && known
}

// expansion sets the shell library up to expand what has been inspected.
func (l *line) expansion(found *inspection, s *state) *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			value, _ := l.variable(name, s)
			return value
		}),
		CmdSubst: func(w io.Writer, c *syntax.CmdSubst) error {
			text, known := found.outputs[c]()
			found.unknown = found.unknown || !known
			_, err := io.WriteString(w, text)
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return substitutedFile, nil },
	}
}

// words expands arguments, with their globs.
func (l *line) words(list []*syntax.Word, s *state) []word {
	words := make([]word, 0, len(list))
	for _, w := range list {
		l.spend(1)
		if text := w.Lit(); text != "" && text[0] != '~' && !strings.ContainsAny(text, `*?[{\`) {
			words = append(words, word{text: text})
			continue
		}
		fields, known := l.fields(w, s)
		if !known {
			words = append(words, word{text: l.sourceOf(w), unknown: true, splits: splits(w)})
		}
		for _, field := range fields {
			l.spend(1)
			words = append(words, word{text: field})
		}
	}
	return words
}

func (l *line) fields(w *syntax.Word, s *state) ([]string, bool) {
	found := l.inspect(w, s)
	if found.unknown {
		return nil, false
	}
	source := l.sourceOf(w)
	config := l.expansion(found, s)
	config.ReadDir2 = func(dir string) ([]fs.DirEntry, error) {
		l.spend(1)
		// The library cleans "link/.." away, which the system does not.
		found.unknown = found.unknown || s.dir == "" || strings.Contains(source, "/..")
		if listing := accessIn(l.roots[0], dir, lists); !l.inside(listing.real) && !l.leadsInside(listing.real) {
			l.newPart(source, l.realDir(s)).accesses = []access{listing}
		}
		entries, err := os.ReadDir(dir)
		return append(entries, parentEntry{}), err
	}
	fields, err := expand.Fields(config, w)
	inexact := func(field string) bool {
		otherHome := strings.HasPrefix(field, "~") && strings.ContainsAny(source[:1], "~{") // such as ~+ and ~-
		return otherHome || misusesSample(field)
	}
	if err != nil || found.unknown || slices.ContainsFunc(fields, inexact) {
		return nil, false
	}
	return fields, true
}

// leadsInside reports whether a folder is on the way to the workspace. An absolute glob passes there.
func (l *line) leadsInside(dir string) bool {
	return slices.ContainsFunc(l.roots, func(root string) bool {
		_, ok := below(dir, root)
		return ok
	})
}

func isSample(text string) bool { return strings.Contains(text, someFile) }

// misusesSample reports whether text builds on [someFile], which is only good as a whole name.
func misusesSample(text string) bool {
	i := strings.Index(text, someFile)
	return i >= 0 && (i+len(someFile) < len(text) || strings.Contains(text, "\n"))
}

// parentEntry is "..", which a glob like .* matches before bash 5.2.
type parentEntry struct{}

func (parentEntry) Name() string               { return ".." }
func (parentEntry) IsDir() bool                { return true }
func (parentEntry) Type() fs.FileMode          { return fs.ModeDir }
func (parentEntry) Info() (fs.FileInfo, error) { return nil, fs.ErrInvalid }

// splits reports whether a word can expand to several.
func splits(w *syntax.Word) bool {
	return slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.SglQuoted:
			return false
		case *syntax.Lit:
			return strings.ContainsAny(part.Value, "*?[{")
		case *syntax.DblQuoted:
			return slices.ContainsFunc(part.Parts, func(inner syntax.WordPart) bool {
				p, ok := inner.(*syntax.ParamExp)
				return ok && (p.Param == nil || p.Param.Value == "@")
			})
		}
		return true
	})
}

// value expands a word that the shell neither splits nor globs.
func (l *line) value(w *syntax.Word, s *state, with func(*expand.Config, *syntax.Word) (string, error)) word {
	if w == nil {
		return word{}
	}
	if found := l.inspect(w, s); !found.unknown {
		text, err := with(l.expansion(found, s), w)
		if len(text) > maxCommandSize {
			panic(errTooComplex)
		}
		if err == nil && !found.unknown && !misusesSample(text) && !strings.HasPrefix(text, "~") {
			return word{text: text}
		}
	}
	return word{text: l.sourceOf(w), unknown: true}
}

// document returns the input that a here-document or here-string feeds.
func (l *line) document(r *syntax.Redirect, s *state) stream {
	var body word
	switch {
	case r.Op == syntax.WordHdoc:
		body = l.value(r.Word, s, expand.Literal)
	case r.Hdoc != nil && strings.ContainsAny(l.sourceOf(r.Word), `'"\`):
		body.text = r.Hdoc.Lit()
	default:
		body = l.value(r.Hdoc, s, expand.Document)
	}
	return func() (string, bool) { return body.text, !body.unknown && r.Op != syntax.DashHdoc }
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
