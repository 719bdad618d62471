package workspace

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func textOf(most int, pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, most), func(s []string) string { return strings.Join(s, "") })
}

func TestCleanKeepsTheTextBetweenEscapes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var raw, want string
		for _, word := range rapid.SliceOf(textOf(3, "a", "[m", "é", "\t", "\n")).Draw(t, "words") {
			raw += word + rapid.SampledFrom([]string{"", "\x1b[1;31m", "\x1b[?25l", "\x1b(B", "\x1b]0;title\a", "\x1b]8;;x\x1b\\", "\x00", "x\b"}).Draw(t, "noise")
			want += word
		}
		if got := Clean("10%\r20%\x1b[2K\x1b[1Gdone\r\n" + raw); got != "done\n"+want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzClean(f *testing.F) {
	f.Add("\x1b[31mred\x1b]0;t\n\xff\r\b\u009b")
	f.Fuzz(func(t *testing.T, raw string) {
		got := Clean(raw)
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, control) || Clean(got) != got || strings.Count(got, "\n") != strings.Count(raw, "\n") {
			t.Fatalf("got %q", got)
		}
	})
}

func TestPagesAddUpToTheText(t *testing.T) {
	next := regexp.MustCompile(`(?:\n\[Line \d+ is cut|\[Lines \S+ shown)\. Continue with read_file offset=(\d+)(?: column=(\d+))?\.\]$`)
	rapid.Check(t, func(rt *rapid.T) {
		text := textOf(60, "a", "€", "\n", strings.Repeat("é", 150), strings.Repeat("x\n", 900)).Draw(rt, "text")
		span := Span{Lines: rapid.SampledFrom([]int{0, 700}).Draw(rt, "lines"), Bytes: rapid.IntRange(400, 3000).Draw(rt, "bytes")}
		var whole strings.Builder
		for {
			page, err := span.Cut(t.Context(), strings.NewReader(text))
			if err != nil || len(page) > span.Bytes {
				rt.Fatalf("%d bytes, %v", len(page), err)
			}
			note := next.FindStringSubmatch(page)
			if note == nil {
				whole.WriteString(page)
				break
			}
			whole.WriteString(strings.TrimSuffix(page, note[0]))
			span.Line, _ = strconv.Atoi(note[1])
			span.Column, _ = strconv.Atoi(note[2])
		}
		if whole.String() != text {
			rt.Fatalf("got %q", whole.String())
		}
	})
}

func FuzzPage(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00\x00\xd8"), 1, 2, 1, 0)
	f.Add([]byte("\ufeffé\r\n\xff\n\n"), 2, -1, 0, 400)
	f.Fuzz(func(t *testing.T, file []byte, line, column, lines, size int) {
		enc, _ := Sniff(file)
		page, err := Span{line, column, lines, size}.Cut(t.Context(), enc.Reader(bytes.NewReader(file)))
		if err != nil || !utf8.ValidString(page) || page == "" || len(page) > max(2*noteBytes, min(cmp.Or(size, pageBytes), pageBytes)) {
			t.Fatalf("got %q, %v", page, err)
		}
	})
}

// What goes through an editor unchanged must come back as the same bytes.
func FuzzEditorRoundTrip(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00"))
	f.Add([]byte("\ufeffa\r\nb\r\n"))
	f.Add([]byte("\xff\xfe0"))
	f.Add([]byte("\ufeff\ufeff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, buffer, _ := formOf(data)
		buffer = ToLF(buffer)
		data = append([]byte{}, data...)
		text, ok := file{disk: data, data: data, buffer: &buffer}.forEditor(Change{Before: data, After: data})
		if form, _, _ := formOf(data); ok && !bytes.Equal(form.store(text), data) {
			t.Fatalf("it comes back as %q", form.store(text))
		}
	})
}

// FuzzRedactor checks that keys are blanked, and characters kept whole, however the output is split.
func FuzzRedactor(f *testing.F) {
	const key = "sk-sk-secret"
	for _, sizes := range [][]byte{{0}, {1, 4}, {2, 0, 7}, {255}} {
		f.Add("sk-"+key+"€sk-sk- "+key+key+"€ sk-sk-sec", sizes)
	}
	f.Fuzz(func(t *testing.T, text string, sizes []byte) {
		r := newRedactor([]string{key})
		var got []byte
		for i, rest := 0, []byte(text); len(rest) > 0; i++ {
			n := len(rest)
			if len(sizes) > 0 {
				n = min(n, 1+int(sizes[i%len(sizes)]))
			}
			piece := r.pass(rest[:n])
			if utf8.ValidString(text) && !utf8.Valid(piece) {
				t.Fatalf("%q splits a character", piece)
			}
			got, rest = append(got, piece...), rest[n:]
		}
		if got = append(got, r.flush()...); string(got) != strings.ReplaceAll(text, key, "[redacted]") {
			t.Fatalf("got %q", got)
		}
	})
}

func TestOutputKeepsItsStartAndEnd(t *testing.T) {
	var o output
	var all []byte
	for i := range 37 {
		piece := bytes.Repeat([]byte{byte('A' + i)}, 999_983)
		o.write(piece)
		all = append(all, piece...)
	}
	got, _ := o.since(0, outputHalf, outputHalf)
	want := fmt.Appendf(nil, "%s\n[… %s of output left out …]\n%s", all[:outputHalf], Size(int64(len(all)-2*outputHalf)), all[len(all)-outputHalf:])
	if !bytes.Equal(got, want) || len(got) > maxOutput {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}
