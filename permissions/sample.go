package permissions

import "strings"

// A sample stands for the output of a program that lists files, so that "find ... | xargs cat" can be
// judged without running find. It holds the names that could make a difference to a verdict, and
// [someFile] for all the others.

// someFile is the name of any ordinary file.
const someFile = "\uE000"

func isSample(text string) bool { return strings.Contains(text, someFile) }

// misusesSample reports whether text builds on [someFile], which is only good as a whole name.
func misusesSample(text string) bool {
	i := strings.Index(text, someFile)
	return i >= 0 && (i+len(someFile) < len(text) || strings.Contains(text, "\n"))
}

// sample returns the output of a program that lists files: stand-ins for the ordinary ones, then the
// others. There are two stand-ins so that no real name can be taken for a pattern.
func sample(roots []operand, names []string) string {
	var lines []string
	for _, root := range roots {
		lines = append(lines, root.text+"/"+someFile, root.text+"/"+someFile)
	}
	return strings.Join(append(lines, names...), "\n")
}

// filters passes on a sample, for programs that print some of the lines that they read.
func (r *run) filters(options string) {
	if input := r.input; input != nil && r.usesOnly(options) {
		r.output = func() (string, bool) {
			text, known := input()
			return text, known && isSample(text)
		}
	}
}

// printsSomeOf gives a sample as the output of a program that prints the names of its files.
func (r *run) printsSomeOf(files []operand) {
	if r.part.unclear || r.changed {
		return
	}
	var names []string
	for _, file := range files {
		names = append(names, file.text)
	}
	r.output = textStream(sample(operandsOrDot(nil), names))
}
