package workspace

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"cairn/permissions"
)

const (
	maxTrackedFile = 4 << 20
	maxTracked     = 64 << 20 // for all the files of one snapshot
)

// stamp changes whenever a file does, unless both happen within one tick of the file system's clock.
type stamp struct {
	size, changed int64
	mode          fs.FileMode
	regular       bool
}

// settled reports whether the file system's clock had surely ticked between one of its times and now.
// One that counts fractions of a second ticks at least every 16 ms.
func settled(then, now time.Time) bool {
	margin := 2 * time.Second
	if then.Nanosecond() != 0 {
		margin = 50 * time.Millisecond
	}
	return !then.IsZero() && now.Sub(then) > margin
}

// version is a path's state at one time.
type version struct {
	stamp
	data    []byte // nil if absent or unknown
	unknown bool   // there is something, but it is too big, secret, behind a link or no regular file
	settled bool   // it was read so long after its last change that an equal stamp means equal data
}

// snapshot reads the named files, except those that are unchanged since an earlier snapshot.
func (w *Workspace) snapshot(names []string, earlier map[string]version) map[string]version {
	versions := make(map[string]version, len(names))
	now, room := time.Now(), int64(maxTracked)
	links := linkFinder{w.opts.Dir, map[string]bool{".": false}}
	for _, name := range names {
		file := filepath.Join(w.opts.Dir, name)
		if slices.ContainsFunc(w.opts.Private, func(dir string) bool { _, ok := within(dir, file); return ok }) {
			continue
		}
		stamp, err := stampOf(file)
		v := version{stamp: stamp, settled: settled(time.Unix(0, stamp.changed), now)}
		switch old := earlier[name]; {
		case links.onWayTo(name): // what lies there is another file
			v = version{unknown: true}
		case isAbsent(err):
		case old.settled && old.stamp == stamp && !old.unknown:
			v = old
		case err != nil || !stamp.regular || stamp.size > min(maxTrackedFile, room) || permissions.SecretName(file):
			v.unknown = true
		default:
			v.data, err = os.ReadFile(file)
			v.unknown = err != nil
		}
		room -= int64(len(v.data))
		versions[name] = v
	}
	return versions
}

// linkFinder spots the paths that git still lists after a link has taken the place of their folder.
type linkFinder struct {
	root   string
	linked map[string]bool // by folder
}

func (f linkFinder) onWayTo(name string) bool {
	dir := path.Dir(name)
	if _, known := f.linked[dir]; !known {
		info, err := os.Lstat(filepath.Join(f.root, dir))
		f.linked[dir] = err == nil && info.Mode()&fs.ModeSymlink != 0 || f.onWayTo(dir)
	}
	return f.linked[dir]
}
