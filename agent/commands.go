package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"cairn/agent/markdown"
	"cairn/agent/model"
)

// input is a prompt, with its slash command picked out.
type input struct {
	blocks   []Block
	command  string // without the slash
	argument string
	attached []Block // the blocks after the one with the command
}

func parseInput(blocks []Block) input {
	in := input{blocks: blocks}
	// An editor may put the file that happens to be open first.
	i := slices.IndexFunc(blocks, func(b Block) bool {
		return (b.Mention == nil || !b.Mention.Ambient) && (b.Mention != nil || b.Image != nil || strings.TrimSpace(b.Text) != "")
	})
	if i < 0 || blocks[i].Mention != nil {
		return in
	}
	if line, ok := strings.CutPrefix(strings.TrimSpace(blocks[i].Text), "/"); ok {
		end := strings.IndexFunc(line+" ", unicode.IsSpace)
		in.command, in.argument = line[:end], strings.TrimSpace(line[end:])
		in.attached = slices.Concat(blocks[:i], blocks[i+1:])
	}
	return in
}

// builtIn is one of cairn's own slash commands. It has run or beside.
type builtIn struct {
	Command
	// run is a job of its own, under the lease.
	run func(*Thread, context.Context, input) (Stop, error)
	// beside starts at once, whatever else is under way, and returns the rest of its work.
	beside func(*Thread, context.Context, input) func() (Stop, error)
}

func builtIns() []builtIn {
	return []builtIn{
		{Command: Command{Name: "continue", Doc: "Carry on the turn that was stopped"}, run: (*Thread).continueTurn},
		{Command: Command{Name: "undo", Doc: "Take back the last turn: files, conversation and plan", Hint: "optional: files | conversation"}, run: (*Thread).undo},
		{Command: Command{Name: "redo", Doc: "Bring back the turn that was undone"}, run: (*Thread).redo},
		{Command: Command{Name: "fork", Doc: "Start a new thread from here"}, beside: answering((*Thread).fork)},
		{Command: Command{Name: "compact", Doc: "Summarise the conversation to free context", Hint: "optional focus"}, run: (*Thread).compactNow},
		{Command: Command{Name: "pin", Doc: "Keep a constraint for the whole thread", Hint: "constraint"}, beside: (*Thread).pin},
		{Command: Command{Name: "status", Doc: "Show the thread's id, state, context and cost"}, beside: answering((*Thread).status)},
		{Command: Command{Name: "mcp", Doc: "Show MCP servers and their tools"}, beside: answering((*Thread).servers)},
		{Command: Command{Name: "btw", Doc: "Ask a side question while the work goes on", Hint: "question | reset"}, beside: (*Thread).btw},
		{Command: Command{Name: "btw-more", Doc: "Follow up on the side question", Hint: "question"}, beside: (*Thread).btw},
	}
}

func ownCommand(name string) (builtIn, bool) {
	for _, own := range builtIns() {
		if own.Name == name {
			return own, true
		}
	}
	return builtIn{}, false
}

// Reserved reports whether one of cairn's own slash commands has the name.
func Reserved(name string) bool {
	_, ok := ownCommand(name)
	return ok
}

// Commands returns the slash commands: cairn's own, then aliases, skills and MCP prompts.
func (t *Thread) Commands() []Command {
	all := mapped(builtIns(), func(own builtIn) Command { return own.Command })
	add := func(command Command) {
		if !slices.ContainsFunc(all, func(c Command) bool { return c.Name == command.Name }) {
			all = append(all, command)
		}
	}
	template := func(name, doc string, text func() (string, error)) {
		add(Command{Name: name, Doc: doc, Hint: "optional details", pins: true, Expand: func(context.Context, string) (string, error) { return text() }})
	}
	now := t.setup.Load()
	for _, name := range slices.Sorted(maps.Keys(now.Aliases)) {
		template(name, titleOf(now.Aliases[name]), func() (string, error) { return now.Aliases[name], nil })
	}
	for _, skill := range now.skills {
		template(skill.Name, skill.Doc, func() (string, error) { return skillText(skill) })
	}
	for _, prompt := range t.host.Commands() {
		add(prompt)
	}
	return all
}

// expand returns the blocks that a prompt stands for, and the text that it pins. A prompt that only
// looks like a command, such as a path, stands for itself.
func (t *Thread) expand(ctx context.Context, in input) (blocks []Block, pin string, err error) {
	if in.command == "" || strings.Contains(in.command, "/") {
		return in.blocks, "", nil
	}
	t.refresh(ctx, nil)
	commands := t.Commands()
	i := slices.IndexFunc(commands, func(c Command) bool { return c.Name == in.command && c.Expand != nil })
	if i < 0 {
		return in.blocks, "", nil
	}
	text, err := commands[i].Expand(ctx, in.argument)
	if err != nil {
		return nil, "", fmt.Errorf("/%s: %w", in.command, err)
	}
	if commands[i].pins {
		pin, text = text, strings.TrimSpace(text+"\n\n"+in.argument)
	}
	return append([]Block{{Text: text}}, in.attached...), pin, nil
}

// answering makes a command of a function that returns its answer.
func answering(f func(*Thread, context.Context, input) (string, error)) func(*Thread, context.Context, input) func() (Stop, error) {
	return func(t *Thread, ctx context.Context, in input) func() (Stop, error) {
		t.dropParked()
		return func() (Stop, error) {
			text, err := f(t, ctx, in)
			if err == nil && ctx.Err() == nil {
				t.view.showNow(Notice{ID: model.NewCallID(), Text: text, Answer: true})
			}
			return StopEnd, err
		}
	}
}

// dropParked stops a parked job: only a side question carries one on.
func (t *Thread) dropParked() {
	if j := t.job.Load(); j != nil && !j.running() {
		j.stop(errStopped)
		<-j.done
		t.view.reset()
	}
}

func (t *Thread) pin(ctx context.Context, in input) func() (Stop, error) {
	if in.argument == "" {
		return answering(func(t *Thread, _ context.Context, _ input) (string, error) {
			pins := read(t.log, func(s *state) []string { return s.pins })
			if len(pins) == 0 {
				return "Nothing is pinned. `/pin TEXT` keeps a constraint for the whole thread.", nil
			}
			return "Pinned:\n\n" + bullets(mapped(pins, markdown.Escape)), nil
		})(t, ctx, in)
	}
	t.dropParked()
	text := in.argument + wordsOf(in.attached)
	// Nothing takes a pin back, so pins that filled the window would end the thread.
	fits := func(s *state) bool { return len(strings.Join(s.pins, ""))+len(text) <= 16<<10 }
	kept := false
	err := t.amend(ctx, func() { kept = t.log.recordIf(fits, &pinned{Text: text}) })
	if err == nil && !kept {
		err = errors.New("nothing was pinned: a thread's pins may hold 16 KiB in all; put the text in a file, and pin a sentence that names it")
	}
	return func() (Stop, error) { return StopEnd, err }
}
