package workspace

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"io"
	"sync"
)

// endMark is put into a command's pipe when its shell has ended. The end of the pipe cannot tell
// that all the shell's output has been read, as something that it left running may keep the pipe
// open. Nor can a pause, on a busy machine.
var endMark = []byte("\x00" + rand.Text())

var readBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// collect reads the command's output to its end.
func (p *Process) collect(pipe io.Reader, keys *redactor) {
	defer close(p.drained)
	catchUp := sync.OnceFunc(func() { close(p.caughtUp) })
	defer catchUp()
	keep := func(text []byte) {
		p.spool.saveStart(text) // first, so that what the user has seen survives a crash
		p.out.write(text)
	}
	buf := readBuffers.Get().(*[64 << 10]byte)
	defer readBuffers.Put(buf)
	pieces := bufio.NewScanner(pipe)
	pieces.Buffer(buf[:], len(buf))
	pieces.Split(splitAtMark)
	for pieces.Scan() {
		if bytes.Equal(pieces.Bytes(), endMark) {
			keep(keys.flush())
			catchUp()
		} else {
			keep(keys.pass(pieces.Bytes()))
		}
	}
	keep(keys.flush())
}

// splitAtMark yields output as it comes, and the mark as a piece of its own.
func splitAtMark(data []byte, atEOF bool) (int, []byte, error) {
	n := bytes.Index(data, endMark)
	switch {
	case n == 0:
		n = len(endMark)
	case n < 0 && atEOF:
		n = len(data)
	case n < 0:
		n = len(data) - begun(data, endMark)
	}
	if n == 0 {
		return 0, nil, nil
	}
	return n, data[:n], nil
}
