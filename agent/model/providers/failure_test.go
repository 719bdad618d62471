package providers_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"cairn/agent/model"
	"cairn/agent/model/providers"
	"cairn/e2e/fakemodel"
)

func after(value string) http.Header { return http.Header{"Retry-After": {value}} }

func TestPassingFailuresAreRetriedVisibly(t *testing.T) {
	eachAPI(t, func(t *testing.T, api fakemodel.API) {
		for want, first := range map[string]fakemodel.Reply{
			"429: Slow down. Retrying in 0s": {Status: 429, Body: "Slow down", Header: after("0")},
			"529: Overloaded":                {Status: 529, Body: "Overloaded", Header: after(time.Unix(0, 0).UTC().Format(http.TimeFormat))},
			"tokens per min":                 {Status: 413, Body: "Request too large on tokens per minute (TPM). Try again in 1ms."},
			"broke off":                      {Text: "Half", Calls: readCall, Cut: true},
			"empty reply":                    {Thought: "Only thought."},
			"failed: Upstream died":          sse(`{"type":"error","error":{"message":"Upstream died"}}`),
		} {
			t.Run(want, func(t *testing.T) {
				t.Parallel()
				r := start(t, api, first, ok)
				reply := r.step()
				equal(t, reply.Message.Text(), "OK")
				equal(t, len(reply.Message.Calls), 0)
				contains(t, r.deltas[model.RetryDelta], want)
			})
		}
	})
}

func TestLastingFailuresNameCauseAndRemedy(t *testing.T) {
	eachAPI(t, func(t *testing.T, api fakemodel.API) {
		for _, c := range []struct {
			reply    fakemodel.Reply
			requests int
			wants    []string
		}{
			{fakemodel.Reply{Status: 401, Body: "Bad key " + fakemodel.Key}, 1, []string{"Bad key [redacted]", "apiKey"}},
			{fakemodel.Reply{Status: 404, Body: `{"error":"model \"m\"\nnot found"}`}, 1, []string{`model "m" not found`, "Check the model's name"}},
			{fakemodel.Reply{Status: 400, Body: `[{"error":{"message":"Odd"}}]`}, 1, []string{"400: Odd."}},
			{fakemodel.Reply{Status: 429, Body: `{"error":{"message":"Pay","code":"insufficient_quota"}}`}, 1, []string{"Pay", "quota"}},
			{fakemodel.Reply{Status: 429, Body: "Later", Header: after("18000")}, 1, []string{"resets in 5h"}},
			{fakemodel.Reply{Status: 502, Body: "<html><title>Bad Gateway</title></html>", Header: after("0")}, 6, []string{"502: Bad Gateway.", "/continue"}},
			{fakemodel.Reply{SSE: "<html><title>Log in</title></html>"}, 1, []string{"Log in", "base URL"}},
			{fakemodel.Reply{SSE: "\uFEFF\r\n  <!DOCTYPE html><title>Log in</title>"}, 1, []string{"Log in", "base URL"}},
			{fakemodel.Reply{}, 3, []string{"empty reply"}},
		} {
			r := start(t, api, c.reply)
			r.fails(model.Failed, c.wants...)
			equal(t, len(r.Requests()), c.requests)
		}
	})
}

func TestOverflowIsRecognisedAndTeachesTheWindow(t *testing.T) {
	t.Parallel()
	for body, window := range map[string]int{
		"prompt is too long: 99000 tokens > 64000 maximum":                                    64000,
		"This model's maximum context length is 8,192 tokens. You requested 9000 tokens.":     8192,
		`{"error":{"message":"the request exceeds the available context size","n_ctx":4096}}`: 4096,
		"request (5000 tokens) exceeds the available context size (2048 tokens)":              2048,
		"Input tokens exceed the configured limit of 72000 tokens.":                           72000,
		"The input (90000 tokens) is longer than the model's context length (32768 tokens).":  32768,
		"tokens in request more than max tokens allowed":                                      0,
		"Context size has been exceeded.":                                                     0,
		"prompt too long; exceeded max context length by 12345 tokens":                        0,
		`{"error":{"message":"No.","code":"context_length_exceeded"}}`:                        0,
	} {
		for _, status := range []int{400, 500} {
			r := start(t, fakemodel.Chat, fakemodel.Reply{Status: status, Body: body})
			equal(t, r.fails(model.Overflow), window)
			equal(t, len(r.Requests()), 1)
			if window > 0 {
				equal(t, r.client.Info().Window, window)
			}
		}
	}
	start(t, fakemodel.Chat, sse(`{"choices":[{"delta":{},"finish_reason":"model_context_window_exceeded"}]}`, "[DONE]")).fails(model.Overflow)
	start(t, fakemodel.Messages, fakemodel.Reply{Status: 413}).fails(model.Overflow)
	start(t, fakemodel.Responses, sse(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded"}}}`)).fails(model.Overflow)
}

func TestSilenceTimesOutAndCancelReturns(t *testing.T) {
	eachAPI(t, func(t *testing.T, api fakemodel.API) {
		stall := fakemodel.Reply{Text: "Half", Stall: true}
		startWith(t, api, fakemodel.Options{}, providers.Provider{IdleTimeoutMs: 20}, script(stall)).fails(model.Failed, "sent nothing for 20ms", "idleTimeoutMs")

		for _, reply := range []fakemodel.Reply{stall, {Status: 429, Header: after("100")}} {
			r := start(t, api, reply)
			ctx, cancel := context.WithCancel(t.Context())
			_, err := r.client.Stream(ctx, &r.req, func(model.Delta) { cancel() })
			cancel()
			equal(t, errors.Is(err, context.Canceled), true)
		}
	})
}

func TestRedirectToAnotherServerIsNotFollowed(t *testing.T) {
	eachAPI(t, func(t *testing.T, api fakemodel.API) {
		other := start(t, api, ok)
		start(t, api, fakemodel.Reply{Status: 307, Header: http.Header{"Location": {other.URL + "/v1/messages"}}}).fails(model.Failed, "redirect", "base URL")
		equal(t, len(other.Requests())+len(other.Refusals()), 0)
	})
}

func TestRefusedFieldsAreLearned(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		api           fakemodel.API
		field, refuse string
	}{
		{fakemodel.Chat, "stream_options", "Unrecognized request argument supplied: stream_options"},
		{fakemodel.Chat, `"max_tokens"`, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."},
		{fakemodel.Chat, "reasoning_effort", `"m" does not support thinking`},
		{fakemodel.Chat, "reasoning_content", "'messages.2': property 'reasoning_content' is unsupported"},
		{fakemodel.Chat, `"description":"Read."`, "Invalid schema for function 'read': no."},
		{fakemodel.Responses, `"summary":"auto"`, `{"error":{"message":"Verify your organization.","param":"reasoning.summary"}}`},
		{fakemodel.Messages, "adaptive", "adaptive thinking is not supported on this model"},
		{fakemodel.Messages, `"description":"Read."`, "tools.0.custom.input_schema: JSON schema is invalid"},
	} {
		refusals := 0
		r := startWith(t, c.api, fakemodel.Options{}, providers.Provider{}, func(r *fakemodel.Request) fakemodel.Reply {
			if strings.Contains(string(r.Body), c.field) {
				refusals++
				return fakemodel.Reply{Status: 400, Body: c.refuse}
			}
			return fakemodel.Reply{Thought: "Hm.", Calls: readCall}
		})
		r.req.Thinking, r.req.MaxOutput = "low", 4000
		for range 3 {
			r.step()
		}
		equal(t, refusals, 1)
	}
}

func TestModelThatMustThinkThinksLittleAndKeepsItsLevels(t *testing.T) {
	t.Parallel()
	r := start(t, fakemodel.Messages, fakemodel.Reply{Status: 400, Body: `"thinking.type.disabled" is not supported for this model.`}, ok)
	for _, level := range [][2]string{{"off", "low"}, {"high", "high"}} {
		r.req.Thinking = level[0]
		r.step()
		contains(t, string(r.last().Body), "adaptive", `"effort":"`+level[1])
	}
}

func TestRefusedPartsStayOutAfterARestart(t *testing.T) {
	eachAPI(t, func(t *testing.T, api fakemodel.API) {
		thinks := func(thought string) fakemodel.Reply { return fakemodel.Reply{Thought: thought, Calls: readCall} }
		r := start(t, api, thinks("old"),
			fakemodel.Reply{Status: 400, Body: "Invalid `signature` in `thinking` block. The block is bound to a different conversation."},
			fakemodel.Reply{Status: 400, Body: "This model does not support image input"}, thinks("fresh"), ok)
		r.add(user("Look.", "small"))
		r.step()
		r.step()
		repaired := r.last()
		r.restart()
		r.step()
		equal(t, r.last().Extends(repaired), nil)
		contains(t, string(r.last().Body), `!"old"`, "!base64", "image is left out", `"fresh"`)
	})
}

func TestSilentTruncationIsReportedOnce(t *testing.T) {
	t.Parallel()
	r := start(t, fakemodel.Chat, fakemodel.Reply{Text: "OK", Usage: &fakemodel.Usage{Input: 4096}})
	r.add(user(strings.Repeat("word ", 16_000)))
	r.step()
	contains(t, r.deltas[model.NoticeDelta], "read 4096 tokens", "contextWindow")
	r.step()
	equal(t, r.deltas[model.NoticeDelta], "")
}

func TestConnectionClosedOnReuseIsNoFailure(t *testing.T) {
	t.Parallel()
	type served struct{}
	var dropped atomic.Bool
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if used, _ := r.Context().Value(served{}).(*atomic.Bool); used.Swap(true) {
			dropped.Store(true)
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, `{"choices": [{"message": {"content": "Hello."}, "finish_reason": "stop"}]}`)
	}))
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, served{}, new(atomic.Bool))
	}
	server.Start()
	defer server.Close()
	set, err := providers.New(providers.Config{Getenv: func(string) string { return "" }, Providers: map[string]providers.Provider{"local": {BaseURL: server.URL, MaxRetries: new(0)}}})
	if err != nil {
		t.Fatal(err)
	}
	client, err := set.Open("local/m")
	for err == nil && !dropped.Load() {
		_, err = client.Stream(t.Context(), &model.Request{}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestPassingFailureIsNotMistakenForARefusal(t *testing.T) {
	t.Parallel()
	r := start(t, fakemodel.Chat, fakemodel.Reply{Calls: readCall},
		fakemodel.Reply{Status: 500, Body: "Provisioning workers_3 failed; alternatively try later.", Header: after("0")}, ok)
	r.add(user("Look.", "small"))
	r.step()
	r.step()
	equal(t, string(r.last().Body), string(r.Requests()[1].Body))
}

func TestConnectionOutlivesItsTurn(t *testing.T) {
	t.Parallel()
	turnEnded := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, sse(delta(`"content":"Hi"`), "[DONE]").SSE)
		_ = http.NewResponseController(w).Flush()
		<-turnEnded
	}))
	defer server.Close()
	client := open(t, providers.Config{Providers: map[string]providers.Provider{"local": {BaseURL: server.URL}}}, "local/m")

	kept := make(chan error, 1)
	ctx, endTurn := context.WithCancel(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{PutIdleConn: func(err error) { kept <- err }}))
	_, err := client.Stream(ctx, &model.Request{}, nil)
	equal(t, err, nil)
	endTurn()
	close(turnEnded)
	select {
	case err := <-kept:
		equal(t, err, nil)
	case <-time.After(time.Minute):
		t.Error("the connection was not kept for the next request")
	}
}

func TestDeeplyNestedEventIsAnError(t *testing.T) {
	t.Parallel()
	startWith(t, fakemodel.Chat, fakemodel.Options{}, providers.Provider{MaxRetries: new(0)}, script(sse(strings.Repeat("[", 20<<20)))).fails(model.Failed, "not valid JSON")
}

// FuzzFailure checks that any error body becomes one short line with a remedy, and without the key.
func FuzzFailure(f *testing.F) {
	f.Add(uint8(0), `{"error":{"message":"prompt is too long: 9 tokens > 8000 maximum","metadata":{"raw":"[{\"error\":\"x\"}]"}}}`, "1")
	f.Add(uint8(29), "<title>Try again in 1.5s, "+fakemodel.Key+"</title>", "1e999")
	f.Add(uint8(0), "tools.0.input_schema: max_tokens: 2 > 1 stream_options reasoning_content must alternate", "NaN")
	var reply atomic.Pointer[fakemodel.Reply]
	server := startWith(f, fakemodel.Chat, fakemodel.Options{Forget: true}, providers.Provider{}, func(*fakemodel.Request) fakemodel.Reply { return *reply.Load() })
	config := providers.Config{Providers: map[string]providers.Provider{"test": {BaseURL: server.URL + "/v1", APIKey: fakemodel.Key, MaxRetries: new(0)}}}
	f.Fuzz(func(t *testing.T, status uint8, body, wait string) {
		reply.Store(&fakemodel.Reply{Status: 400 + int(status)%200, Body: body, Header: after(url.QueryEscape(wait))})
		_, err := open(t, config, "test/m").Stream(t.Context(), &server.req, nil)
		failed, ok := errors.AsType[*model.Error](err)
		if !ok || !utf8.ValidString(failed.Message) || strings.ContainsFunc(failed.Message, unicode.IsControl) ||
			utf8.RuneCountInString(failed.Message) > 1000 || strings.Contains(failed.Message, fakemodel.Key) {
			t.Fatalf("got %#v", err)
		}
	})
}
