package permissions

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// builtin follows the commands that act on the shell itself. It reports false for any other.
func (l *line) builtin(p *part, args []word, s *state, input stream) (outcome, bool) {
	name, rest := args[0].text, args[1:]
	if args[0].unknown || !listed("cd pushd popd read set break continue exit eval trap alias shopt hash enable unset builtin", name) {
		return outcome{}, false
	}
	inv := invoke(args, false)
	p.layers, p.name = []invocation{inv}, []string{name}
	p.offerGrant()
	switch name {
	case "cd":
		return l.changeDir(p, rest, s), true
	case "pushd":
		return l.changeDir(p, append(rest, word{unknown: true})[:max(1, len(rest))], s), true
	case "popd":
		return ends(&state{variables: s.variables}), true
	case "read", "unset":
		if !inv.usesOnly("-r") || slices.ContainsFunc(inv.operands, func(o operand) bool { return !syntax.ValidName(o.text) }) {
			p.hides("changes a variable in a way that cairn does not follow")
		}
		for _, o := range inv.operands {
			s = l.assign(o.text, word{unknown: true}, s)
		}
	case "set":
		odd := func(w word) bool {
			return !listed("pipefail errexit nounset", w.text) && (len(w.text) < 2 || strings.Trim(w.text, "+-euxo") != "")
		}
		if len(rest) == 0 || slices.ContainsFunc(rest, odd) {
			p.hides("changes how the shell reads what follows")
		}
	case "break", "continue":
		l.escaped = either(l.escaped, s)
	case "exit":
	case "eval":
		p.hides("runs text as code")
		return ends(l.script(strings.Join(texts(rest), " "), s, input).any()), true
	case "builtin":
		p.hides("changes how the shell reads what follows")
		if len(rest) > 0 {
			l.execute(p, rest, s, input, false)
		}
	default:
		p.hides("changes how the shell reads what follows")
	}
	return ends(s), true
}

func (l *line) changeDir(p *part, args []word, s *state) outcome {
	if len(args) == 0 {
		args = []word{{text: l.getenv("HOME")}}
	}
	target := args[0]
	if previous, ok := s.variables["OLDPWD"]; ok && target.text == "-" {
		target = previous
	}
	moved := s.with("OLDPWD", word{text: s.dir, unknown: s.dir == ""})
	moved.dir = ""
	searched := l.getenv("CDPATH") != "" && !rooted(target.text) && !strings.HasPrefix(target.text, ".")
	if len(args) > 1 || target.unknown || searched || strings.HasPrefix(target.text, "-") || isSample(target.text) ||
		s.dir == "" && !rooted(target.text) {
		p.doubt("changes to a folder that is only known when it runs")
		return outcome{moved, s, unknownStream}
	}
	// Bash first takes ".." off the path as written, and only then follows links.
	if moved.dir = filepath.Join(s.dir, target.text); rooted(target.text) {
		moved.dir = filepath.Clean(target.text)
	}
	p.touch(word{text: moved.dir}, lists, false)
	physical := accessIn(p.dir, target.text, lists).real
	if isDir(moved.dir) && (physical == moved.dir || isDir(physical)) && !l.removed {
		return outcome{moved, nil, unknownStream}
	}
	if physical != Resolve(moved.dir) {
		p.doubt("changes to a folder that is only known when it runs")
	}
	return outcome{moved, s, unknownStream}
}

// checkPrintf asks about -v, which sets a variable and evaluates its name.
func checkPrintf(r *run) {
	sets := func(format word) bool {
		return format.unknown || strings.HasPrefix(format.text, "-v") || strings.Contains(format.text, "%n")
	}
	if len(r.args) > 1 && sets(r.args[1]) {
		r.part.hides("may set a variable")
	}
}

// checkTest asks about -v, which evaluates a variable's name.
func checkTest(r *run) {
	for i, arg := range r.args[1:] {
		if listed("-v -R", arg.text) || arg.splits || r.args[i].unknown && (arg.unknown || strings.Contains(arg.text, "[")) {
			r.part.hides("may evaluate a variable's name")
		}
	}
}

func checkPwd(r *run) {
	if r.part.dir != "" {
		r.output = textStream(r.part.dir)
	}
}
