package permissions

import (
	"path/filepath"
	"slices"
	"strings"
)

// findTakesValue reports whether a test of find takes one value, which names nothing that it reads.
func findTakesValue(test string) bool {
	const valued = "-name -iname -lname -ilname -path -ipath -wholename -iwholename -regex -iregex -regextype -type -xtype " +
		"-fstype -size -perm -user -group -uid -gid -links -inum -samefile -context -maxdepth -mindepth -printf " +
		"-mtime -mmin -atime -amin -ctime -cmin -used -anewer -cnewer"
	return listed(valued, test) || strings.HasPrefix(test, "-newer")
}

func checkFind(r *run) {
	args := r.args[1:]
	var roots []operand
	for len(args) > 0 && !strings.HasPrefix(args[0].text, "-") && !listed("( !", args[0].text) {
		roots, args = append(roots, operand{word: args[0]}), args[1:]
	}
	roots = operandsOrDot(roots)
	r.touchOperands(roots)
	all := args
	found := func() []string {
		var names []string
		for _, root := range roots {
			if !r.isDir(root.text) {
				names = append(names, root.text)
			}
			for _, mark := range r.hazards(root.word, true) {
				if findMayPrint(all, mark) {
					names = append(names, mark.path)
				}
			}
		}
		return names
	}
	plain := true
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg.unknown:
			r.unknownArgument()
		case findTakesValue(arg.text) && len(args) > 0 && !args[0].splits:
			args, plain = args[1:], plain && arg.text != "-printf"
		case listed("-exec -execdir -ok -okdir", arg.text):
			end := slices.IndexFunc(args, func(w word) bool { return w.text == ";" || w.text == "+" })
			if end < 0 || arg.text != "-exec" || slices.ContainsFunc(args[:end], isUnknown) {
				r.part.hides("runs a command that cairn cannot follow")
			}
			if end < 0 {
				end = len(args)
			}
			var names []word
			for name := range strings.SplitSeq(sample(roots, found()), "\n") {
				names = append(names, word{text: name})
			}
			r.runOn(args[:end], "{}", names)
			args, plain = args[end:], false
		case listed("-delete -fprint -fprint0 -fprintf -fls -files0-from -follow -L -H -P -f -E -x -s -d --", arg.text):
			r.risk("has " + quoted(arg.text) + ", which can change files or leave the workspace")
			for _, root := range roots {
				r.part.touch(root.word, passes, true)
			}
			if arg.text == "-delete" {
				r.part.unseen = append(r.part.unseen, writes)
			}
		case arg.text == "-ls":
			plain = false
		}
	}
	if plain && !r.part.unclear {
		r.output = func() (string, bool) { return sample(roots, found()), true }
	}
}

// findMayPrint reports whether find's expression could select a file. It understands one thing: each
// alternative has a -name before its action, or only prunes.
func findMayPrint(expression []word, mark landmark) bool {
	acts := slices.ContainsFunc(expression, func(w word) bool { return listed("-print -print0 -exec", w.text) })
	excluded, negated := false, false
	for i := 0; i < len(expression); i++ {
		switch text := expression[i].text; {
		case findTakesValue(text) && i+1 < len(expression):
			i++
			pattern, name := expression[i].text, filepath.Base(mark.path)
			if text == "-iname" {
				pattern, name = strings.ToLower(pattern), strings.ToLower(name)
			}
			simple := listed("-name -iname", text) && !expression[i].unknown && !strings.ContainsAny(pattern, `[\`)
			matched, _ := filepath.Match(pattern, name)
			excluded = excluded || simple && matched == negated || text == "-type" && pattern == "f" && mark.kind == link && !negated
		case text == "(" && negated, listed("-o -or , -print -print0 -exec", text) && !excluded:
			return true
		case listed("-o -or ,", text):
			excluded = false
		case text == "-prune" && acts && i+1 < len(expression) && expression[i+1].text == "-o":
			excluded = true
		}
		negated = listed("! -not", expression[i].text) && !negated
	}
	return !excluded
}
