package workspace

import (
	"time"

	"golang.org/x/sys/unix"
)

// born returns when a file was made, which a rename leaves alone, or else the zero time. Where the
// file system does not keep that, the last status change stands in, as it cannot be earlier.
func born(path string) time.Time {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME|unix.STATX_CTIME, &stat) != nil {
		return time.Time{}
	}
	if stat.Mask&unix.STATX_BTIME == 0 || stat.Btime.Sec == 0 {
		stat.Btime = stat.Ctime
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
}
