package project

import (
	"fmt"
	"os"
	"slices"
)

// Skill is a folder of instructions in the Agent Skills format, which the model loads when it needs them.
type Skill struct {
	Name string
	Doc  string // one line on what it does and when to use it
	Path string // of its SKILL.md

	root string // as in place
}

// Body reads the skill's instructions as they are now.
func (s Skill) Body() (string, error) {
	p, err := readPage(s.Path, s.root)
	if err != nil {
		return "", fmt.Errorf("cannot load %s: %w", s.Path, err)
	}
	return p.body, nil
}

// Skills returns the skills of the project and the user, sorted by name. Of two with one name, the
// one nearer to dir wins, and the project's beats the user's.
func Skills(dir, userDir string) (skills []Skill, problems []string) {
	var places []place
	for _, p := range slices.Backward(ancestry(dir)) {
		places = append(places, p.join(".agents", "skills"), p.join(".claude", "skills"))
	}
	if userDir != "" {
		places = append(places, place{dir: userDir}.join("skills"))
	}
	if home, err := os.UserHomeDir(); err == nil {
		places = append(places, place{dir: home}.join(".agents", "skills"), place{dir: home}.join(".claude", "skills"))
	}
	var found collection[Skill]
	for _, p := range places {
		for _, folder := range p.names() {
			if path := p.join(folder).find("SKILL.md"); path != "" {
				skill, err := readSkill(path, p.root, folder)
				found.add(path, skill.Name, skill, err)
			}
		}
	}
	return found.sorted(), found.problems
}

// readSkill accepts a name that is missing, in capitals or unlike the folder's. The format forbids
// these, but their meaning is plain.
func readSkill(path, root, folder string) (Skill, error) {
	p, err := readPage(path, root)
	if err != nil {
		return Skill{}, err
	}
	name, doc, err := p.heading(folder)
	return Skill{Name: name, Doc: doc, Path: path, root: root}, err
}
