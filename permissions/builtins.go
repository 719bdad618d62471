package permissions

import (
	"maps"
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
	if physical != resolve(moved.dir) {
		p.doubt("changes to a folder that is only known when it runs")
	}
	return outcome{moved, s, unknownStream}
}

// checkShell follows the script of "bash -c", or one that a here-document feeds.
func checkShell(r *run) {
	var script word
	switch {
	case r.uses("-c") && len(r.inner) > 0:
		script = r.inner[0]
	case len(r.inner) == 0 && r.input != nil:
		text, known := r.input()
		script = word{text: text, unknown: !known}
	default:
		return
	}
	r.inner, r.readsCode = nil, false
	if script.unknown {
		r.part.hides("runs code that is only known when it runs")
		return
	}
	unusual := slices.ContainsFunc(r.values("-o"), func(w word) bool { return w.text != "pipefail" })
	if !listed("bash sh dash", r.key) || !r.uses("-c") || unusual || r.exact || r.part.changes {
		r.part.acts("runs a script")
		r.exact = true
	}
	if !r.uses("-c") {
		r.part.doubt("runs its input as code")
	}
	r.reads = true // what the script does is in parts of its own
	inner := &state{dir: r.part.dir, variables: map[string]word{}}
	// What is exported, or set for this command alone, is not tracked.
	for _, name := range slices.AppendSeq(strings.Fields(harmlessVariables), maps.Keys(r.state.variables)) {
		inner.variables[name] = word{unknown: true}
	}
	r.script(script.text, inner, r.input)
}

// checkEnv takes in the settings before env's command. Without one, env prints the environment.
func checkEnv(r *run) {
	for _, o := range r.operands {
		r.part.setVariables([]word{o.word})
	}
	r.operands = nil
	for _, script := range r.values("-S --split-string") {
		r.part.hides("runs text as code")
		r.script(script.text, r.state, r.input)
	}
	if len(r.inner) == 0 {
		r.part.doubt("prints the environment, which may hold credentials")
	}
}

// checkCommand tells "command -v name", which only looks, from "command name".
func checkCommand(r *run) {
	if r.uses("-v -V") {
		r.inner = nil
	}
}

// checkXargs gives xargs's command the names that it will read.
func checkXargs(r *run) {
	names := []word{{text: "…", unknown: true, splits: true}}
	if r.input != nil && !r.uses("-a --arg-file") {
		if text, known := r.input(); known && isSample(text) && !strings.ContainsAny(text, `'"\`) {
			names = nil
			for _, name := range slices.Concat(strings.Fields(text), strings.Split(text, "\n")) {
				names = append(names, word{text: name})
			}
		}
	}
	placeholder := ""
	for _, value := range r.values("-I") {
		placeholder = value.text
	}
	r.runOn(r.inner, placeholder, names)
	r.inner = nil
}

// runOn judges a command that find or xargs completes with names: in place of the placeholder, or at
// the end if that is empty.
func (r *run) runOn(command []word, placeholder string, names []word) {
	if len(command) == 0 {
		return
	}
	var args []word
	for _, arg := range command {
		switch {
		case placeholder == "" || !strings.Contains(arg.text, placeholder):
			args = append(args, arg)
		case arg.text == placeholder:
			args = append(args, names...)
		default:
			args = append(args, word{text: arg.text, unknown: true})
		}
	}
	if placeholder == "" {
		args = append(args, names...)
	}
	p := r.newPart(strings.Join(texts(command), " "), r.part.dir)
	r.execute(p, args, r.state, nil, false)
	if p.changes {
		p.doubt("may change things, and gets its arguments from " + r.key)
		r.changed = true
	}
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
