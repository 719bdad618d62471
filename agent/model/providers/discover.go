package providers

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"cairn/agent/model/wire"
)

const (
	discoveryTimeout = 3 * time.Second
	maxListing       = 8 << 20
)

// Discover asks the local servers that the user has named for their models and real windows. It
// tries no port unasked, and a server that does not answer is left as it was.
func (set *Set) Discover(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	var all sync.WaitGroup
	for _, s := range set.servers {
		if s.wanted.Load() && (isLocal(s.BaseURL) || s.preset.url != "" && s.preset.account == "") {
			all.Go(func() { s.discover(ctx) })
		}
	}
	all.Wait()
}

func isLocal(base string) bool {
	u, err := url.Parse(base)
	if err != nil {
		return false
	}
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified()
	}
	return !strings.Contains(u.Hostname(), ".") || strings.HasSuffix(u.Hostname(), ".local") || strings.HasSuffix(u.Hostname(), ".internal")
}

func (s *server) discover(ctx context.Context) {
	root := strings.TrimSuffix(s.BaseURL, "/v1")
	listing := s.BaseURL + "/models"
	if s.API == messagesAPI {
		listing = root + "/v1/models"
	}
	// The listing gives the window that a model was trained with, if any. These give the one in force.
	llamaCpp := sync.OnceValue(func() gjson.Result { return s.get(ctx, root+"/props") })
	ollama := sync.OnceValue(func() gjson.Result { return s.get(ctx, root+"/api/ps") })
	found := map[string]int{}
	for _, entry := range s.get(ctx, listing).Get("data").Array() {
		id := entry.Get("id").Str
		window := cmp.Or(wire.Count(entry, "max_model_len"), wire.Count(entry, "context_length"))
		switch owner := entry.Get("owned_by").Str; {
		case owner == "llamacpp":
			window = wire.Count(llamaCpp(), "default_generation_settings.n_ctx")
		case owner == "library" || s.preset.name == "ollama":
			for _, loaded := range ollama().Get("models").Array() {
				if loaded.Get("name").Str == id {
					window = wire.Count(loaded, "context_length")
				}
			}
			id = strings.TrimSuffix(id, ":latest")
		}
		if id != "" {
			found[id] = window
		}
	}
	if len(found) > 0 {
		s.found.Store(&found)
	}
}

// get returns a JSON page of the server, or nothing.
func (s *server) get(ctx context.Context, page string) gjson.Result {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, page, http.NoBody)
	if err != nil {
		return gjson.Result{}
	}
	if key, _ := s.key(ctx); key != "" {
		req.Header.Set("Authorization", "Bearer "+key)
	}
	res, err := wire.Transport{Headers: s.Headers}.Do(req)
	if err != nil {
		return gjson.Result{}
	}
	defer func() { _ = res.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxListing)) // a part of a listing is still of use
	return gjson.ParseBytes(body)
}
