package cmd

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"cairn/agent"
	"cairn/agent/model"
	"cairn/cmd/terminal"
)

// traced is a line of `trace --json`.
type traced struct {
	Time     time.Time       `json:"time"`
	TookMs   float64         `json:"tookMs"`
	Thread   string          `json:"thread"`
	Kind     string          `json:"kind"`
	Name     string          `json:"name,omitempty"`
	Text     string          `json:"text,omitempty"`
	Usage    model.Usage     `json:"usage,omitzero"`
	Failed   bool            `json:"failed,omitempty"`
	Sent     json.RawMessage `json:"sent,omitempty"`
	Received json.RawMessage `json:"received,omitempty"`
	Note     string          `json:"note,omitempty"`
}

func (a *app) traceCommand() *cobra.Command {
	var asJSON bool
	c := a.threadCommand("trace ID", "Show a thread's model requests and tool calls, with time and cost",
		func(ctx context.Context, t stored) error { return a.trace(ctx, t, asJSON) })
	c.Example = `  cairn trace 3f2a
  cairn trace 3f2a --json | jq 'select(.kind == "request") | .sent'`
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON lines, with all that was sent and received")
	return c
}

func (a *app) trace(ctx context.Context, t stored, asJSON bool) error {
	thread, err := t.open(ctx, terminal.NewTranscript(a.console, t.Cwd))
	if err != nil {
		return err
	}
	defer thread.Close()
	var total model.Usage
	for e, err := range thread.Trace(ctx, asJSON) {
		if err != nil {
			return err
		}
		if !asJSON {
			a.printTraced(e, e.Thread != t.ID)
			total.Add(e.Usage)
		} else if err := terminal.WriteJSON(a.console.Out, traced{
			e.Time.UTC(), float64(e.Took.Microseconds()) / 1000, e.Thread, e.Kind, e.Name, e.Text,
			e.Usage, e.Failed, e.Sent, e.Received, e.Note,
		}); err != nil {
			return err
		}
	}
	if !asJSON {
		a.console.Out.Printf("Total: %s\n", terminal.Usage(total))
	}
	return nil
}

func (a *app) printTraced(e agent.TraceEntry, ofChild bool) {
	out := a.console.Out
	took, what := "", terminal.Shorten(terminal.Line(e.Name+" "+e.Text), 80)
	if e.Took > 0 {
		took = fmt.Sprintf("%.3fs", e.Took.Seconds())
	}
	if e.Failed {
		what += out.Paint(terminal.Red, " (failed)")
	}
	if ofChild {
		what = "↳ " + what
	}
	if e.Usage != (model.Usage{}) {
		what += out.Paint(terminal.Dim, "  ["+terminal.Usage(e.Usage)+"]")
	}
	out.Printf("%s %8s  %-10s %s\n", out.Paint(terminal.Dim, e.Time.Local().Format(time.TimeOnly)), took, e.Kind, what)
}
