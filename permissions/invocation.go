package permissions

import (
	"path/filepath"
	"slices"
	"strings"
)

// An invocation is a program's arguments, sorted out with the help of the table of programs.
type invocation struct {
	program
	key   string // the program and its subcommands, as the table spells them
	known bool   // the table has that key
	args  []word // all of them, the program first
	// head names what runs: the program, its subcommands, and any options before those that the
	// table does not know.
	head     []string
	headEnd  int // how many arguments come up to the last subcommand
	options  []option
	operands []operand
	inner    []word  // the command or script that it runs
	outer    program // the one whose options a subcommand shares
}

type option struct {
	name   string
	value  *word
	risky  bool
	known  bool
	valued bool
	text   bool // its value is no path
	chdir  bool
}

type operand struct {
	word
	afterOption bool // so it may be the value of an option that the table lacks
	afterDashes bool
}

// programName returns the name under which the table would list a program.
func programName(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), ".exe")
	if foldCase {
		name = strings.ToLower(name)
	}
	if bare := strings.TrimRight(name, "0123456789."); listed("python pip", bare) {
		return bare
	}
	return name
}

// invoke sorts out a command's arguments. A script is never taken for a listed program.
func invoke(args []word, script bool) invocation {
	inv := invocation{key: programName(args[0].text), args: args, head: []string{args[0].text}}
	if inv.program, inv.known = lookUp(inv.key); script {
		inv.program, inv.known = program{}, false
	} else if !inv.known && !strings.Contains(args[0].text, "/") {
		inv.grant = byOperands // nothing says which of them are harmless
	}
	afterOption, afterDashes := false, false
	for rest := args[1:]; len(rest) > 0 && inv.inner == nil; {
		arg := rest[0]
		rest = rest[1:]
		switch {
		case arg == word{text: "--"} && !afterDashes:
			afterDashes = true
		case !afterDashes && len(arg.text) > 1 && arg.text[0] == '-' && !arg.splits:
			rest = inv.addOptions(arg, rest)
			last := inv.options[len(inv.options)-1]
			afterOption = !last.known && last.value == nil
			if inv.key == "python" && last.name == "-m" && last.value != nil {
				inv.head, inv.inner, inv.runs = append(inv.head, "-m"), append([]word{*last.value}, rest...), aCommand
			}
			continue
		case inv.subcommands > 0 && !arg.unknown:
			inv.descend(arg.text)
			inv.headEnd = len(args) - len(rest)
		case inv.runs != nothing && len(inv.operands) >= inv.skips && (inv.key != "env" || !strings.Contains(arg.text, "=")):
			inv.inner = append([]word{arg}, rest...)
		default:
			inv.operands = append(inv.operands, operand{arg, afterOption, afterDashes})
		}
		afterOption = false
	}
	return inv
}

func (inv *invocation) descend(subcommand string) {
	if inv.sharesOptions {
		inv.outer = inv.program
	}
	left := inv.subcommands - 1
	inv.key, inv.head = inv.key+" "+subcommand, append(inv.head, subcommand)
	if inv.program, inv.known = lookUp(inv.key); !inv.known {
		inv.subcommands = left
	}
}

// addOptions takes in one argument, which may hold several options, and returns what is left after
// their values.
func (inv *invocation) addOptions(arg word, rest []word) []word {
	add := func(name, attached string, hasValue bool) (tookValue bool) {
		o := inv.describe(name)
		if hasValue {
			o.value = &word{text: attached, unknown: arg.unknown}
		} else if o.valued && len(rest) > 0 {
			o.value, rest = &rest[0], rest[1:]
		}
		unknownName := arg.unknown && (!hasValue || !o.text)
		o.risky = unknownName || o.risky && (inv.key != "git" || !harmlessGitSetting(o))
		inv.options = append(inv.options, o)
		return o.value != nil
	}
	before := len(inv.options)
	name, value, hasValue := strings.Cut(arg.text, "=")
	switch {
	case inv.wordOptions || inv.outer.wordOptions:
		add("-"+strings.TrimLeft(name, "-"), value, hasValue)
	case strings.HasPrefix(name, "--"):
		add(name, value, hasValue)
	default:
		for i := 1; i < len(arg.text); i++ {
			letter, tail := "-"+arg.text[i:i+1], arg.text[i+1:]
			o := inv.describe(letter)
			// Without the table's word for it, "-o../x" is still best read as a path.
			guess := !o.known && !inv.reads && strings.ContainsAny(tail, "/.=")
			if add(letter, tail, tail != "" && (o.valued || guess || listed(inv.joined, letter))) {
				break
			}
		}
	}
	unknown := slices.ContainsFunc(inv.options[before:], func(o option) bool { return !o.known })
	if unknown && (inv.subcommands > 0 || inv.runs != nothing) {
		inv.head = append(inv.head, arg.text)
		inv.options[before].risky = inv.options[before].risky || inv.runs != nothing
	}
	return rest
}

func (inv *invocation) describe(name string) option {
	o := option{
		name:  name,
		text:  listed(inv.valued, name) || listed(inv.outer.valued, name),
		chdir: listed(inv.chdir, name) || listed(inv.outer.chdir, name),
		risky: listed(inv.risky, name) || listed(inv.outer.risky, name),
	}
	o.valued = o.text || o.chdir || listed(inv.files, name) || listed(inv.outer.files, name)
	o.known = o.valued || o.risky || listed(inv.flags, name) || listed(inv.outer.flags, name)
	if !o.known && len(name) > len("--") && strings.HasPrefix(name, "--") { // most programs accept abbreviations
		o.risky = strings.Contains(inv.risky+inv.outer.risky, name) || inv.reads && strings.Contains(inv.valued+inv.files, name) ||
			!inv.reads && listed(riskyAnywhere, name)
	}
	return o
}

// uses reports whether any of the options was given.
func (inv *invocation) uses(names string) bool {
	return slices.ContainsFunc(inv.options, func(o option) bool { return listed(names, o.name) })
}

// usesOnly reports whether no other options were given.
func (inv *invocation) usesOnly(names string) bool {
	return !slices.ContainsFunc(inv.options, func(o option) bool { return !listed(names, o.name) })
}

// values returns the values given to any of the options.
func (inv *invocation) values(names string) []word {
	var values []word
	for _, o := range inv.options {
		if o.value != nil && listed(names, o.name) {
			values = append(values, *o.value)
		}
	}
	return values
}
