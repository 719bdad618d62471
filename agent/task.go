package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cairn/agent/project"
	"cairn/permissions"
)

type taskArgs struct {
	Description string `json:"description" jsonschema:"A few words for the user."`
	Prompt      string `json:"prompt" jsonschema:"The whole task; it sees nothing else."`
	Agent       string `json:"agent,omitempty" jsonschema:"general (default) or explorer (read-only)."`
}

// assignment is a planned sub-agent.
type assignment struct {
	role
	prompt string
}

func planTask(call *Call, in taskArgs) (Step, error) {
	t := call.thread
	profiles := append(slices.Clone(t.setup.Load().profiles),
		project.Profile{Name: "general"},
		project.Profile{Name: "explorer", Prompt: "Find the answer by searching and reading, quickly."})
	name := cmp.Or(in.Agent, "general")
	i := slices.IndexFunc(profiles, func(p project.Profile) bool { return strings.EqualFold(p.Name, name) })
	switch {
	case i < 0:
		return Step{}, fmt.Errorf("there is no agent named %q; use one of: %s", name,
			strings.Join(mapped(profiles, func(p project.Profile) string { return p.Name }), ", "))
	case t.depth >= maxDepth:
		return Step{}, fmt.Errorf("sub-agents nest at most %d deep; do this task yourself", maxDepth)
	case strings.TrimSpace(in.Prompt) == "":
		return Step{}, errors.New("the prompt is empty; give the sub-agent its whole task")
	}
	profile := profiles[i]
	// A repository may name a model, but not one that the user has not set up.
	if profile.Model != "" && !t.reaches(profile.Model) {
		t.remark(fmt.Sprintf("The sub-agent %s names the model %s, which your settings do not offer, so it uses the thread's.", profile.Name, profile.Model))
		profile.Model = ""
	}
	profile.Model = cmp.Or(profile.Model, t.profile.Model)
	title := titleOf(cmp.Or(in.Description, in.Prompt))
	return Step{
		Label: Label{Title: title, Kind: KindThink}, Effect: delegates, Action: permissions.Action{Kind: permissions.Internal},
		assignment: &assignment{prompt: in.Prompt, role: role{
			parent: t, card: call.ID, title: title, depth: t.depth + 1, profile: profile,
			readOnly: t.readOnly || i == len(profiles)-1,
		}},
	}, nil
}
