package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cairn/e2e/fakemodel"
)

// strain times one job in a new process under the memory cap, and notes that process's peak. The
// job gets a thread whose turn has begun, and must leave it so: the thread has to live on.
func (b *bench) strain(row string, job func(t *thread) float64) {
	b.wrapper = []string{"prlimit", "--data=" + b.n.memoryCap}
	t := b.spawn().newThread()
	defer b.killProcesses()
	t.begin()
	took := job(t)
	b.at("ms")
	b.report(row, took)
	t.end()
	b.at("peak RSS, MiB")
	b.report(row, t.peak())
}

// callFor is a job of one call, whose result must hold want.
func callFor(call fakemodel.Reply, want string) func(*thread) float64 {
	return func(t *thread) float64 { return t.step(call, want) }
}

// promptWith is a job of one prompt, of which the model must learn want.
func promptWith(attached object, want string) func(*thread) float64 {
	return func(t *thread) float64 {
		t.end()
		sent := t.begin(attached)
		t.told(want)
		return ms(t.asking.Arrived.Sub(sent))
	}
}

// hugeFiles works on a file of many lines, and on one of a single line.
func hugeFiles(b *bench) {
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
	took := t.step(calls(t.shell("echo more >> huge.txt")), "Exit code 0")
	t.end()
	sent := t.say("/undo files")
	took += ms(t.stops("end_turn").Sub(sent))
	t.sees("`huge.txt`, changed by")
	t.begin()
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

// limits tries those of the limits that guard memory. The tests have the others.
func limits(b *bench) {
	const mib = 1 << 20
	file := filepath.Join(b.dir, "large.txt")
	writeFile(file, lines(16*mib-100)+"state: before\n")
	b.strain("edit a file of 16 MiB, and `/undo`", func(t *thread) float64 {
		took := t.step(t.edit(file, "state: before", "state: after"), "")
		expectFile(file, "state: after")
		t.end()
		sent := t.say("/undo files")
		took += ms(t.stops("end_turn").Sub(sent))
		expectFile(file, "state: before")
		t.begin()
		return took
	})
	b.strain("replace all its lines", func(t *thread) float64 {
		defer expectFile(file, "a line of unusual length\nstate")
		return t.step(calls(tool("edit_file", "path", "old_string", "ordinary", "new_string", "unusual", "replace_all", true)(file)), "")
	})
	writeFile(file, strings.Repeat("x", 16*mib+1))
	b.strain("edit a file past that", callFor(b.edit(file, "x", "y"), "16 MiB"))
	b.strain("write a file past that", callFor(calls(tool("write_file", "path", "content", lines(16*mib+100))("new.txt")), "16 MiB"))
	check(os.Remove(file))

	b.strain("a command changes 80 MiB of files, of which 64 are kept", callFor(calls(b.shell(
		fmt.Sprintf("for i in $(seq 20); do head -c %d /dev/urandom >$i.bin; done", 4*mib))), "Exit code 0"))
	command(b.dir, "git", "clean", "-fq")
	b.strain("a frame past 64 MiB", func(t *thread) float64 {
		t.end()
		text := strings.Repeat("x", 64*mib)
		sent := time.Now()
		t.say(text)
		defer t.begin()
		return ms(t.refused(t.turn, "64 MiB").Sub(sent))
	})
	b.useMCP()
	b.strain("an MCP result past 64 MiB", callFor(mcpCall(object{"size": 64*mib*16/17 + 100}), "64 MiB"))
}

// unread has the editor stop reading for a while, in which there is a great deal to show.
func unread(b *bench) {
	pause := func(t *thread, reply fakemodel.Reply, row string) (resumed time.Time) {
		t.deaf.Add(1)
		defer t.deaf.Done()
		t.reply(reply)
		time.Sleep(3 * b.n.settle)
		b.at("peak RSS meanwhile, MiB")
		b.report(row, t.peak())
		return time.Now()
	}
	piece, pieces := lines(1000), 20*b.n.large
	row := fmt.Sprintf("catching up with a reply of %d MB", pieces/1000)
	b.strain(row, func(t *thread) float64 {
		resumed := pause(t, fakemodel.Reply{Pieces: slices.Values(slices.Repeat([]string{piece}, pieces))}, row)
		took := t.stops("end_turn").Sub(resumed)
		t.sees(strings.Repeat(piece, pieces))
		t.begin()
		return ms(took)
	})
	row = fmt.Sprintf("catching up with a command that prints %s MB", number(b.n.large))
	b.strain(row, func(t *thread) float64 {
		resumed := pause(t, calls(t.shell(fmt.Sprintf("yes %s | head -c %d; echo that  was all", strings.TrimSpace(line), b.n.large*1e6))), row)
		t.awaitRequest()
		t.told("that was all")
		return ms(time.Since(resumed))
	})
}
