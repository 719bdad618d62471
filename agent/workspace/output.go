package workspace

import (
	"fmt"
	"sync"
)

// maxOutput is how much of one command's output is kept: half from its start, half from its end.
const maxOutput = 16 << 20

const outputHalf = maxOutput/2 - 1024 // leaves room for the lines that cairn adds

// output keeps the start and the end of what a command prints.
type output struct {
	mu    sync.Mutex
	buf   []byte // the start, then a ring that holds the end
	total int64
}

// slot returns where a position of the output is kept.
func slot(pos int64) int {
	if pos < outputHalf {
		return int(pos)
	}
	return outputHalf + int(pos%outputHalf)
}

func (o *output) write(p []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(p) > 0 {
		n := min(len(p), 2*outputHalf-len(o.buf))
		if n > 0 {
			o.buf = append(o.buf, p[:n]...)
		} else {
			n = copy(o.buf[slot(o.total):], p)
		}
		o.total += int64(n)
		p = p[n:]
	}
}

// since returns the output from a position on, and the position after it. Of more than head+tail
// bytes it leaves out the middle. Neither may exceed outputHalf.
func (o *output) since(from int64, head, tail int) (text []byte, next int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.buf == nil {
		return nil, o.total
	}
	headEnd := min(from+int64(head), o.total)
	if o.total > 2*outputHalf && from < o.total-outputHalf {
		headEnd = min(headEnd, max(from, outputHalf)) // the ring has overwritten what followed
	}
	tailStart := max(headEnd, o.total-int64(tail))
	text = make([]byte, 0, headEnd-from+o.total-tailStart+64)
	text = o.appendRange(text, from, headEnd)
	if tailStart > headEnd {
		text = fmt.Appendf(text, "\n[… %s of output left out …]\n", Size(tailStart-headEnd))
	}
	return o.appendRange(text, tailStart, o.total), o.total
}

// drop frees output that is complete, and that nobody will ask for again.
func (o *output) drop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.buf = nil
}

func (o *output) appendRange(dst []byte, from, to int64) []byte {
	for from < to {
		part := o.buf[slot(from):]
		part = part[:min(int64(len(part)), to-from)]
		dst = append(dst, part...)
		from += int64(len(part))
	}
	return dst
}
