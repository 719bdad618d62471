package workspace

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Each target checks that any name or content comes back from git's format, and that no output,
// however broken, causes a panic.

func FuzzStatus(f *testing.F) {
	f.Add("a b\n\"\xff", "sub/", []byte("1 .M\x00# branch.oid\x00?"))
	f.Add("? x", "", []byte("u UU\x00! \x00"))
	f.Fuzz(func(t *testing.T, name, prefix string, noise []byte) {
		if s := parseStatus(noise, prefix); slices.Contains(s.dirty, "") || slices.Contains(s.ignored, "") {
			t.Fatalf("an empty path in %+v", s)
		}
		if name == "" || strings.Contains(prefix+name, "\x00") {
			return
		}
		s := parseStatus(fmt.Appendf(nil, "# branch.oid abc\x001 .M N... 100644 100644 100644 h i %[1]s\x00"+
			"u UU N... 100644 100644 100644 100644 a b c %[1]s\x00? %[1]s\x00! %[1]s\x00", prefix+name), prefix)
		if s.head != "abc" || !slices.Equal(s.dirty, []string{name, name, name}) || !s.untracked[name] || !slices.Equal(s.ignored, []string{name}) {
			t.Fatalf("got %+v", s)
		}
	})
}

func FuzzIndexEntries(f *testing.F) {
	f.Add("a\tsize: 1\t\n", uint32(12), []byte("H 1 2 3\tp\x00size: -1\t\n"))
	f.Fuzz(func(t *testing.T, name string, size uint32, noise []byte) {
		_, _ = parseEntries(noise)
		if strings.Contains(name, "\x00") {
			return
		}
		entry := fmt.Sprintf("H 100755 abc 0\t%s\x00  ctime: 1:2\n  uid: 0\tgid: 0\n  size: %d\tflags: 0\n", name, size)
		entries, err := parseEntries([]byte(entry + entry))
		if want := (indexEntry{"100755", "abc", int64(size), true}); err != nil || len(entries) != 1 || entries[name] != want {
			t.Fatalf("got %+v, %v", entries, err)
		}
	})
}

func FuzzBlobs(f *testing.F) {
	f.Add([]byte("b blob 1\nx\n"))
	f.Add([]byte("a blob 18446744073709551615\n"))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		parseBlobs(bytes.NewReader(data))
		blobs := parseBlobs(bytes.NewReader(fmt.Appendf(nil, "a blob %d\n%s\nb missing\nc blob 1\nx\n", len(data), data)))
		if len(blobs) != 2 || blobs["a"] == nil || !bytes.Equal(blobs["a"], data) || string(blobs["c"]) != "x" {
			t.Fatalf("got %q", blobs)
		}
	})
}
