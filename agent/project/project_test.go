package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/tools/txtar"
)

// tree makes the files of a txtar archive in a new folder, which is also the home folder.
// A file whose text is "-> TARGET" becomes a link.
func tree(t *testing.T, archive string) (path func(string) string) {
	root := t.TempDir()
	t.Setenv("HOME", root)
	t.Setenv("USERPROFILE", root)
	path = func(name string) string { return filepath.Join(root, name) }
	for _, f := range txtar.Parse([]byte(archive)).Files {
		if target, link := strings.CutPrefix(string(f.Data), "-> "); link {
			ok(t, os.MkdirAll(filepath.Dir(path(f.Name)), 0o700))
			ok(t, os.Symlink(strings.TrimSpace(target), path(f.Name)))
		} else {
			write(t, path(f.Name), string(f.Data))
		}
	}
	return path
}

func write(t *testing.T, path, text string) {
	ok(t, os.MkdirAll(filepath.Dir(path), 0o700))
	ok(t, os.WriteFile(path, []byte(text), 0o600))
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func hasProblems(t *testing.T, problems []string, wants ...string) {
	t.Helper()
	if len(problems) != len(wants) {
		t.Fatalf("got problems %q, want %q", problems, wants)
	}
	for i, want := range wants {
		if !strings.Contains(filepath.ToSlash(problems[i]), want) {
			t.Errorf("got problem %q, want %q", problems[i], want)
		}
	}
}

func texts(docs []Doc) (all []string) {
	for _, doc := range docs {
		all = append(all, doc.Text)
	}
	return all
}

func TestInstructionsGoFromTheUserDownToTheFolder(t *testing.T) {
	path := tree(t, `
-- user/AGENTS.md --
-> ../dotfiles/mine.md
-- dotfiles/mine.md --
user
-- AGENTS.md --
above the repository
-- repo/.git --
-- repo/AGENTS.md --
root
-- repo/CLAUDE.md --
shadowed
-- repo/a/CLAUDE.md --
fallback
-- repo/a/b/agents.md --
lower case
-- repo/a/b/c/AGENTS.md --
-> ../../../shared.md
-- repo/shared.md --
linked
-- repo/a/b/c/d/AGENTS.md --
deepest
`)
	docs, problems := Instructions(path("repo/a/b"), path("user"))
	same(t, texts(docs), []string{"user", "root", "fallback", "lower case"})
	hasProblems(t, problems)
	for target, want := range map[string][]string{
		"c/d/new.go":         {"linked", "deepest"},
		path("repo/a/b/c"):   {"linked"},
		"file.go":            nil,
		".":                  nil,
		path("repo/a/up.go"): nil,
	} {
		docs, problems = Nested(path("repo/a/b"), target)
		same(t, texts(docs), want)
		hasProblems(t, problems)
	}
}

func TestUnusableInstructionsAreNamedAndSkipped(t *testing.T) {
	path := tree(t, `
-- private.md --
-- repo/.git/config --
-- repo/.env --
-- repo/AGENTS.md --
-> ../private.md
-- repo/a/AGENTS.md --
-> ../.env
-- repo/a/b/AGENTS.md --
-> ../../.git/config
-- repo/a/b/c/AGENTS.md --
-> nowhere
-- repo/a/b/c/d/AGENTS.md/folder --
`)
	write(t, path("repo/a/b/c/d/e/AGENTS.md"), strings.Repeat("x", maxFileSize+1))
	write(t, path("repo/a/b/c/d/e/f/AGENTS.md"), "\x89PNG\x00")
	write(t, path("repo/a/b/c/d/e/f/g/AGENTS.md"), strings.Repeat("x", maxFileSize))
	docs, problems := Instructions(path("repo/a/b/c/d/e/f/g"), "")
	same(t, len(docs), 1)
	hasProblems(t, problems, "repo/AGENTS.md: it links out", "secret", "into .git", "c/AGENTS.md", "not a regular file", "1 MiB", "not text")
}

func TestDescribe(t *testing.T) {
	path := tree(t, "-- .git --\n-- go.mod --\n-- makefile --\n-- web/package.json --\n-- web/pnpm-lock.yaml --\n-- web/App.csproj --\n")
	same(t, Describe(path("web")), "Languages: Go, JavaScript, C#\nPackage managers and build tools: go, pnpm, dotnet, make")
	same(t, Describe(t.TempDir()), "")
}

func skillFile(description string) string {
	return "---\ndescription: " + description + "\n---\nBody.\n"
}

func TestNearestSkillWins(t *testing.T) {
	path := tree(t, "-- repo/.git --\n-- repo/.agents/skills/notes.txt --\n-- repo/.agents/skills/empty/other.md --\n")
	folders := []string{"repo/sub/.agents", "repo/.agents", "repo/.claude", "user", ".agents", ".claude"}
	for i, folder := range folders {
		for name := range i + 1 {
			write(t, path(fmt.Sprintf("%s/skills/s%d/SKILL.md", folder, name)), skillFile(folder))
		}
	}
	skills, problems := Skills(path("repo/sub"), path("user"))
	hasProblems(t, problems)
	var winners []string
	for _, skill := range skills {
		winners = append(winners, skill.Doc)
	}
	same(t, winners, folders)
}

func TestSkillsAsPeopleSaveThem(t *testing.T) {
	const plain = "---\nname: café\ndescription: >\n  Brew it\n  well.\nlicense: MIT\nmetadata: {version: 1}\n---\n\nOne.\n---\nTwo.\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	ok(t, err)
	for name, text := range map[string]string{
		"plain":    plain,
		"BOM":      "\uFEFF" + plain,
		"CRLF":     strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":   utf16,
		"capitals": strings.Replace(plain, "name: café", "Name: Café", 1),
		"spaces":   "\n" + strings.Replace(plain, "---\n", "--- \n", 2),
	} {
		t.Run(name, func(t *testing.T) {
			path := tree(t, "-- repo/.git --\n")
			write(t, path("repo/.agents/skills/coffee/skill.md"), text)
			skills, problems := Skills(path("repo"), "")
			hasProblems(t, problems)
			body, err := skills[0].Body()
			ok(t, err)
			same(t, []string{skills[0].Name, skills[0].Doc, body}, []string{"café", "Brew it well.", "One.\n---\nTwo."})
		})
	}
}

func TestBrokenSkillIsNamedAndSkipped(t *testing.T) {
	for text, want := range map[string]string{
		"# Just Markdown":                                `must start with a line of "---"`,
		"---\ndescription: x\n":                          "no closing line",
		"---\nname: a\n---\n":                            "needs a description",
		skillFile("Use when: testing"):                   "line 2",
		skillFile("[a, b]"):                              "must be text",
		skillFile(strings.Repeat("é", 1025)):             "has 1025",
		skillFile("x\nname: two words"):                  "single hyphens",
		skillFile("x\nname: a--b"):                       "single hyphens",
		skillFile("x\nname: " + strings.Repeat("a", 65)): "up to 64",
		skillFile("x\nDescription: y"):                   "twice",
	} {
		path := tree(t, "-- repo/.git --\n-- repo/.agents/skills/good/SKILL.md --\n"+skillFile("Fine."))
		write(t, path("repo/.agents/skills/bad/SKILL.md"), text)
		skills, problems := Skills(path("repo"), "")
		same(t, len(skills), 1)
		hasProblems(t, problems, want)
		hasProblems(t, problems, "bad/SKILL.md")
	}
}

func TestSkillThatBecomesALinkOutIsNotLoaded(t *testing.T) {
	path := tree(t, "-- repo/.git --\n-- outside.md --\n"+skillFile("x")+"-- repo/.agents/skills/s/SKILL.md --\n"+skillFile("x"))
	skills, _ := Skills(path("repo"), "")
	ok(t, os.Remove(skills[0].Path))
	ok(t, os.Symlink(path("outside.md"), skills[0].Path))
	_, err := skills[0].Body()
	hasProblems(t, []string{fmt.Sprint(err)}, "links out")
}

func TestProfiles(t *testing.T) {
	path := tree(t, `
-- repo/.git --
-- repo/.cairn/agents/Reviewer.MD --
---
description: Reviews.
tools: read_file, grep
model: local/small
---
Be strict.
-- repo/.cairn/agents/none.md --
---
description: No tools.
tools: []
---
-- repo/.cairn/agents/typo.md --
---
description: Meant to be read-only.
tool: grep
---
-- user/agents/reviewer.md --
---
description: Shadowed.
---
-- user/agents/lister.md --
---
description: Lists.
tools: [ls, glob]
model: inherit
---
-- user/agents/any.md --
---
description: Anything.
---
`)
	profiles, problems := Profiles(path("repo"), path("user"))
	same(t, profiles, []Profile{
		{Name: "any", Doc: "Anything."},
		{Name: "lister", Doc: "Lists.", Tools: []string{"ls", "glob"}},
		{Name: "reviewer", Doc: "Reviews.", Prompt: "Be strict.", Model: "local/small", Tools: []string{"read_file", "grep"}},
	})
	hasProblems(t, problems, "at least one tool", `unknown field "tool"`)
}

func FuzzPage(f *testing.F) {
	f.Add(skillFile("x\nname: a\ntools: [b, &c d, *c]"))
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parsePage(text)
		if err != nil {
			return
		}
		if tools, err := p.tools(); err == nil && tools != nil && (len(tools) == 0 || slices.Contains(tools, "")) || !strings.Contains(text, p.body) {
			t.Errorf("accepted tools %q and body %q", tools, p.body)
		}
		name, doc, err := p.heading("fallback")
		if err == nil && (strings.ContainsAny(name, " /\n") || strings.Contains(doc, "\n") || !utf8.ValidString(name)) {
			t.Errorf("accepted name %q and description %q", name, doc)
		}
	})
}
