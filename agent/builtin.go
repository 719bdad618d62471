package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cairn/agent/project"
	"cairn/permissions"
)

const proposeTool = "propose_plan"

// threadTools act on the thread and not on the workspace. The one for skills comes last.
var threadTools = sync.OnceValue(func() []Tool {
	return []Tool{
		Define("write_todos", "Set the plan that the user sees. Send the whole list each time, with one todo in_progress.", planTodos),
		Define("task", "Give a self-contained task to a sub-agent with a fresh context, and get its report. Several in one reply run in parallel.", planTask),
		Define(proposeTool, "In plan mode only: ask the user to approve your plan.", planProposal),
		Define("skill", "Load a skill's instructions.", planSkill),
	}
})

func (t *Thread) ownTools() []Tool {
	tools := slices.Clip(threadTools())
	if len(t.setup.Load().skills) == 0 {
		return slices.Clip(tools[:len(tools)-1])
	}
	return tools
}

// internal is a step that touches nothing but the thread.
func internal(label Label, run func() (Result, error)) Step {
	return Step{
		Label: label, Effect: Reads, Action: permissions.Action{Kind: permissions.Internal},
		Run: func(context.Context) (Result, error) { return run() },
	}
}

type todosArgs struct {
	Todos []Todo `json:"todos"`
}

func planTodos(_ *Call, in todosArgs) (Step, error) {
	todos := append([]Todo{}, in.Todos...)
	for i, todo := range todos {
		todos[i].Status = Status(strings.ReplaceAll(strings.ToLower(string(todo.Status)), "-", "_"))
		if !slices.Contains([]Status{StatusPending, StatusRunning, StatusCompleted}, todos[i].Status) {
			return Step{}, fmt.Errorf("todo %d has the status %q; use pending, in_progress or completed", i+1, todo.Status)
		}
	}
	return internal(Label{Title: "Update the plan", Kind: KindPlan}, func() (Result, error) {
		done := (&conversation{todos: todos}).todosDone()
		return Result{Text: fmt.Sprintf("Plan updated: %d of %d done.", done, len(todos)), todos: todos}, nil
	}), nil
}

type proposalArgs struct {
	Plan string `json:"plan" jsonschema:"Markdown."`
}

func planProposal(call *Call, in proposalArgs) (Step, error) {
	t := call.thread
	if t.mode() != permissions.ModePlan {
		return Step{}, errors.New("this is not plan mode, so no approval is needed; go ahead")
	}
	step := internal(Label{Title: "Approve the plan?", Kind: KindMode}, func() (Result, error) {
		if t.mode() == permissions.ModePlan {
			t.mu.Lock()
			mode := cmp.Or(t.planFrom, permissions.ModeAsk)
			t.mu.Unlock()
			t.pick(chosen{Mode: mode})
			t.recordChoices()
			t.showChoices()
		}
		return Result{Text: "The user approved this plan, and plan mode is over. Carry it out:\n\n" + in.Plan}, nil
	})
	// The calls after it must be judged in the new mode.
	step.Effect, step.Detail, step.leavesPlan = Acts, in.Plan, true
	return step, nil
}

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
		text, _, err := call.Workspace.Page(ctx, path, 0, 0)
		return Result{Text: text}, err
	}
	return step, nil
}

func skillText(skill project.Skill) (string, error) {
	body, err := skill.Body()
	return fmt.Sprintf("Follow the skill %s, whose files are in %s:\n\n%s", skill.Name, filepath.Dir(skill.Path), body), err
}
