package workspace

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
)

// Read returns a page of a file or of a folder's listing, or says what else is at the path. The
// version is that of the whole file, and empty for what cannot be edited.
func (w *Workspace) Read(ctx context.Context, path string, span Span) (text, version string, err error) {
	path = w.Abs(path)
	info, err := os.Stat(path)
	switch {
	case isAbsent(err):
		return "", "", missingError(w.Rel(path))
	case err != nil:
		return "", "", err
	case info.IsDir():
		text, err = list(ctx, path, span)
		return text, "", err
	case !info.Mode().IsRegular():
		return fmt.Sprintf("[%s is %s, which cannot be read as a file.]", w.Rel(path), kindOf(info.Mode())), "", nil
	}

	var content io.Reader
	if info.Size() <= MaxFile {
		data, err := w.Current(ctx, path)
		if err != nil {
			return "", "", err
		}
		content, version = bytes.NewReader(data), Version(data)
	} else {
		f, err := os.Open(path)
		if err != nil {
			return "", "", err
		}
		defer f.Close()
		content = f
	}
	r := bufio.NewReaderSize(content, int(min(max(info.Size(), sniffLen), 256<<10)))
	head, _ := r.Peek(sniffLen) // a short file is fine, and paging meets any other error again
	enc, isText := Sniff(head)
	if !isText {
		kind, limit := binaryKind(head), ""
		if strings.HasPrefix(kind, "image/") && info.Size() > MaxFile {
			limit = " It is over the 16 MiB limit for images; shrink it with a command."
		}
		return fmt.Sprintf("[%s is a binary file (%s, %s).%s]", w.Rel(path), kind, Size(info.Size()), limit), version, nil
	}
	text, err = span.Cut(ctx, enc.Reader(r))
	return text, version, err
}

type missingError string

func (e missingError) Error() string { return string(e) + " does not exist; find it with glob" }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

func binaryKind(head []byte) string {
	for _, magic := range []string{"\x7fELF", "MZ", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return "compiled executable code"
		}
	}
	return http.DetectContentType(head)
}

func list(ctx context.Context, dir string, span Span) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	if len(entries) == 0 {
		return "[The folder is empty.]", nil
	}
	var names bytes.Buffer
	for _, entry := range entries {
		names.WriteString(entry.Name())
		if entry.IsDir() {
			names.WriteByte('/')
		}
		names.WriteByte('\n')
	}
	return span.Cut(ctx, &names)
}
