package permissions

import "maps"

// A state is what the shell knows at some point. States are never modified; nil is a point that
// cannot be reached.
type state struct {
	dir       string          // as cd tracks it, through links; "" if unknown
	variables map[string]word // set by this line
}

func (s *state) with(name string, value word) *state {
	variables := map[string]word{}
	maps.Copy(variables, s.variables)
	variables[name] = value
	return &state{s.dir, variables}
}

// either keeps what two states agree on.
func either(a, b *state) *state {
	if a == nil || a == b {
		return b
	}
	if b == nil {
		return a
	}
	merged := &state{variables: map[string]word{}}
	if a.dir == b.dir {
		merged.dir = a.dir
	}
	for _, s := range []*state{a, b} {
		for name, value := range s.variables {
			first, inA := a.variables[name]
			if second, inB := b.variables[name]; !inA || !inB || first != second {
				value = word{unknown: true}
			}
			merged.variables[name] = value
		}
	}
	return merged
}

// reached picks a state for a branch. One that seems unreachable is judged all the same.
func reached(s, otherwise *state) *state {
	if s == nil {
		return otherwise
	}
	return s
}

// A stream is what a command reads or prints. It is nil for no input; otherwise it returns the
// text, if that can be known.
type stream func() (text string, known bool)

func unknownStream() (string, bool) { return "", false }

func textStream(text string) stream { return func() (string, bool) { return text, true } }

// An outcome holds the states after success and after failure.
type outcome struct {
	ok, failed *state
	output     stream
}

func (o outcome) any() *state { return either(o.ok, o.failed) }

func ends(s *state) outcome { return outcome{s, s, unknownStream} }
