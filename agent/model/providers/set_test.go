package providers_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cairn/agent/model"
	"cairn/agent/model/providers"
	"cairn/agent/model/wire"
	"cairn/e2e/fakemodel"
)

func TestOneKeyIsEnough(t *testing.T) {
	t.Parallel()
	for i, variable := range providers.KeyVariables() {
		config := providers.Config{Getenv: env(variable + "=" + fakemodel.Key)}
		prefix, set := providers.Builtin()[i]+"/", newSet(t, config)
		equal(t, strings.HasPrefix(open(t, config, "").Info().Name, prefix), true)
		equal(t, fmt.Sprint(set.Keys(), set.Check("")), fmt.Sprint([]string{fakemodel.Key}, nil))
		for _, info := range set.Known() {
			if !strings.HasPrefix(info.Name, prefix) || info.Window < 2048 || info.Title == "" {
				t.Errorf("%s offers %+v", variable, info)
			}
		}
	}
}

func TestMissingKeyAsksForLogin(t *testing.T) {
	t.Parallel()
	set := newSet(t, providers.Config{})
	for _, name := range []string{"", "anthropic/claude-x"} {
		failed, _ := errors.AsType[*model.Error](set.Check(name))
		equal(t, failed.Kind, model.NoKey)
		contains(t, failed.Message, "ANTHROPIC_API_KEY", "cairn login")
	}
	equal(t, len(set.Known()), 0)
	contains(t, set.Check("gpt-5").Error(), "provider/model", "openrouter")
}

func TestKeysGoOnlyToTheirOwnProvider(t *testing.T) {
	t.Parallel()
	r := start(t, fakemodel.Chat, ok)
	here := providers.Provider{BaseURL: r.URL + "/v1"}
	stored := func(_ context.Context, provider string) (string, error) {
		return map[string]string{"openai": "stored-secret"}[provider], nil
	}
	for name, config := range map[string]providers.Config{
		"other/m":       {Providers: map[string]providers.Provider{"other": here}, Getenv: env("OPENAI_API_KEY=env-secret"), StoredKey: stored},
		"openai/m":      {Providers: map[string]providers.Provider{"openai": here}, Getenv: env("OPENAI_API_KEY=env-secret"), StoredKey: stored},
		"anthropic/m":   {Getenv: env("OPENAI_API_KEY=env-secret", "ANTHROPIC_BASE_URL="+r.URL), StoredKey: stored},
		"openai-chat/m": {Getenv: env("ANTHROPIC_API_KEY=env-secret", "OPENAI_BASE_URL="+here.BaseURL)},
	} {
		r.client = open(t, config, name)
		r.step()
		contains(t, fmt.Sprint(r.last().Header), "!secret", "!Authorization", "!X-Api-Key")
	}
	r.client = open(t, providers.Config{Getenv: env("OPENAI_BASE_URL=" + here.BaseURL), StoredKey: stored}, "openai-chat/m")
	r.step()
	equal(t, r.last().Header.Get("Authorization")+" "+r.last().CacheKey, "Bearer stored-secret thread")
}

func TestQuirksShapeTheRequest(t *testing.T) {
	t.Parallel()
	r := startWith(t, fakemodel.Chat, fakemodel.Options{}, providers.Provider{
		Headers: map[string]string{"X-Team": "a"},
		Quirks:  wire.Quirks{Omit: []string{"stream_options"}, Body: map[string]any{"temperature": 0.2}},
	}, script(ok))
	r.step()
	contains(t, string(r.last().Body)+r.last().Header.Get("X-Team"), `"temperature":0.2`, "]}a", "!stream_options", "!max_tokens", "!prompt_cache_key", "!reasoning")

	for _, c := range [][3]string{
		{"openai/gpt-5", "off", `"effort":"minimal"`},
		{"openai/gpt-4o", "high", `!reasoning`},
		{"anthropic/claude-haiku-4-5", "low", `"budget_tokens":2048`},
		{"anthropic/claude-opus-5", "medium", `"effort":"medium"`},
		{"deepseek/deepseek-v4-pro", "medium", `"reasoning_effort":"high"`},
		{"moonshot/kimi-k3", "off", `"thinking":{"type":"disabled"}`},
		{"openrouter/anthropic/x", "low", `"cache_control"`},
		{"llamacpp/x", "off", `"enable_thinking":false`},
	} {
		r.req.Thinking = c[1]
		body, _ := open(t, providers.Config{}, c[0]).Encode(&r.req)
		contains(t, string(body), c[2])
	}
	for name, want := range map[string]bool{"openai/gpt-5": true, "openrouter/openai/gpt-6-sol": true, "openai/gpt-4o": false, "ollama/gpt-oss:20b": false, "anthropic/claude-opus-5": false} {
		equal(t, open(t, providers.Config{}, name).Info().Patches, want)
	}
}

func TestLocalServersTellTheirModelsAndWindows(t *testing.T) {
	t.Parallel()
	server := fakemodel.Start(fakemodel.Options{Pages: map[string]string{
		"/v1/models": `{"data":[{"id":"a","max_model_len":8192},{"id":"b","owned_by":"llamacpp"},{"id":"c:latest","owned_by":"library"},{"id":"d"}]}`,
		"/props":     `{"default_generation_settings":{"n_ctx":4096}}`,
		"/api/ps":    `{"models":[{"name":"c:latest","context_length":2048}]}`,
	}}, script(ok))
	defer server.Close()
	set := newSet(t, providers.Config{Providers: map[string]providers.Provider{
		"local": {BaseURL: server.URL + "/v1/", Models: map[string]providers.Model{"a": {ContextWindow: 65536}}},
	}})
	client, _ := set.Open("")
	equal(t, client.Info().Window, 65536)
	set.Discover(t.Context())
	equal(t, client.Info().Window, 8192)
	got := wire.Map(set.Known(), func(info model.Info) string { return fmt.Sprint(info.Name, " ", info.Window) })
	if want := []string{"local/a 8192", "local/b 4096", "local/c 2048", "local/d 128000"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadProviderSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for want, p := range map[string]providers.Provider{
		`"baseUrl" is missing`: {},
		"starts with http":     {BaseURL: "localhost:8080"},
		"use one of":           {API: "gemini"},
		"header":               {Headers: map[string]string{"X": "a\r\nb"}},
		"cannot change":        {Quirks: wire.Quirks{Omit: []string{"messages"}}},
	} {
		_, err := providers.New(providers.Config{Providers: map[string]providers.Provider{"mine": p}})
		contains(t, fmt.Sprint(err), `provider "mine"`, want)
	}
}
