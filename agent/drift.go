package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cairn/agent/markdown"
	"cairn/permissions"
)

// ChangedError reports a workspace that is not as the thread left it.
type ChangedError struct {
	differences []string
	cause       string
}

func (e *ChangedError) Error() string {
	return "the workspace has changed since the thread stopped: " + strings.Join(e.differences, ", ") + "." + e.cause
}

// footprint is what a thread and its unfinished sub-agents have done to files.
type footprint struct {
	changes []change
	known   map[string]change
	// writing has the files of interrupted edits, which may rightly hold either version.
	writing  map[string]change
	command  string  // one that was interrupted
	switched *string // the branch that a call has left the folder on
}

func (t *Thread) footprint(ctx context.Context) (*footprint, error) {
	f := read(t.log, func(s *state) *footprint {
		return &footprint{changes: slices.Clone(s.changes), known: maps.Clone(s.known), writing: map[string]change{}, switched: s.switched}
	})
	for _, c := range read(t.log, (*state).openCalls) {
		switch {
		case c.started == nil:
		case c.started.Child != "":
			child, err := t.readChild(ctx, c)
			if err != nil {
				return nil, err
			}
			inner, err := child.footprint(ctx)
			if err != nil {
				return nil, err
			}
			f.include(inner)
		case c.label.Kind == KindExecute && !c.started.Harmless:
			f.command = c.label.Title
		default:
			for _, intent := range c.started.Changes {
				f.writing[intent.file()] = intent
			}
		}
	}
	return f, nil
}

func (f *footprint) include(inner *footprint) {
	f.changes = append(f.changes, inner.changes...)
	maps.Copy(f.writing, inner.writing)
	f.switched = cmp.Or(inner.switched, f.switched)
	for path, known := range inner.known {
		if known.At.After(f.known[path].At) {
			f.known[path] = known
		}
	}
	if inner.command != "" {
		f.command = inner.command
	}
}

// checkWorkspace compares the files that the thread changed, and the branch, with the log, and
// restores files if asked to. If anything differs, it changes nothing until the user has agreed.
// It returns the event with what they accepted, or nil if they chose to stop.
func (t *Thread) checkWorkspace(ctx context.Context) (*continued, error) {
	f, err := t.footprint(ctx)
	if err != nil {
		return nil, err
	}
	accepted := &continued{Files: map[string]string{}, Branch: permissions.Branch(t.opts.Dir)}
	var missing []change
	var differences []string
	for _, history := range byFile(f.changes) {
		last := net(history)
		now, _, err := t.version(ctx, last.Path)
		intent, writing := f.writing[last.file()]
		switch {
		case err == nil && writing && (now == intent.Before || now == intent.After):
		case err == nil && t.opts.RestoreFiles && now != last.After && !last.Secret &&
			slices.ContainsFunc(history, func(c change) bool { return c.Before == now }):
			last.Before = now
			missing = append(missing, last)
		case err != nil || (now != f.known[last.Path].After && now != last.After):
			accepted.Files[last.Path] = now
			differences = append(differences, last.Path)
		}
	}
	if was := *cmp.Or(f.switched, new(read(t.log, func(s *state) string { return s.branch }))); accepted.Branch != was {
		differences = append(differences, fmt.Sprintf("the git branch (was %q, is %q)", was, accepted.Branch))
	}
	if len(differences) > 0 {
		if proceed, err := t.acceptChanges(ctx, differences, f.command); !proceed {
			return nil, err
		}
		accepted.Note = "While the turn was stopped, these changed outside your edits: " +
			strings.Join(differences, ", ") + ". The user chose to go on. Read such files again before you rely on them."
	}
	return accepted, t.restoreAll(ctx, missing)
}

func (t *Thread) acceptChanges(ctx context.Context, differences []string, command string) (bool, error) {
	cause := func(quote func(string) string) string {
		if command == "" {
			return ""
		}
		return " The interrupted command " + quote(titleOf(command)) + " may be the cause."
	}
	switch {
	case t.opts.AcceptChanges:
		return true, nil
	case t.opts.Batch:
		return false, &ChangedError{differences, cause(func(s string) string { return "`" + s + "`" })}
	}
	yes, err := t.confirm(ctx, "The workspace has changed. Continue anyway?",
		"These differ from how the thread left them:\n\n"+bullets(mapped(differences, markdown.Code))+
			"\n\nIf you continue, the model is told what changed."+cause(markdown.Code))
	if !yes && err == nil {
		t.answer("Stopped, and nothing was changed. `/continue` checks the workspace again.")
	}
	return yes, err
}

func (t *Thread) restoreAll(ctx context.Context, changes []change) error {
	if len(changes) == 0 {
		return nil
	}
	blobs, err := t.log.blobs(ctx, versionsOf(changes)...)
	if err != nil {
		return err
	}
	for _, c := range changes {
		if _, err := t.restore(ctx, c, blobs); err != nil {
			return fmt.Errorf("cannot restore %s: %w", c.Path, err)
		}
	}
	t.notify("Restored " + count(len(changes), "file") + " from the thread.")
	return nil
}
