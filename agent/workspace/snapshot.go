package workspace

import (
	"io/fs"
	"os"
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

// settledBy reports whether the file system's clock had surely ticked between the change and now.
// One that counts fractions of a second ticks at least every 16 ms.
func (s stamp) settledBy(now time.Time) bool {
	margin := 2 * time.Second
	if s.changed%int64(time.Second) != 0 {
		margin = 50 * time.Millisecond
	}
	return now.Sub(time.Unix(0, s.changed)) > margin
}

// version is a path's state at one time.
type version struct {
	stamp
	data    []byte // nil if absent or unknown
	unknown bool   // there is something, but it is too big, secret or no regular file
	settled bool   // it was read so long after its last change that an equal stamp means equal data
}

// snapshot reads the named files, except those that are unchanged since an earlier snapshot.
func (w *Workspace) snapshot(names []string, earlier map[string]version) map[string]version {
	versions := make(map[string]version, len(names))
	now, room := time.Now(), int64(maxTracked)
	for _, name := range names {
		file := filepath.Join(w.opts.Dir, name)
		if slices.ContainsFunc(w.opts.Private, func(dir string) bool { _, ok := within(dir, file); return ok }) {
			continue
		}
		stamp, err := stampOf(file)
		v := version{stamp: stamp, settled: stamp.settledBy(now)}
		switch old := earlier[name]; {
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
