package cmd

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"cairn/agent"
	"cairn/cmd/terminal"
)

func (a *app) btwCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "btw ID [QUESTION]",
		Short: "Ask about a thread without disturbing it",
		Long: `Ask a side question about a thread, even while it runs. Nothing enters the
thread. Without a QUESTION, each line of input is one: the first starts the side
conversation and the others follow up. An empty line at the prompt, or the end
of input, ends it.`,
		Example: `  cairn btw 3f2a "why did you change the parser?"
  cairn btw 3f2a`,
		Args:              takes(1, -1),
		ValidArgsFunction: a.completeThread,
		RunE: func(c *cobra.Command, args []string) error {
			t, err := a.find(c.Context(), args[0])
			if err != nil {
				return err
			}
			return a.btw(c.Context(), t, strings.TrimSpace(strings.Join(args[1:], " ")))
		},
	}
}

func (a *app) btw(ctx context.Context, t stored, question string) error {
	printer := terminal.NewPrinter(a.console, t.Cwd)
	thread, err := t.open(ctx, printer)
	if err != nil {
		return err
	}
	defer thread.Close()
	ask := func(text string) error {
		printer.Begin("")
		stop, err := thread.Prompt(ctx, []agent.Block{{Text: text}})
		printer.End(stop, err)
		if err != nil {
			return err
		}
		return ctx.Err()
	}
	if question != "" {
		return ask("/btw " + question)
	}
	for command := "/btw "; ; {
		question, err := a.console.Prompt(ctx, "btw>")
		switch {
		case errors.Is(err, io.EOF), err == nil && question == "" && a.console.Interactive():
			return nil
		case err != nil:
			return err
		case question == "":
			continue
		}
		if err := ask(command + question); err != nil {
			return err
		}
		command = "/btw-more "
	}
}
