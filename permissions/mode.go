package permissions

import (
	"fmt"
	"slices"
)

// Mode sets how much runs without asking.
type Mode string

// The modes.
const (
	ModeAsk          Mode = "ask"
	ModeAcceptEdits  Mode = "accept-edits"
	ModePlan         Mode = "plan"
	ModeAuto         Mode = "auto"
	ModeUnrestricted Mode = "unrestricted"
)

// Modes lists the modes in the order that a menu shows them.
var Modes = []Mode{ModeAsk, ModeAcceptEdits, ModePlan, ModeAuto, ModeUnrestricted}

// ParseMode returns the mode of that name.
func ParseMode(name string) (Mode, error) {
	if !slices.Contains(Modes, Mode(name)) {
		return "", fmt.Errorf("unknown mode %q; use ask, accept-edits, plan, auto or unrestricted", name)
	}
	return Mode(name), nil
}

// Doc describes the mode in one line.
func (m Mode) Doc() string {
	switch m {
	case ModeAcceptEdits:
		return "Edits in the workspace run; commands that do more than read ask"
	case ModePlan:
		return "Investigate and propose a plan; nothing is changed"
	case ModeAuto:
		return "Edits run, and commands run in a sandbox; leaving it asks"
	case ModeUnrestricted:
		return "Everything runs, unless one of your rules says otherwise"
	default:
		return "Reading runs; edits and other commands ask"
	}
}
