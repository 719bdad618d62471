package permissions

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	separator = string(filepath.Separator)
	// foldCase is set where file systems ignore letter case by default.
	foldCase = runtime.GOOS == "darwin" || runtime.GOOS == "windows"
	// maxLinks ends a loop of links.
	maxLinks = 40
)

// Resolve returns the file that opening or creating the absolute path would reach. Unlike
// [filepath.EvalSymlinks] it follows a link to a file that does not exist yet.
func Resolve(path string) string {
	volume := filepath.VolumeName(path)
	return resolveIn(volume+separator, path[len(volume):])
}

// resolveNear resolves an absolute path, without looking again at the folders that it shares with
// a resolved one.
func resolveNear(known, path string) string {
	shared := 0
	for i := 0; i <= len(known) && i < len(path); i++ {
		if path[i] == filepath.Separator && (i == len(known) || known[i] == path[i]) {
			shared = i
		}
		if i == len(known) || known[i] != path[i] {
			break
		}
	}
	if path == known {
		return known
	} else if shared <= len(filepath.VolumeName(path)) {
		return Resolve(path)
	}
	return resolveIn(path[:shared], path[shared:])
}

// resolveIn resolves a path relative to a folder that is already resolved. It must not clean the
// path first: "link/.." is the parent of the link's target.
func resolveIn(dir, path string) string {
	path = filepath.FromSlash(path)
	for links := 0; path != ""; {
		var name string
		name, path, _ = strings.Cut(path, separator)
		if name == "" || name == "." {
			continue
		}
		if name == ".." || links == maxLinks || dir == "/proc" { // there, self is not the command
			dir = filepath.Join(dir, name)
			continue
		}
		next := strings.TrimSuffix(dir, separator) + separator + name
		target, err := os.Readlink(next)
		if err != nil {
			dir = next
			continue
		}
		links++
		if volume := filepath.VolumeName(target); filepath.IsAbs(target) {
			dir, target = volume+separator, target[len(volume):]
		}
		path = target + separator + path
	}
	if runtime.GOOS == "windows" {
		return longNames(dir)
	}
	return dir
}

// longNames replaces the short names of Windows, such as GIT~1, in the part of path that exists.
func longNames(path string) string {
	if long, err := filepath.EvalSymlinks(path); err == nil {
		return long
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(longNames(parent), filepath.Base(path))
	}
	return path
}

// below returns path relative to dir, if it is dir (then "") or lies in it. Both must be clean.
func below(dir, path string) (rel string, ok bool) {
	dir = strings.TrimSuffix(dir, separator)
	if len(path) < len(dir) || !samePath(dir, path[:len(dir)]) {
		return "", false
	}
	if len(path) == len(dir) {
		return "", true
	}
	return strings.CutPrefix(path[len(dir):], separator)
}

func samePath(a, b string) bool {
	return a == b || foldCase && strings.EqualFold(a, b)
}

// rooted reports whether a path ignores the current folder. On Windows that is more than
// [filepath.IsAbs] accepts.
func rooted(path string) bool {
	return path != "" && os.IsPathSeparator(path[0]) || filepath.VolumeName(path) != ""
}

// plainName returns a file name as the least exacting file system reads it: Windows ignores case,
// trailing dots and spaces, and a stream name.
func plainName(name string) string {
	if runtime.GOOS == "windows" {
		name, _, _ = strings.Cut(name, ":")
		name = strings.TrimRight(name, ". ")
	}
	return strings.ToLower(name)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
