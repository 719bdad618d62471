package permissions

import (
	"cmp"
	"slices"
	"strings"

	"cairn/permissions/sandbox"
)

// Policy holds what a verdict depends on. It is a plain value, cheap to build for each call.
type Policy struct {
	Mode Mode
	// Dir and ExtraDirs are the workspace. Commands start in Dir.
	Dir       string
	ExtraDirs []string
	// Rules come from the settings. Grants are earlier values of [Verdict.Grants].
	Rules, Grants []Rule
	// Private lists cairn's own settings and data folders.
	Private []string
	// Env returns the environment that commands get; nil stands for cairn's own.
	Env func() []string
}

// A judge works out one verdict.
type judge struct {
	*places
	action Action
	parts  []*part
	env    []string // for Verdict.Env
	// needsHost marks a command that only reads, and would fail in the sandbox.
	needsHost bool
}

// Judge decides an action. It changes nothing, and runs no program but git and rg, to learn which
// files a search or a diff would show.
func (p *Policy) Judge(action Action) Verdict {
	j := &judge{places: p.places(), action: action}
	j.split()
	verdict := j.decide()
	verdict.Env = j.env
	verdict.ReadOnly = action.Kind == Command && j.firstChange() == nil
	for _, part := range j.parts {
		verdict.Secret = verdict.Secret || slices.ContainsFunc(part.accesses, j.secret)
	}
	return verdict
}

// split finds the parts of the action.
func (j *judge) split() {
	action := j.action
	whole := part{text: cmp.Or(action.Tool, "This tool"), dir: j.roots[0]}
	use := passes
	switch action.Kind {
	case Command:
		j.splitCommand()
		return
	case Internal:
	case Read:
		use = reads
		if listed("ls glob", action.Tool) {
			use = lists
		}
	case Edit:
		use, whole.changes = writes, true
		if mode := j.policy.Mode; mode != ModeAcceptEdits && mode != ModeAuto {
			whole.need, whole.grant = "changes files", &Rule{Action: Allow, Tool: editTool}
		}
	case Fetch:
		_, host := hostOf(action.URL)
		whole.need = "contacts " + quoted(cmp.Or(host, action.URL))
		if host != "" {
			whole.grant = &Rule{Action: Allow, Tool: action.Tool, Host: host}
		}
	default:
		whole.changes, whole.grant = !action.ReadOnly, &Rule{Action: Allow, Tool: action.Tool}
		if whole.changes {
			whole.need = "is not marked read-only"
		} else if action.OpenWorld {
			whole.need = "reaches beyond its own server"
		}
	}
	if len(action.Paths) == 0 {
		j.parts = append(j.parts, &whole)
	}
	for _, path := range action.Paths {
		one := whole
		one.accesses = []access{accessIn(j.roots[0], path, use)}
		one.dir = one.accesses[0].real // its own repository's branch is the one that counts
		j.parts = append(j.parts, &one)
	}
}

// decide goes from what holds in every mode down to what a grant can settle.
func (j *judge) decide() Verdict {
	mode := j.policy.Mode
	if j.action.Forbidden != "" {
		return Verdict{Decision: Deny, Reason: j.action.Forbidden}
	}
	ruled := j.byRules()
	if ruled.Decision == Deny {
		return ruled
	}
	if part := j.firstChange(); part != nil && mode == ModePlan {
		return Verdict{Decision: Deny, Reason: "Plan mode changes nothing, and " + part.text + " " + strings.TrimSuffix(part.need, uncovered) + "."}
	}

	wantsSandbox := mode == ModeAuto && j.action.Kind == Command && !j.action.Unconfined
	confined := wantsSandbox && sandbox.Check() == nil
	switch {
	case j.action.Confirm != "":
		return Verdict{Decision: Ask, Reason: j.action.Confirm, Confined: confined}
	case ruled.Decision == Ask:
		ruled.Confined = confined
		return ruled
	case mode == ModeUnrestricted:
		return Verdict{Decision: Allow, Reason: "Unrestricted mode runs everything that no rule restricts."}
	case confined:
		return j.inSandbox()
	}

	verdict := j.byCover()
	if verdict.Decision == Ask && wantsSandbox {
		verdict.Reason = strings.TrimSuffix(verdict.Reason, ".") + ", and auto mode has no sandbox here: " + sandbox.Check().Error() + "."
	} else if verdict.Decision == Ask && j.leavesSandbox() {
		verdict.Reason = "This would run outside the sandbox: " + verdict.Reason
	}
	return verdict
}

func (j *judge) leavesSandbox() bool { return j.policy.Mode == ModeAuto && j.action.Unconfined }

func (j *judge) firstChange() *part {
	if i := slices.IndexFunc(j.parts, func(p *part) bool { return p.changes }); i >= 0 {
		return j.parts[i]
	}
	return nil
}

// byRules returns the verdict of the strictest ask or deny rule, if any applies.
func (j *judge) byRules() Verdict {
	var verdict Verdict
	for _, rule := range j.policy.Rules {
		if rule.Action == Allow {
			continue
		}
		for _, part := range j.parts {
			found := j.restricts(rule, part)
			if found == no {
				continue
			}
			name := "The rule to deny " + quoted(rule.String())
			if rule.Action == Ask {
				name = "The rule to ask before " + quoted(rule.String())
			}
			switch {
			case found == yes && rule.Action == Deny:
				return Verdict{Decision: Deny, Reason: name + " applies to " + part.text + "."}
			case found == yes:
				verdict = Verdict{Decision: Ask, Reason: name + " applies to " + part.text + "."}
			case verdict.Decision == "":
				verdict = Verdict{Decision: Ask, Reason: name + " may apply to " + part.text + "."}
			}
		}
	}
	return verdict
}

// byCover allows an action whose paths are harmless and whose parts are all free or covered.
func (j *judge) byCover() Verdict {
	for _, part := range j.parts {
		for _, a := range part.accesses {
			if objection := j.objection(a); objection != "" {
				return Verdict{Decision: Ask, Reason: part.text + " " + objection + "."}
			}
		}
	}
	var open []*part
	reason := j.freeReason()
	for _, part := range j.parts {
		if part.need == "" {
			continue
		}
		if cover := j.cover(part); cover != "" {
			reason = cover
		} else {
			open = append(open, part)
		}
	}
	if len(open) == 0 {
		return Verdict{Decision: Allow, Reason: reason}
	}
	verdict := askFor(open)
	switch j.action.Kind {
	case Edit:
		verdict.Reason = "This mode asks before each edit."
	case Call:
		verdict.Reason = "It " + open[0].need + "."
	default:
	}
	return verdict
}

func (j *judge) freeReason() string {
	switch j.action.Kind {
	case Edit:
		return "This mode allows edits in the workspace."
	case Internal:
		return "It touches nothing but the thread."
	case Call:
		return "It is marked read-only."
	default:
		return "It only reads, within the workspace."
	}
}

// cover names the grant or allow rule that covers a part, or returns "".
func (j *judge) cover(part *part) string {
	if part.grant != nil && slices.ContainsFunc(j.policy.Grants, part.grant.equal) {
		return "The grant for " + quoted(part.grant.String()) + " covers it."
	}
	for _, rule := range j.policy.Rules {
		if j.allows(rule, part) {
			return "The rule to allow " + quoted(rule.String()) + " covers it."
		}
	}
	return ""
}

// uncovered ends a need that a rule or a grant would meet, in any mode but plan.
const uncovered = ", and no rule or grant covers it"

// askFor names the uncovered parts. It offers grants only if they would cover them all.
func askFor(open []*part) Verdict {
	const mostNamed = 3
	var reasons []string
	var grants []Rule
	for _, part := range open {
		if reason := part.text + " " + part.need; len(reasons) < mostNamed && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		if part.grant != nil && len(grants) <= maxGrants && !slices.ContainsFunc(grants, part.grant.equal) {
			grants = append(grants, *part.grant)
		}
	}
	if len(grants) > maxGrants || slices.ContainsFunc(open, func(p *part) bool { return p.grant == nil }) {
		grants = nil
	}
	return Verdict{Decision: Ask, Reason: strings.Join(reasons, "; ") + ".", Grants: grants}
}

// maxGrants is as many rules as one button can state.
const maxGrants = 8
