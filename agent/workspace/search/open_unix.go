//go:build unix

package search

import (
	"errors"
	"io"
	"syscall"
)

// descriptor is a file without os.File's set-up, which costs more system calls than reading most
// source files does.
type descriptor int

func open(path string) (io.ReadCloser, error) {
	fd, err := uninterrupted(func() (int, error) {
		return syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	})
	return descriptor(fd), err
}

// uninterrupted repeats a call that a signal has cut short, as Go's own do on FUSE and network mounts.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

func (d descriptor) Read(p []byte) (int, error) {
	n, err := uninterrupted(func() (int, error) { return syscall.Read(int(d), p) })
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (d descriptor) Close() error { return syscall.Close(int(d)) }
