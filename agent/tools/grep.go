package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"cairn/agent"
	"cairn/agent/workspace/search"
	"cairn/permissions"
)

const (
	maxMatches = 200
	maxContext = 20
)

type grepArgs struct {
	Pattern    string `json:"pattern" jsonschema:"RE2 regex, matched per line"`
	Path       string `json:"path,omitempty"`
	Glob       string `json:"glob,omitempty" jsonschema:"Only these files, like *.go"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Context    int    `json:"context,omitempty" jsonschema:"Lines around each match"`
	FilesOnly  bool   `json:"files_only,omitempty"`
}

func grep() agent.Tool {
	const doc = "Search file contents; gives path:line:text. Skips ignored files unless path names them."
	return agent.Define("grep", doc, func(call *agent.Call, in grepArgs) (agent.Step, error) {
		if in.Pattern == "" {
			return agent.Step{}, errors.New("pattern is empty")
		}
		expr := in.Pattern
		if in.IgnoreCase {
			expr = "(?i)" + expr
		}
		pattern, err := search.Compile(expr)
		if err != nil {
			return agent.Step{}, fmt.Errorf("%w; escape special characters with a backslash (RE2 has no look-around)", err)
		}
		only, except := strings.CutPrefix(cmp.Or(in.Glob, "*"), "!")
		matches, err := globMatcher(only)
		if err != nil {
			return agent.Step{}, err
		}
		dir := call.Workspace.Abs(in.Path)
		step := readStep(agent.KindSearch, searchTitle(call, `Search for "`+brief(in.Pattern)+`"`, dir), dir)
		step.Run = func(ctx context.Context) (agent.Result, error) {
			// Secret files are not searched at all: whether one matches would tell its content, a guess at a time.
			hidden := call.Policy.Hidden("grep")
			withhold := func(file string) bool { return hidden(file) || permissions.SecretName(file) }
			// Models write a glob from the path or from the working folder.
			shown := call.Workspace.Rel(dir)
			wanted := func(rel string) bool {
				return in.Glob == "" || (matches(rel) || matches(path.Join(shown, rel))) != except
			}
			t, err := listTree(ctx, call, dir, withhold, func(rel string, entry fs.DirEntry) bool {
				return entry.IsDir() || entry.Type().IsRegular() && wanted(rel)
			})
			if err != nil {
				return agent.Result{}, err
			}
			return grepTree(ctx, t, pattern, in, call.Limit)
		}
		return step, nil
	})
}

func grepTree(ctx context.Context, t tree, pattern *search.Pattern, in grepArgs, limit int) (agent.Result, error) {
	limits := search.Limits{Total: maxMatches, PerFile: maxMatches + 1, Context: min(max(in.Context, 0), maxContext)}
	if in.FilesOnly {
		limits.PerFile, limits.Context = 1, 0
	}
	hits, skipped, err := pattern.Grep(ctx, t.root, t.files, limits)
	var text string
	switch {
	case err != nil:
		return agent.Result{}, err
	case len(hits) > 0:
		text = formatHits(t, hits, in.FilesOnly, limit)
	case len(t.files) == 0 && in.Glob != "":
		text = fmt.Sprintf("No files match the glob %s.", in.Glob)
	case skipped > 0:
		text = fmt.Sprintf("No matches.\n[%d binary or unreadable files were not searched.]", skipped)
	default:
		text = "No matches."
	}
	return agent.Result{Text: text + t.note()}, nil
}

func formatHits(t tree, hits []search.Hit, filesOnly bool, limit int) string {
	out, shown := listing{limit: limit}, 0
	for _, hit := range hits {
		name := t.name(hit.File)
		for _, line := range hit.Lines {
			text := fmt.Sprintf("%s-%d-%s", name, line.Number, line.Text)
			if filesOnly {
				text = name
			} else if line.Match {
				text = fmt.Sprintf("%s:%d:%s", name, line.Number, line.Text)
			}
			if line.Match && shown == maxMatches || !out.add(text) {
				return out.String() + fmt.Sprintf("[The first %d matches are shown; there are more. Narrow the pattern, path or glob.]", shown)
			}
			if line.Match {
				shown++
			}
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}
