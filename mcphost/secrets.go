package mcphost

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cairn/agent"
)

// A secret is a value that a server was given, with the name of its setting.
type secret struct{ name, value string }

// masker returns a replacer that puts [hidden NAME] for a server's secrets.
func masker(spec agent.MCPServer) *strings.Replacer {
	var forms []secret
	for _, s := range secrets(spec) {
		if !worthHiding(s) {
			continue
		}
		quoted, _ := json.Marshal(s.value) // a string always encodes
		for _, form := range []string{s.value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(s.value)} {
			forms = append(forms, secret{s.name, form})
		}
	}
	// Longest first, so that a value which contains another is hidden whole.
	slices.SortFunc(forms, func(a, b secret) int {
		return cmp.Or(cmp.Compare(len(b.value), len(a.value)), cmp.Compare(a.name, b.name))
	})
	var pairs []string
	for _, s := range forms {
		pairs = append(pairs, s.value, "[hidden "+plain(s.name)+"]")
	}
	return strings.NewReplacer(pairs...)
}

// secrets returns the values of a server's env and headers, and the credentials in its URL and args.
func secrets(spec agent.MCPServer) []secret {
	var all []secret
	for name, value := range spec.Env {
		all = append(append(all, secret{name, value}), passwordIn(name, value)...)
	}
	for name, value := range spec.Headers {
		all = append(all, headerSecrets(name, value)...)
	}
	all = slices.Concat(all, passwordIn("url", spec.URL), queryValues(spec.URL))
	for i, arg := range spec.Args {
		// As in --api-key VALUE, --api-key=VALUE, API_KEY=VALUE and "Authorization: Bearer VALUE".
		named := queryValues(arg)
		if at := strings.IndexAny(arg, "=:"); at >= 0 {
			named = append(named, headerSecrets(arg[:at], strings.TrimSpace(arg[at+1:]))...)
			all = slices.Concat(all, passwordIn("url", arg), passwordIn("url", arg[at+1:]))
		} else if strings.HasPrefix(arg, "-") && i+1 < len(spec.Args) && !strings.HasPrefix(spec.Args[i+1], "-") {
			named = append(named, secret{arg, spec.Args[i+1]})
		}
		for _, s := range named {
			if s.name = strings.TrimLeft(s.name, "-"); namesCredential(s.name) && len(s.value) >= shortestSecret {
				all = append(all, s)
			}
		}
	}
	return all
}

func headerSecrets(name, value string) []secret {
	_, credential, _ := strings.Cut(value, " ") // "Bearer TOKEN"
	return []secret{{name, value}, {name, credential}}
}

func passwordIn(name, address string) []secret {
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	password, _ := u.User.Password()
	return []secret{{name + "_password", password}}
}

func queryValues(address string) (values []secret) {
	_, query, _ := strings.Cut(address, "?")
	parsed, _ := url.ParseQuery(query) // what does not parse is left out
	for name := range parsed {
		values = append(values, secret{name, parsed.Get(name)})
	}
	return values
}

// namesCredential goes by the end of an argument's name, which tells --auth-token from --token-limit.
func namesCredential(name string) bool {
	endings := []string{"key", "token", "secret", "password", "authorization"}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(name), ending) })
}

// Shorter values turn up in ordinary text.
const shortestSecret, shortestNamedSecret = 8, 4

// worthHiding spares values that are no secret and whose loss would garble results, such as
// DEBUG=1, NODE_ENV=production or the path of the project.
func worthHiding(s secret) bool {
	name, value := strings.ToLower(s.name), s.value
	switch strings.ToLower(value) {
	case "true", "false", "none", "production", "development", "localhost", "127.0.0.1", "application/json":
		return false
	}
	if filepath.IsAbs(value) {
		if _, err := os.Stat(value); err == nil {
			return false
		}
	}
	telling := slices.ContainsFunc([]string{"key", "token", "secret", "pass", "auth"}, func(word string) bool { return strings.Contains(name, word) })
	return len(value) >= shortestSecret || telling && len(value) >= shortestNamedSecret
}

// hide takes the server's secrets out of text that it wrote.
func (s *server) hide(text string) string {
	if token := s.account.token.Load(); token != nil && token.AccessToken != "" {
		text = strings.ReplaceAll(text, token.AccessToken, "[hidden token]")
	}
	return s.masker().Replace(text)
}
