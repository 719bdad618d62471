package cmd

import (
	"context"
	"errors"
	"os"

	"cairn/agent"
	"cairn/agent/model"
)

// auth is the editor's view of logging in and out.
type auth struct{ *app }

// Check fails only where a key is the remedy. Other faults are left for a turn to report, and so is
// a project that may bring a model once it is trusted.
func (a auth) Check(_ context.Context, dir string) error {
	c, err := a.home.Load(agent.RealPath(dir))
	if err != nil || untrusted(c) && c.Project.SetsModel {
		return nil //nolint:nilerr // see above
	}
	if e, ok := errors.AsType[*model.Error](c.Models.Check("")); ok && e.Kind == model.NoKey {
		return e
	}
	return nil
}

// LoginEnv names the variables by which [config.Locate] finds the user's folders.
func (a auth) LoginEnv() map[string]string {
	env := map[string]string{}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME"} {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	if os.Getenv("CAIRN_HOME") != "" {
		env["CAIRN_HOME"] = a.home.DataDir
	}
	return env
}

func (a auth) Logout(ctx context.Context) error {
	var errs []error
	for _, name := range a.home.StoredKeys() {
		errs = append(errs, a.home.ForgetKey(ctx, name))
	}
	return errors.Join(errs...)
}
