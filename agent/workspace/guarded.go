package workspace

import "os/exec"

// StartGuarded starts a program in a process group of its own, which is killed within a second of
// cairn's death. The caller waits for cmd as usual, and calls stop, which kills the group, when it
// is done with the program.
func StartGuarded(cmd *exec.Cmd) (stop func(), err error) {
	g, err := startGroup(cmd)
	if err != nil {
		return nil, err
	}
	return func() { g.kill(); g.release() }, nil
}
