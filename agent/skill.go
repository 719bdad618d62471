package agent

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cairn/agent/project"
	"cairn/agent/workspace"
	"cairn/permissions"
)

type skillArgs struct {
	Name string `json:"name"`
	File string `json:"file,omitempty" jsonschema:"A file that the skill refers to, relative to its folder."`
}

func planSkill(call *Call, in skillArgs) (Step, error) {
	skills := call.thread.setup.Load().skills
	i := slices.IndexFunc(skills, func(s project.Skill) bool { return strings.EqualFold(s.Name, in.Name) })
	if i < 0 {
		return Step{}, fmt.Errorf("there is no skill named %q; use one of: %s", in.Name,
			strings.Join(mapped(skills, func(s project.Skill) string { return s.Name }), ", "))
	}
	skill := skills[i]
	if in.File == "" {
		return internal(Label{Title: "Load the skill " + skill.Name, Kind: KindRead}, func() (Result, error) {
			text, err := skillText(skill)
			return Result{Text: text, keep: err == nil}, err
		}), nil
	}
	// A skill's own files are read unasked, wherever the skill is installed.
	folder := &permissions.Policy{Dir: filepath.Dir(skill.Path)}
	path := filepath.Join(folder.Dir, in.File)
	step := internal(Label{Title: "Read " + in.File + " of the skill " + skill.Name, Kind: KindRead}, nil)
	step.Run = func(ctx context.Context) (Result, error) {
		if !folder.Inside(path) || folder.Secret(path) {
			return Result{}, fmt.Errorf("%s is not one of the skill's own files; use read_file", in.File)
		}
		text, _, err := call.Workspace.Read(ctx, path, workspace.Span{})
		return Result{Text: text}, err
	}
	return step, nil
}

func skillText(skill project.Skill) (string, error) {
	body, err := skill.Body()
	return fmt.Sprintf("Follow the skill %s, whose files are in %s:\n\n%s", skill.Name, filepath.Dir(skill.Path), body), err
}
