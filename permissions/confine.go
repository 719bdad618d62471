package permissions

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cairn/permissions/sandbox"
)

// homeSecrets are where programs keep the user's keys, besides the names in [secretFolders] and
// [secretFiles].
var homeSecrets = []string{
	".docker/config.json", ".config/gh", ".config/glab-cli", ".config/hub", ".config/gcloud", ".config/op",
	".config/git/credentials", ".config/rclone", ".config/sops", ".config/containers/auth.json",
	".config/github-copilot", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
	".terraform.d/credentials.tfrc.json", ".cache/huggingface/token", ".claude", ".claude.json", ".codex", ".gemini",
	".local/share/keyrings", ".local/share/kwalletd", ".local/share/opencode", ".local/share/fish/fish_history",
	".bash_history", ".zsh_history", ".psql_history", ".my.cnf",
	".mozilla", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware",
	"Library/Keychains", "Library/Cookies", "Library/Application Support/Google/Chrome", "Library/Application Support/Firefox",
}

// Confine returns the command that runs argv in the sandbox, starting in Dir. Unless it fails,
// release must be called once that command has ended.
func (p *Policy) Confine(argv []string) (confined []string, release func(), err error) {
	w := p.places()
	var releases []func()
	for _, root := range w.roots {
		releases = append(releases, holdFolder(filepath.Join(root, ".cairn")))
	}
	release = func() {
		for _, release := range releases {
			release()
		}
	}
	if confined, err = sandbox.Wrap(w.limits(), argv); err != nil {
		release()
		return nil, nil, err
	}
	return confined, release, nil
}

func (w *places) limits() sandbox.Limits {
	limits := sandbox.Limits{Dir: w.roots[0], Env: w.policy.environment(), Writable: slices.Clone(w.roots), Hidden: w.hidden()}
	for _, root := range w.roots {
		limits.ReadOnly = append(limits.ReadOnly, w.readOnly(root)...)
		for _, mark := range scan(root) {
			switch {
			case mark.kind == control && !w.isPrivate(mark.path):
				limits.ReadOnly = append(limits.ReadOnly, mark.path)
			case mark.kind == socket, mark.kind == secretFile && holdsSecret(mark.path):
				limits.Hidden = append(limits.Hidden, mark.path)
			case mark.kind == link && SecretName(mark.path) && !isDir(mark.path):
				limits.Hidden = append(limits.Hidden, Resolve(mark.path))
			}
		}
	}
	for _, entry := range limits.Env {
		if name, value, _ := strings.Cut(entry, "="); secretVariable(name, value) {
			limits.Unset = append(limits.Unset, name)
		}
	}
	return limits
}

// readOnly returns a root's control files, and the rest of its repository. Naming a path also makes
// it visible, and an earlier command may have written these links, so they cannot lead just anywhere.
func (w *places) readOnly(root string) []string {
	paths := slices.DeleteFunc(controlPaths(root), func(path string) bool { return !w.inside(path) })
	repo := findRepository(root)
	if repo.top == "" {
		return paths
	}
	for _, dir := range []string{repo.gitDir, repo.commonDir()} {
		if exists(filepath.Join(dir, "HEAD")) {
			paths = append(paths, dir)
		}
	}
	if !w.inside(repo.top) {
		paths = append(paths, repo.top)
	}
	return paths
}

func (p *Policy) environment() []string {
	if p.Env == nil {
		return os.Environ()
	}
	return p.Env()
}

// hidden returns the resolved paths outside the workspace that the sandbox hides: cairn's data, the
// user's keys, and secret files in the folders above the workspace.
func (w *places) hidden() []string {
	paths := slices.Clone(w.privateDirs())
	if home := sandbox.Getenv(w.policy.environment(), "HOME"); home != "" {
		home = Resolve(home)
		for _, name := range slices.Concat(homeSecrets, strings.Fields(secretFolders), strings.Fields(secretFiles)) {
			if exists(filepath.Join(home, name)) {
				paths = append(paths, resolveIn(home, name))
			}
		}
	}
	if top := findRepository(w.roots[0]).top; top != "" {
		for dir := w.roots[0]; dir != top; {
			dir = filepath.Dir(dir)
			for _, mark := range list(dir).landmarks {
				if mark.kind == secretFile && holdsSecret(mark.path) {
					paths = append(paths, mark.path)
				}
			}
		}
	}
	return paths
}

// inSandbox judges a command that will be confined. It asks only about what it can see that the
// sandbox would not stop.
func (j *judge) inSandbox() Verdict {
	if j.needsHost {
		if verdict := j.byCover(); verdict.Decision == Allow {
			return verdict
		}
	}
	for _, part := range j.parts {
		for _, a := range part.accesses {
			if j.escapesSandbox(a) {
				return Verdict{Decision: Ask, Reason: part.text + " " + j.objection(a) + ".", Confined: true}
			}
		}
	}
	return Verdict{Decision: Allow, Reason: "It runs in the sandbox.", Confined: true}
}

func (j *judge) escapesSandbox(a access) bool {
	root, rel := j.rootOf(a.real)
	switch {
	case a.stored:
		return j.secret(a)
	case root != "": // only what exists can be made read-only
		return a.use == writes && plainName(rel) == ".mcp.json" && !exists(a.real)
	default:
		return j.secret(a) && exists(a.real) && !slices.ContainsFunc(j.hidden(), func(dir string) bool {
			_, ok := below(dir, a.real)
			return ok
		})
	}
}
