package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cairn/agent/markdown"
	"cairn/agent/model"
	"cairn/agent/workspace"
)

// compose turns a prompt into its event, reading what it mentions.
func (t *Thread) compose(ctx context.Context, in input) (*prompted, error) {
	in, whole := t.shortenWords(in)
	blocks, pin, err := t.expand(ctx, in)
	if err != nil {
		return nil, err
	}
	ev := t.attach(ctx, blocks, false)
	if len(ev.Parts) == 0 {
		return nil, errors.New("the prompt is empty; say what cairn should do")
	}
	ev.Whole = whole
	if ev.Pin = pin; pin != "" {
		ev.Words = wordsOf(in.blocks)
	}
	for _, block := range in.blocks {
		shown := shownBlock{Block: Block{Mention: block.Mention}}
		switch {
		case block.Image != nil:
			shown.MIME, shown.Blob = block.Image.MIME, t.log.keep(block.Image.Data, false)
		case block.Mention == nil:
			shown.Text = block.Text
		case block.Mention.Path == "" && len(block.Text) > maxAttachment:
			t.notify(markdown.Code(t.nameOf(block.Mention)) + " is over 256 KiB, so the model gets only its start and its end. " +
				"To let it read all of it, save it as a file and name that.")
		}
		ev.Blocks = append(ev.Blocks, shown)
	}
	return ev, nil
}

// shortenWords treats a message that no model could read like a long result. It returns the blob
// that has all of it.
func (t *Thread) shortenWords(in input) (shortened input, whole string) {
	// The event holds the words three times, and JSON takes up to six bytes for one.
	const most, shown = 3 << 20, 20_000
	words := wordsOf(in.blocks)
	if len(words) <= most {
		return in, ""
	}
	words = t.clean(words)
	whole = t.log.keep([]byte(words), false)
	t.notify("Your message is over 3 MiB, so the model gets its start and its end, and can read the rest in pages.")
	attached := slices.DeleteFunc(slices.Clone(in.blocks), func(b Block) bool { return b.Mention == nil && b.Image == nil })
	return parseInput(append([]Block{{Text: shortenStored(words, shown, promptName(whole))}}, attached...)), whole
}

// promptName is what read_file calls a shortened message.
func promptName(blob string) string { return fmt.Sprintf("message-%.8s", blob) }

// attach returns the parts for the model: what the blocks mention, and then the user's words, so
// that no attachment displaces the question. If fleeting, it stores nothing.
func (t *Thread) attach(ctx context.Context, blocks []Block, fleeting bool) *prompted {
	ev := &prompted{ID: model.NewCallID(), Words: strings.TrimSpace(wordsOf(blocks)), Seen: map[string]string{}}
	var sent []model.Part
	hasSecrets := false
	add := func(stored, live model.Part) { ev.Parts, sent = append(ev.Parts, stored), append(sent, live) }
	text := func(text string) model.Part { return model.Part{Kind: model.Text, Text: t.clean(text)} }
	policy := t.basePolicy()
	for _, block := range blocks {
		switch m := block.Mention; {
		case block.Image != nil:
			image := model.Part{Kind: model.Image, MIME: block.Image.MIME, Blob: t.log.keep(block.Image.Data, fleeting)}
			add(image, image)
		case m == nil:
		case m.Ambient && (m.Path != "" && policy.Secret(m.Path) || block.Text == "" && m.Bytes == nil && m.Lines[0] == 0):
			open := text(reminder("The user has " + t.nameOf(m) + " open in the editor. It may be unrelated."))
			add(open, open)
		default:
			live := text(attachment(t.nameOf(m), t.contentOf(ctx, block, ev.Seen)))
			if m.Path != "" && policy.Secret(m.Path) {
				add(text(attachment(t.nameOf(m), "[A secret file, whose content is not stored.]")), live)
				delete(ev.Seen, t.rel(m.Path)) // after a restart the model no longer has it
				hasSecrets = true
			} else {
				add(live, live)
			}
		}
	}
	if ev.Words != "" {
		add(text(ev.Words), text(ev.Words))
	}
	if hasSecrets || fleeting {
		ev.withSecrets = sent
	}
	return ev
}

func attachment(name, content string) string {
	return fmt.Sprintf("<attachment name=%q>\n%s\n</attachment>", name, strings.TrimSuffix(content, "\n"))
}

// wordsOf returns the blocks as the user wrote them, with mentions by name.
func wordsOf(blocks []Block) string {
	var b strings.Builder
	for _, block := range blocks {
		switch m := block.Mention; {
		case m == nil:
			b.WriteString(block.Text)
		case !m.Ambient:
			if b.Len() > 0 && !strings.HasSuffix(b.String(), " ") {
				b.WriteByte(' ')
			}
			b.WriteString("@" + cmp.Or(m.Symbol, m.Name, m.Path[strings.LastIndexAny(m.Path, `/\`)+1:], m.URI))
		}
	}
	return b.String()
}

func (t *Thread) nameOf(m *Mention) string {
	name := cmp.Or(m.Name, m.URI)
	if m.Path != "" {
		name = t.rel(m.Path)
	} else if m.Name != "" && !strings.HasPrefix(m.URI, m.Name) {
		name += " (" + m.URI + ")"
	}
	if m.Symbol != "" {
		name += ", symbol " + m.Symbol
	}
	if m.Lines[0] > 0 {
		name += fmt.Sprintf(", lines %d-%d", m.Lines[0], m.Lines[1])
	}
	return name
}

const maxAttachment = 256 << 10

// contentOf returns what a mention stands for, or a note on why that cannot be had.
func (t *Thread) contentOf(ctx context.Context, block Block, seen map[string]string) string {
	m := block.Mention
	switch {
	case m.Path == "":
		return shorten(cmp.Or(block.Text, "[The editor sent no content for this.]"), maxAttachment, "")
	case len(m.Bytes) > 0:
		return shorten(t.selections(ctx, m), maxAttachment, "")
	case block.Text != "" && (m.Lines[0] > 0 || len(block.Text) <= maxAttachment):
		if version, data, err := t.version(ctx, m.Path); err == nil && m.Lines[0] == 0 {
			if text, _ := workspace.Decode(data); workspace.ToLF(text) == block.Text {
				seen[t.rel(m.Path)] = version
			}
		}
		return shorten(block.Text, maxAttachment, "")
	}
	limit := 0
	if m.Lines[0] > 0 {
		limit = m.Lines[1] - m.Lines[0] + 1
	}
	text, version, err := t.ws.Read(ctx, m.Path, workspace.Span{Line: m.Lines[0], Lines: limit})
	if err != nil {
		return "[Could not be read: " + err.Error() + "]"
	}
	if version != "" {
		seen[t.rel(m.Path)] = version
	}
	return text
}

// selections cuts byte ranges out of a file.
func (t *Thread) selections(ctx context.Context, m *Mention) string {
	data, err := t.ws.Current(ctx, m.Path)
	text, ok := workspace.Decode(data)
	if err != nil || data == nil || !ok {
		return "[The selected file could not be read as text.]"
	}
	return strings.Join(mapped(m.Bytes, func(span [2]int) string {
		start := min(max(0, span[0]), len(text))
		end := min(max(start, span[1]), len(text))
		first := 1 + strings.Count(text[:start], "\n")
		last := first + strings.Count(strings.TrimSuffix(text[start:end], "\n"), "\n")
		return fmt.Sprintf("Selected, lines %d-%d:\n%s", first, last, text[start:end])
	}), "\n\n")
}
