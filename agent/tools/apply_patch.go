package tools

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"cairn/agent"
	"cairn/agent/workspace"
	"cairn/agent/workspace/edit"
)

const patchDoc = `Add, update, move or delete files, all or none:
*** Begin Patch
*** Add File: new.txt
+each line
*** Update File: old.py
*** Move to: optional.py
@@ def optional_enclosing_line():
 3 lines of context
-removed
+added
*** Delete File: gone.txt
*** End Patch`

type patchArgs struct {
	Input string `json:"input" jsonschema:"The whole patch"`
}

func applyPatch() agent.Tool {
	return agent.Define("apply_patch", patchDoc, func(call *agent.Call, in patchArgs) (agent.Step, error) {
		files, err := edit.ParsePatch(in.Input)
		if err != nil {
			return agent.Step{}, err
		}
		var paths []string
		for _, f := range files {
			for _, path := range []string{f.Path, f.MoveTo} {
				if abs := call.Workspace.Abs(path); path != "" && !slices.Contains(paths, abs) {
					paths = append(paths, abs)
				}
			}
		}
		step := editStep(call, "Edit", paths...)
		step.Edit = func(ctx context.Context) ([]workspace.Change, string, error) {
			return patchFiles(ctx, call, paths, files)
		}
		return step, nil
	})
}

func patchFiles(ctx context.Context, call *agent.Call, paths []string, files []edit.FilePatch) ([]workspace.Change, string, error) {
	p := patcher{call: call, changes: map[string]*workspace.Change{}}
	for _, path := range paths {
		data, err := call.Workspace.Current(ctx, path)
		if err != nil {
			return nil, "", err
		}
		c := &workspace.Change{Path: path, Before: data, After: data}
		if info, err := os.Stat(path); err == nil {
			c.Mode = info.Mode().Perm()
		}
		p.changes[path] = c
	}
	var notes []string
	for _, f := range files {
		note, err := p.apply(f)
		if err != nil {
			return nil, "", fmt.Errorf("no file was changed. %w", err)
		}
		notes = append(notes, note)
	}
	// Deletions come last, so that a move which is cut short loses nothing.
	var writes, deletions []workspace.Change
	for _, path := range paths {
		if c := *p.changes[path]; c.After != nil {
			writes = append(writes, c)
		} else if c.Before != nil {
			deletions = append(deletions, c)
		}
	}
	return append(writes, deletions...), strings.Join(notes, "\n"), nil
}

// patcher gathers one change for each file, however often a patch names it.
type patcher struct {
	call    *agent.Call
	changes map[string]*workspace.Change
}

func (p patcher) apply(f edit.FilePatch) (note string, err error) {
	c, name := p.changes[p.call.Workspace.Abs(f.Path)], p.call.Workspace.Rel(f.Path)
	if f.Op == edit.Add {
		c.After, err = overwrite(p.call, c.Path, c.After, f.Content())
		return "Added " + name + ".", err
	}
	if c.After == nil {
		return "", fmt.Errorf("%s does not exist; find it with glob", name)
	}
	var loose bool
	if f.Op == edit.Update {
		c.After, err = changeText(name, c.After, func(text string) (patched string, err error) {
			patched, loose, err = f.Apply(text)
			return patched, err
		})
	}
	switch {
	case err != nil:
	case f.Op == edit.Delete:
		note, err = "Deleted "+name+".", remove(c, name)
	case f.MoveTo != "" && p.call.Workspace.Abs(f.MoveTo) != c.Path:
		to := p.changes[p.call.Workspace.Abs(f.MoveTo)]
		if to.After != nil {
			return "", fmt.Errorf("cannot move %s to %s, which exists", name, f.MoveTo)
		}
		to.After, to.Mode = c.After, c.Mode
		note, err = "Moved "+name+" to "+p.call.Workspace.Rel(to.Path)+".", remove(c, name)
	default:
		note = "Updated " + name + "."
	}
	if loose {
		note += looseNote
	}
	return note, err
}

func remove(c *workspace.Change, name string) error {
	if _, err := os.Readlink(c.Path); err == nil { // undoing it would bring back a copy
		return fmt.Errorf("%s is a link; move or delete it with a command", name)
	}
	c.After = nil
	return nil
}
