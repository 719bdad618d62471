package providers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cairn/agent/model"
	"cairn/agent/model/providers"
	"cairn/agent/model/wire"
	"cairn/e2e/fakemodel"
)

func TestReplyIsStreamedPricedAndSentBack(t *testing.T) {
	eachAPI(t, func(t *testing.T, api fakemodel.API) {
		priced := providers.Provider{Models: map[string]providers.Model{"m": {Price: &wire.Price{Input: 2, CacheRead: 1, Output: 10}}}}
		r := startWith(t, api, fakemodel.Options{Key: fakemodel.Key}, priced, script(fakemodel.Reply{
			Thought: "Hm & <so>.", Text: "Let ", Pieces: slices.Values([]string{"me ", "look."}), Calls: slices.Repeat(readCall, 2),
			Usage: &fakemodel.Usage{Input: 300, CacheRead: 100, Output: 50},
		}))
		r.req.Thinking = "high"
		reply := r.step()
		equal(t, r.deltas[model.TextDelta]+r.deltas[model.ThoughtDelta], "Let me look.Hm & <so>.")
		equal(t, reply.Usage, model.Usage{Input: 300, CacheRead: 100, Output: 50, Cost: 0.001})
		r.step()
		r.restart()
		r.req.NoCalls = true
		r.step()
		sent := r.last().Messages[1]
		equal(t, fmt.Sprint(sent.Thought, sent.Text, sent.Calls), `Hm & <so>.Let me look.[{call_1_0 read {"a":"é"}} {call_1_1 read {"a":"é"}}]`)
		equal(t, r.last().Thinking+fmt.Sprint(r.last().NoCalls), "hightrue")
		equal(t, r.last().Extends(r.Requests()[1]), nil)
		contains(t, string(r.last().Body), `{"z":{"type":"string"},"a":`)
		equal(t, strings.Count(string(r.last().Body), "cache_control"), map[fakemodel.API]int{fakemodel.Messages: 4}[api])
	})
}

func TestStopReasonsAndCutArguments(t *testing.T) {
	eachAPI(t, func(t *testing.T, api fakemodel.API) {
		r := start(t, api, fakemodel.Reply{Calls: []fakemodel.Call{{Name: "no such.tool", Args: `{"a":"un`}}, Stop: "max_tokens"}, fakemodel.Reply{Stop: "refusal"})
		cut := r.step()
		equal(t, fmt.Sprint(cut.Stop, " ", cut.Message.Calls[0].Args), `max_tokens {"a":"un`)
		equal(t, r.step().Stop, model.Refusal)
		equal(t, r.last().Messages[1].Calls[0].Args, "{}")
	})
}

func TestCallDeltasOfOddServers(t *testing.T) {
	t.Parallel()
	piece := func(head, name, args string) string {
		return delta(fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%s}}]`, head, name, args))
	}
	const open, one, two, whole1, whole2 = `"{\"n\":"`, `"1}"`, `"2}"`, `"{\"n\":1}"`, `"{\"n\":2}"`
	const i0, i1, idA, idB = `"index":0,`, `"index":1,`, `"id":"a",`, `"id":"b",`
	for name, events := range map[string][]string{
		"no index":           {piece(idA, "f", open), piece("", "", one), piece(idB, "f", open), piece("", "", two)},
		"always index 0":     {piece(i0+idA, "f", open), piece(i0, "", one), piece(i0+idB, "f", open), piece(i0, "", two)},
		"interleaved":        {piece(i0+idA, "f", open), piece(i1+idB, "f", open), piece(i0, "", one), piece(i1, "", two)},
		"interleaved by id":  {piece(idA, "f", open), piece(idB, "f", open), piece(idA, "", one), piece(idB, "", two)},
		"late id":            {piece(i0, "f", open), piece(i0+idA, "", one), piece(i1, "f", open), piece(i1+idB, "", two)},
		"no id and no index": {piece("", "f", whole1), piece("", "f", `""`), piece("", "", whole2)},
		"one id for all":     {piece(i0+idA, "f", whole1), piece(i1+idA, "f", open), piece(i1+idA, "", two)},
		"repeated name":      {piece(i0+idA, "f", open), piece(i0+idA, "f", one), piece(i0+idA, "f", `""`), piece(`"index":null,`+idB, "f", whole2)},
		"objects":            {piece(i0+idA, "f", `{"n":1}`), piece(i1+idB, "f", `{"n":2}`)},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, fakemodel.Chat, sse(append(events, "[DONE]")...))
			calls := wire.Map(r.step().Message.Calls, func(c model.Call) string { return c.Name + c.Args })
			equal(t, fmt.Sprint(calls), `[f{"n":1} f{"n":2}]`)
			r.step() // the same ids again
			r.step()
			equal(t, len(r.Refusals()), 0)
		})
	}
	for _, none := range []string{`""`, `null`, `"null"`} {
		equal(t, start(t, fakemodel.Chat, sse(piece(i0, "f", none), "[DONE]")).step().Message.Calls[0].Args, "{}")
	}
}

func TestNoiseInAStreamIsSkipped(t *testing.T) {
	t.Parallel()
	for _, stream := range []string{
		": ping\r\n\r\ndata:\n\ndata: {\"choices\":[],\"error\":null}\n\ndata: " + delta(`"content":null,"tool_calls":null`) +
			"\n\ndata:" + delta(`"content":"Hi"`) + "\n\ndata: {\"choices\":[{\"delta\":null,\"finish_reason\":\"tool_calls\"}]}",
		`{"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}`,
	} {
		equal(t, start(t, fakemodel.Chat, fakemodel.Reply{SSE: stream}).step().Message.Text(), "Hi")
	}
}

func TestHugeEventIsRead(t *testing.T) {
	t.Parallel()
	const size = 20 << 20
	equal(t, len(start(t, fakemodel.Chat, sse(delta(`"content":"`+strings.Repeat("x", size)+`"`), "[DONE]")).step().Message.Text()), size)
}

func TestReasoningReturnsWhereItCameFrom(t *testing.T) {
	t.Parallel()
	call := func(extra string) string {
		return delta(`"tool_calls":[{"id":"c1","function":{"name":"read","arguments":"{}"}` + extra + `}]`)
	}
	const signature = `"extra_content":{"google":{"thought_signature":"SIG"}}`
	for want, events := range map[string][]string{
		`"reasoning_content":"ab"`: {delta(`"reasoning_content":"a","reasoning":"a"`), delta(`"reasoning_content":"b"`), call("")},
		`"reasoning":"ab"`:         {delta(`"reasoning":"a"`), delta(`"reasoning":"b"`), call("")},
		signature:                  {call("," + signature)},
		`"reasoning_details":[{"signature":"S","text":"ab","type":"reasoning.text"},{"data":"D","id":"c1","type":"reasoning.encrypted"}]`: {
			delta(`"reasoning_details":[{"type":"reasoning.text","text":"a","signature":""}]`),
			delta(`"reasoning_details":[{"type":"reasoning.text","text":"b","signature":"S"}]`), call(""),
			delta(`"reasoning_details":[{"type":"reasoning.encrypted","id":"c1","data":"D"}]`),
		},
	} {
		r := start(t, fakemodel.Chat, sse(append(events, "[DONE]")...), ok)
		r.step()
		r.restart()
		r.step()
		contains(t, string(r.last().Body), want, `"id":"c1"`)

		other, err := open(t, providers.Config{}, "gemini/gemini-x").Encode(&r.req)
		equal(t, err, nil)
		contains(t, string(other), "!"+want, "skip_thought_signature_validator")
	}
}

func TestAnthropicThinkingKeepsItsOrderAndNeedsASignature(t *testing.T) {
	t.Parallel()
	var events []string
	for i, block := range []string{
		`"redacted_thinking","data":"SECRET"`, `"tool_use","id":"t1","name":"read","input":{}`, `"thinking","thinking":"unsigned"`,
		`"thinking","thinking":"","signature":"SIG"`, `"tool_use","id":"t2","name":"read","input":{"a":"x"}`,
	} {
		events = append(events, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{"type":%s}}`, i, block))
	}
	r := start(t, fakemodel.Messages, sse(append(events, `{"type":"message_stop"}`)...))
	r.step()
	r.restart()
	body, _ := r.client.Encode(&r.req)
	contains(t, string(body), "!unsigned", `"redacted_thinking"},{"id":"t1"`, `"tool_use"},{"signature":"SIG","thinking":"","type":"thinking"},{"id":"t2","input":{"a":"x"}`)
}

func TestResponsesItemsAreCompletedFromTheLastEvent(t *testing.T) {
	t.Parallel()
	r := start(t, fakemodel.Responses, sse(
		`{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs_1","summary":[]}}`,
		`{"type":"response.output_text.delta","item_id":"msg_1","delta":"Hi"}`,
		`{"type":"response.completed","response":{"output":[{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"E"},`+
			`{"type":"message","id":"msg_1","phase":"commentary","content":[{"text":"Hi"}]},`+
			`{"type":"function_call","id":"fc_1","call_id":"c1","name":"read","arguments":"{}"},{"type":"reasoning","id":"rs_2","encrypted_content":"F"}]}}`))
	equal(t, r.step().Message.Text(), "Hi")
	body, _ := r.client.Encode(&r.req)
	contains(t, string(body), `"encrypted_content":"E"`, `"phase":"commentary"`, `"id":"fc_1"`, `"store":false`, "!rs_2")
}

func TestResponsesCallsAreNotDoubledWhenTheirItemIDsChange(t *testing.T) {
	t.Parallel()
	item := func(event, id, callID, args string) string {
		return fmt.Sprintf(`{"type":"response.output_item.%s","item":{"type":"function_call","id":%q,"call_id":%q,"name":"f","arguments":%q}}`, event, id, callID, args)
	}
	r := start(t, fakemodel.Responses, sse(item("added", "1", "a", ""), item("added", "2", "b", ""),
		item("done", "3", "a", `{"n":1}`), item("done", "4", "b", `{"n":2}`), `{"type":"response.completed"}`))
	equal(t, fmt.Sprint(wire.Map(r.step().Message.Calls, func(c model.Call) string { return c.Args })), `[{"n":1} {"n":2}]`)
}

func BenchmarkStream20000Deltas(b *testing.B) {
	for api, events := range map[fakemodel.API][]string{
		fakemodel.Chat:      {"{}", `{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"delta":{"content":"word "},"finish_reason":null}]}`, "[DONE]"},
		fakemodel.Responses: {"{}", `{"type":"response.output_text.delta","item_id":"msg_1","output_index":0,"content_index":0,"delta":"word "}`, `{"type":"response.completed"}`},
		fakemodel.Messages:  {`{"type":"content_block_start","index":0,"content_block":{"type":"text"}}`, `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"word "}}`, `{"type":"message_stop"}`},
	} {
		b.Run(string(api), func(b *testing.B) {
			r := start(b, api, sse(slices.Concat(events[:1], slices.Repeat(events[1:2], 20_000), events[2:])...))
			for b.Loop() {
				if reply, err := r.client.Stream(b.Context(), &r.req, nil); err != nil || len(reply.Message.Text()) != 100_000 {
					b.Fatal(err)
				}
			}
		})
	}
}
