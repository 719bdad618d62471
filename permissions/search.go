package permissions

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The checks in this file find the secrets that a recursive read would come across.

// hazards returns the files below a root that reading would have to ask about, named as the program
// would name them.
func (r *run) hazards(root word, links bool) []landmark {
	if root.unknown || r.part.dir == "" {
		return nil
	}
	top := accessIn(r.part.dir, root.text, reads).real
	if !r.inside(top) {
		return nil // it asks for that already
	}
	var found []landmark
	for _, mark := range scan(top) {
		if mark.kind == oddName || mark.kind == link && links || mark.kind == secretFile && holdsSecret(mark.path) {
			rel, _ := below(top, mark.path)
			found = append(found, landmark{strings.TrimSuffix(root.text, "/") + "/" + filepath.ToSlash(rel), mark.kind})
		}
	}
	for _, dir := range r.privateDirs() {
		if _, ok := below(top, dir); ok && exists(dir) {
			found = append(found, landmark{dir, secretFile})
		}
	}
	return found
}

// readTrees records a recursive read, less the files that skip leaves out.
func (r *run) readTrees(roots []operand, links bool, skip func(root, path string) bool) {
	for _, root := range roots {
		if root.unknown {
			r.unknownArgument()
		}
		root.text = strings.TrimSuffix(root.text, someFile) // it may be any folder there
		r.part.touch(root.word, reads, true)
		for _, mark := range r.hazards(root.word, links) {
			if mark.kind != oddName && (skip == nil || !skip(root.text, mark.path)) {
				r.part.touch(word{text: mark.path}, reads, true)
			}
		}
	}
}

// searchRoots returns where a recursive search starts. A list of names may turn out to be empty, and
// then that is the current folder.
func searchRoots(operands []operand) []operand {
	if slices.ContainsFunc(operands, func(o operand) bool { return isSample(o.text) }) {
		return append(operandsOrDot(nil), operands...)
	}
	return operandsOrDot(operands)
}

func checkGrep(r *run) {
	_, files := r.leading("-e --regexp -f --file")
	recursive := slices.ContainsFunc(r.options, func(o option) bool {
		return listed("-r -R -d", o.name) || hasAnyPrefix(o.name, "--rec --der --dir --di")
	})
	if !recursive {
		if r.touchOperands(files); len(files) == 0 {
			r.filters("-v -i -e -E -F -w")
		} else if r.uses("-l") && r.usesOnly("-l -i -e -E -F -w") {
			r.printsSomeOf(files)
		}
		return
	}
	matches := func(option, name string) bool {
		return slices.ContainsFunc(r.values(option), func(pattern word) bool {
			ok, _ := filepath.Match(pattern.text, name)
			return ok && !pattern.unknown
		})
	}
	// GNU grep searches a file that no filter matches, unless the first filter is an --include.
	first := slices.IndexFunc(r.options, func(o option) bool { return listed("--include --exclude --exclude-from", o.name) })
	onlyIncludes := first >= 0 && r.options[first].name == "--include" &&
		!slices.ContainsFunc(r.values("--include"), func(w word) bool { return w.unknown || strings.ContainsAny(w.text, `[/\`) })
	files = searchRoots(files)
	r.readTrees(files, r.uses("-R -S") || slices.ContainsFunc(r.options, func(o option) bool { return strings.HasPrefix(o.name, "--der") }),
		func(root, path string) bool {
			names := strings.Split(strings.TrimPrefix(path, strings.TrimSuffix(root, "/")+"/"), "/")
			name := names[len(names)-1]
			if slices.ContainsFunc(names[:len(names)-1], func(dir string) bool { return matches("--exclude-dir", dir) }) {
				return true
			}
			return !r.isDir(path) && !matches("--include", name) && (onlyIncludes || matches("--exclude", name) && !r.uses("--include"))
		})
	r.listsMatches(files)
}

// listsMatches gives a sample as the output of a search that prints only names.
func (r *run) listsMatches(roots []operand) {
	if !r.uses("-l --files-with-matches") || r.part.unclear {
		return
	}
	r.output = func() (string, bool) {
		var odd []string
		for _, root := range roots {
			for _, mark := range r.hazards(root.word, false) {
				if mark.kind == oddName {
					odd = append(odd, mark.path, strings.TrimPrefix(mark.path, "./"))
				}
			}
		}
		return sample(roots, odd), true
	}
}

// rgFilters are the options that choose the files which ripgrep searches.
const rgFilters = "-g --glob --iglob --glob-case-insensitive -t --type -T --type-not --type-add --type-clear -. --hidden " +
	"-u --unrestricted -L --follow --ignore-file --no-config"

// checkRipgrep asks ripgrep itself whether it would search a secret, since ignore files decide that.
func checkRipgrep(r *run) {
	if r.uses("--files") {
		r.program.operands = lists
		r.touchOperands(operandsOrDot(r.operands))
		r.listsRipgrepFiles()
		return
	}
	_, roots := r.leading("-e --regexp -f --file")
	roots = searchRoots(roots)
	args := []string{"--files", "--null"}
	for _, o := range r.options {
		if !listed(rgFilters, o.name) && !strings.HasPrefix(o.name, "--no-ignore") {
			continue
		}
		if args = append(args, o.name); o.value != nil {
			args = append(args, o.value.text)
			if o.value.unknown {
				r.unknownArgument()
			}
		}
	}
	searched := map[string]string{} // by root
	r.readTrees(roots, r.uses("-L --follow"), func(root, path string) bool {
		if r.part.changes { // then it may not be the real ripgrep
			return false
		}
		if _, ok := searched[root]; !ok {
			out, err := r.look(r.part.dir, nil, "rg", append(slices.Clip(args), "--", root)...)
			if errors.Is(err, exec.ErrNotFound) || errors.Is(err, errSlow) {
				return strings.Contains(path[len(root):], "/.") && len(args) == 2 // hidden files are left out by default
			}
			searched[root] = "\x00" + filepath.ToSlash(out)
		}
		return !strings.Contains(searched[root], "\x00"+path+"\x00") && !strings.Contains(searched[root], "\x00"+path+"/")
	})
	r.listsMatches(roots)
}

// listsRipgrepFiles gives "rg --files" its real output, should another program be given those names.
func (r *run) listsRipgrepFiles() {
	r.output = func() (string, bool) {
		outside := slices.ContainsFunc(r.part.accesses, func(a access) bool { return !r.inside(a.real) })
		if outside || r.changed || r.part.changes || r.part.unclear || slices.ContainsFunc(r.args, isUnknown) {
			return "", false
		}
		out, err := r.look(r.part.dir, nil, "rg", texts(r.args[1:])...)
		return sample(operandsOrDot(nil), strings.Split(out, "\x00")), !errors.Is(err, errSlow) && out != ""
	}
}
