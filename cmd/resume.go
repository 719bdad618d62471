package cmd

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"cairn/agent"
	"cairn/agent/workspace"
)

type resumeFlags struct {
	*turnFlags
	acceptChanges, restoreFiles, takeOver bool
}

func (a *app) resumeCommand() *cobra.Command {
	var f resumeFlags
	c := a.threadCommand("resume ID", "Continue a thread where it stopped", func(ctx context.Context, t stored) error {
		return a.resume(ctx, t, f)
	})
	c.Long = "Continue a thread that was interrupted, cancelled or failed, or that waits for\n" +
		"an approval. Output and exit codes are those of `cairn run`."
	c.Example = `  cairn durable resume 3f2a
  cairn durable resume 3f2a --restore-files    in a fresh clone`
	f.turnFlags = a.addTurnFlags(c)
	c.Flags().BoolVar(&f.acceptChanges, "accept-changes", false, "go on although files differ; the model is told")
	c.Flags().BoolVar(&f.restoreFiles, "restore-files", false, "first write the thread's changes into this folder")
	c.Flags().BoolVar(&f.takeOver, "take-over", false, "stop the process that holds the thread")
	return c
}

func (a *app) resume(ctx context.Context, t stored, f resumeFlags) error {
	dir, err := resumeDir(t, f)
	if err != nil {
		return err
	}
	opts, show, err := a.options(ctx, f.turnFlags, dir)
	if err != nil {
		return err
	}
	opts.AcceptChanges, opts.RestoreFiles, opts.TakeOver = f.acceptChanges, f.restoreFiles, f.takeOver
	thread, err := t.agent.Open(ctx, t.ID, opts)
	if err != nil {
		return err
	}
	if here, _ := workDir(); here != dir {
		a.console.Warn("Working in " + dir)
	}
	return runTurn(ctx, thread, show, []agent.Block{{Text: "/continue"}})
}

// resumeDir picks the folder to go on in: the thread's own where that is clearly meant, and
// otherwise the working folder.
func resumeDir(t stored, f resumeFlags) (string, error) {
	here, err := workDir()
	if err != nil {
		return "", err
	}
	checkout, own := workspace.GitRoot(here), workspace.GitRoot(t.Cwd)
	if rel, err := filepath.Rel(t.Cwd, here); err == nil && filepath.IsLocal(rel) && checkout == own {
		return t.Cwd, nil
	}
	switch {
	case f.restoreFiles, !isFolder(t.Cwd), t.Owner != t.agent.User:
		return here, nil
	case checkout == "", checkout == own:
		return t.Cwd, nil
	case f.acceptChanges:
		return here, nil
	}
	return "", exitError{fmt.Errorf("the thread worked in %s, and this is another checkout\n"+
		"Resume it there. Or, to go on here, add --restore-files to bring its changes along, "+
		"or --accept-changes to do without them", t.Cwd), exitConflict}
}
