package workspace

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"cairn/permissions"
)

// repository is what a workspace remembers from one tracked command to the next.
type repository struct {
	mu            sync.Mutex
	root          string
	prefix, index string
	dirty         map[string]version // the latest snapshot; never changed, only replaced
}

// Tracker finds out what one command did to the files that git does not ignore. Git has the old
// content of a file that was clean; the tracker holds that of the others.
type Tracker struct {
	w         *Workspace
	git       git
	began     time.Time
	prefix    string
	head      string
	index     []byte // what indexFile held
	indexFile string
	dirty     map[string]version
	hidden    map[string]bool // ignored paths and nested repositories, of whose content nothing is known
}

// Track notes the state of the files before a command. It returns nil outside a git repository.
func (w *Workspace) Track(ctx context.Context) (*Tracker, error) {
	dir, err := filepath.EvalSymlinks(w.opts.Dir)
	root := GitRoot(dir)
	if err != nil || root == "" {
		return nil, err
	}
	g, r := w.git(), &w.repo
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.root != root {
		out, err := g.run(ctx, "rev-parse", "--show-prefix", "--absolute-git-dir")
		if err != nil {
			return nil, err
		}
		prefix, gitDir, _ := strings.Cut(strings.TrimSuffix(string(out), "\n"), "\n")
		r.root, r.prefix, r.index = root, prefix, filepath.Join(gitDir, "index")
	}
	s, err := g.status(ctx, r.prefix)
	if err != nil {
		return nil, err
	}
	index, err := os.ReadFile(r.index)
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	r.dirty = w.snapshot(s.dirty, r.dirty)
	t := &Tracker{
		w: w, git: g, began: time.Now(), prefix: r.prefix, head: s.head, index: index, indexFile: r.index,
		dirty: r.dirty, hidden: map[string]bool{},
	}
	for _, name := range s.ignored {
		t.hidden[strings.TrimSuffix(name, "/")] = true
	}
	for _, name := range s.dirty {
		if nested, ok := strings.CutSuffix(name, "/"); ok {
			t.hidden[nested] = true
		}
	}
	return t, nil
}

// Rest lets go of the copies of files that make the next [Workspace.Track] faster.
func (w *Workspace) Rest() {
	w.repo.mu.Lock()
	defer w.repo.mu.Unlock()
	w.repo.dirty = nil
}

// Changes returns what has happened to the files since [Workspace.Track], by absolute path. A
// rename is a deletion and a new file. Untracked lists the changes that cannot be taken back:
// those to links, modes, secret files, files that are too big, and files that came from out of sight.
func (t *Tracker) Changes(ctx context.Context) (changes []Change, untracked []string, err error) {
	s, err := t.git.status(ctx, t.prefix)
	if err != nil {
		return nil, nil, err
	}
	names := slices.AppendSeq(s.dirty, maps.Keys(t.dirty))
	if s.head != t.head { // a commit or a checkout leaves changed files clean
		moved, err := t.git.differing(ctx, t.head, s.head)
		if err != nil {
			return nil, nil, err
		}
		names = append(names, moved...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	now := t.w.snapshot(names, t.dirty)
	then, err := t.before(ctx, names, s.untracked)
	if err != nil {
		return nil, nil, err
	}

	restorable := sync.OnceValue(func() map[string]bool { return departed(then, now) })
	for _, name := range names {
		before, known := then[name]
		after, tracked := now[name]
		file := filepath.Join(t.w.opts.Dir, name)
		switch {
		case !known || !tracked:
		case before.unknown || after.unknown:
			if before.stamp != after.stamp {
				untracked = append(untracked, file)
			}
		case before.data == nil && after.data != nil && settled(born(file), t.began) && !restorable()[Version(after.data)]:
			// The command only moved it here, or showed it to git. To delete it would lose the only copy.
			untracked = append(untracked, file)
		default:
			if !same(before.data, after.data) {
				changes = append(changes, t.change(file, before, after))
			}
			if before.data != nil && after.data != nil && after.regular && modeDiffers(before, after) {
				untracked = append(untracked, file)
			}
		}
	}
	return changes, untracked, nil
}

// departed returns the [Version] of each content that has left its path, and that undo would put back.
func departed(then, now map[string]version) map[string]bool {
	all := map[string]bool{}
	for name, after := range now {
		if before := then[name]; before.data != nil && !before.unknown && !after.unknown && !same(before.data, after.data) {
			all[Version(before.data)] = true
		}
	}
	return all
}

func modeDiffers(before, after version) bool {
	if before.changed == 0 { // it comes from git, which knows only whether a file is executable
		return after.mode != 0 && (before.mode^after.mode)&0o100 != 0
	}
	return before.mode != after.mode
}

func (t *Tracker) change(file string, before, after version) Change {
	if before.data == nil {
		return Change{Path: file, After: after.data, Mode: after.mode}
	}
	if t.w.opts.Editor != nil {
		if text, ok := Decode(before.data); ok {
			t.w.buffers.held(file, text)
		}
	}
	return Change{Path: file, Before: before.data, After: after.data, Mode: before.mode}
}

// before returns what the named paths held before the command. It leaves out those that git was
// told to overlook.
func (t *Tracker) before(ctx context.Context, names []string, untracked map[string]bool) (map[string]version, error) {
	clean := slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, ok := t.dirty[name]; return ok })
	if len(clean) == 0 {
		return t.dirty, nil
	}
	entries, err := t.git.entries(ctx, t.index, t.mayBeIndexed(clean, untracked))
	if err != nil {
		return nil, err
	}
	var wanted []string
	room := int64(maxTracked)
	for _, name := range clean {
		e := entries[name]
		if e.watched && strings.HasPrefix(e.mode, "100") && e.size <= min(maxTrackedFile, room) && !permissions.SecretName(name) {
			wanted = append(wanted, e.blob)
			room -= e.size
		}
	}
	blobs, err := t.git.blobs(ctx, wanted)
	if err != nil {
		return nil, err
	}
	versions := maps.Clone(t.dirty)
	for _, name := range clean {
		if e, ok := entries[name]; !ok {
			versions[name] = version{unknown: t.wasHidden(name)}
		} else if e.watched {
			versions[name] = checkedOut(e, blobs[e.blob])
		}
	}
	return versions, nil
}

// mayBeIndexed spares a run of git after a command that only made new files: what is untracked now
// was not in the index before, unless that has changed.
func (t *Tracker) mayBeIndexed(names []string, untracked map[string]bool) []string {
	if slices.ContainsFunc(names, func(name string) bool { return !untracked[name] }) {
		return names
	}
	if index, _ := os.ReadFile(t.indexFile); !bytes.Equal(index, t.index) {
		return names
	}
	return nil
}

// wasHidden tells a file that was ignored, and may have existed, from a new one.
func (t *Tracker) wasHidden(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if t.hidden[name] {
			return true
		}
	}
	return false
}

// checkedOut returns a clean file as it lay in the working tree. The size that git noted shows
// whether it had CRLF endings there, or went through a filter that cairn does not run.
func checkedOut(e indexEntry, blob []byte) version {
	v := version{data: blob, stamp: stamp{mode: 0o644, regular: true}}
	if e.mode == "100755" {
		v.mode = 0o755
	}
	if blob != nil && e.size > int64(len(blob)) {
		v.data = []byte(ToCRLF(string(blob)))
	}
	v.unknown = blob == nil || !strings.HasPrefix(e.mode, "100") || e.size != 0 && e.size != int64(len(v.data))
	return v
}
