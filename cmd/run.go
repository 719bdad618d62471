package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cairn/agent"
	"cairn/agent/workspace"
	"cairn/checkpoint"
	"cairn/cmd/terminal"
	"cairn/permissions"
)

// turnFlags are the flags of the commands that run a turn.
type turnFlags struct {
	mode, model string
	addDirs     []string
	json        bool
}

func (a *app) addTurnFlags(c *cobra.Command) *turnFlags {
	f := &turnFlags{}
	addModeFlag(c, &f.mode)
	c.Flags().StringVar(&f.model, "model", "", "the model, as `provider/model`")
	c.Flags().StringArrayVar(&f.addDirs, "add-dir", nil, "a further `folder` of the workspace; repeatable")
	c.Flags().BoolVar(&f.json, "json", false, "print events as JSON lines, and ask nothing")
	_ = c.MarkFlagDirname("add-dir") // these fail only for a flag that does not exist
	_ = c.RegisterFlagCompletionFunc("model", a.completeModel)
	return f
}

func addModeFlag(c *cobra.Command, mode *string) {
	c.Flags().StringVar(mode, "mode", "", "the permission `mode`: ask, accept-edits, plan, auto or unrestricted")
	_ = c.RegisterFlagCompletionFunc("mode", completeMode)
}

// parseMode returns the empty mode for an empty flag.
func parseMode(flag string) (permissions.Mode, error) {
	if flag == "" {
		return "", nil
	}
	mode, err := permissions.ParseMode(flag)
	if err != nil {
		return "", usagef("--mode: %w", err)
	}
	return mode, nil
}

// front is a front end that also marks a turn's start and end.
type front interface {
	agent.Frontend
	Begin(thread string)
	End(agent.Stop, error)
}

// options checks the flags and the settings of dir, and asks for trust if someone is there. That
// comes before the store is opened, because a project may name its own.
func (a *app) options(ctx context.Context, f *turnFlags, dir string) (agent.Options, front, error) {
	opts := agent.Options{Dir: dir, Model: f.model, Batch: true}
	var err error
	if opts.Mode, err = parseMode(f.mode); err != nil {
		return opts, nil, err
	}
	for _, extra := range f.addDirs {
		path, err := filepath.Abs(extra)
		if err != nil || !isFolder(path) {
			return opts, nil, usagef("--add-dir: %s is not a folder", extra)
		}
		opts.ExtraDirs = append(opts.ExtraDirs, agent.RealPath(path))
	}
	c, err := a.load(dir, func(title, text string) (bool, error) {
		if f.json || !a.console.Interactive() {
			return false, agent.ErrNobodyToAsk
		}
		a.console.Err.Printf("%s\n", terminal.Plain(text))
		yes, err := a.console.Confirm(ctx, title)
		if errors.Is(err, io.EOF) {
			err = agent.ErrNobodyToAsk
		}
		return yes, err
	})
	if err != nil {
		return opts, nil, err
	}
	if f.model != "" {
		if err := c.Models.Check(f.model); err != nil {
			return opts, nil, usagef("--model: %w", err)
		}
	}
	var show front = terminal.NewPrinter(a.console, dir)
	if f.json {
		show = terminal.NewEvents(a.console, dir)
	}
	opts.Front = show
	return opts, show, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (a *app) runCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "run [flags] TASK",
		Short: "Do a task in this folder",
		Long: `Do a task in this folder, on a new thread. The answer goes to stdout; the thread's id and
progress go to stderr. Piped input is the task or, beside a TASK, its context.

Exit codes: 0 completed; 1 failed; 2 bad usage or settings; 3 waits for an approval that nobody
can give here; 4 the workspace changed, or another process holds the thread.`,
		Example: `  cairn run "fix the failing test in ./parser"
  git diff | cairn run --mode plan "review this change"
  cairn run --mode auto --json < task.md`,
	}
	flags := a.addTurnFlags(c)
	c.RunE = func(c *cobra.Command, args []string) error { return a.run(c.Context(), flags, strings.Join(args, " ")) }
	return c
}

func (a *app) run(ctx context.Context, flags *turnFlags, task string) error {
	prompt, err := a.readPrompt(ctx, task)
	if err != nil {
		return err
	}
	dir, err := workDir()
	if err != nil {
		return err
	}
	opts, show, err := a.options(ctx, flags, dir)
	if err != nil {
		return err
	}
	if err := a.checkModel(ctx, dir, flags.model); err != nil {
		return err
	}
	ag, err := a.agent(ctx, dir)
	if err != nil {
		return err
	}
	thread, err := ag.New(ctx, opts)
	if err != nil {
		return err
	}
	return runTurn(ctx, thread, show, prompt)
}

// checkModel refuses a task that could only fail, before it leaves a thread behind.
func (a *app) checkModel(ctx context.Context, dir, name string) error {
	c, err := a.home.Load(dir)
	if err != nil || c.Models.Check(name) == nil {
		return err
	}
	c.Models.Discover(ctx) // a local server may name a default
	if err := c.Models.Check(name); err != nil {
		a.warn(c)
		return usagef("%w", err)
	}
	return nil
}

const maxInput = 16 << 20

// readPrompt joins the task and what was piped in. A task of "-" is none.
func (a *app) readPrompt(ctx context.Context, task string) ([]agent.Block, error) {
	var prompt []agent.Block
	if strings.TrimSpace(task) != "" && task != "-" {
		prompt = append(prompt, agent.Block{Text: strings.ToValidUTF8(task, "\uFFFD")})
	}
	input, err := a.readInput(ctx)
	switch {
	case err != nil:
		return nil, err
	case input != "" && prompt == nil:
		return []agent.Block{{Text: strings.TrimSpace(input)}}, nil
	case input != "":
		return append(prompt, agent.Block{Text: input, Mention: &agent.Mention{URI: "stdin:", Name: "stdin"}}), nil
	case prompt == nil:
		return nil, usagef("give a task as an argument or on stdin, as in: cairn run \"fix the failing test\"")
	}
	return prompt, nil
}

// readInput returns the text that was piped in, or "" if there is none.
func (a *app) readInput(ctx context.Context) (string, error) {
	if !a.console.Piped() {
		return "", nil
	}
	// A slow program looks the same as a pipe that was left open by accident.
	slow := time.AfterFunc(2*time.Second, func() {
		a.console.Warn("Waiting for the end of stdin. If there is no input, add < " + os.DevNull)
	})
	defer slow.Stop()
	data, err := a.console.ReadAll(ctx, maxInput+1)
	if err != nil {
		return "", err
	}
	text, isText := workspace.Decode([]byte(data))
	switch {
	case len(data) > maxInput:
		return "", usagef("the input is over the limit of 16 MiB; save it as a file and name that in the task")
	case !isText:
		return "", usagef("the input is not text")
	case strings.TrimSpace(text) == "":
		return "", nil
	}
	return text, nil
}

// runTurn runs one prompt and closes the thread. Its error says how to go on.
func runTurn(ctx context.Context, thread *agent.Thread, show front, prompt []agent.Block) error {
	show.Begin(thread.ID())
	stop, err := thread.Prompt(ctx, prompt)
	thread.Close()
	show.End(stop, err)

	resume := "cairn durable resume " + thread.ID()
	switch {
	case ctx.Err() != nil && (err != nil || stop == agent.StopCancelled):
		return fmt.Errorf("%w\nTo go on: %s", context.Cause(ctx), resume)
	case errors.Is(err, agent.ErrNobodyToAsk):
		return fmt.Errorf("%w\nTo answer, open the thread in your editor, or run in a terminal: %s", err, resume)
	case is[*agent.ChangedError](err):
		return fmt.Errorf("%w\nTo go on with the files as they are: %s --accept-changes\n"+
			"In a fresh clone, to bring the thread's changes along: %[2]s --restore-files", err, resume)
	case is[*checkpoint.HeldError](err):
		return fmt.Errorf("%w\nTo follow it: cairn durable watch %s\nTo stop it there and go on here: %s --take-over", err, thread.ID(), resume)
	case err != nil:
		return fmt.Errorf("%w\nTo try again: %s", err, resume)
	case stop == agent.StopMaxTokens:
		return errors.New("the answer was cut off at the model's output limit")
	case stop == agent.StopRefusal:
		return errors.New("the model refused the task")
	case stop == agent.StopCancelled:
		return fmt.Errorf("stopped\nTo go on: %s", resume)
	}
	return nil
}
