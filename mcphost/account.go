package mcphost

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/mark3labs/mcp-go/client/transport"
)

// refreshTimeout covers waiting for another process's refresh as well as one's own.
const refreshTimeout = time.Minute

// account is the user's OAuth login at one URL. It is keyed by that and not by the server's name,
// so a project cannot get the token by reusing the name.
type account struct {
	path  string
	token atomic.Pointer[transport.Token] // the last one seen; nil until the file has been read
	// anonymous withholds the stored token. It is set before the first request or never.
	anonymous bool
}

// credentials is the content of an account's file.
type credentials struct {
	Resource     string          `json:"resource,omitempty"`
	MetadataURL  string          `json:"metadataUrl,omitempty"`
	ClientID     string          `json:"clientId,omitempty"`
	ClientSecret string          `json:"clientSecret,omitempty"`
	AuthMethod   string          `json:"authMethod,omitempty"`
	Scopes       []string        `json:"scopes,omitempty"` // granted, or found wanting since
	Token        transport.Token `json:"token,omitzero"`
}

func (c Config) account(address string) *account {
	sum := sha256.Sum256([]byte(address))
	return &account{path: filepath.Join(c.DataDir, "mcp", hex.EncodeToString(sum[:16])+".json")}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// renew returns the stored token, refreshed if it has expired or is the rejected one. Without a
// login, or with one that has run out, the token is empty.
func (a *account) renew(ctx context.Context, rejected string) (*transport.Token, error) {
	if a.anonymous {
		return &transport.Token{}, nil
	}
	spent := func(t transport.Token) bool { return t.IsExpired() || t.AccessToken == rejected }
	stored, err := a.load()
	if err != nil {
		return nil, err
	}
	token := stored.Token
	if spent(token) && token.RefreshToken != "" {
		// A refresh token works once. So the refresh outlives a cancelled call, to save its successor.
		detached := context.WithoutCancel(ctx)
		err := a.change(detached, func(c *credentials) (err error) {
			if spent(c.Token) && c.Token.RefreshToken != "" {
				err = c.refresh(detached)
			}
			token = c.Token
			return err
		})
		if err != nil {
			return nil, refusedError("its login could not be refreshed just now: " + err.Error())
		}
	}
	if token.IsExpired() {
		token = transport.Token{}
	}
	a.token.Store(&token)
	return &token, nil
}

// refresh replaces the token. Only the authorization server's own verdict discards the login.
func (c *credentials) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout/2)
	defer cancel()
	token, err := c.handler("").RefreshToken(ctx, c.Token.RefreshToken)
	var verdict transport.OAuthError
	switch {
	case err == nil:
		c.Token = *token
	case errors.As(err, &verdict) && slices.Contains([]string{"invalid_grant", "invalid_client", "unauthorized_client"}, verdict.ErrorCode):
		c.Token = transport.Token{}
	case errors.Is(err, transport.ErrAuthorizationServerChanged):
		// Failed discovery looks the same, since the library then guesses the issuer.
		return errors.New("its authorization server is down or has changed; if that lasts, log in again")
	default:
		return err
	}
	return nil
}

// handler returns mcp-go's OAuth client for these credentials, which it uses as its token store.
func (c *credentials) handler(redirect string) *transport.OAuthHandler {
	h := transport.NewOAuthHandler(transport.OAuthConfig{
		ClientID: c.ClientID, ClientSecret: c.ClientSecret, TokenEndpointAuthMethod: c.AuthMethod,
		CredentialsIssuer: c.Token.Issuer, ProtectedResourceMetadataURL: c.MetadataURL,
		RedirectURI: redirect, Scopes: c.Scopes, PKCEEnabled: true, TokenStore: c,
	})
	h.SetBaseURL(c.Resource)
	return h
}

func (c *credentials) GetToken(context.Context) (*transport.Token, error) { return &c.Token, nil }

func (c *credentials) SaveToken(_ context.Context, token *transport.Token) error {
	c.Token = *token
	return nil
}

// load reads the file. A damaged one counts as no login, which the next login repairs.
func (a *account) load() (credentials, error) {
	var c credentials
	data, err := os.ReadFile(a.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, refusedError("its login could not be read: " + err.Error())
	}
	if json.Unmarshal(data, &c) != nil {
		c = credentials{}
	}
	return c, nil
}

// change rereads the file, applies edit and saves the result, excluding all other goroutines and
// processes meanwhile.
func (a *account) change(ctx context.Context, edit func(*credentials) error) error {
	if err := os.MkdirAll(filepath.Dir(a.path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	lock := flock.New(a.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()

	c, err := a.load()
	if err != nil {
		return err
	}
	if err := edit(&c); err != nil {
		return err
	}
	f, err := os.OpenFile(a.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(c), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), a.path)
}

func (a *account) savedSince(t time.Time) bool {
	info, err := os.Stat(a.path)
	return err == nil && info.ModTime().After(t)
}
