package permissions

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// The checks in this file are for programs with a little language, which can write and run.

// delimited returns an expression for a regular expression that ends at the delimiter. Versions of
// sed and awk disagree about a delimiter or an escaped bracket within brackets, so none is accepted.
func delimited(delimiter string) string {
	const class = `\[:[a-z]+:\]`
	member := func(except string) string {
		plain := `[^\\\]\[\n` + delimiter + except + `]`
		return `(?:` + plain + `|\\(?:\\|` + plain + `)|` + class + `)`
	}
	brackets := `\[(?:\^` + member("") + `|` + member(`\^`) + `)` + member("") + `*\]`
	return `(?:[^\\\n\[` + delimiter + `]|\\.|` + brackets + `)*`
}

// plainSed matches scripts made only of commands that edit or print the stream: none of r, w and e,
// nor the w and e flags of s.
var plainSed = sync.OnceValue(func() *regexp.Regexp {
	address := `(?:\d+(?:~\d+)?|\$|\+\d+|/` + delimited("/") + `/I?)`
	selection := `(?:` + address + `(?:, *` + address + `)? *!? *)?`
	commands := []string{`[pdqnNPDhHgGxl=]`, `\}`, ``}
	for _, d := range []string{"/", `\|`, "#", ",", "@", "!", "%"} {
		commands = append(commands, `s`+d+delimited(d)+d+`(?:[^\\\n`+d+`]|\\.)*`+d+`[gpiI\d]*`)
	}
	commands = append(commands, `y/[^\\\n/\[]*/[^\\\n/]*/`)
	one := ` *(?:` + selection + `\{ *)*` + selection + `(?:` + strings.Join(commands, "|") + `) *(?:\} *)*`
	return regexp.MustCompile(`^(?:` + one + `(?:[;\n]|$))*$`)
})

func checkSed(r *run) {
	operands := r.operands
	if r.uses("-i") && len(operands) > 0 && operands[0].text == "" { // the empty suffix of BSD sed
		r.operands = operands[1:]
	}
	scripts, files := r.leading("-e --expression -f --file")
	for _, script := range scripts {
		lines := strings.Trim(script.text, "0123456789,$p;") == "" // by far the most common, and quick to tell
		if script.unknown || !lines && !plainSed().MatchString(script.text) {
			r.risk("has a script that may write files or run programs")
		}
	}
	if slices.ContainsFunc(r.options, func(o option) bool { return listed("-i -I", o.name) || strings.HasPrefix(o.name, "--i") }) {
		r.editsInPlace("-i")
		// A suffix with a slash puts the backup in another folder.
		r.exact = r.exact || slices.ContainsFunc(r.args, func(w word) bool { return hasAnyPrefix(w.text, "-i --i") && strings.Contains(w.text, "/") })
	}
	r.touchOperands(files)
}

func checkAwk(r *run) {
	scripts, files := r.leading("-f")
	if !r.usesOnly("-F -v") {
		r.risk("has an option that can write files or run programs")
	}
	if slices.ContainsFunc(scripts, func(script word) bool { return script.unknown || !plainAwk(script.text) }) {
		r.risk("has a script that may write files or run programs")
	}
	r.touchOperands(files)
}

// plainAwk reports whether a script only reads its input and prints.
func plainAwk(script string) bool {
	code := awkCode(script)
	// Output is redirected only in a print statement; before the first, > compares.
	_, printing, _ := strings.Cut(code, "print")
	printing = strings.NewReplacer(">=", "", "||", "").Replace(printing)
	return !strings.ContainsAny(printing, ">|") && !containsAny(code, "system getline @ ARGV ENVIRON SYMTAB") &&
		!containsAny(script, "\\\n \r")
}

var awkLiteral = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:"(?:[^"\\\n]|\\.)*"|/` + delimited("/") + `/)`)
})

// awkCode empties a script's strings and regular expressions, up to the first comment or slash that
// may divide. From there on it cannot tell what is code, and keeps it all.
func awkCode(script string) string {
	var code strings.Builder
	for {
		i := strings.IndexAny(script, `"/#\`)
		if i < 0 {
			return code.String() + script
		}
		before := strings.TrimRight(script[:i], " \t")
		expectsValue := before == "" && code.Len() == 0 || before != "" && strings.ContainsAny(before[len(before)-1:], "(,{};!~&|\n")
		literal := awkLiteral().FindString(script[i:])
		if literal == "" || literal[0] == '/' && !expectsValue {
			return code.String() + script
		}
		code.WriteString(script[:i] + `""`)
		script = script[i+len(literal):]
	}
}

func checkJq(r *run) {
	// These options take two words, which the table cannot say.
	r.operands = nil
	args, afterDashes := r.args[1:], false
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case afterDashes || arg.unknown || !jqOption(arg.text):
			r.operands = append(r.operands, operand{word: arg})
		case arg.text == "--":
			afterDashes = true
		case listed("--arg --argjson", arg.text):
			i += 2
		case listed("--rawfile --slurpfile --argfile", arg.text) && i+2 < len(args):
			i += 2
			r.part.touch(args[i], reads, false)
		case arg.text == "--indent":
			i++
		}
	}
	if slices.ContainsFunc(args, func(w word) bool { return w.splits }) {
		r.unknownArgument()
	}
	filters, files := r.leading("-f --from-file")
	if slices.ContainsFunc(filters, func(filter word) bool { return jqReachesOut().MatchString(filter.text) }) {
		r.part.doubt("may print the environment or other files")
	}
	r.touchOperands(files)
}

// jqOption tells an option from a filter that starts with a minus sign.
func jqOption(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && (arg[1] == '-' || unicode.IsLetter(rune(arg[1])))
}

// jqReachesOut matches the words that read more than jq's input, unless they name a field or start a string.
var jqReachesOut = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[^."a-zA-Z_])(?:env|ENV|import|include|modulemeta)\b`)
})
