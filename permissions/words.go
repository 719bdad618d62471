package permissions

import (
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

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
