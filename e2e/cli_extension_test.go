package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// cliBuildExample builds the example as a user would: in a module of their own.
func cliBuildExample(t *testing.T) string {
	t.Helper()
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	build := exec.Command("sh", "-ec", `
		cp "$0/cmd/example/main.go" "$0/go.sum" .
		go mod init mine
		go mod edit -require=cairn@v0.0.0 -replace="cairn=$0"
		go build -mod=mod -ldflags="-s -w"`, root)
	build.Dir = t.TempDir()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(build.Dir, "mine")
}

func TestCustomToolFromAnotherModuleGetsTheGateAndRecovery(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "-- deploy.sh --\n#!/bin/sh\necho \"$1$OPENAI_API_KEY\" >> deployed\nexec sleep 600\n")
	w.binary = cliBuildExample(t)
	editor := w.StartsAgent().NewThread()
	editor.Says("ship it")
	request := w.Model.Sees()
	Contains(t, "the system prompt", request.System, "Deploy to staging first.")
	request.Calls("deploy", Args{"target": "staging"})
	dialog := editor.IsAsked("Deploy to staging")
	w.HasNoFile("deployed")
	dialog.Allows()
	w.AwaitsFile("deployed")
	editor.Process.Prints(`audit: "deploy"`)

	editor.KillsAgent()
	editor.Reloads()
	editor.Says("/continue")
	w.Model.Sees("outcome unknown").Says("I will check first.")
	editor.SeesTurnEnd("whose outcome is unknown", "I will check first.")
	w.HasFile("deployed", "staging\n")
}
