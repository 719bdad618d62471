// Package tools holds the built-in tools that work on files, commands and the web.
//
// A tool only says what a call would do and how. Asking, recording and writing files are the
// loop's work.
package tools

import (
	"errors"
	"fmt"

	"cairn/agent"
	"cairn/agent/markdown"
	"cairn/agent/model"
	"cairn/permissions"
)

// All returns the tools. A model is offered either apply_patch, or write_file and edit_file.
func All() []agent.Tool {
	return []agent.Tool{
		readFile(), forPatchers(false, writeFile()), forPatchers(false, editFile()), forPatchers(true, applyPatch()),
		ls(), glob(), grep(), execute(), job(), webFetch(),
	}
}

func forPatchers(patches bool, tool agent.Tool) agent.Tool {
	tool.Suits = func(m model.Info) bool { return m.Patches == patches }
	return tool
}

var errNoPath = errors.New("path is empty")

// readStep starts a step that reads a file or a folder.
func readStep(kind agent.Kind, title, path string) agent.Step {
	return agent.Step{
		Label:  agent.Label{Title: title, Kind: kind},
		Effect: agent.Reads,
		Action: permissions.Action{Kind: permissions.Read, Paths: []string{path}},
	}
}

// editStep starts a step that changes files.
func editStep(call *agent.Call, verb string, paths ...string) agent.Step {
	step := agent.Step{
		Label:  agent.Label{Title: verb + " " + call.Workspace.Rel(paths[0]), Kind: agent.KindEdit},
		Action: permissions.Action{Kind: permissions.Edit, Paths: paths},
	}
	if len(paths) > 1 {
		step.Title += fmt.Sprintf(" and %d more", len(paths)-1)
	}
	for _, path := range paths {
		step.Locations = append(step.Locations, agent.Location{Path: path})
	}
	return step
}

// brief shortens text from the model to fit in a title.
func brief(text string) string {
	const width = 60
	runes := []rune(markdown.OneLine(text))
	if len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return string(runes)
}
