package permissions

import (
	"path/filepath"
	"slices"
	"strings"
)

// The checks in this file are for programs whose arguments the table alone cannot describe.

// operandsOrDot returns the operands, or the current folder if there are none.
func operandsOrDot(operands []operand) []operand {
	if len(operands) == 0 {
		return []operand{{word: word{text: "."}}}
	}
	return operands
}

// isDir reports whether an argument names a folder.
func (r *run) isDir(path string) bool { return isDir(accessIn(r.part.dir, path, lists).real) }

// leading splits off the pattern or program that comes first, unless one of the options gives it.
func (r *run) leading(options string) (given []word, rest []operand) {
	if r.uses(options) || len(r.operands) == 0 {
		return r.values(options), r.operands
	}
	if first := r.operands[0]; first.splits || first.unknown && !first.afterDashes || isSample(first.text) {
		r.unknownArgument()
	}
	return []word{r.operands[0].word}, r.operands[1:]
}

func checkFilter(r *run) {
	r.touchOperands(r.operands)
	if len(r.operands) == 0 {
		r.filters("-n -r -u -0 -1 -2 -3 -4 -5 -6 -7 -8 -9")
	}
}

func checkCat(r *run) {
	r.touchOperands(r.operands)
	if len(r.args) == 1 && r.input != nil {
		r.output = r.input
	}
}

// checkSecondIsOutput is for programs like uniq, which write to their second operand.
func checkSecondIsOutput(r *run) {
	r.touchOperands(r.operands)
	if len(r.operands) > 1 {
		r.risk("writes to a file")
		r.part.touch(r.operands[len(r.operands)-1].word, writes, false)
	}
}

func checkLs(r *run) {
	r.touchOperands(operandsOrDot(r.operands))
	isFolder := func(o operand) bool { return isSample(o.text) || r.isDir(o.text) }
	if r.key == "ls" && r.usesOnly("-1 -t -r -S") && !slices.ContainsFunc(operandsOrDot(r.operands), isFolder) {
		r.printsSomeOf(r.operands)
	}
}

func checkDiff(r *run) { r.readTrees(r.operands, true, nil) }

func checkDate(r *run) {
	if slices.ContainsFunc(r.operands, func(o operand) bool { return o.unknown || !strings.HasPrefix(o.text, "+") }) {
		r.risk("may set the clock")
	}
}

// checkCopy is for cp, mv and ln: the last operand is written, or is the folder that is written into.
func checkCopy(r *run) {
	sources, targets := r.operands, r.values("-t --target-directory")
	if len(targets) == 0 && len(sources) > 1 {
		sources, targets = sources[:len(sources)-1], []word{sources[len(sources)-1].word}
	}
	if r.key == "mv" {
		r.touchOperands(sources)
	} else {
		r.readTrees(sources, false, nil)
	}
	for _, target := range targets {
		r.part.touch(target, writes, false)
		if target.unknown || !r.isDir(target.text) {
			continue
		}
		for _, source := range sources {
			r.part.touch(word{text: target.text + "/" + filepath.Base(source.text)}, writes, true)
		}
	}
}

func checkGofmt(r *run) {
	if r.uses("-w") {
		r.editsInPlace("-w")
	}
	r.touchOperands(r.operands)
}

// editsInPlace marks the option that makes a reading program write. Its grant names that option.
func (r *run) editsInPlace(option string) {
	r.part.acts("edits files in place")
	r.program.operands, r.head = writes, append(r.head, option)
}

// checkGoEnv lets through the settings that hold no credentials, as GOPROXY may.
func checkGoEnv(r *run) {
	odd := func(o operand) bool {
		return !listed("GOPATH GOROOT GOOS GOARCH GOMOD GOMODCACHE GOCACHE GOVERSION GOBIN", o.text)
	}
	if len(r.operands) == 0 || slices.ContainsFunc(r.operands, odd) {
		r.risk("may print credentials")
	}
}

// checkMake keeps the count in "-j 4" from being taken for a target.
func checkMake(r *run) {
	r.operands = slices.DeleteFunc(slices.Clone(r.operands), func(o operand) bool { return o.afterOption && number(o.text) })
	r.touchOperands(r.operands)
}
