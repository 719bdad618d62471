package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"go.uber.org/zap"

	"cairn/agent/model"
	"cairn/agent/workspace"
)

// present projects entries of the transcript into updates, for live turns and replays alike. Past
// entries include the messages that a live user has typed, or seen streamed.
func (t *Thread) present(ctx context.Context, entries []entry, past bool, show func(Update)) {
	const atOnce = 128 // bounds the memory for file versions
	for chunk := range slices.Chunk(entries, atOnce) {
		blobs := t.blobsOf(ctx, chunk, past)
		for _, e := range chunk {
			switch e := e.(type) {
			case *prompted:
				if past || t.parent != nil {
					show(UserMessage{ID: e.ID, Blocks: mapped(e.Blocks, func(b shownBlock) Block { return b.withImage(blobs) })})
				}
			case *replied:
				for _, part := range e.Message.Parts {
					if past && part.Text != "" {
						show(Text{ID: e.ID, Text: part.Text, Thought: part.Kind == model.Thought})
					}
				}
			case *call:
				t.presentCall(ctx, e, blobs, past, show)
			case Update:
				show(e)
			}
		}
	}
}

func (t *Thread) presentCall(ctx context.Context, c *call, blobs map[string][]byte, past bool, show func(Update)) {
	card := t.cardOf(c, blobs)
	if card.Kind == KindPlan {
		if card.Status != StatusFailed && c.asked == nil {
			return // it shows as the plan
		}
		card.Kind = ""
	}
	if past && c.started != nil && c.started.Child != "" && t.view.replaying.Load() {
		t.replayChild(ctx, c, card)
	}
	show(card)
}

func (b shownBlock) withImage(blobs map[string][]byte) Block {
	if data := blobs[b.Blob]; data != nil {
		b.Image = &Image{MIME: b.MIME, Data: data}
	} else if b.Blob != "" {
		b.Text = "[image]"
	}
	return b.Block
}

// diffs returns the changes that a call's card shows.
func (c *call) diffs() []change {
	switch {
	case c.started != nil && len(c.started.Changes) == 0:
		return nil // what a command or a sub-agent changed is not its card's to show
	case c.finished != nil && len(c.finished.Changes) > 0:
		return c.finished.Changes
	case c.started != nil:
		return c.started.Changes
	case c.asked != nil:
		return c.asked.Changes
	}
	return nil
}

func (t *Thread) blobsOf(ctx context.Context, entries []entry, past bool) map[string][]byte {
	var hashes []string
	for _, e := range entries {
		switch e := e.(type) {
		case *prompted:
			hashes = append(hashes, mapped(e.Blocks, func(b shownBlock) string { return b.Blob })...)
		case *call:
			shown := slices.DeleteFunc(slices.Clone(e.diffs()), func(c change) bool { return past && c.Large })
			hashes = append(hashes, versionsOf(shown)...)
			if e.finished != nil {
				hashes = append(hashes, mapped(e.finished.Images, func(p model.Part) string { return p.Blob })...)
			}
		}
	}
	blobs, err := t.log.blobs(ctx, hashes...)
	if err != nil {
		t.agent.Log.Warn("diffs and images are left out", zap.Error(err))
	}
	return blobs
}

func (t *Thread) cardOf(c *call, blobs map[string][]byte) Card {
	const mostText = 8_000
	card := Card{ID: c.ID, Label: c.label, Tool: c.Name, Status: StatusPending, Diffs: t.diffsOf(c.diffs(), blobs)}
	card.Locations = mapped(c.label.Locations, func(l Location) Location { return Location{Path: t.abs(l.Path), Line: l.Line} })
	done := c.finished
	if done == nil {
		if c.started != nil || (c.answered != nil && c.answered.Allowed) {
			card.Status = StatusRunning
		}
		return card
	}
	card.Status, card.Exit = StatusCompleted, done.Exit
	if done.Outcome != "" || (done.Exit != nil && *done.Exit != 0) {
		card.Status = StatusFailed
	}
	text := cmp.Or(done.withSecrets, done.Text)
	switch {
	case done.Outcome == outcomeRejected:
		card.Text = "Rejected, so it did not run." // the rest is addressed to the model
	case c.label.Kind == KindExecute && c.started != nil && done.Outcome != outcomeNotRun:
		var status string
		if card.Output, status = cutStatus(text); done.Outcome == outcomeUnknown {
			card.Text = "Interrupted, outcome unknown."
		} else if done.Exit == nil {
			card.Text = status
		}
	default:
		card.Text = shorten(text, mostText, "")
	}
	for _, image := range done.Images {
		if data := blobs[image.Blob]; data != nil {
			card.Images = append(card.Images, Image{MIME: image.MIME, Data: data})
		}
	}
	return card
}

// cutStatus parts a command's output from the line in brackets that ends its result. Any other
// result says why the command could not start.
func cutStatus(result string) (output, status string) {
	i := strings.LastIndexByte(result, '\n') + 1
	if status, ok := strings.CutPrefix(result[i:], "["); ok {
		return result[:i], strings.TrimSuffix(status, "]")
	}
	return "", result
}

// diffsOf returns the changes whose versions are at hand, and are text.
func (t *Thread) diffsOf(changes []change, blobs map[string][]byte) []Diff {
	if len(changes) == 0 {
		return nil
	}
	keys := t.keys()
	side := func(hash string) (*string, bool) {
		data, ok := blobs[hash]
		if hash == "" || !ok {
			return nil, ok
		}
		text, ok := workspace.Decode(data)
		return new(model.Redact(text, keys)), ok
	}
	var diffs []Diff
	for _, c := range changes {
		before, hasBefore := side(c.Before)
		after, hasAfter := side(c.After)
		if hasBefore && hasAfter {
			diffs = append(diffs, Diff{Path: t.abs(c.Path), Before: before, After: after})
		}
	}
	return diffs
}

// openCard returns the card of a call that is under way.
func (t *Thread) openCard(ctx context.Context, id string) Card {
	open := read(t.log, (*state).openCalls)
	c := &open[slices.IndexFunc(open, func(c call) bool { return c.ID == id })]
	card := t.cardOf(c, t.blobsOf(ctx, []entry{c}, false))
	if card.Kind == KindPlan {
		card.Kind = ""
	}
	return card
}
