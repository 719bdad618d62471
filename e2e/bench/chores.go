package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"

	"cairn/e2e/fakemodel"
)

// chores are the kinds of work in a soak. Each takes an idle thread and leaves it idle, and gets a
// number that is new in that thread.
var chores = []func(t *thread, i int){
	editAndUndo, runJobs, callMCP, meetErrors, cancelReply, cancelDialog, askDuringCommand, compact, loadAgain,
}

func editAndUndo(t *thread, i int) {
	t.begin()
	t.readStep(i)
	t.editStep(i)
	t.commandStep(i)
	t.writingStep(i)
	t.grepStep("state: aft", ":state: after")
	t.delegate(i)
	t.step(calls(t.shell("touch "+rejected)), "reject")
	t.end()
	t.undo(i)
	t.btw()
}

// runJobs stops one background job, and lets another end by itself.
func runJobs(t *thread, _ int) {
	background := tool("execute", "command", "background", true)
	t.begin()
	t.step(calls(background("seq 100000; sleep 0.5")), "Running as job")
	t.step(calls(background("sleep 1000")), "Running as job")
	ids := regexp.MustCompile(`Running as job (\w+)`).FindAllSubmatch(t.asking.Body, -1)
	t.step(calls(tool("job", "id", "stop", true)(string(ids[len(ids)-1][1]))), "[Stopped.]")
	t.end()
}

// callMCP has the server answer, crash, and answer again.
func callMCP(t *thread, _ int) {
	t.begin()
	t.step(mcpCall(object{"size": 100_000}), "the end")
	t.step(mcpCall(object{"exit": true}), "exit status 3")
	t.step(mcpCall(object{"size": 16}), `abcde\nthe end`)
	t.end()
}

// meetErrors has a request retried, and then fail the turn, which is continued.
func meetErrors(t *thread, _ int) {
	t.begin()
	t.step(fakemodel.Reply{Status: http.StatusServiceUnavailable, Header: http.Header{"Retry-After-Ms": {"1"}}}, "")
	t.reply(fakemodel.Reply{Status: http.StatusForbidden, Body: "not today"})
	t.refused(t.turn, "not today")
	t.say("/continue")
	t.awaitRequest()
	t.end()
}

func cancelReply(t *thread, i int) {
	t.begin()
	t.stall(i)
	t.cancel()
}

func cancelDialog(t *thread, _ int) {
	t.begin()
	t.reply(calls(t.shell("touch " + unanswered)))
	t.until("a dialog", func() bool { return t.screen(t.id).waiting.Swap(false) })
	t.cancel()
}

// askDuringCommand parks a turn, and carries it on with a side question.
func askDuringCommand(t *thread, i int) {
	flag := filepath.Join(t.dir, fmt.Sprintf("%d-%d.running", t.number, i))
	t.begin()
	t.reply(calls(t.shell(fmt.Sprintf("touch %s; while [ -e %[1]s ]; do sleep 0.05; done; echo wait  %d ended", flag, i))))
	t.until("the command to start", func() bool { return exists(flag) })
	t.cancel()
	t.say("/btw How far is it?")
	t.awaitRequest()
	check(os.Remove(flag))
	t.step(fakemodel.Reply{Text: "Nearly done."}, fmt.Sprintf("wait %d ended", i))
	t.end()
}

func compact(t *thread, _ int) {
	t.slash("/compact")
	t.begin()
	t.told("Notes on " + t.tag)
	t.end()
}

func loadAgain(t *thread, _ int) {
	t.screen(t.id).clear()
	t.call("session/load")
	t.sees(t.answer())
	if len(t.await(t.ask("session/list", object{"cwd": t.dir})).Result.Sessions) == 0 {
		failf("no threads were listed")
	}
}
