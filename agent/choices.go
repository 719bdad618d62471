package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"cairn/agent/model"
	"cairn/permissions"
)

// ErrBadChoice is wrapped by the error for a setting or value that does not exist.
var ErrBadChoice = errors.New("no such choice")

// defaultThinking leaves the thinking level to the provider.
const defaultThinking = "default"

func (e chosen) thinking() string {
	if e.Thinking == defaultThinking {
		return ""
	}
	return e.Thinking
}

// choices returns what is in force: what the user picked, else what the settings say.
func (t *Thread) choices() chosen {
	logged := read(t.root.log, func(s *state) chosen { return s.chosen })
	now := t.setup.Load()
	if logged.User != t.agent.User {
		logged.Mode = ""
		if logged.Model != "" && !t.reaches(logged.Model) {
			logged.Model = ""
		}
	}
	t.mu.Lock()
	picked := t.picked
	t.mu.Unlock()
	picked.Model = cmp.Or(t.profile.Model, picked.Model)
	return picked.over(logged.over(chosen{
		Mode: cmp.Or(now.Mode, permissions.ModeAsk), Model: now.Model, Thinking: cmp.Or(now.Thinking, defaultThinking),
	}))
}

// reaches reports whether the user's own settings and keys offer the model.
func (s *session) reaches(name string) bool {
	models := s.setup.Load().Models
	return models != nil && slices.ContainsFunc(models.Known(), func(info model.Info) bool { return info.Name == name })
}

func (t *Thread) mode() permissions.Mode {
	if t.readOnly {
		return permissions.ModePlan
	}
	return t.choices().Mode
}

// Choices returns the thread's settings and their alternatives.
func (t *Thread) Choices() []Choice {
	now := t.choices()
	choices := []Choice{{ID: "mode", Name: "Mode", Current: string(now.Mode), Values: mapped(permissions.Modes, func(m permissions.Mode) Value {
		return Value{ID: string(m), Name: capitalized(string(m)), Doc: m.Doc()}
	})}}
	if models := t.setup.Load().Models; models != nil {
		known := slices.Clone(models.Known())
		if client, err := models.Open(now.Model); err == nil {
			now.Model = client.Info().Name
		}
		if !slices.ContainsFunc(known, func(info model.Info) bool { return info.Name == now.Model }) {
			known = slices.Insert(known, 0, model.Info{Name: now.Model})
		}
		if now.Model != "" {
			choices = append(choices, Choice{ID: "model", Name: "Model", Current: now.Model, Values: modelValues(known)})
		}
	}
	levels := append([]string{defaultThinking}, model.ThinkingLevels...)
	return append(choices, Choice{ID: "thinking", Name: "Thinking", Current: now.Thinking, Values: mapped(levels, func(level string) Value {
		return Value{ID: level, Name: "Thinking: " + level}
	})})
}

// modelValues names each model's provider where there are several, which may offer the same ones.
func modelValues(known []model.Info) []Value {
	provider := func(info model.Info) string {
		name, _, _ := strings.Cut(info.Name, "/")
		return name
	}
	several := slices.ContainsFunc(known, func(info model.Info) bool { return provider(info) != provider(known[0]) })
	return mapped(known, func(info model.Info) Value {
		name := cmp.Or(info.Title, info.Name)
		if several && info.Title != "" {
			name += " (" + provider(info) + ")"
		}
		return Value{ID: info.Name, Name: name, Doc: info.Name}
	})
}

func (s *session) showChoices() {
	s.choosing.Lock()
	defer s.choosing.Unlock()
	s.view.showNow(Choices{All: s.root.Choices()})
}

// Set changes a choice, from the next call on. It shows nothing.
func (t *Thread) Set(ctx context.Context, id, value string) error {
	var pick chosen
	var err error
	switch models := t.setup.Load().Models; {
	case id == "mode":
		pick.Mode, err = permissions.ParseMode(value)
	case id == "model" && models != nil && value != "":
		pick.Model = value
		_, err = models.Open(value)
	case id == "thinking" && (value == defaultThinking || slices.Contains(model.ThinkingLevels, value)):
		pick.Thinking = value
	default:
		err = fmt.Errorf("%q cannot be %q; pick one of the offered values", id, value)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadChoice, err)
	}
	t.pick(pick)
	if err := t.amend(ctx, t.recordChoices); err != nil {
		t.agent.Log.Info("a choice will be saved with the next turn", zap.Error(err))
	}
	return nil
}

func (t *Thread) pick(pick chosen) {
	t.choosing.Lock()
	defer t.choosing.Unlock()
	was := t.mode()
	t.mu.Lock()
	defer t.mu.Unlock()
	if pick.Mode == permissions.ModePlan && was != permissions.ModePlan {
		t.planFrom = was
	}
	t.picked = pick.over(t.picked)
}

// recordChoices moves what was picked into the log.
func (t *Thread) recordChoices() {
	t.mu.Lock()
	picked := t.picked
	t.mu.Unlock()
	if picked == (chosen{}) {
		return
	}
	ev := picked
	ev.User = t.agent.User
	t.log.record(&ev)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.picked == picked {
		t.picked = chosen{}
	}
}

// amend stores what record records, whether or not a turn is under way.
func (t *Thread) amend(ctx context.Context, record func()) error {
	if _, err := t.log.hold(ctx, false); err != nil {
		return err
	}
	defer t.log.release()
	missed := []entry{}
	if !t.busy() {
		missed = read(t.log, (*state).takeTouched)
	}
	record()
	err := t.commit(ctx)
	// What other processes did is shown with the next prompt.
	t.log.mu.Lock()
	defer t.log.mu.Unlock()
	t.log.state.touched = append(missed, t.log.state.touched...)
	return err
}
