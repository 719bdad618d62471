package permissions

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A gitRead is a git command that only reads, and so may run unasked.
type gitRead struct {
	part *part
	repo repository
	// comparesStat marks a diff that would report a merely touched file as changed, unless it may
	// refresh the index.
	comparesStat bool
}

func harmlessGitSetting(o option) bool {
	if o.name != "-c" || o.value == nil || o.value.unknown {
		return false
	}
	text := strings.ToLower(o.value.text)
	return hasAnyPrefix(text, "color. core.quotepath=") || text == "core.pager=cat"
}

// protectGit gives the line the settings that keep its reading git commands from running the
// repository's programs. A line that also changes things cannot have them, or a commit would skip
// its hooks and filters: there, such a command needs cover if the repository names any program.
func (l *line) protectGit() {
	if len(l.gitReads) == 0 {
		return
	}
	mixed := l.firstChange() != nil
	var all []setting
	seen := map[repository][]setting{}
	for _, read := range l.gitReads {
		overrides, ok := seen[read.repo]
		if !ok {
			overrides = read.repo.overrides(0)
			seen[read.repo], all = overrides, append(all, overrides...)
		}
		if mixed && slices.ContainsFunc(overrides, func(s setting) bool { return !strings.HasPrefix(s.key, "submodule.") }) {
			read.part.acts("would run programs that the repository names")
		}
	}
	if mixed {
		l.env = mildGitEnv()
		return
	}
	if index := unlockableIndex(l.gitReads[0].repo); index != "" && len(seen) == 1 &&
		slices.ContainsFunc(l.gitReads, func(read gitRead) bool { return read.comparesStat }) {
		l.env = append(strictGitEnv(append(all, setting{"diff.autoRefreshIndex", "true"})), "GIT_INDEX_FILE="+index)
	} else {
		l.env = strictGitEnv(all)
	}
	// Git cannot compare a tracked file that the sandbox hides.
	l.needsHost = l.policy.Mode == ModeAuto && len(l.trackedSecrets(l.gitReads[0].repo)) > 0
}

// unlockableIndex spells the index's path so long that ".lock" no longer fits after it. That is the
// one way to have git diff refresh the index in memory only: it ignores GIT_OPTIONAL_LOCKS.
func unlockableIndex(repo repository) string {
	pathMax := map[string]int{"linux": 4096, "darwin": 1024}[runtime.GOOS]
	padding := pathMax - len(".lock") - len(repo.gitDir) - len("index")
	if repo.gitDir == "" || padding < 1 {
		return ""
	}
	return repo.gitDir + strings.Repeat("/", padding) + "index"
}

// git runs a reading git command for the verdict's sake.
func (l *line) git(dir string, repo repository, args ...string) (string, error) {
	overrides := repo.overrides(0)
	if slices.Contains(overrides, unread) {
		return "", errSlow
	}
	return l.look(dir, strictGitEnv(overrides), "git", args...)
}

type trackedFiles struct {
	index   fs.FileInfo
	secrets []string
}

var tracked sync.Map // git folder -> trackedFiles

// trackedSecrets returns the secret files in the index, relative to the top of the working tree.
func (l *line) trackedSecrets(repo repository) []string {
	index, err := os.Stat(filepath.Join(repo.gitDir, "index"))
	if err != nil || repo.top == "" {
		return nil
	}
	cached, _ := tracked.Load(repo.gitDir)
	if known, ok := cached.(trackedFiles); ok && unchanged(known.index, index) {
		return known.secrets
	}
	keep := settled(index.ModTime())
	out, err := l.git(repo.top, repo, "ls-files", "-z")
	if errors.Is(err, errSlow) {
		panic(errTooComplex)
	}
	secrets := slices.DeleteFunc(strings.Split(out, "\x00"), func(name string) bool { return !SecretName(name) })
	if keep {
		tracked.Store(repo.gitDir, trackedFiles{index, secrets})
	}
	return secrets
}

// checkGitRead is for the subcommands that only read.
func checkGitRead(r *run) {
	subcommand := strings.TrimPrefix(r.key, "git ")
	if len(r.head) > strings.Count(r.key, " ")+1 {
		r.risk("has an option before its subcommand that cairn does not know")
	}
	if !r.listsOnly(subcommand) {
		r.reads, r.program.operands, r.grant = false, passes, byOperands
		r.touchOperands(r.operands)
		return
	}
	shows := r.showsContent(subcommand)
	if r.program.operands = lists; shows {
		r.program.operands = reads
	}
	operands := r.operands
	if subcommand == "grep" {
		_, operands = r.leading("-e -f")
	}
	named := slices.DeleteFunc(slices.Clone(operands), excludes)
	r.touchOperands(named)
	if r.part.dir == "" {
		r.part.doubt("runs in a folder that is only known when it runs")
		return
	}
	repo := findRepository(r.part.dir)
	if repo.bare {
		r.risk("would take a folder for a bare repository, whose settings can run programs")
	}
	if shows || listed("show cat-file", subcommand) {
		r.checkObjects(repo, subcommand, named)
	}
	if r.part.changes {
		return
	}
	r.gitReads = append(r.gitReads, gitRead{r.part, repo, subcommand == "diff"})
	if r.part.unclear || !r.inside(r.part.dir) {
		return
	}
	if shows {
		r.checkShown(repo, subcommand, operands)
	}
	r.gitOutput(repo, subcommand, shows)
}

// excludes reports whether a pathspec names what to leave out.
func excludes(o operand) bool { return !o.unknown && hasAnyPrefix(o.text, ":(exclude) :! :^") }

// listsOnly tells the reading forms of subcommands like branch from those that change things.
func (r *run) listsOnly(subcommand string) bool {
	switch subcommand {
	case "branch", "tag":
		return len(r.operands) == 0 || r.uses("-l --list --contains --merged --no-merged --points-at")
	case "reflog":
		return len(r.operands) == 0 || !listed("expire delete drop write", r.operands[0].text)
	case "symbolic-ref":
		return len(r.operands) == 1
	case "config": // a whole listing, or an http setting, may hold a token
		return len(r.operands) == 1 && r.usesOnly("-C --get --local --global") &&
			hasAnyPrefix(r.operands[0].text, "user. core. branch. init. remote. pull. push. commit.")
	}
	return true
}

// gitOutput makes the output of commands that print names available to $(...) and xargs.
func (r *run) gitOutput(repo repository, subcommand string, shows bool) {
	if shows || r.changed || !listed("rev-parse rev-list log merge-base branch ls-files diff describe", subcommand) {
		return
	}
	args, dir := texts(r.args[1:]), r.realDir(r.state)
	r.output = func() (string, bool) {
		if r.part.changes || r.part.unclear || r.uses("-C") {
			return "", false
		}
		out, err := r.git(dir, repo, args...)
		if listed("ls-files diff", subcommand) {
			out = sample(operandsOrDot(nil), strings.Split(out, "\x00"))
		}
		return out, !errors.Is(err, errSlow)
	}
}

// checkGitWrite is for the subcommands that change the index or the branch.
func checkGitWrite(r *run) {
	r.touchOperands(r.operands)
	r.staged = true
	if listed("checkout switch", strings.TrimPrefix(r.key, "git ")) {
		for _, o := range slices.Concat(r.operands, operandsOf(r.values("-b -B -c -C"))) {
			if o.text == "-" || o.unknown {
				o.text = ""
			}
			r.switched = append(slices.Clip(r.switched), o.text, strings.TrimPrefix(o.text, "origin/"))
		}
	}
	// With a path, checkout discards work.
	discards := func(o operand) bool { return o.afterDashes || exists(filepath.Join(r.part.dir, o.text)) }
	r.exact = r.exact || r.key == "git checkout" && slices.ContainsFunc(r.operands, discards)
}

func operandsOf(words []word) []operand {
	operands := make([]operand, len(words))
	for i, w := range words {
		operands[i].word = w
	}
	return operands
}

// checkGitPush notes the branches that are pushed to, for rules with a branch.
func checkGitPush(r *run) {
	r.touchOperands(r.operands)
	branches := slices.Clone(r.part.branches)
	if r.uses("--all --mirror --branches") {
		branches = append(branches, "")
	}
	for _, o := range r.operands[min(1, len(r.operands)):] {
		r.exact = r.exact || hasAnyPrefix(o.text, "+ :")
		target := strings.TrimPrefix(o.text[strings.LastIndex(o.text, ":")+1:], "+")
		if o.unknown || strings.Contains(target, "*") {
			target = ""
		}
		if target != "HEAD" {
			branches = append(branches, strings.TrimPrefix(strings.TrimPrefix(target, "refs/"), "heads/"))
		}
	}
	r.part.branches = branches
}
