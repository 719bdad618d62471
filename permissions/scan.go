package permissions

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// dependencyFolders hold installed packages: many files, and none of the user's secrets.
const dependencyFolders = "node_modules site-packages __pycache__"

// A landmark is an entry that matters when a whole folder is read or opened to the sandbox.
type landmark struct {
	path string
	kind landmarkKind
}

type landmarkKind int

const (
	secretFile landmarkKind = iota
	link
	socket
	control // .git or cairn's settings
	oddName // one that a shell or xargs would split, or a program take for an option
)

// A listing is what one folder held when it had that modification time.
type listing struct {
	modified  time.Time // zero if it was too recent to go by
	folders   []string  // sorted
	landmarks []landmark
}

// listings makes a repeated scan cost one stat for each folder, however many files there are.
var listings sync.Map // folder -> *listing

// scan returns the landmarks below a resolved path. It follows no links.
func scan(dir string) []landmark {
	var found []landmark
	for level := []string{dir}; len(level) > 0; {
		entries := listAll(level)
		level = nil
		for _, entry := range entries {
			level, found = append(level, entry.folders...), append(found, entry.landmarks...)
		}
	}
	return found
}

// listAll lists folders, in parallel if there are many.
func listAll(dirs []string) []*listing {
	const batch = 128
	entries := make([]*listing, len(dirs))
	var group sync.WaitGroup
	for start := 0; start < len(dirs); start += batch {
		work := func() {
			for i := start; i < min(start+batch, len(dirs)); i++ {
				entries[i] = list(dirs[i])
			}
		}
		if start+batch < len(dirs) {
			group.Go(work)
		} else {
			work()
		}
	}
	group.Wait()
	return entries
}

func list(dir string) *listing {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		forget(dir)
		return &listing{}
	}
	cached, _ := listings.Load(dir)
	known, _ := cached.(*listing)
	if known != nil && known.modified.Equal(info.ModTime()) {
		return known
	}
	fresh := &listing{}
	if settled(info.ModTime()) {
		fresh.modified = info.ModTime()
	}
	entries, _ := os.ReadDir(dir) // what cairn cannot list, a command cannot either
	for _, entry := range entries {
		fresh.add(strings.TrimSuffix(dir, separator)+separator+entry.Name(), entry)
	}
	if known != nil {
		for _, folder := range known.folders {
			if _, still := slices.BinarySearch(fresh.folders, folder); !still {
				forget(folder)
			}
		}
	}
	listings.Store(dir, fresh)
	return fresh
}

// forget drops the listings of a folder that is gone, which no scan would come by again.
func forget(dir string) {
	if cached, ok := listings.LoadAndDelete(dir); ok {
		for _, folder := range cached.(*listing).folders {
			forget(folder)
		}
	}
}

// settled reports whether a further change would show as a new time. File systems count time in
// ticks of milliseconds, and old ones in seconds.
func settled(modified time.Time) bool {
	tick := 20 * time.Millisecond
	if modified.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return time.Since(modified).Abs() > tick
}

func (l *listing) add(path string, entry fs.DirEntry) {
	name := entry.Name()
	mark := func(kind landmarkKind) { l.landmarks = append(l.landmarks, landmark{path, kind}) }
	if listed(controlNames, plainName(name)) {
		mark(control)
	}
	switch {
	case entry.Type()&fs.ModeSymlink != 0:
		mark(link)
	case entry.Type()&fs.ModeSocket != 0:
		mark(socket)
	case entry.IsDir():
		if name != ".git" && !listed(dependencyFolders, name) {
			l.folders = append(l.folders, path)
		}
	case SecretName(path):
		mark(secretFile)
	case strings.HasPrefix(name, "-") || strings.ContainsAny(path, " \t\n"):
		mark(oddName)
	}
}
