package project

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"cairn/agent/markdown"
)

// The limits of the Agent Skills format, in characters. Profiles keep to them too.
const (
	maxName        = 64
	maxDescription = 1024
)

// page is a Markdown file that starts with YAML between two lines of "---".
type page struct {
	fields map[string]yaml.Node // by lower-case key
	body   string
}

func readPage(path, root string) (page, error) {
	text, err := read(path, root)
	if err != nil {
		return page{}, err
	}
	return parsePage(text)
}

func parsePage(text string) (page, error) {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if strings.TrimSpace(first) != "---" {
		return page{}, errors.New(`it must start with a line of "---", then "description: ...", then "---"`)
	}
	end := 0
	for line := range strings.Lines(rest) {
		if strings.TrimRight(line, " \t\n") == "---" {
			// The newline stands for the first line, so that errors give the file's line numbers.
			fields, err := parseFields("\n" + rest[:end])
			return page{fields, strings.TrimSpace(rest[end+len(line):])}, err
		}
		end += len(line)
	}
	return page{}, errors.New(`its front matter has no closing line of "---"`)
}

func parseFields(text string) (map[string]yaml.Node, error) {
	var written map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &written); err != nil {
		return nil, fmt.Errorf(`its front matter is not YAML (%s); put quotes around a value that contains ": "`, markdown.OneLine(err.Error()))
	}
	fields := make(map[string]yaml.Node, len(written))
	for key, value := range written {
		key = strings.ToLower(key)
		if _, twice := fields[key]; twice {
			return nil, fmt.Errorf("it sets %q twice", key)
		}
		fields[key] = value
	}
	return fields, nil
}

// text returns a field as one line, or "" if it is absent.
func (p page) text(key string) (string, error) {
	var value string
	if node := p.fields[key]; node.Decode(&value) != nil {
		return "", fmt.Errorf("its %s must be text", key)
	}
	return markdown.OneLine(value), nil
}

// heading returns the name, or fallback if there is none, and the description.
func (p page) heading(fallback string) (name, description string, err error) {
	if name, err = p.text("name"); err != nil {
		return "", "", err
	}
	if name == "" {
		name = fallback
	}
	name = strings.ToLower(name)
	if !validName(name) {
		return "", "", fmt.Errorf("its name %.80q must be up to %d letters and digits, with single hyphens between them", name, maxName)
	}
	if description, err = p.text("description"); err != nil {
		return "", "", err
	}
	if n := utf8.RuneCountInString(description); n == 0 || n > maxDescription {
		return "", "", fmt.Errorf("it needs a description of 1 to %d characters, and has %d", maxDescription, n)
	}
	return name, description, nil
}

func validName(name string) bool {
	for word := range strings.SplitSeq(name, "-") {
		if word == "" || strings.ContainsFunc(word, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }) {
			return false
		}
	}
	return utf8.RuneCountInString(name) <= maxName
}
