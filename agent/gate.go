package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"cairn/agent/markdown"
	"cairn/agent/model"
	"cairn/permissions"
)

// refusal is a call that the policy or the user did not let through.
type refusal struct {
	outcome outcome
	text    string
}

func (r *refusal) Error() string { return r.text }

var (
	optionOnce   = Option{ID: "allow", Label: "Allow once", Kind: AllowOnce}
	optionReject = Option{ID: "reject", Label: "Reject", Kind: RejectOnce}
)

const (
	idThread  = "allow-thread"
	idProject = "allow-project"

	deniedPrefix = "Permission denied: "
)

// basePolicy is the policy as it stands, without the grants.
func (t *Thread) basePolicy() *permissions.Policy {
	return &permissions.Policy{
		Mode: t.mode(), Dir: t.opts.Dir, ExtraDirs: t.opts.ExtraDirs,
		Rules: t.setup.Load().Rules, Private: t.private(), Env: t.env,
	}
}

func (t *Thread) policy() (*permissions.Policy, error) {
	policy := t.basePolicy()
	var err error
	policy.Grants, err = t.agent.Grants.For(t.log.dir, t.root.ID())
	return policy, err
}

// judge sets the step's verdict, and returns a refusal if that is to deny.
func (t *Thread) judge(s *step) error {
	policy, err := t.policy()
	if err != nil {
		return err
	}
	verdict := policy.Judge(s.Action)
	if s.leavesPlan && verdict.Decision != permissions.Deny {
		verdict = permissions.Verdict{Decision: permissions.Ask, Reason: "Approving this plan leaves plan mode and starts the work."}
	}
	s.call.Policy, s.call.Verdict = policy, verdict
	if verdict.Decision == permissions.Deny {
		return &refusal{outcomeDenied, deniedPrefix + verdict.Reason}
	}
	return nil
}

// gate returns nil once the step may run. Every call passes here. Preview, if not nil, works out
// the changes that a dialog is to show.
func (t *Thread) gate(ctx context.Context, s *step, preview func(context.Context) ([]change, error)) error {
	err := t.persist(ctx, func(ctx context.Context) error {
		if err := t.judge(s); err != nil || s.call.Verdict.Decision == permissions.Allow {
			return err
		}
		release, err := t.takeDialog(ctx)
		if err != nil {
			return err
		}
		defer release()
		// The dialog before this one may have granted it.
		if err := t.judge(s); err != nil || s.call.Verdict.Decision == permissions.Allow {
			return err
		}
		request := &asked{Call: s.call.ID, Reason: s.call.Verdict.Reason}
		if preview != nil {
			if request.Changes, err = preview(ctx); err != nil {
				return err
			}
		}
		t.log.record(request)
		if err := t.commit(ctx); err != nil {
			return err
		}
		return t.approve(ctx, s)
	})
	s.passed = err == nil
	return err
}

// approve puts a recorded request to the user, and records the answer.
func (t *Thread) approve(ctx context.Context, s *step) error {
	verdict := s.call.Verdict
	card := t.openCard(ctx, s.call.ID)
	card.Title = s.Title
	t.show(card)
	text := strings.TrimSpace(s.Detail + "\n\n" + markdown.Escape(verdict.Reason))
	option, err := t.ask(ctx, Question{Card: card, Text: text, Options: optionsFor(s)})
	if err != nil {
		return err
	}
	allowed := option.Kind != RejectOnce
	t.log.record(&answered{Call: s.call.ID, User: t.agent.User, Allowed: allowed, Option: option.Label})
	if !allowed {
		return &refusal{outcomeRejected, "The user declined this call, so it did not run. " +
			"Do not try to reach the same result another way; ask what they want instead."}
	}
	s.call.approved = time.Now()
	if option.Kind == AllowAlways {
		thread := ""
		if option.ID == idThread {
			thread = t.root.ID()
		}
		if err := t.agent.Grants.Add(t.log.dir, thread, verdict.Grants); err != nil {
			t.remark("This call is allowed, but the grant could not be saved: " + err.Error())
		}
	}
	// The mode may have changed while the dialog was open. Short of a denial, what runs is what was shown.
	err = t.judge(s)
	s.call.Verdict = verdict
	return err
}

func optionsFor(s *step) []Option {
	verdict := s.call.Verdict
	if s.leavesPlan {
		return yesOrNo("Approve and start", "Keep planning")
	}
	if len(verdict.Grants) == 0 {
		return []Option{optionOnce, optionReject}
	}
	rules := make([]string, len(verdict.Grants))
	for i, rule := range verdict.Grants {
		rules[i] = rule.String()
	}
	always := "Always allow " + strings.Join(rules, " and ")
	return []Option{
		optionOnce,
		{ID: idThread, Label: always + " in this thread", Kind: AllowAlways},
		{ID: idProject, Label: always + " in this project", Kind: AllowAlways},
		optionReject,
	}
}

func yesOrNo(yes, no string) []Option {
	return []Option{{ID: optionOnce.ID, Label: yes, Kind: AllowOnce}, {ID: optionReject.ID, Label: no, Kind: RejectOnce}}
}

// takeDialog waits until no other dialog is open.
func (s *session) takeDialog(ctx context.Context) (release func(), err error) {
	select {
	case s.asking <- struct{}{}:
		return func() { <-s.asking }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ask returns the option that the user chose. Any other answer is the rejection.
func (t *Thread) ask(ctx context.Context, q Question) (Option, error) {
	if t.parent != nil {
		q.Child = t.ID()
	}
	id, err := t.opts.Front.Ask(ctx, q)
	if errors.Is(err, ErrNobodyToAsk) {
		return Option{}, err
	}
	if i := slices.IndexFunc(q.Options, func(o Option) bool { return o.ID == id }); err == nil && i >= 0 {
		return q.Options[i], nil
	}
	// An editor may drop its dialogs just before it cancels the turn. That is no rejection.
	select {
	case <-ctx.Done():
		return Option{}, ctx.Err()
	case <-time.After(500 * time.Millisecond):
		return optionReject, nil
	}
}

// confirm asks a yes-or-no question that belongs to no call.
func (t *Thread) confirm(ctx context.Context, title, text string) (yes bool, err error) {
	card := Card{ID: model.NewCallID(), Label: Label{Title: title}, Status: StatusPending}
	err = t.persist(ctx, func(ctx context.Context) error {
		t.show(card)
		option, err := t.ask(ctx, Question{Card: card, Text: text, Options: yesOrNo("Yes", "No")})
		yes = option.Kind == AllowOnce
		return err
	})
	switch card.Status = StatusFailed; {
	case yes:
		card.Status, card.Title = StatusCompleted, title+" Yes."
	case err == nil:
		card.Title = title + " No."
	}
	t.show(card)
	return yes, err
}
