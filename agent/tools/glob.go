package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"cairn/agent"
)

const maxGlobFiles = 500

type globArgs struct {
	Pattern string `json:"pattern" jsonschema:"Like src/**/*.{ts,tsx}; without a slash, names at any depth"`
	Path    string `json:"path,omitempty"`
}

func glob() agent.Tool {
	return agent.Define("glob", "Find files by name. Skips ignored files.", func(call *agent.Call, in globArgs) (agent.Step, error) {
		if in.Pattern == "" {
			return agent.Step{}, errors.New("pattern is empty; * matches every file")
		}
		// The folders that a pattern starts with are where it searches, and so what is judged.
		dir, pattern := call.Workspace.Abs(in.Path), in.Pattern
		if strings.Contains(pattern, "/") {
			base, rest := doublestar.SplitPattern(pattern)
			if !filepath.IsAbs(base) && !strings.HasPrefix(base, "~") {
				base = filepath.Join(dir, base)
			}
			dir, pattern = call.Workspace.Abs(base), "./"+cmp.Or(rest, "*")
		}
		matches, err := globMatcher(pattern)
		if err != nil {
			return agent.Step{}, err
		}
		step := readStep(agent.KindSearch, searchTitle(call, "Find "+brief(in.Pattern), in.Path), dir)
		step.Run = func(ctx context.Context) (agent.Result, error) {
			t, err := listTree(ctx, call, dir, call.Policy.Hidden("glob"), func(rel string, entry fs.DirEntry) bool {
				if entry.IsDir() {
					return reaches(pattern, rel)
				}
				return matches(rel)
			})
			if err != nil {
				return agent.Result{}, err
			}
			out := listing{limit: call.Limit}
			for i, file := range t.files {
				if i == maxGlobFiles || !out.add(t.name(file)) {
					fmt.Fprintf(&out, "[%d of %d files shown. Narrow the pattern or the path.]", i, len(t.files))
					break
				}
			}
			if len(t.files) == 0 {
				out.WriteString("No files match.")
			}
			return agent.Result{Text: strings.TrimSuffix(out.String(), "\n") + t.note()}, nil
		}
		return step, nil
	})
}

// reaches reports whether a pattern may match as deep as in the folder, so that ~/*.md does not walk a home.
func reaches(pattern, folder string) bool {
	return !strings.Contains(pattern, "/") || strings.Contains(pattern, "**") ||
		strings.Count(folder, "/") < strings.Count(strings.TrimPrefix(pattern, "./"), "/")
}
