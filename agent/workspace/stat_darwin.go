package workspace

import (
	"time"

	"golang.org/x/sys/unix"
)

// born returns when a file was made, or else the zero time. A copy that is given its original's
// modification time counts as that old.
func born(path string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Btim.Sec <= 0 {
		return time.Time{}
	}
	return time.Unix(stat.Btim.Unix())
}
