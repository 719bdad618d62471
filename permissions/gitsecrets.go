package permissions

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// The checks in this file find the files whose content a git command would print.

// showsContent reports whether the command prints what files hold.
func (r *run) showsContent(subcommand string) bool {
	patch := slices.ContainsFunc(r.options, func(o option) bool {
		return listed("-p -u -U -c -L -W -S -G", o.name) && !harmlessGitSetting(o) ||
			hasAnyPrefix(o.name, "--patch --unified --cc --dd --diff-merges --remerge --check --word-diff --color-words --binary --function")
	})
	switch subcommand {
	case "blame", "grep", "cat-file":
		return true
	case "diff", "show":
		return patch || !r.uses("--stat --shortstat --numstat --name-only --name-status --raw --summary --quiet -s --no-patch")
	default:
		return patch && listed("log reflog show list", subcommand[strings.LastIndex(subcommand, " ")+1:])
	}
}

// shown records that the command prints a file from git's store.
func (r *run) shown(dir, name string) {
	path := filepath.Join(dir, name)
	r.part.accesses = append(r.part.accesses, access{path: path, real: path, use: reads, stored: true})
}

// checkObjects looks at the files that are named as REVISION:PATH, or by their hash.
func (r *run) checkObjects(repo repository, subcommand string, operands []operand) {
	for _, w := range r.values("-L") {
		operands = append(slices.Clip(operands), operand{word: w})
	}
	for _, o := range operands {
		if i := strings.LastIndex(o.text, ":"); i >= 0 || subcommand == "blame" {
			dir, name := repo.top, o.text[i+1:]
			if i < 0 || hasAnyPrefix(name, "./ ../") || dir == "" {
				dir = r.part.dir
			}
			r.shown(dir, name)
			continue
		}
		hash, _, _ := strings.Cut(o.text, "^")
		if i := strings.LastIndex(hash, "-g"); i >= 0 { // as git describe prints it
			hash = hash[i+len("-g"):]
		}
		if len(hash) >= 4 && strings.Trim(hash, "0123456789abcdefABCDEF") == "" && r.inside(r.part.dir) && !r.part.changes {
			if kind, _ := r.git(r.part.dir, repo, "cat-file", "-t", o.text); kind == "blob\n" {
				r.part.doubt("prints a file by its hash, so it may be a secret")
			}
		}
	}
}

// checkShown has git list the files that a diff, log or search would print from.
func (r *run) checkShown(repo repository, subcommand string, operands []operand) {
	if listed("blame cat-file", subcommand) || subcommand != "grep" && r.uses("-L") {
		return // they print only the files that they name
	}
	if r.staged {
		r.record(repo.top, r.lookAtGit(repo.top, repo, "ls-files", "-z", "--others", "--modified", "--exclude-standard"))
	}
	var scope []string // the options that take a diff or search beyond the index
	for _, o := range r.options {
		if hasAnyPrefix(o.name, "--ca --stag --no-ind --unt --no-exc --exc --merge-b") {
			scope = append(scope, o.name)
		}
	}
	revision := func(o operand) bool { return !o.afterDashes && !exists(filepath.Join(r.part.dir, o.text)) }
	indexOnly := listed("diff grep", subcommand) && repo.top != "" && scope == nil && !slices.ContainsFunc(operands, revision)
	if indexOnly && !r.restrictsReads() && len(r.trackedSecrets(repo)) == 0 {
		return
	}
	args := strings.Fields(subcommand)
	switch subcommand {
	case "grep": // every file, so that the verdict tells nothing about what a secret holds
		args = slices.Concat(args, scope, strings.Fields("--files-with-matches --full-name --no-color -z -e ^"))
		for i, o := range operands {
			if o.afterDashes && (i == 0 || !operands[i-1].afterDashes) {
				args = append(args, "--")
			}
			args = append(args, o.text)
		}
	case "diff": // unlike --name-only, this leaves out files that were only touched
		args = slices.Concat(args, strings.Fields("--numstat --no-renames --no-relative -z"), r.selection())
	case "stash show":
		args = slices.Concat(args, strings.Fields("--name-only --no-renames -z"), r.selection())
	default:
		args = slices.Concat(args, strings.Fields("--name-only --no-renames --format= -z"), r.selection())
	}
	dir := repo.top
	if dir == "" || r.uses("--no-index") {
		dir = r.part.dir
	}
	r.record(dir, r.lookAtGit(r.part.dir, repo, args...))
}

func (r *run) restrictsReads() bool {
	return slices.ContainsFunc(r.policy.Rules, func(rule Rule) bool { return rule.guardsPath(readTools + " " + commandTool) })
}

// gitFormatting are the options that would change or displace a listing of names.
const gitFormatting = "--oneline --format --pretty --graph --color --stat --numstat --shortstat --check --name-only " +
	"--name-status --relative --no-patch --quiet --word-diff --color-words --find-renames --find-copies --patch -p -s -q"

// selection returns the arguments after the subcommand, with formatting options replaced by one that
// does nothing. Dropping them could shift the values of others.
func (r *run) selection() []string {
	args := texts(r.args[1:])
	args = args[r.headEnd-1:]
	for i, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return args
		case i > 0 && listed(r.valued, args[i-1]):
		case listed(gitFormatting, name) || strings.HasPrefix(name, "-M"):
			args[i] = "--no-color"
		case r.uses("-s") && spells(arg, "-s"):
			r.part.doubt("has options that keep cairn from checking it for secret files")
		}
	}
	return args
}

func (r *run) lookAtGit(dir string, repo repository, args ...string) string {
	out, err := r.git(dir, repo, args...)
	if errors.Is(err, errSlow) {
		r.part.doubt("shows too much history to check for secret files; limit it, as with -n")
	} else if err != nil { // the command itself may not fail
		r.part.doubt("could not be checked for secret files, as git refused to list them; it may name a revision that does not exist")
	}
	return out
}

// record takes in the names in git's output that a secret or a rule could concern.
func (r *run) record(dir, out string) {
	restricts := r.restrictsReads()
	seen := map[string]bool{}
	for _, entry := range strings.FieldsFunc(out, func(c rune) bool { return c == 0 || c == '\n' }) {
		name := entry[strings.LastIndexAny(entry, "\t:")+1:] // after the counts, or the revision
		if !seen[name] && (restricts || SecretName(name) && holdsSecret(filepath.Join(dir, name))) {
			seen[name] = true
			r.shown(dir, name)
		}
	}
}
