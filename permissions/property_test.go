package permissions

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// carriers are the ways in which a line runs the command NEW besides the commands OLD.
var carriers = []string{
	"OLD\nNEW", "NEW\nOLD", "{ OLD\n} && { NEW\n}", "{ OLD\n} || { NEW\n}", "{ NEW\n} | { OLD\n}", "( NEW\n) & OLD",
	"echo $(\nNEW\n); OLD", "echo \"a$(\nNEW\n)\"; OLD", "cat <(\nNEW\n); OLD", "x=$(\nNEW\n); OLD", "x=$(\nNEW\n) ls; OLD",
	"echo ${x:-$(\nNEW\n)}; OLD", "echo ${PWD/a/$(\nNEW\n)}; OLD", "echo $(( $(\nNEW\n) )); OLD", "[[ -n $(\nNEW\n) ]]; OLD",
	"{ OLD\n} <<< $(\nNEW\n)", "{ OLD\n} < $(\nNEW\n)", "{ OLD\n} 2> >(\nNEW\n)", "export CI=$(\nNEW\n); OLD",
	"if NEW\nthen OLD\nfi", "if OLD\nthen :; elif false; then :; else NEW\nfi", "while OLD\ndo NEW\ndone",
	"for x in $(\nNEW\n); do OLD\ndone", "for x in; do NEW\ndone; OLD", "case a in b) NEW\n;; *) OLD\n;; esac",
	"! { NEW\n}; OLD", "time { NEW\n}; OLD", "exit; NEW\nOLD", "cd . || { NEW\n}; OLD",
	"bash -c QUOTED; OLD", "env timeout 1 sh -c QUOTED; OLD", "find src -exec sh -c QUOTED \\; ; OLD", "ls | xargs sh -c QUOTED; OLD",
}

func TestAddingAnUncoveredCommandNeverAllows(t *testing.T) {
	t.Parallel()
	base := sampleRepository(t)
	allowed := slices.DeleteFunc(rows(t), func(r row) bool { return r.Expect != Allow })
	rapid.Check(t, func(t *rapid.T) {
		host := rapid.SampledFrom(allowed).Draw(t, "allowed")
		line := rapid.SampledFrom([]string{"touch marker", "./unknown", "shred README.md", "echo x > marker"}).Draw(t, "uncovered")
		for _, carrier := range rapid.SliceOfN(rapid.SampledFrom(carriers), 1, 3).Draw(t, "carriers") {
			line = strings.NewReplacer("OLD", host.Command, "NEW", line, "QUOTED", singleQuoted(line)).Replace(carrier)
		}
		if verdict := granting(base, host.Granted...).Judge(command(line)); verdict.Decision == Allow || verdict.ReadOnly {
			t.Fatalf("%s\n%+v", line, verdict)
		}
	})
}

// The property above would hold for a judge that asks about everything.
func TestCarriersAloneAreAllowed(t *testing.T) {
	t.Parallel()
	p := sampleRepository(t)
	for _, carrier := range carriers {
		line := strings.NewReplacer("OLD", "ls", "NEW", "pwd", "QUOTED", "pwd").Replace(carrier)
		if !hasAnyPrefix(carrier, "export x=$(\nNEW\n)") && !strings.Contains(carrier, "$((") { // these ask for what they set
			expect(t, p, command(line), Allow)
		}
	}
}

func TestHugeCommandsAsk(t *testing.T) {
	t.Parallel()
	p := project(t)
	for _, line := range []string{
		strings.Repeat("$(", 100_000), strings.Repeat("env ", 1000) + "ls", "cat " + strings.Repeat("{a,b}", 40),
		"x=a; " + strings.Repeat("x=$x$x; ", 60) + "cat $x", strings.Repeat("eval ", 1000) + "ls",
		"x=" + strings.Repeat("a", 100_000) + "; cat " + strings.Repeat("$x", 50_000),
		"x=" + strings.Repeat("a", 100_000) + "; cat ${x//a/$x}", "cat {1..999999999}", "cat " + strings.Repeat("a/", 100_000),
		strings.Repeat("for x in 1 2 3 4 5 6 7 8; do ", 12) + "ls" + strings.Repeat("; done", 12),
	} {
		if verdict := p.Judge(command(line)); verdict.Decision != Ask || len(verdict.Reason) > 1000 {
			t.Errorf("%.40s: %s, %.200s", line, verdict.Decision, verdict.Reason)
		}
	}
}

func FuzzJudge(f *testing.F) {
	for _, r := range rows(f) {
		f.Add(r.Command)
	}
	p := project(f, ".env", "src/main.go")
	plan := *p
	plan.Mode = ModePlan
	f.Fuzz(func(t *testing.T, line string) {
		verdict := p.Judge(command(line))
		switch {
		case verdict.Decision == Deny || verdict.Reason == "" || verdict.Reason != printable(verdict.Reason):
			t.Fatalf("malformed: %+v", verdict)
		case verdict.Decision == Allow && (!verdict.ReadOnly || verdict.Secret):
			t.Fatalf("allowed without a grant: %+v", verdict)
		case (plan.Judge(command(line)).Decision == Deny) == verdict.ReadOnly:
			t.Fatalf("plan mode disagrees with %+v", verdict)
		case len(verdict.Grants) > 0 && granting(p, line).Judge(command(line)).Decision != Allow:
			t.Fatalf("its own grants do not cover it: %+v", verdict)
		}
		// Within a comment, a here-document or after a backslash, the next line is not a command.
		if !strings.Contains(line, "<<") && p.Judge(command(line+"\n\ntouch marker")).Decision == Allow {
			t.Fatal("it hides the next command")
		}
	})
}

func BenchmarkVerdict(b *testing.B) {
	p := granting(sampleRepository(b), "go test ./...")
	p.Rules = []Rule{{Action: Deny, Command: "git push", Branch: "main"}, {Action: Ask, Tool: "edit_file", Path: "migrations/**"}}
	for name, action := range map[string]Action{
		"read":    file(p, "read_file", "src/main.go"),
		"edit":    file(p, "edit_file", "src/main.go"),
		"granted": command("go test -race ./... 2>&1 | tail -20"),
		"git":     command("cd src && git log --oneline 2>/dev/null | head"),
		"diff":    command("git diff"),
		"search":  command("grep -rn TODO src"),
		"history": command("git show HEAD"), // runs git
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				p.Judge(action)
			}
		})
	}
}

func FuzzWildcard(f *testing.F) {
	f.Add("a*b*b", "ab/b")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		expression, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `$`)
		if err == nil && utf8.ValidString(text) && wildcard(pattern, text) != expression.MatchString(text) {
			t.Errorf("%q against %q is %t", pattern, text, wildcard(pattern, text))
		}
	})
}

// A rule that allows a command must, as a deny rule, keep that command from running.
func FuzzRuleCommand(f *testing.F) {
	f.Add("git push", "git push -u origin")
	f.Add(`rm -r "my dir"`, "timeout 5 rm -r 'my dir'")
	f.Add("TARGET=prod make deploy", "TARGET=prod make deploy")
	f.Add("export TARGET=prod", "export TARGET=prod")
	f.Add("npm run *", "npm run build -- --watch")
	f.Add("./scripts/check.sh", "cd scripts && ./check.sh")
	base := project(f, "scripts/check.sh")
	f.Fuzz(func(t *testing.T, words, line string) {
		rule := Rule{Action: Allow, Command: words}
		if rule.Validate() != nil || base.Judge(command(line)).Decision == Allow {
			return
		}
		p := *base
		if p.Rules = []Rule{rule}; p.Judge(command(line)).Decision != Allow {
			return
		}
		if p.Rules = []Rule{rule, {Action: Deny, Command: words}}; p.Judge(command(line)).Decision == Allow {
			t.Errorf("the rule %q allows %q, and cannot deny it", words, line)
		}
	})
}
