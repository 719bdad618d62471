package agent

import (
	"cmp"
	"errors"

	"cairn/permissions"
)

const proposeTool = "propose_plan"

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
