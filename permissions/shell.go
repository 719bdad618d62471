package permissions

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Limits on what is analysed. A command past one asks.
const (
	maxCommandSize = 256 << 10
	maxNesting     = 2000   // of brackets in one command, and of folders in one path
	maxSteps       = 50_000 // statements followed and words expanded
	stepsPerLook   = 100    // what it counts as to start a program
	bytesPerStep   = 64     // of a variable's value, each time that it is used
	maxDepth       = 100
)

// errTooComplex unwinds an analysis that has passed a limit.
var errTooComplex = errors.New("too complex")

// A line follows a command line the way bash would, without running it, and adds each program and
// redirect that it could reach to the judge's parts.
type line struct {
	*judge
	source       string // of the script being followed
	steps, depth int
	inherited    []string // the environment, fetched when first needed

	changed  bool     // something so far may have changed files
	removed  bool     // something so far may have removed a folder
	staged   bool     // something so far may have changed git's index
	switched []string // branches that may have been checked out so far; "" is an unknown one
	escaped  *state   // where break and continue leave the innermost loop
	gitReads []gitRead
	last     struct{ written, real string } // the folder last resolved
}

func (j *judge) splitCommand() {
	l := &line{judge: j}
	defer func() {
		// The limits end an analysis this way, and so would a fault in the shell library.
		if recover() != nil {
			l.opaquePart(j.action.Command, "is too complex to check")
		}
	}()
	l.script(j.action.Command, &state{dir: j.policy.Dir}, nil)
	l.finish()
}

func (l *line) spend(steps int) {
	if l.steps += steps; l.steps > maxSteps || l.depth > maxDepth {
		panic(errTooComplex)
	}
}

// look is [look] in the command's environment, with more settings.
func (l *line) look(dir string, env []string, program string, args ...string) (string, error) {
	l.spend(stepsPerLook)
	return look(dir, slices.Concat(l.policy.environment(), env), program, args...)
}

func (l *line) newPart(text, dir string) *part {
	p := &part{text: quoted(text), dir: dir, branches: l.switched}
	l.parts = append(l.parts, p)
	return p
}

// opaquePart adds something that could do anything.
func (l *line) opaquePart(text, why string) { l.newPart(text, "").hides(why) }

func (l *line) sourceOf(node syntax.Node) string {
	start, end := int(node.Pos().Offset()), int(node.End().Offset())
	return l.source[min(start, end, len(l.source)):min(end, len(l.source))]
}

func (l *line) script(source string, s *state, input stream) outcome {
	if len(source) > maxCommandSize || nesting(source) > maxNesting {
		panic(errTooComplex)
	}
	// To bash a carriage return is part of a word, and to the parser a space.
	if strings.ContainsAny(source, "\r\x00"+someFile) {
		l.opaquePart(source, "holds a control character")
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(source), "")
	if err != nil {
		l.opaquePart(source, "does not parse ("+printable(err.Error())+")")
		return ends(s)
	}
	defer func(outer string) { l.source = outer }(l.source)
	l.source = source
	return l.statements(file.Stmts, s, input)
}

// nesting estimates how deeply a script's brackets nest.
func nesting(source string) (deepest int) {
	depth := 0
	for _, c := range []byte(source) {
		switch c {
		case '(', '{', '[':
			depth++
			deepest = max(deepest, depth)
		case ')', '}', ']':
			depth = max(0, depth-1)
		}
	}
	return deepest
}

func (l *line) statements(list []*syntax.Stmt, s *state, input stream) outcome {
	result := ends(s)
	for _, statement := range list {
		result = l.statement(statement, result.any(), input)
	}
	if len(list) != 1 {
		result.output = unknownStream
	}
	return result
}

func (l *line) statement(statement *syntax.Stmt, s *state, input stream) outcome {
	l.depth++
	defer func() { l.depth-- }()
	l.spend(1)
	plainOutput := true
	for _, redirect := range statement.Redirs {
		if fed := l.redirect(redirect, statement, s); fed != nil {
			input = fed
		} else if redirect.N == nil || redirect.N.Value != "2" || redirect.Op == syntax.DplOut {
			plainOutput = false
		}
	}
	result := l.command(statement.Cmd, s, input)
	if !plainOutput {
		result.output, result.failed = unknownStream, either(result.failed, s)
	}
	switch {
	case statement.Background:
		return ends(s)
	case statement.Negated:
		result.ok, result.failed = result.failed, result.ok
	}
	return result
}

func (l *line) command(command syntax.Command, s *state, input stream) outcome {
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		return l.call(c, s, input)
	case *syntax.BinaryCmd:
		return l.binary(c, s, input)
	case *syntax.Block:
		return l.statements(c.Stmts, s, input)
	case *syntax.Subshell:
		return outcome{s, s, l.statements(c.Stmts, s, input).output}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return ends(l.statement(c.Stmt, s, input).any())
		}
	case *syntax.IfClause:
		return ends(l.branch(c, s, input))
	case *syntax.CaseClause:
		l.inspect(c.Word, s)
		for _, item := range c.Items {
			for _, pattern := range item.Patterns {
				l.inspect(pattern, s)
			}
			s = either(s, l.statements(item.Stmts, s, input).any())
		}
	case *syntax.WhileClause:
		s = l.repeat(s, func(s *state) *state {
			s = l.statements(c.Cond, s, input).any()
			return either(s, l.statements(c.Do, s, input).any())
		})
	case *syntax.ForClause:
		s = l.forLoop(c, s, input)
	case *syntax.DeclClause:
		s = l.declare(c, s)
	case *syntax.TestClause, *syntax.ArithmCmd:
		l.inspect(c, s)
	default:
		l.unsupported(c, s)
	}
	return ends(s)
}

// unsupported asks about a construct, and still finds the commands in it for the rules.
func (l *line) unsupported(node syntax.Node, s *state) {
	l.opaquePart(l.sourceOf(node), "uses shell syntax that cairn does not follow")
	syntax.Walk(node, func(inner syntax.Node) bool {
		statement, ok := inner.(*syntax.Stmt)
		if ok {
			l.statement(statement, s, unknownStream)
		}
		return !ok
	})
}

func (l *line) binary(c *syntax.BinaryCmd, s *state, input stream) outcome {
	l.depth-- // a long chain is not deep
	left := l.statement(c.X, s, input)
	l.depth++
	switch c.Op {
	case syntax.AndStmt:
		right := l.statement(c.Y, reached(left.ok, left.failed), input)
		return outcome{right.ok, either(left.failed, right.failed), unknownStream}
	case syntax.OrStmt:
		right := l.statement(c.Y, reached(left.failed, left.ok), input)
		return outcome{either(left.ok, right.ok), right.failed, unknownStream}
	case syntax.Pipe:
		return outcome{s, s, l.statement(c.Y, s, left.output).output}
	default:
		l.statement(c.Y, s, unknownStream)
		return ends(s)
	}
}

func (l *line) branch(c *syntax.IfClause, s *state, input stream) *state {
	if c == nil {
		return s
	}
	test := l.statements(c.Cond, s, input)
	then := l.statements(c.Then, reached(test.ok, test.failed), input).any()
	if len(c.Cond) == 0 { // a plain else
		return then
	}
	return either(then, l.branch(c.Else, reached(test.failed, test.ok), input))
}

// round follows one round of a loop, which may end at any break or continue. Those may name an
// outer loop, so what escapes counts there too.
func (l *line) round(s *state, body func(*state) *state) *state {
	outer := l.escaped
	l.escaped = nil
	s = body(s)
	s, l.escaped = either(s, l.escaped), either(outer, l.escaped)
	return s
}

// repeat follows a loop until another round would teach nothing new.
func (l *line) repeat(s *state, body func(*state) *state) *state {
	for {
		next := either(s, l.round(s, body))
		if next.dir == s.dir && maps.Equal(next.variables, s.variables) {
			return next
		}
		s = next
	}
}

func (l *line) forLoop(c *syntax.ForClause, s *state, input stream) *state {
	loop, ok := c.Loop.(*syntax.WordIter)
	if !ok || c.Select || !loop.InPos.IsValid() {
		l.unsupported(c, s)
		return s
	}
	body := func(item word) func(*state) *state {
		return func(s *state) *state {
			return l.statements(c.Do, l.assign(loop.Name.Value, item, s), input).any()
		}
	}
	items := l.words(loop.Items, s)
	if len(items) == 0 {
		items = []word{{unknown: true}}
	}
	for _, item := range items {
		s = l.repeat(s, body(item)) // a word may stand for any number of items
	}
	return s
}

// realDir resolves the state's folder.
func (l *line) realDir(s *state) string {
	switch s.dir {
	case "":
		return ""
	case l.policy.Dir:
		return l.roots[0]
	}
	if s.dir != l.last.written {
		l.last.written, l.last.real = s.dir, resolveNear(l.roots[0], s.dir)
	}
	return l.last.real
}

// finish settles what depends on the whole line.
func (l *line) finish() {
	if len(l.parts) == 0 {
		l.newPart(l.action.Command, l.roots[0])
	}
	l.protectGit()
	if l.leavesSandbox() && l.firstChange() == nil {
		for _, p := range l.parts {
			if p.need == "" {
				p.need = "only reads, but no rule or grant covers it"
			}
		}
	}
}
