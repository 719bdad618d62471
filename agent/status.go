package agent

import (
	"context"
	"fmt"

	"cairn/agent/markdown"
	"cairn/agent/model"
)

func (t *Thread) status(ctx context.Context, _ input) (string, error) {
	if err := t.log.catchUp(ctx); err != nil {
		return "", err
	}
	info, err := t.agent.Store.Find(ctx, t.ID())
	if err != nil {
		return "", err
	}
	lines := []string{"Thread: " + markdown.Code(t.ID()), "State: " + string(StateOf(info)), "Mode: " + string(t.mode())}
	if info.TodosTotal > 0 {
		lines = append(lines, fmt.Sprintf("Plan: %d of %d todos done", info.TodosDone, info.TodosTotal))
	}
	if client, err := t.openModel(ctx); err != nil {
		lines = append(lines, "Model: "+markdown.Escape(err.Error()))
	} else {
		meter := t.meter(client)
		lines = append(lines, fmt.Sprintf("Model: %s, thinking %s", markdown.Code(client.Info().Name), t.choices().Thinking),
			fmt.Sprintf("Context: %d of %d tokens (%d%%)", meter.Used, meter.Window, 100*meter.Used/max(1, meter.Window)))
	}
	spent := read(t.log, func(s *state) model.Usage { return s.spent })
	lines = append(lines,
		fmt.Sprintf("Tokens: %d in, %d out", spent.Input, spent.Output),
		fmt.Sprintf("Cache hits: %d tokens (%d%% of input)", spent.CacheRead, 100*spent.CacheRead/max(1, spent.Input)))
	if spent.Cost > 0 { // otherwise the price is not known
		lines = append(lines, fmt.Sprintf("Cost: $%.4f", spent.Cost))
	}
	return bullets(lines), nil
}

func (t *Thread) servers(ctx context.Context, _ input) (string, error) {
	if now := t.refresh(ctx, nil); now.err != nil {
		return "", now.err
	}
	policy, err := t.policy()
	if err != nil {
		return "", err
	}
	return t.host.Status(ctx, policy), nil
}
