package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"

	"cairn/e2e/fakemodel"
)

// hugeFiles works on a file of many lines, and on one of a single line.
func hugeFiles(b *bench) {
	if b.database != "" {
		return // nothing of them is stored
	}
	const end = "and the needle at its end"
	megabytes := max(17, 2*b.n.large) // past the limit for editing
	count := megabytes * 1e6 / len(line)
	for _, f := range []struct {
		kind, unit string
		last       object // reads its end
	}{
		{"lines", line, object{"offset": count + 1}},
		{"one line", strings.Replace(line, "\n", " ", 1), object{"column": count*len(line) + 1}},
	} {
		path := filepath.Join(b.dir, "huge.txt")
		command(b.dir, "sh", "-c", `yes "$0" | tr '\n' "$1" | head -c $2 >huge.txt; printf "$3" >>huge.txt; sync huge.txt`,
			strings.TrimSpace(f.unit), f.unit[len(line)-1:], fmt.Sprint(count*len(line)), end)
		f.last["path"] = path
		row := func(job string) string { return fmt.Sprintf("%s MB in %s: %s", number(megabytes), f.kind, job) }
		b.strain(row("read its start"), callFor(calls(b.read(path)), "Continue with read_file"))
		b.strain(row("read its end"), callFor(calls(fakemodel.NewCall("read_file", f.last)), end))
		b.strain(row("grep"), callFor(calls(b.grep("the ne+dle")), end))
		b.strain(row("mention it"), promptWith(object{"type": "resource_link", "uri": "file://" + path, "name": "huge.txt"}, "Continue with read_file"))
		b.strain(row("edit it, refused"), callFor(b.edit(path, end, "gone"), "16 MiB"))
		b.strain(row("write over it, refused"), callFor(calls(tool("write_file", "path", "content", "gone")(path)), "16 MiB"))
		b.strain(row("append by a command, and `/undo`"), appendAndUndo)
	}
}

func appendAndUndo(t *thread) float64 {
	took := t.step(calls(t.shell("echo more >> huge.txt")), "Exit code 0") + t.undoFiles()
	t.sees("`huge.txt`, changed by")
	return took
}

// hugeInput comes from commands, the editor, an MCP server and the model.
func hugeInput(b *bench) {
	printed, frame := b.n.large*1e6, b.n.large*50e3
	flood := func(filter string) func(*thread) float64 {
		return callFor(calls(b.shell(fmt.Sprintf("yes a line of ordinary length |%s head -c %d; echo that  was all", filter, printed))), "that was all")
	}
	b.strain(fmt.Sprintf("a command prints %s MB", number(b.n.large)), flood(""))
	b.strain("the same in one line", flood(` tr '\n' ' ' |`))

	row := func(what string) string { return fmt.Sprintf("a frame of %d MB: %s", frame/1e6, what) }
	text := lines(frame*len(line)/(len(line)+1)) + "the last words"
	b.strain(row("a prompt's text"), promptWith(object{"type": "text", "text": text}, "the last words"))
	b.strain(row("an embedded resource"), promptWith(object{"type": "resource", "resource": object{"uri": "note://huge", "text": text}}, "the last words"))
	b.strain(row("an image"), promptWith(object{"type": "image", "mimeType": "image/png", "data": base64.StdEncoding.EncodeToString(noise(frame * 3 / 4))}, "image/"))
	b.useMCP()
	b.strain(row("an MCP result"), callFor(mcpCall(object{"size": frame * 16 / 17}), "the end"))
}

// lines returns at most size bytes of text.
func lines(size int) string { return strings.Repeat(line, size/len(line)) }

// noise returns a PNG of about the size.
func noise(size int) []byte {
	side := int(math.Sqrt(float64(size / 4)))
	picture := image.NewNRGBA(image.Rect(0, 0, side, side))
	must(rand.NewChaCha8([32]byte{}).Read(picture.Pix))
	var out bytes.Buffer
	check((&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&out, picture))
	return out.Bytes()
}
