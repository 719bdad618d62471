package search

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"cairn/agent/workspace"
)

var ignoreFiles = []string{".gitignore", ".ignore"}

// rule is a line of an ignore file.
type rule struct {
	dir      string // where it applies, with a final slash
	pattern  string
	anchored bool // it matches the path from dir, not just the name
	dirOnly  bool
	negated  bool
}

// rules are in rising order of precedence.
type rules []rule

// inheritedRules returns the rules that reach root from above. A root that is itself ignored was
// asked for outright, and gets none.
func inheritedRules(root string) rules {
	defaults := rules{{pattern: "node_modules", dirOnly: true}}
	top := workspace.GitRoot(root)
	if top == "" {
		return defaults
	}
	home, _ := os.UserHomeDir()
	dir := strings.TrimSuffix(filepath.ToSlash(top), "/") + "/"
	ignore := defaults.
		withFile(dir, filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")).
		withFile(dir, dir+".git/info/exclude")
	for name := range strings.FieldsFuncSeq(filepath.ToSlash(root[len(top):]), func(r rune) bool { return r == '/' }) {
		for _, file := range ignoreFiles {
			ignore = ignore.withFile(dir, dir+file)
		}
		if ignore.match(dir+name, true) {
			return defaults
		}
		dir += name + "/"
	}
	return ignore
}

// withFile adds the rules of an ignore file, if there is one.
func (rs rules) withFile(dir, file string) rules {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return rs
	}
	data, _ := os.ReadFile(file)
	text, _ := workspace.Decode(data)
	rs = slices.Clip(rs) // sibling folders share it
	for line := range strings.Lines(text) {
		if line = trimRule(line); line == "" || line[0] == '#' {
			continue
		}
		r := rule{dir: dir}
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.dirOnly = strings.CutSuffix(line, "/")
		r.anchored = strings.Contains(line, "/")
		if strings.HasSuffix(line, "/**") {
			line += "/*" // what is inside, not the folder itself
		}
		r.pattern = plainBraces.Replace(strings.TrimPrefix(line, "/"))
		if doublestar.ValidatePattern(r.pattern) {
			rs = append(rs, r)
		}
	}
	return rs
}

// plainBraces escapes braces, since git has no alternatives, and keeps the escapes that are there.
var plainBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

// trimRule takes off a line's ending and its last spaces, but for one that is escaped.
func trimRule(line string) string {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	end := len(strings.TrimRight(line, " "))
	backslashes := end - len(strings.TrimRight(line[:end], `\`))
	return line[:min(end+backslashes%2, len(line))]
}

func (rs rules) match(path string, isDir bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for _, r := range slices.Backward(rs) {
		subject := name
		if r.anchored {
			subject = path[len(r.dir):]
		}
		if (isDir || !r.dirOnly) && doublestar.MatchUnvalidated(r.pattern, subject) {
			return !r.negated
		}
	}
	return false
}
