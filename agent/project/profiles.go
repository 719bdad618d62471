package project

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Profile defines a kind of sub-agent.
type Profile struct {
	Name   string
	Doc    string // one line on when to use it
	Prompt string
	Model  string   // "" for the parent's
	Tools  []string // nil for all of the parent's
}

// Profiles returns the sub-agents in the project's .cairn/agents and in userDir/agents, sorted by
// name. Of two with one name, the one nearer to dir wins, and the project's beats the user's.
func Profiles(dir, userDir string) (profiles []Profile, problems []string) {
	var places []place
	for _, p := range slices.Backward(ancestry(dir)) {
		places = append(places, p.join(".cairn", "agents"))
	}
	if userDir != "" {
		places = append(places, place{dir: userDir}.join("agents"))
	}
	var found collection[Profile]
	for _, p := range places {
		for _, file := range p.names() {
			if stem, isPage := strings.CutSuffix(strings.ToLower(file), ".md"); isPage && !strings.HasPrefix(file, ".") {
				path := filepath.Join(p.dir, file)
				profile, err := readProfile(path, p.root, stem)
				found.add(path, profile.Name, profile, err)
			}
		}
	}
	return found.sorted(), found.problems
}

func readProfile(path, root, stem string) (Profile, error) {
	p, err := readPage(path, root)
	if err != nil {
		return Profile{}, err
	}
	// A misspelt "tools" must not quietly give the sub-agent every tool.
	for _, key := range slices.Sorted(maps.Keys(p.fields)) {
		if !slices.Contains([]string{"name", "description", "model", "tools"}, key) {
			return Profile{}, fmt.Errorf("it has the unknown field %q; the fields are name, description, model and tools", key)
		}
	}
	profile := Profile{Prompt: p.body}
	if profile.Name, profile.Doc, err = p.heading(stem); err != nil {
		return Profile{}, err
	}
	if profile.Model, err = p.text("model"); err != nil {
		return Profile{}, err
	}
	if profile.Model == "inherit" {
		profile.Model = ""
	}
	profile.Tools, err = p.tools()
	return profile, err
}

// tools reads a YAML list, or names separated by commas or spaces.
func (p page) tools() ([]string, error) {
	node, given := p.fields["tools"]
	if !given {
		return nil, nil
	}
	text, err := p.text("tools")
	if err != nil {
		var list []string
		if node.Decode(&list) == nil {
			text = strings.Join(list, " ")
		}
	}
	tools := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(tools) == 0 {
		return nil, errors.New("its tools must name at least one tool; leave the field out for all of them")
	}
	return tools, nil
}
