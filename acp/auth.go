package acp

import (
	"context"
	"os"

	sdk "github.com/coder/acp-go-sdk"
)

// Auth is the user's login with a model provider.
type Auth interface {
	// Check returns nil if a model can be used in the folder, and otherwise says how to log in.
	// It sees a key that was stored a moment ago, and does not touch the network.
	Check(ctx context.Context, dir string) error
	// LoginEnv returns the variables that `cairn login` needs to store a key where this process looks.
	LoginEnv() map[string]string
	// Logout forgets the stored keys.
	Logout(ctx context.Context) error
}

const (
	authByKey      = "api-key"
	authInTerminal = "login"
)

// authMethods offers `cairn login` in the form that the editor understands: the protocol's, the
// older convention in _meta, or both.
func (c *conn) authMethods(offered sdk.ClientCapabilities) []sdk.AuthMethod {
	const name, doc = "Log in to a model provider", "Asks for an API key and stores it on this machine."
	args := []string{"login"}
	var older sdk.Meta
	if self, err := os.Executable(); err == nil && flagged(offered.Meta, "terminal-auth") {
		// In this form the login does not get the variables of the agent's entry.
		older = meta(map[string]any{"terminal-auth": map[string]any{
			"command": self, "args": args, "env": c.Auth.LoginEnv(), "label": "cairn login",
		}})
	}

	var methods []sdk.AuthMethod
	switch {
	case offered.Auth.Terminal:
		methods = append(methods, sdk.AuthMethod{Terminal: &sdk.AuthMethodTerminalInline{
			Id: authInTerminal, Name: name, Description: new(doc), Args: args, Meta: older,
		}})
	case older != nil:
		methods = append(methods, sdk.AuthMethod{Agent: &sdk.AuthMethodAgent{
			Id: authInTerminal, Name: name, Description: new(doc), Meta: older,
		}})
	}
	return append(methods, sdk.AuthMethod{Agent: &sdk.AuthMethodAgent{
		Id:          authByKey,
		Name:        "Use the key that I have set up",
		Description: new("Run `cairn login` in a terminal or put a provider in cairn's settings, then choose this."),
	}})
}

// authenticate only looks for a key: the protocol has no safe way to ask for one.
func (c *conn) authenticate(ctx context.Context, r *request) error {
	var params struct{ MethodID string }
	if err := r.decode(&params); err != nil {
		return err
	}
	if params.MethodID != authByKey && params.MethodID != authInTerminal {
		return badParams("there is no login method %.100q; use %q", params.MethodID, authByKey)
	}
	if err := c.Auth.Check(ctx, c.Dir); err != nil {
		return failure(codeLogInFirst, "%v", err)
	}
	return nil
}

func (c *conn) authStatus(ctx context.Context) sdk.UnstableAuthStatusResponse {
	if c.Auth.Check(ctx, c.Dir) != nil {
		return sdk.UnstableAuthStatusResponse{State: sdk.UnstableAuthStateUnauthenticated}
	}
	return sdk.UnstableAuthStatusResponse{State: sdk.UnstableAuthStateAuthenticated}
}
