package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cairn/agent"
	"cairn/agent/workspace"
)

// Printer shows a thread to a person.
type Printer struct {
	console          *Console
	answer, progress *Stream
	dir              string
	// holds is set when the answer goes to a program. A message is then held back until it is
	// clear whether it is the answer, or a remark on the way to it.
	holds bool

	mu        sync.Mutex
	message   string // the ID of the message being written
	held      strings.Builder
	midLine   *Stream // the stream whose last line lacks its newline
	cards     map[string]*card
	todos     []agent.Todo
	meter     agent.Meter
	status    status
	asking    bool
	postponed strings.Builder // progress that came while a question was open
}

// card is what has been shown of a call that is not finished.
type card struct {
	announced, diffShown bool
	output               string // its end
}

// Lines of a finished call's output that are shown.
const outputLines = 10

// NewPrinter shows a turn: the answer on stdout and the progress on stderr. Paths are shown
// relative to dir.
func NewPrinter(c *Console, dir string) *Printer {
	return &Printer{console: c, answer: c.Out, progress: c.Err, dir: dir, holds: !c.Out.terminal, cards: map[string]*card{}}
}

// NewTranscript shows everything on stdout, as it comes.
func NewTranscript(c *Console, dir string) *Printer {
	return &Printer{console: c, answer: c.Out, progress: c.Out, dir: dir, cards: map[string]*card{}}
}

// Begin starts showing that the thread is at work. An id announces the thread.
func (p *Printer) Begin(id string) {
	p.update(func() {
		if id != "" {
			p.print(p.progress, p.progress.Paint(Dim, "thread "+Line(id))+"\n")
		}
		p.startStatus()
	})
}

// End finishes what Begin started. A message that was held back is the answer if the turn ended well.
func (p *Printer) End(stop agent.Stop, err error) {
	p.update(func() {
		p.status.stop()
		if err == nil && stop != agent.StopCancelled {
			p.endMessage(p.answer)
		} else {
			p.endMessage(p.progress)
		}
		if total := p.meter.Total; p.progress.Live && total.Input > 0 {
			p.print(p.progress, p.progress.Paint(Dim, Usage(total))+"\n")
		}
		p.meter = agent.Meter{}
	})
}

// Show implements [agent.Frontend].
func (p *Printer) Show(u agent.Update) {
	p.update(func() {
		switch u := u.(type) {
		case agent.Text:
			p.text(u)
		case agent.Notice:
			p.notice(u)
		case agent.UserMessage:
			p.endMessage(p.progress)
			p.print(p.progress, "\n"+p.progress.Paint(Bold, strings.TrimSuffix(indent("> ", Safe(promptText(u.Blocks))), "\n"))+"\n\n")
		case agent.Card:
			p.card("", u)
		case agent.Output:
			p.output("", u)
		case agent.Plan:
			p.plan(u.Todos)
		case agent.Meter:
			p.meter = u
		case agent.Child:
			p.child(u)
		}
	})
}

// update runs a change that neither the status lines nor a question get in the way of.
func (p *Printer) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *Printer) print(out *Stream, text string) {
	switch {
	case text == "":
		return
	case p.asking:
		p.postponed.WriteString(text)
		return
	case p.midLine != nil && p.midLine != out:
		p.midLine.Printf("\n")
	}
	p.status.erase()
	out.Printf("%s", text)
	if p.midLine = out; strings.HasSuffix(text, "\n") {
		p.midLine = nil
	}
}

func (p *Printer) text(t agent.Text) {
	if t.Thought {
		p.status.show("Thinking", "")
		return
	}
	if t.ID != p.message {
		p.endMessage(p.progress)
		p.message = t.ID
	}
	// A piece may end between CR and LF.
	if text := Safe(strings.ReplaceAll(t.Text, "\r", "")); p.holds {
		p.held.WriteString(text)
	} else {
		p.print(p.answer, text)
	}
}

// endMessage sends a held message to out, and ends the open line.
func (p *Printer) endMessage(out *Stream) {
	p.print(out, p.held.String())
	p.held.Reset()
	p.endLine()
}

func (p *Printer) endLine() {
	if p.midLine != nil {
		p.print(p.midLine, "\n")
	}
}

func (p *Printer) notice(n agent.Notice) {
	text := strings.TrimSpace(Plain(n.Text))
	p.endLine()
	if n.Answer {
		p.print(p.answer, text+"\n")
	} else {
		p.print(p.progress, p.progress.Paint(Yellow, text)+"\n")
	}
}

// card shows a call once, when it ends. A command or a sub-agent is also announced as it starts.
// Child is the id of the sub-agent that makes the call, if any.
func (p *Printer) card(child string, c agent.Card) {
	p.endMessage(p.progress)
	shown := cmp.Or(p.cards[child+c.ID], &card{})
	p.cards[child+c.ID] = shown
	out, margin := p.progress, ""
	if child != "" {
		margin = "  "
	}
	switch c.Status {
	case agent.StatusPending:
	case agent.StatusRunning:
		p.status.show(Line(c.Title), shown.output)
		if !shown.announced && (c.Kind == agent.KindExecute || c.Kind == agent.KindThink) {
			shown.announced = true
			p.print(out, indent(margin, out.Paint(Cyan, "• ")+title(c)))
		}
	case agent.StatusCompleted, agent.StatusFailed:
		delete(p.cards, child+c.ID)
		p.status.show("", "")
		if text := p.outcome(c, shown); text != "" {
			p.print(out, indent(margin, text))
		}
	}
}

func (p *Printer) outcome(c agent.Card, shown *card) string {
	out := p.progress
	failed := c.Status == agent.StatusFailed
	if c.Kind == agent.KindPlan && !failed {
		return ""
	}
	mark, name := out.Paint(Green, "✓ "), title(c)
	if shown.announced {
		name = Shorten(Line(name), 72)
	}
	if c.Exit != nil && *c.Exit != 0 {
		name += fmt.Sprintf(" (exit %d)", *c.Exit)
	}
	if failed || c.Exit != nil && *c.Exit != 0 {
		mark = out.Paint(Red, "✗ ")
	}
	head, output := mark+name+"\n", p.excerpt(workspace.Clean(cmp.Or(c.Output, shown.output)))
	text := head + output
	if shown.announced {
		text = output + head
	}
	if failed && c.Exit == nil {
		text += p.excerpt(c.Text)
	}
	if !failed && !shown.diffShown {
		text += out.Diffs(p.dir, c.Diffs)
	}
	return text
}

// excerpt renders the end of a call's output.
func (p *Printer) excerpt(text string) string {
	last, skipped := tail(Safe(text), outputLines)
	if last == "" {
		return ""
	}
	if skipped > 0 {
		last = "…\n" + last
	}
	var out strings.Builder
	for line := range strings.SplitSeq(last, "\n") {
		out.WriteString(p.progress.Paint(Dim, "  │ "+Shorten(line, 500)) + "\n")
	}
	return out.String()
}

func (p *Printer) output(child string, o agent.Output) {
	const keep = 8 << 10
	if c := p.cards[child+o.Card]; c != nil {
		c.output += o.Text
		c.output = c.output[max(len(c.output)-keep, 0):]
		p.status.output = c.output
	}
}

// plan shows a new plan whole, and afterwards only the entries that moved on.
func (p *Printer) plan(todos []agent.Todo) {
	changed, done := todos, 0
	if slices.EqualFunc(todos, p.todos, func(a, b agent.Todo) bool { return a.Content == b.Content }) {
		changed = nil
		for i, todo := range todos {
			if todo != p.todos[i] {
				changed = append(changed, todo)
			}
		}
	}
	for _, todo := range todos {
		if todo.Status == agent.StatusCompleted {
			done++
		}
	}
	p.todos = slices.Clone(todos)
	if len(changed) > 0 {
		p.endMessage(p.progress)
		p.print(p.progress, fmt.Sprintf("Plan: %d of %d done\n%s", done, len(todos), p.progress.checklist(changed)))
	}
}

// child shows a sub-agent's calls. Its words reach the user through its parent.
func (p *Printer) child(c agent.Child) {
	switch u := c.Update.(type) {
	case agent.Card:
		p.card(c.ID, u)
	case agent.Output:
		p.output(c.ID, u)
	case agent.Notice:
		p.notice(u)
	}
}
