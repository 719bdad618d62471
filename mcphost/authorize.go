package mcphost

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"
)

// authorizer adds the configured headers and the OAuth token, to requests for the server alone.
type authorizer struct {
	base        http.RoundTripper
	origin      *url.URL
	headers     map[string]string
	account     *account
	sessionLost func()
}

func (a *authorizer) RoundTrip(req *http.Request) (*http.Response, error) {
	if !sameOrigin(req.URL, a.origin) {
		return nil, errors.New("it redirects to " + req.URL.Scheme + "://" + req.URL.Host + `; if you trust that, make it the "url"`)
	}
	req = req.Clone(req.Context())
	for name, value := range a.headers {
		req.Header.Set(name, value)
	}
	var (
		resp *http.Response
		err  error
	)
	if req.Header.Get("Authorization") == "" {
		resp, err = a.account.send(a.base, req)
	} else if resp, err = a.base.RoundTrip(req); err == nil && resp.StatusCode == http.StatusUnauthorized {
		_ = resp.Body.Close()
		return nil, refusedError("it refused the Authorization header in its settings (HTTP 401)")
	}
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusForbidden { // which mcp-go would take for the sign of an SSE server
		defer resp.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(resp.Body, tailKept)) // the status says enough without it
		return nil, refusedError("it refused access (HTTP 403) " + string(body))
	}
	// MCP prescribes 404 for a forgotten session, but many servers say 400.
	if req.Method == http.MethodPost && req.Header.Get(transport.HeaderKeySessionID) != "" && resp.StatusCode == http.StatusBadRequest {
		a.sessionLost()
	}
	return resp, nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// refusedError is a refusal at the door: the server has certainly not acted on the request.
type refusedError string

func (e refusedError) Error() string { return string(e) }

// loginError is a refusal that a login may cure.
type loginError struct{ challenge string } // the WWW-Authenticate header

func (*loginError) Error() string { return "it needs a login" }

func needsLogin(err error) bool {
	_, ok := errors.AsType[*loginError](err)
	return ok
}

// send makes the request with the token. If the server turns that down, and so has not acted, it
// tries once more if a newer token is to be had.
func (a *account) send(base http.RoundTripper, req *http.Request) (*http.Response, error) {
	var err error
	token := a.token.Load()
	if token == nil || token.IsExpired() {
		if token, err = a.renew(req.Context(), ""); err != nil {
			return nil, err
		}
	}
	for again := true; ; again = false {
		sent := token.AccessToken
		resp, err := sendWithToken(base, req, sent)
		if err != nil {
			return nil, err
		}
		refusal := &loginError{strings.Join(resp.Header.Values("WWW-Authenticate"), ", ")}
		narrow := resp.StatusCode == http.StatusForbidden && challengeParam(refusal.challenge, "error") == "insufficient_scope"
		if resp.StatusCode != http.StatusUnauthorized && !narrow {
			return resp, nil
		}
		_ = resp.Body.Close()

		rejected := sent
		if narrow {
			// Refreshing cannot widen a token. Note the scopes for the next login.
			rejected = ""
			if err := a.change(req.Context(), func(c *credentials) error {
				c.Scopes = union(c.Scopes, strings.Fields(challengeParam(refusal.challenge, "scope")))
				return nil
			}); err != nil {
				return nil, err
			}
		}
		if !again {
			return nil, refusal
		}
		if token, err = a.renew(req.Context(), rejected); err != nil {
			return nil, err
		}
		if token.AccessToken == "" || token.AccessToken == sent {
			return nil, refusal
		}
	}
}

func sendWithToken(base http.RoundTripper, req *http.Request, token string) (*http.Response, error) {
	req = req.Clone(req.Context())
	if req.GetBody != nil {
		var err error
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return base.RoundTrip(req)
}

// challengeParam returns a parameter of a WWW-Authenticate header, or "".
func challengeParam(header, name string) string {
	for {
		before, rest, ok := strings.Cut(header, "=")
		if !ok {
			return ""
		}
		key := strings.TrimRight(before, " ")
		key = key[strings.LastIndexAny(key, " ,")+1:]
		end := ","
		rest, quoted := strings.CutPrefix(strings.TrimLeft(rest, " "), `"`)
		if quoted {
			end = `"`
			rest = strings.ReplaceAll(rest, `\"`, "'")
		}
		var value string
		value, header, _ = strings.Cut(rest, end)
		if strings.EqualFold(key, name) {
			return strings.TrimSpace(value)
		}
	}
}
