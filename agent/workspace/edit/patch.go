package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Op is what a patch does to a file.
type Op int

// The operations.
const (
	Add Op = iota
	Delete
	Update
)

// FilePatch is one file's part of a patch in the format that GPT models are trained on.
type FilePatch struct {
	Op     Op
	Path   string
	MoveTo string // for Update; may be empty
	added  []string
	hunks  []hunk
}

// Content returns the text of an added file.
func (f FilePatch) Content() string { return joinLines(f.added) }

type hunk struct {
	anchors  []string // lines, such as a function's first, that come before it
	old, new []string
	atEnd    bool
}

// ParsePatch reads what lies between "*** Begin Patch" and "*** End Patch".
func ParsePatch(patch string) ([]FilePatch, error) {
	lines := mapLines(splitLines(patch), chomp)
	trimmed := mapLines(lines, trimEnd)
	begin := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "*** Begin Patch" })
	end := slices.Index(trimmed, "*** End Patch")
	if begin < 0 || end < begin {
		return nil, errors.New(`the patch must start with the line "*** Begin Patch" and end with "*** End Patch"`)
	}
	if slices.Contains(trimmed[end:], "*** Begin Patch") {
		return nil, errors.New(`send one patch, with all its files before the one "*** End Patch"`)
	}
	var files []FilePatch
	for i := begin + 1; i < end; i++ {
		// Blank lines between sections are layout, not context.
		if lines[i] == "" {
			next := i + slices.IndexFunc(lines[i:], func(line string) bool { return line != "" })
			if strings.HasPrefix(lines[next], "***") || strings.HasPrefix(lines[next], "@@") {
				i = next - 1
				continue
			}
		}
		if file, ok := parseHeader(lines[i]); ok {
			files = append(files, file)
		} else if len(files) == 0 {
			return nil, fmt.Errorf(`patch line %d: expected "*** Add File: PATH", "*** Update File: PATH" or "*** Delete File: PATH"`, i+1)
		} else if err := files[len(files)-1].parseLine(lines[i]); err != nil {
			return nil, fmt.Errorf("patch line %d: %w", i+1, err)
		}
	}
	if len(files) == 0 {
		return nil, errors.New("the patch names no file")
	}
	for _, f := range files {
		if f.Op == Update && f.MoveTo == "" && len(f.hunks) == 0 {
			return nil, fmt.Errorf("the patch has no changes for %s", f.Path)
		}
	}
	return files, nil
}

func trimEnd(s string) string { return strings.TrimRight(s, " \t") }

func parseHeader(line string) (FilePatch, bool) {
	for op, header := range []string{Add: "*** Add File:", Delete: "*** Delete File:", Update: "*** Update File:"} {
		if path, ok := strings.CutPrefix(line, header); ok && strings.TrimSpace(path) != "" {
			return FilePatch{Op: Op(op), Path: strings.TrimSpace(path)}, true
		}
	}
	return FilePatch{}, false
}

func (f *FilePatch) parseLine(line string) error {
	switch {
	case f.Op == Delete:
		return errors.New("a deleted file takes no lines")
	case f.Op == Add && line != "" && line[0] != '+':
		return errors.New("each line of a new file must start with +")
	case f.Op == Add:
		f.added = append(f.added, strings.TrimPrefix(line, "+"))
		return nil
	}
	if path, ok := strings.CutPrefix(line, "*** Move to:"); ok {
		f.MoveTo = strings.TrimSpace(path)
		return nil
	}
	anchor, isAnchor := strings.CutPrefix(line, "@@")
	if n := len(f.hunks); n == 0 || isAnchor && len(f.hunks[n-1].old)+len(f.hunks[n-1].new) > 0 {
		f.hunks = append(f.hunks, hunk{})
	}
	h := &f.hunks[len(f.hunks)-1]
	switch {
	case isAnchor:
		if anchor = gist(anchor); anchor != "" {
			h.anchors = append(h.anchors, anchor)
		}
	case trimEnd(line) == "*** End of File":
		h.atEnd = true
	case line == "" || line[0] == ' ':
		line = strings.TrimPrefix(line, " ")
		h.old, h.new = append(h.old, line), append(h.new, line)
	case line[0] == '-':
		h.old = append(h.old, line[1:])
	case line[0] == '+':
		h.new = append(h.new, line[1:])
	default:
		return errors.New("a line must start with a space, +, - or @@")
	}
	return nil
}

// Apply returns the text after an update's hunks, and whether any matched only loosely. Each hunk
// applies at the first place that fits after the one before.
func (f FilePatch) Apply(text string) (patched string, loose bool, err error) {
	eol := usualEnding(text)
	unended := text != "" && !strings.HasSuffix(text, "\n")
	if unended {
		text += "\r\n" // comes off again whole, even after a CR
	}
	lines := splitLines(text)
	exact, gists := mapLines(lines, chomp), mapLines(lines, gist)
	var out strings.Builder
	done := 0
	for n, h := range f.hunks {
		at, inexact, ok := h.locate(exact[done:], gists[done:])
		if !ok {
			sought := strings.Join(h.old, "\n")
			if sought == "" {
				sought = strings.Join(h.anchors, "\n")
			}
			return "", false, fmt.Errorf("the lines of hunk %d were not found, or not in order.%s", n+1, nearest(text, sought))
		}
		at, loose = at+done, loose || inexact
		out.WriteString(strings.Join(lines[done:at], ""))
		done = at + len(h.old)
		out.WriteString(rewrite(strings.Join(lines[at:done], ""), joinLines(h.old), joinLines(h.new), eol))
	}
	out.WriteString(strings.Join(lines[done:], ""))
	if unended {
		return chomp(out.String()), loose, nil
	}
	return out.String(), loose, nil
}

func (h hunk) locate(exact, gists []string) (at int, loose, ok bool) {
	from, anchored := 0, true
	for _, anchor := range h.anchors {
		i := slices.Index(gists[from:], anchor)
		if i < 0 {
			i = slices.IndexFunc(gists[from:], func(line string) bool { return startsWithWords(line, anchor) })
		}
		anchored = anchored && i >= 0
		from += max(i, 0) // the hunk may repeat its anchor as its first line
	}
	if len(h.old) == 0 {
		if len(h.anchors) == 0 || h.atEnd {
			return len(exact), false, true
		}
		return from + 1, false, anchored
	}
	places := occurrences(exact[from:], h.old)
	if len(places) == 0 {
		places, loose = occurrences(gists[from:], mapLines(h.old, gist)), true
	}
	switch {
	case len(places) == 0 || !anchored && len(places) > 1:
		return 0, false, false
	case h.atEnd:
		return from + places[len(places)-1], loose, true
	}
	return from + places[0], loose, true
}

// startsWithWords keeps the anchor "func b" from finding "func bar".
func startsWithWords(line, anchor string) bool {
	rest, ok := strings.CutPrefix(line, anchor)
	last, _ := utf8.DecodeLastRuneInString(anchor)
	next, _ := utf8.DecodeRuneInString(rest)
	inName := func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	return ok && (!inName(last) || !inName(next))
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}
