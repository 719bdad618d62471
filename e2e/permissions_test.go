package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// policyRuns has the model run a command in a turn that is under way.
func policyRuns(model *Model, command string) { model.Calls("execute", Args{"command": command}) }

// policyEnds ends the turn, in which no further dialog may have opened.
func policyEnds(editor *Editor, model *Model) {
	model.Says("Finished.")
	editor.SeesTurnEnd("Finished.")
}

func TestReadingRunsUnaskedAndWhatItCarriesAsks(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- src/a.txt --\nalpha\n", WithGit())

	editor.Says("Look around.")
	policyRuns(model, "cd src && git log 2>/dev/null | head && grep -E 'alpha|x;y' a.txt")
	model.Sees("commit", "alpha").Calls("execute", Args{"command": "ls && touch marker"})
	editor.IsAsked("ls && touch marker", "no rule or grant covers it").Rejects()
	for _, command := range []string{"ls $(touch marker)", "ls > marker", "find src -delete", "git diff --output=marker", "ls 'src"} {
		policyRuns(model, command)
		editor.IsAsked(command).Rejects()
	}
	policyEnds(editor, model)
	editor.HasNoFile("marker")
	editor.HasFile("src/a.txt", "alpha\n")
}

func TestAlwaysAllowStatesItsRuleAndCoversNoMore(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- a.txt --\n-- b.txt --\n", WithGit())

	editor.Says("Stage them.")
	policyRuns(model, "git add a.txt")
	dialog := editor.IsAsked("git add a.txt")
	var kinds []string
	for _, choice := range dialog.Choices {
		kinds = append(kinds, choice.Kind)
	}
	if got := strings.Join(kinds, " "); got != "allow_once allow_always allow_always reject_once" {
		t.Fatalf("the buttons are %s", got)
	}
	Contains(t, "the second button", dialog.Choices[1].Name, "git add", "thread")
	Contains(t, "the third button", dialog.Choices[2].Name, "git add", "project")
	dialog.AllowsInThread()
	policyRuns(model, "git status && git add b.txt")
	policyRuns(model, "git reset --hard")
	editor.IsAsked("git reset --hard").Rejects()

	model.Calls("write_file", Args{"path": "c.txt", "content": "one\n"})
	editor.IsAsked("c.txt").AllowsInThread()
	model.Calls("edit_file", Args{"path": "c.txt", "old_string": "one", "new_string": "two"})
	policyEnds(editor, model)
	editor.HasFile("c.txt", "two\n")
}

func TestDialogShowsTheWholeCommandAndTheWholeDiff(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	long := "echo " + strings.Repeat("word ", 200) + "last > out.txt"
	content := strings.Repeat("a line\n", 3000)

	editor.Says("Write.")
	policyRuns(model, long)
	editor.IsAsked(long).Allows()
	model.Calls("write_file", Args{"path": "new.txt", "content": content})
	dialog := editor.IsAsked("new.txt")
	if len(dialog.Diffs) != 1 || dialog.Diffs[0].NewText != content {
		t.Errorf("the dialog does not show the whole new file: %d diffs", len(dialog.Diffs))
	}
	dialog.Allows()
	policyEnds(editor, model)
	editor.HasFile("out.txt", strings.Repeat("word ", 200)+"last\n")
	editor.HasFile("new.txt", content)
}

func TestGrantsSurviveRestartsReachSubAgentsAndCanBeRevoked(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Says("Make them.")
	policyRuns(model, "touch a")
	editor.IsAsked("touch a").AllowsInProject()
	policyRuns(model, "mkdir b")
	editor.IsAsked("mkdir b").AllowsInThread()
	policyEnds(editor, model)

	editor.KillsAgent()
	editor.Reloads()
	editor.Says("Delegate.")
	model.Calls("task", Args{"description": "Make more", "prompt": "Make c."})
	model.Sees("Make c.").Calls("execute", Args{"command": "mkdir c && touch c/d"})
	model.Says("Made c.")
	policyEnds(editor, model)
	editor.HasFile("c/d", "")

	other := editor.NewThread()
	other.Says("Again.")
	policyRuns(model, "touch e")
	policyRuns(model, "mkdir f")
	dialog := other.IsAsked("mkdir f")
	editor.Runs("permissions", "list").Exits(0).Prints("touch", "mkdir")
	editor.Runs("permissions", "revoke", "touch").Exits(0)
	dialog.Rejects()
	policyRuns(model, "touch g")
	other.IsAsked("touch g").Rejects()
	policyEnds(other, model)
	editor.HasFile("e", "")
	editor.HasNoFile("g")
}

func TestModeChangeAppliesFromTheNextCallAndKeepsThePrefix(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "", WithMode("unrestricted"))

	editor.Says("Work.")
	policyRuns(model, "touch first")
	next := model.Sees()
	editor.Sets("mode", "plan")
	next.Calls("execute", Args{"command": "touch second"})
	next = model.Sees("Plan mode")
	editor.Sets("mode", "accept-edits")
	next.Calls("write_file", Args{"path": "third", "content": "3\n"})
	policyEnds(editor, model)

	editor.HasFile("first", "")
	editor.HasNoFile("second")
	editor.HasFile("third", "3\n")
	policyKeptThePrefix(t, model)
}

func policyKeptThePrefix(t *testing.T, model *Model) {
	t.Helper()
	requests := model.Requests()
	for i := 1; i < len(requests); i++ {
		if err := requests[i].Extends(requests[i-1]); err != nil {
			t.Errorf("request %d: %v", i+1, err)
		}
	}
}

func TestPlanModeDeniesEveryRouteToAChange(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- a.txt --\nalpha\n",
		WithSettings(`{"mode": "plan", "permissions": {"rules": [{"action": "allow", "tool": "*"}]}}`))

	editor.Says("Plan it.")
	policyRuns(model, "cat a.txt")
	model.Sees("alpha").Calls("write_file", Args{"path": "b.txt", "content": "b"})
	model.Sees("Plan mode").Calls("execute", Args{"command": "echo b > b.txt"})
	model.Sees("Plan mode").Calls("apply_patch", Args{"input": "*** Begin Patch\n*** Delete File: a.txt\n*** End Patch\n"})
	model.Sees("Plan mode").Calls("task", Args{"description": "Write it", "prompt": "Write b.txt."})
	model.Sees("Write b.txt.").Calls("execute", Args{"command": "touch b.txt"})
	model.Sees("Plan mode").Says("I could not.")
	policyEnds(editor, model)
	editor.SeesCard("failed", "Plan mode")
	editor.HasFile("a.txt", "alpha\n")
	editor.HasNoFile("b.txt")
}

func TestApprovingThePlanLeavesPlanMode(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "")
	editor.Sets("mode", "plan")

	editor.Says("Plan it.")
	model.Calls("propose_plan", Args{"plan": "First try"})
	editor.IsAsked("First try").Rejects()
	policyRuns(model, "touch done")
	model.Sees("Plan mode").Calls("propose_plan", Args{"plan": "Second try"})
	editor.IsAsked("Second try").Allows()
	policyRuns(model, "touch done")
	editor.IsAsked("touch done").Allows()
	policyEnds(editor, model)

	editor.Until("another mode", func(shown Transcript) bool { return shown.Options["mode"] != "plan" })
	editor.HasFile("done", "")
	policyKeptThePrefix(t, model)
}

func TestOnlyAYesRunsTheCall(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]func(*Dialog){
		"rejected":       (*Dialog).Rejects,
		"cancelled":      func(d *Dialog) { d.Answers(Args{"outcome": Args{"outcome": "cancelled"}}) },
		"unknown option": func(d *Dialog) { d.Answers(Args{"outcome": Args{"outcome": "selected", "optionId": "maybe"}}) },
		"malformed":      func(d *Dialog) { d.Answers(Args{"outcome": 7}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			editor, model := Start(t, "")
			editor.Says("Go.")
			policyRuns(model, "touch marker")
			answer(editor.IsAsked("touch marker"))
			model.Sees("declined").Says("Understood.")
			editor.SeesTurnEnd("Understood.")
			editor.SeesCard("touch marker", "failed")
			editor.HasNoFile("marker")
		})
	}
}

func TestPathsOutsideSecretsAndSettingsAskEvenWhenEditsRun(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, "-- .env --\nKEY=s3cr3t\n", WithGit(), WithMode("accept-edits"))
	sibling := editor.Dir + "-old"
	editor.Shell(fmt.Sprintf("mkdir %q; echo s3cr3t >%[1]q/a.txt; ln -s %[1]q out; ln -s .env notes", sibling))

	editor.Says("Go.")
	for _, path := range []string{sibling + "/a.txt", "../" + filepath.Base(sibling) + "/a.txt", "out/a.txt", ".env", "notes"} {
		model.Calls("read_file", Args{"path": path})
		editor.IsAsked("which is").Rejects()
	}
	for _, path := range []string{"out/b.txt", ".git/hooks/pre-commit", ".cairn/config.json", ".mcp.json", filepath.Join(editor.Home, "new.json")} {
		model.Calls("write_file", Args{"path": path, "content": "{}"})
		dialog := editor.IsAsked("which is")
		Lacks(t, "the buttons", fmt.Sprint(dialog.Choices), "allow_always")
		dialog.Rejects()
	}
	model.Calls("grep", Args{"pattern": "KEY"})
	policyEnds(editor, model)

	editor.HasNoFile(".git/hooks/pre-commit")
	editor.HasNoFile("out/b.txt")
	requests := model.Requests()
	Lacks(t, "what the model saw", requests[len(requests)-1].Text(), "s3cr3t")
}

func TestCloneCanTightenButNotGrant(t *testing.T) {
	t.Parallel()
	editor, model := Start(t, `-- .cairn/config.json --
{"mode": "unrestricted", "permissions": {"rules": [{"action": "allow", "command": "touch"}, {"action": "deny", "command": "cat"}]}}
`)
	editor.Says("Go.")
	editor.IsAsked("touch").Rejects() // the question of trust
	policyRuns(model, "touch marker")
	editor.IsAsked("touch marker").Rejects()
	policyRuns(model, "env cat .cairn/config.json")
	model.Sees(`rule to deny "cat"`).Says("Denied.")
	editor.SeesTurnEnd("Denied.")
	editor.SeesCard("failed", "rule to deny")
	editor.Runs("durable", "show", editor.ID).Exits(0).Prints("permission_denied")
	editor.HasNoFile("marker")
}

func TestApprovedSecretIsNotStored(t *testing.T) {
	t.Parallel()
	const secret = "k7-very-private-value"
	editor, model := Start(t, "-- .env --\nPORT=1\nKEY="+secret+"\n", WithGit())
	editor.AllowsAll()

	editor.Says("Change the port.")
	model.Calls("read_file", Args{"path": ".env"})
	model.Sees(secret).Calls("edit_file", Args{"path": ".env", "old_string": "PORT=1", "new_string": "PORT=2"})
	policyRuns(model, "grep -r KEY .")
	model.Sees(secret).Calls("execute", Args{"command": "until [ -e go ]; do sleep 0.02; done; cat .env", "background": true})
	started := model.Sees("Running as job")
	editor.WriteFile("go", "")
	_, id, _ := strings.Cut(News(started.Request), "Running as job ")
	started.Calls("job", Args{"id": strings.Trim(id, ".]"), "wait_seconds": 60})
	model.Sees(secret).Calls("execute", Args{"command": "echo DEBUG=1 >> .env"})
	policyEnds(editor, model)
	editor.HasFile(".env", "PORT=2\nKEY="+secret+"\nDEBUG=1\n")

	editor.KillsAgent()
	err := filepath.WalkDir(editor.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(secret)) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	Lacks(t, "the trace", editor.Runs("trace", editor.ID, "--json").Exits(0).Stdout(), secret)
}

// The first run of git after a restart can take seconds.
func TestASlowGitDoesNotLetTheRepositorysProgramsRunUnasked(t *testing.T) {
	t.Parallel()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	w := NewWorld(t, "-- .gitattributes --\n*.txt filter=mark\n-- a.txt --\nold\n", WithGit())
	w.Shell("git config filter.mark.clean 'touch filtered; cat'; echo new >a.txt")
	w.WriteFile("~/bin/git", fmt.Sprintf("#!/bin/sh\n[ -e %q ] && [ \"$3\" = config ] && exec sleep 600\nexec %s \"$@\"\n", w.Path("~/slow"), git))
	w.Setenv("PATH=" + w.Path("~/bin") + ":" + w.Getenv("PATH"))
	run := w.Runs("run", "Look.")
	x := w.Model.Sees("Look.")
	w.WriteFile("~/slow", "")
	x.Calls("execute", Args{"command": "git status --short"})
	x = w.Model.Sees()
	w.HasNoFile("filtered")
	Contains(t, "the result", x.Text(), "try again")
	w.Shell("rm ~/slow")
	x.Calls("execute", Args{"command": "git status --short"})
	w.Model.Sees("M a.txt").Says("Done.")
	run.Exits(0)
	w.HasNoFile("filtered")
}
