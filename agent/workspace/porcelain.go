package workspace

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// status is what git says of the thread's folder. Paths are relative to that, with slashes.
type status struct {
	head      string          // empty before the first commit
	dirty     []string        // whatever differs from head, staged or not
	untracked map[string]bool // those of dirty that are not in the index
	ignored   []string        // a folder ends in a slash
}

// parseStatus reads `git status --porcelain=v2 -z --no-renames`. The prefix is the folder's own path
// in the repository, which git puts before every name.
func parseStatus(out []byte, prefix string) status {
	s := status{untracked: map[string]bool{}}
	fieldsBeforePath := map[byte]int{'1': 8, 'u': 10, '?': 1, '!': 1}
	for _, record := range records(out) {
		if head, ok := strings.CutPrefix(record, "# branch.oid "); ok && head != "(initial)" {
			s.head = head
		}
		n := fieldsBeforePath[record[0]]
		fields := strings.SplitN(record, " ", n+1)
		path, inside := strings.CutPrefix(fields[len(fields)-1], prefix)
		switch {
		case n == 0 || len(fields) <= n || !inside || path == "":
		case record[0] == '!':
			s.ignored = append(s.ignored, path)
		case record[0] == '?':
			s.untracked[path] = true
			fallthrough
		default:
			s.dirty = append(s.dirty, path)
		}
	}
	return s
}

func records(out []byte) []string {
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}

// indexEntry describes a file as git last saw it.
type indexEntry struct {
	mode, blob string
	size       int64 // in the working tree, so after any conversion; 0 if git has not looked
	watched    bool  // false if git is told to overlook the file, as in a sparse checkout
}

// parseEntries reads `git ls-files -z -v --stage --debug`. An entry is "H 100644 BLOB 0\tPATH\0" and
// lines of details that end with "size: 12\tflags: 0\n".
func parseEntries(out []byte) (map[string]indexEntry, error) {
	entries := map[string]indexEntry{}
	for rest := string(out); rest != ""; {
		var header, path, size string
		header, rest, _ = strings.Cut(rest, "\t")
		path, rest, _ = strings.Cut(rest, "\x00")
		_, rest, _ = strings.Cut(rest, "size: ")
		size, rest, _ = strings.Cut(rest, "\t")
		_, rest, _ = strings.Cut(rest, "\n")
		fields := strings.Fields(header)
		n, err := strconv.ParseUint(size, 10, 32)
		if len(fields) != 4 || err != nil {
			return nil, fmt.Errorf("git ls-files: unexpected entry for %q", path)
		}
		entries[path] = indexEntry{mode: fields[1], blob: fields[2], size: int64(n), watched: fields[0] == "H"}
	}
	return entries, nil
}

// parseBlobs reads `git cat-file --batch` to its end, and keeps what fits the limits of tracking. The
// index cannot vouch for that: its sizes wrap at 4 GiB, and may be missing.
func parseBlobs(out io.Reader) map[string][]byte {
	blobs, room := map[string][]byte{}, uint(maxTracked)
	for r := bufio.NewReader(out); ; {
		header, err := r.ReadString('\n')
		if err != nil {
			return blobs
		}
		var name string
		var size uint
		if _, err := fmt.Sscanf(header, "%s blob %d", &name, &size); err != nil {
			continue // a missing object, or the line ending after a blob
		}
		if size > min(maxTrackedFile, room) {
			_, _ = r.Discard(int(size)) // the next read meets any error again
			continue
		}
		data := make([]byte, size)
		if _, err := io.ReadFull(r, data); err == nil {
			blobs[name], room = data, room-size
		}
	}
}
