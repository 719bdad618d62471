package permissions

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/gofrs/flock"
)

// holdFolder makes sure that a folder exists, since the sandbox can protect only what does. Release
// removes it if it is empty and no other command holds it: that would lift the other's protection.
func holdFolder(dir string) (release func()) {
	for {
		if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return func() {} // a command cannot make it either
		}
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			return func() {}
		}
		lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
		if err := lock.RLock(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return func() {} // without locks, nobody removes it
		}
		held, _ := lock.Stat()
		if now, _ := os.Lstat(dir); lock.RLocked() && os.SameFile(held, now) {
			return func() {
				if alone, _ := lock.TryLock(); alone {
					_ = syscall.Rmdir(dir)
				}
				_ = lock.Close()
			}
		}
		_ = lock.Close() // its last holder has just removed it
	}
}
