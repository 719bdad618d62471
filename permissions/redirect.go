package permissions

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// redirect adds the file that a redirect opens. It returns the input that it feeds, if any.
func (l *line) redirect(r *syntax.Redirect, statement *syntax.Stmt, s *state) stream {
	if r.N != nil && !number(r.N.Value) {
		l.opaquePart(l.sourceOf(r), "sets a variable")
	}
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc {
		return l.document(r, s)
	}
	// In a plain sh, "a &>file b" runs b.
	if (r.Op == syntax.RdrAll || r.Op == syntax.AppAll) && statement.Cmd != nil && statement.Cmd.End().After(r.Pos()) {
		l.opaquePart(l.sourceOf(statement), "means different things to different shells")
	}
	use, input := writes, stream(nil)
	if r.Op == syntax.RdrIn || r.Op == syntax.DplIn || r.Op == syntax.RdrInOut {
		input = unknownStream
	}
	if r.Op == syntax.RdrIn || r.Op == syntax.DplIn {
		use = reads
	}
	for _, target := range l.words([]*syntax.Word{r.Word}, s) {
		descriptor := (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && (target.text == "-" || number(target.text))
		if makesInputAnOutput(r, target.text, descriptor) {
			l.opaquePart(l.sourceOf(r), "makes an input writable")
		}
		if !target.unknown && (descriptor || device(target.text, use)) {
			continue
		}
		p := l.newPart(l.sourceOf(r), l.realDir(s))
		if target.text == "-" {
			target.text = "./-"
		}
		p.touch(target, use, false)
		if use == writes {
			p.acts("writes to a file")
			l.changed = true
		}
		if use == writes && !p.unclear && len(p.accesses) == 1 {
			p.grant = &Rule{Action: Allow, Tool: commandTool, Path: l.show(p.accesses[0].real)}
		}
	}
	return input
}

// makesInputAnOutput reports whether a redirect may put a file that was opened for reading behind one
// of the names that [device] lets a command write to.
func makesInputAnOutput(r *syntax.Redirect, target string, descriptor bool) bool {
	from := ""
	if r.N != nil {
		from = strings.TrimLeft(r.N.Value, "0")
	} else if r.Op == syntax.DplOut {
		from = "1"
	}
	return listed("1 2 63", from) && (r.Op == syntax.RdrIn || descriptor && !listed("- 1 2", target))
}
