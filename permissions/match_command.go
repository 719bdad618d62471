package permissions

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ruleWords splits a rule's command, or returns nil if it is not one plain command.
func ruleWords(command string) []word {
	var words []word
	if !strings.ContainsAny(command, "'\"\\$`|&;<>()#\n") { // most rules, and much quicker
		for text := range strings.FieldsSeq(command) {
			words = append(words, word{text: text})
		}
		return words
	}
	for w, err := range syntax.NewParser().WordsSeq(strings.NewReader(command)) {
		if err != nil {
			return nil
		}
		var text strings.Builder
		plain := true
		syntax.Walk(w, func(node syntax.Node) bool {
			switch n := node.(type) {
			case *syntax.Lit:
				text.WriteString(n.Value)
			case *syntax.SglQuoted:
				text.WriteString(n.Value)
			case nil, *syntax.Word, *syntax.DblQuoted:
			default:
				plain = false
			}
			return true
		})
		if !plain {
			return nil
		}
		words = append(words, word{text: text.String()})
	}
	return words
}

// beginsWith reports whether a rule's words start the command, or its grant's name.
func (p *part) beginsWith(rule []word) bool {
	starts := func(words []string) bool {
		return len(rule) > 0 && len(words) >= len(rule) &&
			slices.EqualFunc(rule, words[:len(rule)], func(r word, w string) bool { return wildcard(r.text, w) })
	}
	return starts(p.name) || starts(p.written)
}

// coveredBy reports whether an allow rule's words start the part, and spell out any risky option.
func (p *part) coveredBy(rule []word) bool {
	if p.opaque || p.unclear || !p.beginsWith(rule) {
		return false
	}
	if len(p.layers) == 0 || len(rule) == 1 && rule[0].text == "*" {
		return true
	}
	for _, inv := range p.layers {
		for _, o := range inv.options {
			if o.risky && !slices.ContainsFunc(rule, func(r word) bool { return spells(r.text, o.name) }) {
				return false
			}
		}
	}
	// "rm -r build" is about build, and not about whatever follows it.
	if want := invoke(rule, false); want.program.operands == writes && len(want.operands) > 0 {
		for _, o := range p.layers[len(p.layers)-1].operands {
			if !slices.ContainsFunc(want.operands, func(w operand) bool { return wildcard(w.text, filepath.Clean(o.text)) || w.text == o.text }) {
				return false
			}
		}
	}
	return true
}

// spells reports whether an argument holds an option.
func spells(arg, name string) bool {
	arg, _, _ = strings.Cut(arg, "=")
	cluster := len(name) == len("-x") && strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
	return arg == name || cluster && strings.Contains(arg, name[1:])
}

// resembles matches an ask or deny rule's words against the part, behind any wrappers and whatever
// the order of the options.
func (p *part) resembles(rule []word) match {
	if len(rule) == 0 {
		return no
	}
	result := max(yesIf(p.beginsWith(rule)), maybeIf(p.opaque)) // the first is for a rule that sets a variable
	named := func(w word) bool { return wildcard(programName(rule[0].text), programName(w.text)) }
	for _, inv := range p.layers {
		if !slices.ContainsFunc(inv.args, named) {
			continue
		}
		want := invoke(rule, false)
		result = max(result, inv.resembles(&want))
		// A program that the table lacks may run its arguments, like strace or flock.
		for i := 1; i < len(inv.args) && !inv.known && inv.inner == nil; i++ {
			if named(inv.args[i]) {
				inner := invoke(inv.args[i:], false)
				result = max(result, min(maybe, inner.resembles(&want)))
			}
		}
	}
	return result
}

// sequence returns the subcommands and operands.
func (inv *invocation) sequence() []operand {
	var sequence []operand
	for _, name := range strings.Split(inv.key, " ")[1:] {
		sequence = append(sequence, operand{word: word{text: name}, afterOption: len(inv.head) > strings.Count(inv.key, " ")+1})
	}
	sequence = append(sequence, inv.operands...)
	for _, w := range inv.inner {
		if !strings.HasPrefix(w.text, "-") {
			sequence = append(sequence, operand{word: w})
		}
	}
	return sequence
}

func (inv *invocation) resembles(want *invocation) match {
	if !wildcard(programName(want.args[0].text), programName(inv.args[0].text)) {
		return no
	}
	if strings.HasPrefix(inv.key, "git ") && !inv.known && !strings.HasPrefix(inv.key, want.key) && strings.Count(inv.key, " ") == 1 {
		return maybe // an alias
	}
	result := yes
	have := inv.sequence()
	for i, wanted := range want.sequence() {
		same := func(o operand) bool { return wildcard(filepath.Clean(wanted.text), filepath.Clean(o.text)) }
		anywhere := i > 0 || inv.grant == byOperands && inv.known || inv.program.operands != passes
		for len(have) > 0 && !same(have[0]) && !have[0].unknown && (anywhere || have[0].afterOption) {
			have = have[1:]
		}
		switch {
		case len(have) == 0 && wanted.text == "*":
		case len(have) > 0 && have[0].unknown:
			result = maybe
		case len(have) == 0 || !same(have[0]):
			return no
		default:
			have = have[1:]
		}
	}
	for _, wanted := range want.options {
		if !slices.ContainsFunc(inv.options, func(o option) bool { return o.resembles(wanted) }) && !inv.implies(wanted.name) {
			result = min(result, maybeIf(slices.ContainsFunc(inv.args, isUnknown)))
		}
	}
	return result
}

// implies reports whether the operands do what an option would.
func (inv *invocation) implies(name string) bool {
	forced := slices.ContainsFunc(inv.operands, func(o operand) bool { return strings.HasPrefix(o.text, "+") })
	return inv.key == "git push" && listed("-f --force", name) && forced
}

func (o option) resembles(wanted option) bool {
	canonical := func(name string) string {
		switch {
		case strings.HasPrefix(name, "--force"):
			return "-f"
		case listed("-R --recursive", name):
			return "-r"
		}
		return name
	}
	abbreviated := len(o.name) > len("--x") && strings.HasPrefix(wanted.name, o.name)
	sameValue := wanted.value == nil || o.value == nil || o.value.unknown || wildcard(wanted.value.text, o.value.text)
	return (abbreviated || wildcard(canonical(wanted.name), canonical(o.name))) && sameValue
}
