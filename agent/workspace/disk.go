package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"cairn/permissions"
)

// MaxFile is the size of the largest file that is held in memory, and so can be edited.
const MaxFile = 16 << 20

// ErrTooBig reports a file that can be read in pages and searched, but not edited.
var ErrTooBig = errors.New("over the 16 MiB limit for editing; use a command")

// readDisk returns a regular file's content, or nil if there is none.
func readDisk(path string) ([]byte, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case isAbsent(err):
		return nil, nil, nil
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular(): // opening a FIFO would block
		return nil, nil, fmt.Errorf("%s is %s, not a file", path, kindOf(info.Mode()))
	case info.Size() > MaxFile:
		return nil, nil, fmt.Errorf("%s is %s, %w", path, Size(info.Size()), ErrTooBig)
	}
	data, err := os.ReadFile(path)
	return data, info, err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// same is bytes.Equal, except that an absent file differs from an empty one.
func same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// writeDisk replaces a file's content, keeping its mode, owner and links. The mode applies to a new file.
func writeDisk(path string, data []byte, mode fs.FileMode) error {
	path = permissions.Resolve(path)
	// A rename would replace a read-only file too, so see first whether it may be written.
	old, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		return replace(path, data, cmp.Or(mode.Perm(), 0o666), nil)
	}
	if err != nil {
		return err
	}
	info, err := old.Stat()
	if err == nil && hardLinked(old, info) {
		return errors.Join(overwrite(old, info.Size(), data), old.Close())
	}
	if err := errors.Join(err, old.Close()); err != nil {
		return err
	}
	return replace(path, data, 0o600, info)
}

// replace writes beside the file and renames, so that it is always wholly old or wholly new.
func replace(path string, data []byte, mode fs.FileMode, old fs.FileInfo) error {
	// The name depends only on the write, so that redoing it after a crash clears what was left.
	name := Version([]byte(filepath.Base(path) + Version(data)))
	temp := filepath.Join(filepath.Dir(path), ".cairn-"+name[:16]+".tmp")
	_ = os.Remove(temp)
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if old != nil {
		keepOwner(f, old)
		_ = f.Chmod(old.Mode()) // fails only on file systems that have no modes
	}
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

// overwrite writes in place. It claims any new space first, so that a full disk changes nothing.
func overwrite(f *os.File, size int64, data []byte) error {
	kept := min(size, int64(len(data)))
	if _, err := f.WriteAt(data[kept:], kept); err != nil {
		return errors.Join(err, f.Truncate(size))
	}
	if _, err := f.WriteAt(data[:kept], 0); err != nil {
		return err
	}
	return errors.Join(f.Truncate(int64(len(data))), f.Sync())
}

func kindOf(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "a folder"
	case mode&fs.ModeNamedPipe != 0:
		return "a named pipe (FIFO)"
	case mode&fs.ModeSocket != 0:
		return "a socket"
	default:
		return "a device"
	}
}

// Size formats a number of bytes.
func Size(n int64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if scale := int64(1) << (30 - 10*i); n >= scale {
			return fmt.Sprintf("%.1f %s", float64(n)/float64(scale), unit)
		}
	}
	return fmt.Sprintf("%d bytes", n)
}
