package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cairn/agent"
	"cairn/agent/workspace"
)

// An alias is a file of its own, so that it is easy to edit and two writers cannot clash.
func (h *Home) aliasDir() string { return filepath.Join(h.ConfigDir, "aliases") }

func (h *Home) aliasPath(name string) string { return filepath.Join(h.aliasDir(), name+".md") }

func checkAliasName(name string) error {
	if name == "" || len(name) > 64 || name[0] == '-' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return errorf("%q cannot name an alias; use up to 64 lower-case letters, digits, - and _", name)
	}
	if agent.Reserved(name) {
		return errorf("/%s is one of cairn's own commands; choose another name for the alias", name)
	}
	return nil
}

// SaveAlias stores a task template, replacing any of that name.
func (h *Home) SaveAlias(name, text string) error {
	if err := checkAliasName(name); err != nil {
		return err
	}
	if text = strings.TrimSpace(text); text == "" || len(text) >= maxFile {
		return errorf("an alias needs some text, and less than 1 MiB of it")
	}
	return writePrivate(h.aliasPath(name), []byte(text+"\n"))
}

// RemoveAlias deletes an alias.
func (h *Home) RemoveAlias(name string) error {
	if err := h.CheckAlias(name); err != nil {
		return err
	}
	return removeFile(h.aliasPath(name))
}

// CheckAlias returns an error unless the alias exists.
func (h *Home) CheckAlias(name string) error {
	aliases, _ := h.Aliases()
	switch {
	case aliases[name] != "":
		return nil
	case len(aliases) == 0:
		return errorf("there is no alias %q; make one with `cairn alias save`", name)
	}
	return errorf("there is no alias %q; %s", name, suggest(name, sortedKeys(aliases)))
}

// Aliases returns each alias's text by its name, and a sentence for each file that it skipped.
func (h *Home) Aliases() (aliases map[string]string, problems []string) {
	entries, _ := os.ReadDir(h.aliasDir())
	aliases = map[string]string{}
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), ".md")
		if !ok || strings.HasPrefix(name, ".") {
			continue
		}
		text, err := h.readAlias(name)
		if err != nil {
			problems = append(problems, fmt.Sprintf("Skipped %s: %v.", h.aliasPath(name), err))
			continue
		}
		aliases[name] = text
	}
	return aliases, problems
}

func (h *Home) readAlias(name string) (string, error) {
	if err := checkAliasName(name); err != nil {
		return "", err
	}
	data, err := readFile(h.aliasPath(name))
	if err != nil {
		return "", err
	}
	text, _ := workspace.Decode(data)
	if text = strings.TrimSpace(workspace.ToLF(text)); text == "" {
		return "", errorf("it holds no text")
	}
	return text, nil
}
