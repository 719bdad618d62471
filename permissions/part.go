package permissions

import (
	"slices"
	"strings"
)

// A part is a piece of an action that must be covered by itself: one path, or one of the programs
// and redirects in a command line.
type part struct {
	text     string // how a reason names it
	dir      string // resolved; "" if unknown
	accesses []access
	unseen   []use // what it does with paths that are only known when it runs
	changes  bool  // it may do more than read
	// need says why it must be covered by a rule or grant, as the end of a sentence; "" if it is free.
	need string
	// grant is the rule that would cover it, if there is a narrow one.
	grant *Rule

	// The rest is for commands.
	layers   []invocation // the program, after any that wrap it
	name     []string     // the words of its grant
	written  []string     // the same command as it was written, less any wrappers that change nothing
	begun    bool         // written is complete
	opaque   bool         // it may run any command
	unclear  bool         // what it will touch is not known, so no narrow rule can cover it
	branches []string     // other branches than the current one that it may act on; "" is an unknown one
}

// acts marks a part that may do more than read.
func (p *part) acts(why string) {
	if !p.changes && !p.unclear {
		p.need = why
	}
	p.changes = true
}

// doubt marks a part that must ask, and that no grant can cover.
func (p *part) doubt(why string) {
	if !p.unclear {
		p.need = why
	}
	p.unclear, p.grant = true, nil
}

// hides marks a part that may run any command.
func (p *part) hides(why string) {
	p.doubt(why)
	p.changes, p.opaque = true, true
}

// touch records that the part uses an argument as a path.
func (p *part) touch(w word, use use, tree bool) {
	switch {
	case w.unknown || p.dir == "" && !rooted(w.text) || strings.Count(w.text, "/") > maxNesting:
		p.doubt(use.verb() + " a path that is only known when it runs")
		p.unseen = append(p.unseen, use)
	case w.text == "" || w.text == "-" || device(w.text, use):
	case use == passes && rooted(w.text) && !exists(topFolder(w.text)): // such as the route /api/users
	default:
		path, sample := strings.CutSuffix(w.text, someFile)
		a := accessIn(p.dir, path, use)
		a.tree = tree || sample
		p.accesses = append(p.accesses, a)
	}
}

// device reports whether that use of a path touches no file. Writing to an input does: on Linux,
// /dev/stdin opens the file behind it afresh.
func device(path string, use use) bool {
	if listed("/dev/null /dev/zero /dev/stdout /dev/stderr /dev/fd/1 /dev/fd/2 "+substitutedFile, path) {
		return true
	}
	descriptor, ok := strings.CutPrefix(path, "/dev/fd/")
	return use != writes && (ok && number(descriptor) || listed("/dev/stdin /dev/urandom", path))
}

func topFolder(path string) string {
	if i := strings.IndexByte(path[1:], '/'); i >= 0 {
		return path[:i+1]
	}
	return "/"
}

// setVariables takes in the NAME=VALUE words before a program.
func (p *part) setVariables(settings []word) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting.text, "=")
		if harmlessSetting(name, word{text: value, unknown: setting.unknown}) {
			continue
		}
		p.acts("sets " + quoted(name) + ", which can change what runs")
		p.name, p.written = append(p.name, setting.text), append(p.written, setting.text)
		if setting.unknown {
			p.doubt("sets " + quoted(name) + " to a value that is only known when it runs")
		}
	}
}

// offerGrant turns the part's name into the rule that "always allow" would store.
func (p *part) offerGrant() {
	const longest = 2000
	if p.unclear || len(p.name) == 0 {
		return
	}
	words := slices.Clone(p.name)
	for i, w := range words {
		if w == "" || strings.ContainsAny(w, " \t\n'\"\\$`|&;<>(){}[]*?#!") || w[0] == '~' {
			words[i] = singleQuoted(w)
		}
	}
	if command := strings.Join(words, " "); len(command) <= longest && !isSample(command) {
		p.grant = &Rule{Action: Allow, Tool: commandTool, Command: command}
	}
}
