package permissions

import (
	"strings"
	"testing"
)

func expectLines(t *testing.T, p *Policy, want Decision, lines string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		expect(t, p, command(strings.TrimSpace(line)), want)
	}
}

func TestDenyRuleHoldsBehindWrappersInEveryMode(t *testing.T) {
	t.Parallel()
	p := sampleRepository(t)
	p.Rules = []Rule{{Action: Allow, Tool: "*"}, {Action: Deny, Tool: "execute", Command: "git push"}, {Action: Deny, Command: "rm -rf"}}
	for _, p.Mode = range Modes {
		expectLines(t, p, Deny, `
			git push
			git -C . -c a=b --no-pager push origin
			/usr/bin/git "pu"sh
			env A=1 nice -n 1 timeout 5 git push
			sudo -u me git push
			bash -lc 'ls; git push'
			sh <<< 'git push'
			eval git push
			ls $(git push)
			f() { git push; }
			x=push; git $x
			ls | xargs git push
			find . -exec git push \;
			uv run git push
			command git push
			rm -fr build
			rm build -R --force`)
	}
	p.Mode = ModeUnrestricted
	expectLines(t, p, Ask, `
		git $(cat notes.txt)
		cat notes.txt | sh
		strace -f git push
		git -c alias.p=push p
		git push '`)
	expectLines(t, p, Allow, `
		git stash push
		git commit -m push
		git log --grep push
		echo git push
		rm -r build
		npm test`)
}

func TestRuleByBranch(t *testing.T) {
	t.Parallel()
	p := sampleRepository(t)
	p.Mode, p.Rules = ModeUnrestricted, []Rule{{Action: Deny, Command: "git push", Branch: "main"}}
	expectLines(t, p, Deny, "git push")
	shell(t, p, "git checkout -qb topic; git worktree add -q tree main")
	expectLines(t, p, Allow, "git push\ngit push -u origin topic\ngit push origin HEAD")
	expectLines(t, p, Deny, "git push origin HEAD:refs/heads/main\ngit checkout main && git push\ngit -C tree push\ncd tree/src && git push")
	expectLines(t, p, Ask, "git push --all\ngit switch - && git push")

	p.Mode, p.Rules = ModeAsk, []Rule{{Action: Allow, Command: "git push", Branch: "top*"}}
	expectLines(t, p, Allow, "git push origin topic")
	expectLines(t, p, Ask, "git push origin main\ngit -C tree push")
}

func TestAllowRules(t *testing.T) {
	t.Parallel()
	p := sampleRepository(t)
	p.Rules = []Rule{
		{Action: Allow, Command: "go test"}, {Action: Allow, Command: "npm run test:*"}, {Action: Allow, Command: "make"},
		{Action: Allow, Command: "rm -rf build"}, {Action: Allow, Command: "git commit"}, {Action: Allow, Command: "uv run"},
		{Action: Ask, Command: "make deploy"}, {Action: Allow, Tool: "edit_file", Path: "docs/**"},
	}
	expectLines(t, p, Allow, `
		timeout 9 go test -v ./... | tail
		npm run test:unit
		make -j4 lint
		rm -rf build
		git -C src commit -m x
		uv run pytest -x`)
	expectLines(t, p, Ask, `
		go test -exec x
		go testx
		X=1 go test
		go test ../other
		go test > out
		go test && touch x
		npm run deploy
		make lint deploy
		rm -rf src
		rm -rf build src
		rm docs/usage.md`)
	expect(t, p, file(p, "write_file", "docs/new.md"), Allow)
	expect(t, p, file(p, "write_file", "docs/../notes.txt"), Ask)
}

func TestPathRuleCannotBeDodged(t *testing.T) {
	t.Parallel()
	p := project(t, "db/migrations/1.sql", "private/plan.md", "src/a.go", "web/yarn.lock")
	shell(t, p, "ln -s db/migrations m")
	p.Mode, p.Rules = ModeUnrestricted, []Rule{
		{Action: Deny, Tool: "edit_file", Path: "db/migrations/**"}, {Action: Deny, Tool: "write_file", Path: "*.lock"},
		{Action: Deny, Tool: "read_file", Path: "private/"}, {Action: Deny, Tool: "edit_file", Path: "cafe\u0301/**"},
	}
	for _, path := range []string{"db/migrations/2.sql", "m/1.sql", "DB/Migrations/1.sql", "web/yarn.lock", "caf\u00e9/menu"} {
		for tool := range strings.FieldsSeq(editTools) {
			expect(t, p, file(p, tool, path), Deny)
		}
	}
	expect(t, p, file(p, "read_file", "db/migrations/1.sql"), Allow)
	expect(t, p, file(p, "grep", "private/plan.md"), Deny)
	expectLines(t, p, Deny, `
		echo x >> db/migrations/1.sql
		cd db && echo x | tee migrations/2.sql
		sed -i s/a/b/ m/1.sql
		cp src/a.go db/migrations
		rm -r db/migrations
		cat priv*/*`)
	expectLines(t, p, Ask, "rm -r db\nrm -r web\ngrep -r x .\necho x > $OUT")
	expectLines(t, p, Allow, "cat db/migrations/1.sql\ngrep -r x src\nrm -r src\nmkdir -p db\ngo test ./...")

	hidden := p.Hidden("grep")
	if !hidden(p.Dir+"/private/plan.md") || !hidden(p.Private[0]) || hidden(p.Dir+"/db/migrations/1.sql") {
		t.Error("Hidden does not follow the rules")
	}
}

func TestRulesByArgumentAndHost(t *testing.T) {
	t.Parallel()
	p := project(t)
	p.Rules = []Rule{
		{Action: Deny, Tool: "mcp__deploy__*", Args: map[string]string{"env": "prod*"}},
		{Action: Ask, Tool: "mcp__deploy__*", Args: map[string]string{"options.force": "true"}},
		{Action: Allow, Tool: "mcp__deploy__up", Args: map[string]string{"env": "dev"}},
		{Action: Allow, Host: "*.go.dev"}, {Action: Deny, Host: "internal.go.dev"},
		{Action: Ask, Tool: "task"},
	}
	for args, want := range map[string]Decision{
		`{"env":"dev"}`: Allow, `{"env":"staging"}`: Ask, `{"env":["dev","qa"]}`: Ask, `{}`: Ask, `[`: Ask,
		`{"env":"dev","options":{"force":true}}`: Ask,
		`{"env":"prod/eu"}`:                      Deny, `{"ENV":"Production"}`: Deny, `{"env":["dev","prod"]}`: Deny,
	} {
		expect(t, p, call("mcp__deploy__up", args), want)
	}
	expect(t, p, fetch("https://pkg.go.dev/x"), Allow)
	expect(t, p, fetch("https://INTERNAL.go.dev.:8443/x"), Deny)
	expect(t, p, command("touch x"), Ask)
	expect(t, p, Action{Tool: "task", Kind: Internal}, Ask)
}

func TestValidate(t *testing.T) {
	t.Parallel()
	must(t, Rule{Action: Deny, Tool: "execute", Command: "git push", Branch: "main"}.Validate())
	for complaint, rule := range map[string]Rule{
		`"action"`:      {Action: "block", Tool: "ls"},
		"needs a":       {Action: Allow},
		"one command":   {Action: Deny, Command: "a && b"},
		`not "bash"`:    {Action: Deny, Tool: "bash", Command: "rm"},
		"valid pattern": {Action: Ask, Path: "[a"},
		"example.com":   {Action: Allow, Host: "https://go.dev"},
	} {
		if err := rule.Validate(); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%+v: %v, want a complaint about %s", rule, err, complaint)
		}
	}
}
