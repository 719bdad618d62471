package providers_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"cairn/agent/model"
	"cairn/agent/model/providers"
	"cairn/e2e/fakemodel"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still override it
	m.Run()
}

func TestAnyHistoryIsValidEverywhereAndExtendsTheLastRequest(t *testing.T) {
	t.Parallel()
	var next atomic.Pointer[fakemodel.Reply]
	var got atomic.Pointer[fakemodel.Request]
	handle := func(r *fakemodel.Request) fakemodel.Reply { got.Store(r); return *next.Load() }
	once := providers.Provider{MaxRetries: new(0)}
	strict, deepseek, budget := once, once, once
	strict.Alternate, deepseek.Reasoning, budget.ThinkingFormat = true, "always", "budget"
	config := providers.Config{Providers: map[string]providers.Provider{}}
	var names []string
	var servers []*fakemodel.Server
	for i, kind := range []struct {
		api  fakemodel.API
		p    providers.Provider
		opts fakemodel.Options
	}{
		{api: fakemodel.Chat, p: once}, {api: fakemodel.Responses, p: once}, {api: fakemodel.Messages, p: once}, {api: fakemodel.Messages, p: budget},
		{fakemodel.Chat, strict, fakemodel.Options{Strict: true}}, {fakemodel.Chat, deepseek, fakemodel.Options{Reasoning: true}},
	} {
		kind.opts.Forget = true
		server := fakemodel.Start(kind.opts, handle)
		t.Cleanup(server.Close)
		kind.p.API, kind.p.BaseURL = string(kind.api), server.URL+"/v1"
		config.Providers[fmt.Sprint("p", i)] = kind.p
		names, servers = append(names, fmt.Sprintf("p%d/a", i), fmt.Sprintf("p%d/b", i)), append(servers, server)
	}
	text := rapid.SampledFrom([]string{"", " \n", "plain", "<a&b> \u2028 \x00", "bad \xff\xfe bytes"})
	images := rapid.SliceOfN(rapid.SampledFrom([]string{"small", "cut", "gone"}), 0, 1)
	calls := rapid.SliceOfN(rapid.SampledFrom([]fakemodel.Call{
		{Name: "read", Args: `{"a": "<1>"}`}, {ID: "same", Name: "read"}, {Name: "a.b", Args: `{"a":`}, {Name: "read", Args: `[1]`}, {Name: "read", Args: `{"a":"\ud83d"}`},
	}), 0, 3)
	rapid.Check(t, func(rt *rapid.T) {
		set := newSet(t, config)
		req := model.Request{Thread: "t", System: "System.", Blob: blob, Tools: []model.Tool{{Name: "read"}}}
		name, earlier := names[0], map[string]*fakemodel.Request{}
		for range 24 {
			switch rapid.SampledFrom([]string{"ask", "ask", "ask", "prompt", "switch", "restart", "compact"}).Draw(rt, "event") {
			case "prompt":
				req.Messages = append(req.Messages, user(text.Draw(rt, "prompt"), images.Draw(rt, "images")...))
				if len(req.Messages) == 1 || req.Messages[len(req.Messages)-2].Role != model.ToolRole {
					for name, r := range earlier {
						if r.Last().Text == "Continue." { // the prompt takes the place of the filler
							delete(earlier, name)
						}
					}
				}
			case "switch":
				name, req.Thinking = rapid.SampledFrom(names).Draw(rt, "model"), rapid.SampledFrom(append(model.ThinkingLevels, "")).Draw(rt, "level")
			case "restart":
				set, req.Messages = newSet(t, config), stored(req.Messages)
			case "compact":
				from := rapid.IntRange(0, len(req.Messages)).Draw(rt, "keep")
				for from < len(req.Messages) && req.Messages[from].Role == model.ToolRole {
					from++
				}
				req.Messages = append([]*model.Message{user("Summary.")}, req.Messages[from:]...)
				clear(earlier)
			case "ask":
				next.Store(&fakemodel.Reply{
					Thought: rapid.SampledFrom([]string{"", "Hm <so>."}).Draw(rt, "thought"), Text: text.Draw(rt, "text"), Calls: calls.Draw(rt, "calls"),
					Stop: rapid.SampledFrom([]string{"", "max_tokens"}).Draw(rt, "stop"), Cut: rapid.IntRange(0, 5).Draw(rt, "cut") == 5,
				})
				client, _ := set.Open(name)
				if rapid.IntRange(0, 3).Draw(rt, "aside") == 3 { // a side question leaves the conversation and comes back
					aside := req
					aside.Messages = append(slices.Clone(req.Messages[:rapid.IntRange(0, len(req.Messages)).Draw(rt, "shared")]), user("By the way."))
					_, _ = client.Encode(&aside)
				}
				afresh := req
				afresh.Messages = stored(req.Messages)
				want, _ := client.Encode(&afresh)
				reply, err := client.Stream(t.Context(), &req, nil)
				if !bytes.Equal(got.Load().Body, want) {
					rt.Fatalf("sent\n%s\nbut a new process would send\n%s", got.Load().Body, want)
				}
				for _, server := range servers {
					if refusals := server.Refusals(); len(refusals) > 0 {
						rt.Fatalf("refused: %s", refusals[0])
					}
				}
				if before := earlier[name]; before != nil && got.Load().Extends(before) != nil {
					rt.Fatal(got.Load().Extends(before))
				}
				if earlier[name] = got.Load(); err == nil {
					req.Messages = append(req.Messages, reply.Message)
					for _, c := range reply.Message.Calls {
						m := result(c.ID, text.Draw(rt, "result"), images.Draw(rt, "images")...)
						m.Failed = rapid.Bool().Draw(rt, "failed")
						req.Messages = append(req.Messages, m)
					}
				}
			}
		}
	})
}

func TestStrictServersAreLearnedFromOneRefusal(t *testing.T) {
	t.Parallel()
	for _, opts := range []fakemodel.Options{{Strict: true}, {Reasoning: true}} {
		r := startWith(t, fakemodel.Chat, opts, providers.Provider{}, script(fakemodel.Reply{Calls: readCall}))
		for range 3 {
			r.step()
			r.add(user("Also this."), user("And this."))
		}
		equal(t, len(r.Refusals()), 1)
	}
}

func TestImagesAreMendedOrReplaced(t *testing.T) {
	eachAPI(t, func(t *testing.T, api fakemodel.API) {
		r := start(t, api, ok)
		r.add(user("See.", "wide", "cut", "gone"), &model.Message{Role: model.Assistant, Calls: []model.Call{{ID: "abcdefghi", Name: "read"}}}, result("abcdefghi", "", "small"))
		r.step()
		equal(t, len(r.last().Messages[1].Images)+len(r.last().Last().Images), 2)
		contains(t, r.last().Text(), "it is corrupt", "could not be loaded")

		blind := startWith(t, api, fakemodel.Options{}, providers.Provider{Models: map[string]providers.Model{"m": {Images: new(false)}}}, script(ok))
		blind.req = r.req
		blind.step()
		contains(t, string(blind.last().Body), "!base64", "does not take it")
	})
}

func TestFailedCallMayHaveAnImage(t *testing.T) {
	eachAPI(t, func(t *testing.T, api fakemodel.API) {
		r := start(t, api, ok)
		failed := result("abcdefghi", "No such button.", "small")
		failed.Failed = true
		r.add(&model.Message{Role: model.Assistant, Calls: []model.Call{{ID: failed.CallID, Name: "read"}}}, failed)
		r.step()
		equal(t, len(r.last().Last().Images), 1)
	})
}

// FuzzStream checks that whatever a server sends is an error or a reply that can be stored and sent back.
func FuzzStream(f *testing.F) {
	f.Add(uint8(0), sse(delta(`"reasoning":"a","content":"b","reasoning_details":[{"type":"reasoning.text","text":"a"}],"tool_calls":[{"index":0,"id":"a","extra_content":{},"function":{"name":"f","arguments":"{}"}}]`), `{"usage":{"prompt_tokens":1,"cost":1}}`, "[DONE]").SSE)
	f.Add(uint8(1), sse(`{"type":"response.output_item.done","item":{"type":"reasoning","id":"r","encrypted_content":"e","summary":[]}}`, `{"type":"response.output_item.done","item":{"type":"function_call","call_id":"c","name":"f"}}`, `{"type":"response.completed"}`).SSE)
	f.Add(uint8(2), sse(`{"type":"content_block_start","content_block":{"type":"thinking","signature":"s"}}`, `{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","name":"f"}}`, `{"type":"content_block_delta","index":1,"delta":{"partial_json":"{}"}}`, `{"type":"message_stop"}`).SSE)
	for i, api := range fakemodel.APIs {
		r := start(f, api, ok)
		r.step()
		f.Add(uint8(i), r.last().Render(fakemodel.Reply{Thought: "a", Text: "b", Calls: slices.Repeat(readCall, 2)}))
	}
	var stream atomic.Value
	var clients []model.Client
	for _, api := range fakemodel.APIs {
		handle := func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{SSE: stream.Load().(string)} }
		clients = append(clients, startWith(f, api, fakemodel.Options{Forget: true}, providers.Provider{MaxRetries: new(0)}, handle).client)
	}
	f.Fuzz(func(t *testing.T, api uint8, events string) {
		stream.Store(events)
		client, req := clients[int(api)%len(clients)], &model.Request{Messages: []*model.Message{user("Hi.")}}
		reply, err := client.Stream(t.Context(), req, nil)
		if err != nil {
			return
		}
		req.Messages = append(req.Messages, reply.Message)
		before, err := client.Encode(req)
		equal(t, err == nil && json.Valid(before), true)
		req.Messages = stored(req.Messages)
		again, _ := client.Encode(req)
		equal(t, string(again), string(before))
	})
}

// BenchmarkStep is a request that adds a call and its result to a thread, on a server that only reads it.
func BenchmarkStep(b *testing.B) {
	for _, steps := range []int{10, 10_000} {
		for _, api := range fakemodel.APIs {
			b.Run(fmt.Sprint(api, "/", steps), func(b *testing.B) {
				r := start(b, api, fakemodel.Reply{Calls: readCall})
				r.step()
				answer := r.last().Render(fakemodel.Reply{Calls: readCall})
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
					_, _ = io.Copy(io.Discard, req.Body)
					_, _ = io.WriteString(w, answer)
				}))
				defer server.Close()
				r.client = open(b, providers.Config{Providers: map[string]providers.Provider{"test": {API: string(api), BaseURL: server.URL}}}, "test/m")
				for i := range steps {
					r.add(&model.Message{Role: model.Assistant, Calls: []model.Call{{ID: fmt.Sprint(i), Name: "read"}}}, result(fmt.Sprint(i), "package main"))
				}
				r.step()
				for b.Loop() {
					r.step()
				}
			})
		}
	}
}
