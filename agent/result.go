package agent

import (
	"cmp"
	"errors"
	"strings"

	"cairn/agent/model"
)

// StoredPrefix starts the path under which read_file finds the whole of a shortened result.
const StoredPrefix = "output:"

const notStored = "[Not stored, because it may hold the content of a secret file.]"

const unknownOutcome = "[Interrupted, outcome unknown: it may have done all, part or none of its work. " +
	"It was not run again; check before you repeat it.]"

// resultLimit is how many bytes of one result the model gets: about an eighth of a small window.
func (t *Thread) resultLimit() int {
	const least, most = 2_000, 50_000
	if t.client == nil {
		return most
	}
	return max(least, min(most, t.window(t.client)/2))
}

// finish turns what a step returned into its event.
func (t *Thread) finish(s *step, result Result, err error) *finished {
	done := &finished{Call: s.call.ID, Exit: result.Exit, Todos: result.todos, Keep: result.keep}
	if result.Failed {
		done.Outcome = outcomeFailed
	}
	if err != nil {
		done.Outcome, result.Text = outcomeFailed, strings.TrimSpace(result.Text+"\n"+err.Error())
		if refused, ok := errors.AsType[*refusal](err); ok {
			done.Outcome, done.Text = refused.outcome, refused.text
			return done
		}
	}
	for path, version := range result.Seen {
		if done.Seen == nil {
			done.Seen = map[string]string{}
		}
		done.Seen[t.rel(path)] = version
	}
	if s.call.Verdict.Secret || result.Secret {
		done.Text = notStored
		done.withSecrets = shorten(t.clean(result.Text), s.call.Limit, "")
		return done
	}
	t.setText(done, result.Text)
	for _, image := range result.Images {
		done.Images = append(done.Images, t.keepImage(image))
	}
	return done
}

// setText gives a result its text. A long one is shortened, and kept whole in a blob.
func (t *Thread) setText(done *finished, text string) {
	text = t.clean(text)
	done.Text = shortenStored(text, t.resultLimit(), done.Call)
	if len(done.Text) != len(text) {
		done.Whole = t.log.keep([]byte(text), false)
	}
}

// shortenStored shortens a text whose whole is stored under the name.
func shortenStored(text string, limit int, name string) string {
	return shorten(text, limit, "; read_file reads all of it in pages, at path "+StoredPrefix+name)
}

func (t *Thread) clean(text string) string {
	return cmp.Or(model.Redact(strings.ToValidUTF8(text, "\uFFFD"), t.keys()), "(no output)")
}

func (t *Thread) keepImage(image Image) model.Part {
	return model.Part{Kind: model.Image, MIME: image.MIME, Blob: t.log.keep(image.Data, false)}
}
