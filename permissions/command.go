package permissions

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A run is one program being judged, within the part that it belongs to.
type run struct {
	*line
	*invocation
	part   *part
	state  *state
	input  stream
	output stream
	exact  bool // its grant must spell out every argument
}

// call follows a simple command.
func (l *line) call(c *syntax.CallExpr, s *state, input stream) outcome {
	args := l.words(c.Args, s)
	var settings []word
	after := s
	for _, a := range c.Assigns {
		if !plainAssignment(a) {
			l.unsupported(a, s)
			continue
		}
		value := l.value(a.Value, after, expand.Literal)
		if len(args) == 0 {
			after = l.assign(a.Name.Value, value, after)
		} else {
			after = after.with(a.Name.Value, value)
			settings = append(settings, word{text: a.Name.Value + "=" + value.text, unknown: value.unknown})
		}
	}
	if len(args) == 0 {
		return ends(after)
	}
	p := l.newPart(l.sourceOf(c), l.realDir(s))
	if result, ok := l.builtin(p, args, s, input); ok {
		if len(settings) > 0 && args[0].text != "read" {
			p.hides("sets a variable for a builtin")
		}
		return result
	}
	p.setVariables(settings)
	output := l.execute(p, args, s, input, false)
	p.offerGrant()
	if p.changes {
		l.changed, output = true, unknownStream
	}
	return outcome{s, s, output}
}

// execute judges a program and whatever it wraps, and returns what it prints.
func (l *line) execute(p *part, args []word, s *state, input stream, script bool) stream {
	l.spend(1)
	if len(p.layers) > maxDepth {
		panic(errTooComplex)
	}
	if args[0].unknown {
		p.hides("runs a program that is only known when it runs")
		return unknownStream
	}
	inv := invoke(args, script)
	p.layers = append(p.layers, inv)
	r := &run{line: l, invocation: &inv, part: p, state: s, input: input, output: unknownStream}
	r.identify(script)
	if len(args) == 2 && printsVersion(inv.key, args[1].text) && !p.changes {
		return unknownStream
	}
	r.checkOptions()
	if inv.check != nil {
		inv.check(r)
	} else {
		r.touchOperands(inv.operands)
	}
	if inv.runs == inPlace && !r.exact && len(inv.inner) > 0 {
		return l.execute(p, inv.inner, s, input, false)
	}
	r.conclude()
	return r.output
}

// identify makes sure that the program is the one that the table means, and names a script by its
// place in the workspace, so that a grant follows the file.
func (r *run) identify(script bool) {
	path := r.args[0].text
	switch dir := filepath.ToSlash(filepath.Dir(path)); {
	case !script && !strings.ContainsAny(path, "/"+separator):
		if r.known && (r.reads || r.runs == inPlace) && r.shadowed(path) {
			r.part.acts("runs a program from the workspace")
			r.runs = min(r.runs, aCommand) // no longer in place
		}
		return
	case !script && r.known && listed("/bin /usr/bin /usr/local/bin /opt/homebrew/bin", dir):
		r.head[0] = filepath.Base(path)
		return
	case r.part.dir == "" && !rooted(path):
		r.part.doubt("runs a file in a folder that is only known when it runs")
	case script && (path == "-" || device(path, reads)):
		r.part.hides("runs its input as code")
	default:
		if script {
			r.part.touch(r.args[0], reads, false)
		}
		// Links are kept: the interpreter of a virtual environment is one.
		name := r.show(accessIn(r.part.dir, path, reads).path)
		if !script && !rooted(name) {
			name = "./" + name
		}
		r.head[0] = name
	}
	r.part.acts("runs a file of the project")
	r.runs = min(r.runs, aCommand) // no longer in place
}

// shadowed reports whether the PATH finds a program of that name in the workspace.
func (r *run) shadowed(name string) bool {
	path := r.getenv("PATH")
	for dir := range strings.SplitSeq(path, string(filepath.ListSeparator)) {
		_, near := below(r.policy.Dir, dir)
		if path != "" && (near || !rooted(dir) || r.inside(dir)) && exists(accessIn(r.part.dir, filepath.Join(dir, name), reads).path) {
			return true
		}
	}
	return false
}

// risk marks a use of the program that a grant for its ordinary use must not cover.
func (r *run) risk(why string) {
	r.part.acts(why)
	r.exact = true
}

func (r *run) checkOptions() {
	for _, o := range r.options {
		if o.risky {
			r.risk("has the option " + quoted(o.name) + ", which can write files or run programs")
		}
		switch {
		case o.value == nil || r.program.operands == ignores:
		case o.chdir:
			r.part.touch(*o.value, lists, false)
			if r.part.dir = accessIn(r.part.dir, o.value.text, lists).real; r.part.unclear {
				r.part.dir = ""
			}
		case o.value.splits:
			r.unknownArgument()
		case o.text:
		case r.reads && o.risky:
			r.part.touch(*o.value, writes, false)
		case r.reads && o.known:
			r.part.touch(*o.value, reads, false)
		case !r.reads:
			r.part.touch(*o.value, passes, false)
		}
	}
}

// unknownArgument marks an argument that may turn out to be any path or option.
func (r *run) unknownArgument() {
	r.part.doubt("has an argument that is only known when it runs")
	r.part.changes = r.part.changes || r.risky != "" || r.check != nil
}

func (r *run) touchOperands(operands []operand) {
	use := r.program.operands
	if use == ignores {
		return
	}
	for _, o := range operands {
		if o.unknown {
			r.unknownArgument()
		}
		r.part.touch(o.word, use, use == writes && !listed("mkdir touch tee gofmt", r.key))
		// As in if=../x, or curl's @file.
		if i := strings.IndexAny(o.text, "=@"); i >= 0 && use == passes && !o.unknown {
			value := o.text[i+1:]
			if rest, ok := strings.CutPrefix(value, "~/"); ok {
				value = r.getenv("HOME") + "/" + rest
			}
			r.part.touch(word{text: value}, passes, false)
		}
	}
}

// conclude names the part, and goes on to what the program runs.
func (r *run) conclude() {
	p := r.part
	if !r.reads {
		p.acts("may change things" + uncovered)
	}
	if r.readsCode && r.input != nil && len(r.inner) == 0 && !r.uses("-c -e") {
		p.hides("runs its input as code")
	}
	r.exact = r.exact || r.grant == byLine
	whole := slices.Concat(r.head[:1], texts(r.args[1:]))
	if !p.begun {
		p.written, p.begun = append(p.written, whole...), true
	}
	if r.exact && slices.ContainsFunc(r.args, isUnknown) {
		r.unknownArgument()
	}
	before := p.name
	p.name = slices.Concat(before, r.head, r.naming())
	if len(r.inner) > 0 {
		r.execute(p, r.inner, r.state, r.input, r.runs == aScript)
	}
	if r.exact {
		p.name = slices.Concat(before, whole)
	}
	r.removed = r.removed || listed("rm rmdir mv", r.key)
}

// naming returns the operands that belong in the program's grant.
func (r *run) naming() []string {
	var names []string
	for _, o := range r.operands {
		bare := strings.Trim(o.text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_:") == "" &&
			!strings.ContainsAny(o.text, "/. ") && !number(o.text)
		verb := bare && !o.afterOption && !o.afterDashes || strings.Contains(o.text, "://")
		if r.grant == byOperands || r.grant == byWords && verb {
			names = append(names, o.text)
		}
	}
	return names
}
