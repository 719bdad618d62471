package permissions

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// A match says whether a rule applies. Rules that restrict are read broadly and ask on a maybe;
// rules that allow are read narrowly and need a yes.
type match int

const (
	no match = iota
	maybe
	yes
)

func yesIf(condition bool) match {
	if condition {
		return yes
	}
	return no
}

func maybeIf(condition bool) match { return min(maybe, yesIf(condition)) }

// restricts matches an ask or deny rule against one part of the action.
func (j *judge) restricts(rule Rule, part *part) match {
	result := yesIf(rule.Tool == "" || wildcard(strings.ToLower(rule.Tool), strings.ToLower(j.action.Tool)))
	if rule.Path != "" {
		result = j.restrictsPath(rule, part, result == yes)
	}
	if result != no && rule.Command != "" {
		result = min(result, part.resembles(ruleWords(rule.Command)))
	}
	if result != no && rule.Branch != "" {
		branches, sure := j.branches(part)
		if !slices.ContainsFunc(branches, func(branch string) bool { return wildcard(rule.Branch, branch) }) {
			result = maybeIf(!sure)
		}
	}
	if result == no || !j.matchesHost(rule) || !j.matchesArgs(rule) {
		return no
	}
	return result
}

// restrictsPath holds a rule about one edit tool against every write, and a rule about one reading
// tool against every read, whichever tool or command makes it.
func (j *judge) restrictsPath(rule Rule, part *part, sameTool bool) match {
	concerns := func(u use) bool {
		return sameTool || u == writes && namesAny(rule.Tool, editTools) ||
			(u == reads || u == passes) && namesAny(rule.Tool, readTools)
	}
	result := maybeIf(slices.ContainsFunc(part.unseen, concerns))
	for _, a := range part.accesses {
		switch {
		case !concerns(a.use):
		case j.matchesPath(rule.Path, a.real, true) || j.matchesPath(rule.Path, a.path, true):
			return yes
		case a.tree && j.matchesBelow(rule.Path, a.real):
			result = maybe
		}
	}
	return result
}

// guardsPath reports whether the rule keeps any of the tools from some path.
func (r Rule) guardsPath(tools string) bool {
	return r.Action != Allow && r.Path != "" && (r.Tool == "" || namesAny(r.Tool, tools))
}

func namesAny(pattern, tools string) bool {
	return slices.ContainsFunc(strings.Fields(tools), func(tool string) bool { return wildcard(pattern, tool) })
}

// allows matches an allow rule against one part of the action.
func (j *judge) allows(rule Rule, part *part) bool {
	sameTool := rule.Tool == "" || wildcard(rule.Tool, j.action.Tool) || j.action.Kind == Edit && listed(editTools, rule.Tool)
	if rule.Action != Allow || !sameTool || !j.matchesHost(rule) || !j.matchesArgs(rule) {
		return false
	}
	if rule.Command != "" && !part.coveredBy(ruleWords(rule.Command)) {
		return false
	}
	if rule.Path != "" {
		// Naming a path does not make every program that is given it safe to run.
		program := len(part.layers) > 0 && rule.Command == ""
		stray := func(a access) bool { return !j.matchesPath(rule.Path, a.real, foldCase) }
		if program || len(part.accesses) == 0 || slices.ContainsFunc(part.accesses, stray) {
			return false
		}
	}
	if rule.Branch == "" {
		return true
	}
	branches, sure := j.branches(part)
	return sure && !slices.ContainsFunc(branches, func(branch string) bool { return !wildcard(rule.Branch, branch) })
}

// branches returns the branches that a part may act on, and whether those are surely all.
func (j *judge) branches(part *part) ([]string, bool) {
	if part.dir == "" {
		return nil, false
	}
	return append([]string{branchIn(part.dir)}, part.branches...), !slices.Contains(part.branches, "")
}

// A pathPattern is a rule's path, split into the folder that it starts in and a glob.
type pathPattern struct{ base, glob string }

// pathPatterns reads a rule's path in each folder of the workspace. As in .gitignore, a bare name
// matches at any depth, and a folder stands for all that it holds.
func (j *judge) pathPatterns(pattern string) []pathPattern {
	pattern = strings.TrimSuffix(filepath.ToSlash(pattern), "/")
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		home, _ := os.UserHomeDir()
		pattern = filepath.ToSlash(home) + "/" + rest
	} else if !strings.Contains(pattern, "/") && pattern != "." {
		pattern = "**/" + pattern
	}
	base, glob := doublestar.SplitPattern(strings.TrimSuffix(pattern, "/**") + "/**")
	var patterns []pathPattern
	if rooted(base) {
		patterns = append(patterns, pathPattern{Resolve(base), glob})
	}
	for _, root := range j.roots {
		patterns = append(patterns, pathPattern{resolveIn(root, base), glob})
	}
	return patterns
}

func (j *judge) matchesPath(pattern, path string, anyCase bool) bool {
	return matchesAny(j.pathPatterns(pattern), path, anyCase)
}

func matchesAny(patterns []pathPattern, path string, anyCase bool) bool {
	for _, p := range patterns {
		if anyCase {
			p, path = pathPattern{folded(p.base), folded(p.glob)}, folded(path)
		}
		if rel, ok := below(p.base, path); ok && doublestar.MatchUnvalidated(p.glob, filepath.ToSlash(rel)) {
			return true
		}
	}
	return false
}

// folded evens out what macOS takes for one name: letter case, and how accents are composed.
func folded(path string) string { return strings.ToLower(norm.NFC.String(path)) }

// matchesBelow reports whether the pattern matches anything that exists in a folder.
func (j *judge) matchesBelow(pattern, dir string) bool {
	found := errors.New("found")
	for _, p := range j.pathPatterns(pattern) {
		_, under := below(dir, p.base)
		if _, over := below(p.base, dir); !under && !over || !isDir(dir) {
			continue
		}
		if under && p.glob == "**" && exists(p.base) {
			return true
		}
		err := doublestar.GlobWalk(os.DirFS(p.base), strings.TrimSuffix(p.glob, "/**"), func(path string, _ fs.DirEntry) error {
			if _, ok := below(dir, filepath.Join(p.base, path)); ok {
				return found
			}
			return nil
		}, doublestar.WithNoFollow())
		if errors.Is(err, found) {
			return true
		}
	}
	return false
}

// hostOf returns a URL's host name, and the same with its port unless that is the scheme's usual one.
func hostOf(address string) (name, withPort string) {
	parsed, err := url.Parse(address)
	if err != nil {
		return "", ""
	}
	name = strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
	if strings.Contains(name, ":") {
		name = "[" + name + "]"
	}
	if port := parsed.Port(); port != "" && !listed("http:80 https:443", parsed.Scheme+":"+port) {
		return name, name + ":" + port
	}
	return name, name
}

func (j *judge) matchesHost(rule Rule) bool {
	if rule.Host == "" {
		return true
	}
	name, withPort := hostOf(j.action.URL)
	pattern := strings.ToLower(rule.Host)
	return name != "" && (wildcard(pattern, name) || wildcard(pattern, withPort))
}

// matchesArgs compares the call's arguments with the rule's. A name with dots reaches into objects.
// Of a list, one value is enough to restrict, and all must match to allow.
func (j *judge) matchesArgs(rule Rule) bool {
	if len(rule.Args) == 0 {
		return true
	}
	var args any
	decoder := json.NewDecoder(bytes.NewReader(j.action.Args))
	decoder.UseNumber()
	_ = decoder.Decode(&args) // arguments that do not parse have no values to match
	for name, pattern := range rule.Args {
		values := valuesAt(args, name)
		if name == "url" && j.action.Kind == Fetch {
			values = []string{j.action.URL} // after a redirect, no longer the argument
		}
		differs := func(value string) bool { return !wildcard(pattern, value) }
		similar := func(value string) bool {
			return wildcard(strings.ToLower(pattern), strings.ToLower(strings.TrimSpace(value)))
		}
		if !slices.ContainsFunc(values, similar) || rule.Action == Allow && slices.ContainsFunc(values, differs) {
			return false
		}
	}
	return true
}

// valuesAt returns the values under a name, in any letter case, since many servers accept any.
func valuesAt(value any, name string) []string {
	var values []string
	switch value := value.(type) {
	case nil:
	case []any:
		for _, element := range value {
			values = append(values, valuesAt(element, name)...)
		}
	case map[string]any:
		for key, field := range value {
			if rest, ok := strings.CutPrefix(strings.ToLower(name)+".", strings.ToLower(key)+"."); ok {
				values = append(values, valuesAt(field, strings.TrimSuffix(rest, "."))...)
			}
		}
	default:
		if name == "" {
			values = append(values, fmt.Sprint(value))
		}
	}
	return values
}

// Hidden returns a test for the files and folders that a tool which walks the workspace must leave
// out: cairn's own, and those that a rule keeps from that tool or from read_file. The test takes
// resolved paths, makes no system calls and is safe for concurrent use.
func (p *Policy) Hidden(tool string) func(path string) bool {
	j := &judge{places: p.places(), action: Action{Tool: tool, Kind: Read}}
	j.privateDirs() // now, so that the test only reads
	var patterns []pathPattern
	for _, rule := range p.Rules {
		if !rule.guardsPath(tool+" read_file") || rule.Command != "" {
			continue
		}
		if rule.Branch == "" || wildcard(rule.Branch, Branch(p.Dir)) {
			patterns = append(patterns, j.pathPatterns(rule.Path)...)
		}
	}
	return func(path string) bool { return j.isPrivate(path) || matchesAny(patterns, path, true) }
}
