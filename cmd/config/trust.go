package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cairn/agent/markdown"
)

// Project is the content of a project's settings that takes the user's trust.
type Project struct {
	Trusted bool
	// Digest identifies the content. Comments and layout are no part of it; restrictions are,
	// because taking one away loosens.
	Digest string
	// Wants lists what the files ask for, as in "choose the model".
	Wants []string
	// SetsModel says that it chooses or provides a model.
	SetsModel bool

	files  []shownFile
	record string // where the user's trust is noted, outside the project
}

// shownFile is a file as the user is asked to trust it: indented JSON, variables unexpanded.
type shownFile struct{ path, json string }

func (h *Home) trustPath(src sources) string {
	sum := sha256.Sum256([]byte(src.project.path + "\x00" + src.servers.path))
	return filepath.Join(h.DataDir, "trust", hex.EncodeToString(sum[:16]))
}

// review returns what the files want beyond restricting, or nil if there is nothing.
func (c *Config) review(files []projectFile, record string) (*Project, error) {
	project, digest := &Project{record: record}, sha256.New()
	for _, p := range files {
		f, err := p.decode()
		if err != nil {
			return nil, err
		}
		if p.checkProject(f); p.err() != nil {
			return nil, p.err()
		}
		project.Wants = append(project.Wants, c.wants(f)...)
		project.SetsModel = project.SetsModel || f.Model != "" || len(f.Providers) > 0
		compact := p.compact()
		fmt.Fprintf(digest, "%q %s\n", p.path, compact)
		var indented bytes.Buffer
		if err := json.Indent(&indented, compact, "", "  "); err != nil {
			return nil, errorf("%s: %v", p.path, err)
		}
		project.files = append(project.files, shownFile{p.path, indented.String()})
	}
	if len(project.Wants) == 0 {
		return nil, nil
	}
	project.Wants = slices.Compact(project.Wants)
	project.Digest = hex.EncodeToString(digest.Sum(nil))
	project.Trusted = project.Digest == c.sources.trust
	return project, nil
}

func (c *Config) wants(f *file) (wants []string) {
	add := func(wanted bool, text string) {
		if wanted {
			wants = append(wants, text)
		}
	}
	servers := slices.Collect(maps.Values(f.MCPServers))
	add(slices.ContainsFunc(servers, func(s server) bool { return s.runs() && s.Command != "" }), "run programs as MCP servers")
	add(slices.ContainsFunc(servers, func(s server) bool { return s.runs() && s.Command == "" }), "connect to remote MCP servers")
	add(slices.ContainsFunc(f.Permissions.Rules, allows), "allow actions without asking")
	add(c.loosens(f.Mode), "start threads in a less strict mode")
	add(f.Model != "" || f.Thinking != "", "choose the model")
	add(len(f.Providers) > 0, "set up model servers, which receive your code")
	add(f.Database != "", "keep your threads in its database")
	return wants
}

// Question returns the text of the dialog that asks for trust, in Markdown.
func (p *Project) Question() string {
	var text strings.Builder
	for _, f := range p.files {
		fmt.Fprintf(&text, "%s\n\n", markdown.Fence("jsonc", fmt.Sprintf("// %q\n%s", f.path, f.json)))
	}
	// This comes last, so that it is in sight beside the answers however long the files are.
	fmt.Fprintf(&text, "These settings want to:\n\n- %s\n\nSay yes only if you trust the project's authors. "+
		"What they restrict applies either way.\n", strings.Join(p.Wants, "\n- "))
	return text.String()
}

// Trust notes that the user trusts this content, in place of any earlier one.
func (p *Project) Trust() error {
	lines := []string{p.Digest}
	for _, f := range p.files {
		lines = append(lines, f.path)
	}
	return writePrivate(p.record, []byte(strings.Join(lines, "\n")+"\n"))
}

// Distrust withdraws the user's trust in a folder's project, whatever state its files are in.
func (h *Home) Distrust(dir string) error {
	var src sources
	src.project.path, src.servers.path = h.projectFiles(dir)
	return removeFile(h.trustPath(src))
}
