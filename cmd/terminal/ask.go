package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"cairn/agent"
)

// Choose lists the choices and returns the index of the one picked. An empty answer picks usual.
func (c *Console) Choose(ctx context.Context, question string, choices []string, usual int) (int, error) {
	c.Err.Printf("%s\n", c.Err.Paint(Bold, question))
	return c.choose(ctx, choices, fmt.Sprintf("Choose 1-%d [%d]:", len(choices), usual+1), map[string]int{"": usual})
}

// choose asks until the answer is a choice's number or one of the words.
func (c *Console) choose(ctx context.Context, choices []string, prompt string, words map[string]int) (int, error) {
	for i, choice := range choices {
		c.Err.Printf("  %s %s\n", c.Err.Paint(Cyan, strconv.Itoa(i+1)+")"), Line(choice))
	}
	for {
		answer, err := c.Prompt(ctx, prompt)
		if err != nil {
			return 0, err
		}
		if i, ok := words[strings.ToLower(answer)]; ok && i >= 0 {
			return i, nil
		}
		if n, err := strconv.Atoi(answer); err == nil && 1 <= n && n <= len(choices) {
			return n - 1, nil
		}
	}
}

// Confirm asks until the answer is yes or no.
func (c *Console) Confirm(ctx context.Context, question string) (bool, error) {
	if err := c.dropTypedAhead(); err != nil {
		return false, err
	}
	answer, err := c.choose(ctx, nil, question+" [y/n]", map[string]int{"y": 1, "yes": 1, "n": 0, "no": 0})
	return answer == 1, err
}

// Ask implements [agent.Frontend]. Enter alone approves nothing.
func (p *Printer) Ask(ctx context.Context, q agent.Question) (string, error) {
	ask := p.console.Interactive() && p.console.dropTypedAhead() == nil
	p.update(func() {
		p.question(q)
		p.asking = ask
	})
	if !ask {
		return "", agent.ErrNobodyToAsk
	}
	defer p.update(func() {
		p.asking = false
		p.print(p.progress, p.postponed.String())
		p.postponed.Reset()
	})
	labels := make([]string, len(q.Options))
	for i, option := range q.Options {
		labels[i] = option.Label
	}
	first := func(kind agent.OptionKind) int {
		return slices.IndexFunc(q.Options, func(o agent.Option) bool { return o.Kind == kind })
	}
	yes, no := first(agent.AllowOnce), first(agent.RejectOnce)
	choice, err := p.console.choose(ctx, labels, fmt.Sprintf("Answer [y/n/1-%d]:", len(labels)),
		map[string]int{"y": yes, "yes": yes, "n": no, "no": no})
	if errors.Is(err, io.EOF) {
		return "", agent.ErrNobodyToAsk
	}
	if err != nil {
		return "", err
	}
	return q.Options[choice].ID, nil
}

// question shows all of what is asked for: the whole command, or the whole diff.
func (p *Printer) question(q agent.Question) {
	p.endMessage(p.progress)
	out := p.progress
	p.print(out, "\n"+out.Paint(Yellow, "? ")+out.Paint(Bold, title(q.Card))+"\n")
	p.print(out, out.Diffs(p.dir, q.Card.Diffs))
	if q.Text != "" {
		p.print(out, indent("  ", Plain(q.Text)))
	}
	if c := p.cards[q.Child+q.Card.ID]; c != nil {
		c.diffShown = len(q.Card.Diffs) > 0
	}
}
