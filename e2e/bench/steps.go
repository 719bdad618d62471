package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"cairn/e2e/fakemodel"
)

const line = "a line of ordinary length\n"

func (t *thread) file(i int) string {
	return filepath.Join(t.dir, fmt.Sprintf("%d-%d.txt", t.number, i))
}

// readStep reads a new file of twenty lines.
func (t *thread) readStep(i int) float64 {
	last := fmt.Sprintf("the end of file %d.", i)
	writeFile(t.file(i), "state: before\n"+strings.Repeat(line, 18)+last+"\n")
	if t.read == nil {
		return t.step(calls(t.shell("cat "+t.file(i))), last)
	}
	return t.step(calls(t.read(t.file(i))), last)
}

// editStep changes a line of the file that readStep read.
func (t *thread) editStep(i int) float64 {
	took := t.step(t.edit(t.file(i), "state: before", "state: after"), "")
	expectFile(t.file(i), "state: after")
	return took
}

// commandStep runs echo. The shell drops a space, which tells the output from the command.
func (t *thread) commandStep(i int) float64 {
	return t.step(calls(t.shell(fmt.Sprintf("echo command  %d ran", i))), fmt.Sprintf("command %d ran", i))
}

// writingStep runs a command that makes a file.
func (t *thread) writingStep(i int) float64 {
	name := fmt.Sprintf("%d-%d.out", t.number, i)
	took := t.step(calls(t.shell("echo written > "+name)), "")
	expectFile(filepath.Join(t.dir, name), "written")
	return took
}

func (t *thread) grepStep(pattern, want string) float64 {
	if t.grep == nil {
		return t.step(calls(t.shell("rg -n '"+pattern+"' .")), want)
	}
	return t.step(calls(t.grep(pattern)), want)
}

// undo takes back a turn that edited the given file, and then redoes it.
func (t *thread) undo(file int) float64 {
	took := t.slash("/undo")
	expectFile(t.file(file), "state: before")
	t.slash("/redo")
	expectFile(t.file(file), "state: after")
	return took
}

func (t *thread) btw() float64 {
	sent := t.say("/btw How far is it?")
	t.awaitRequest()
	t.end()
	return ms(t.asking.Arrived.Sub(sent))
}

func (t *thread) delegate(i int) float64 {
	task, report := fmt.Sprintf("Part %d of %s", i, t.tag), fmt.Sprintf("Report %d of %d", i, t.answers)
	took := t.step(calls(fakemodel.NewCall("task", object{"description": "A part", "prompt": task})), task)
	t.step(fakemodel.Reply{Text: report}, report)
	return took
}
