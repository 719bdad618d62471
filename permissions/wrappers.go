package permissions

import (
	"maps"
	"slices"
	"strings"
)

// The checks in this file are for programs that run another command.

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
