package providers_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"cairn/agent/model"
	"cairn/e2e/fakemodel"
)

func TestToolSchemasAreAdaptedOrLeftOut(t *testing.T) {
	eachAPI(t, func(t *testing.T, api fakemodel.API) {
		r := start(t, api, ok)
		r.req.Tools = nil
		for i, c := range [][2]string{
			{`{}`, `{"properties":{},"type":"object"}`},
			{`{"type":"object","properties":{"$ref":{"type":"array"}}}`, `"$ref":{"items":{},"type":"array"}`},
			{`{"$ref":"#/$defs/n","$defs":{"n":{"type":"object","properties":{"next":{"$ref":"#/$defs/n"}}}}}`, `"next":{"properties":{},"type":"object"}`},
			{`{"anyOf":[{"properties":{"a":{"type":"string"}},"required":["a"]},{"properties":{"b":{"const":9007199254740993}}}]}`, `{"properties":{"a":{"type":"string"},"b":{"const":9007199254740993}},"type":"object"}`},
			{`{"properties":{"a":{"anyOf":[{"const":1}]},"b":{"$ref":"#/properties/a/anyOf/0"}}}`, `"b":{"const":1}`},
			{`{"properties":{"a":{"$ref":"#/definitions/Of%3CT%3E"}},"definitions":{"Of<T>":{"const":1}}}`, `"a":{"const":1}`},
			{`{"properties":{"a":{"$ref":"other.json"}}}`, ""},
			{`{"type":"string"}`, ""},
		} {
			name := fmt.Sprint("tool", i)
			r.req.Tools = append(r.req.Tools, model.Tool{Name: name, Schema: json.RawMessage(c[0])})
			r.step()
			tool, offered := r.last().Tool(name)
			contains(t, string(tool.Schema), c[1])
			equal(t, offered, c[1] != "")
			equal(t, strings.Contains(r.deltas[model.NoticeDelta], name+" is left out"), !offered)
		}
	})
}

// FuzzSchema checks that a tool is either left out or has a schema that the APIs take.
func FuzzSchema(f *testing.F) {
	f.Add(`{"allOf":[{"$ref":"#/$defs/a"},{"anyOf":[true]}],"$defs":{"a":{"required":["x"],"properties":{"x":{"type":["array"],"items":[{}]}}}}}`)
	f.Add(`{"oneOf":[{"properties":{"a":{"$ref":"#"}}},{"properties":{"a":{"$ref":"#/oneOf/0"}},"not":{}}],"type":"object","enum":[1]}`)
	f.Add(`{"properties":{"a~/":{"type":"array","items":true},"b":{"$ref":"#/properties/a~0~1"},"c":{"if":{"$ref":"#/properties/%62"}}}}`)
	client := start(f, fakemodel.Chat, ok).client
	f.Fuzz(func(t *testing.T, schema string) {
		body, err := client.Encode(&model.Request{Tools: []model.Tool{{Name: "f", Schema: json.RawMessage(schema)}}})
		equal(t, err == nil && json.Valid(body), true)
		if sent := gjson.GetBytes(body, "tools.0.function.parameters"); sent.Exists() {
			equal(t, sent.Get("type").Str == "object" && sent.Get("properties").IsObject(), true)
			equal(t, sent.Get(`[\$ref,anyOf,oneOf,allOf,not,enum]`).Raw, "[]")
		}
	})
}

// anySchema makes the nested schemas that changing bytes seldom finds.
func anySchema(t *rapid.T, depth int) map[string]any {
	keys := []string{"type", "$ref", "required", "properties", "$defs", "items", "not", "additionalProperties", "anyOf", "oneOf", "allOf"}
	if depth == 0 {
		keys = keys[:3]
	}
	schema := map[string]any{}
	for _, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 0, 4).Draw(t, "keys") {
		switch key {
		case "type":
			schema[key] = rapid.SampledFrom([]any{"object", "array", "string", []string{"array", "null"}}).Draw(t, key)
		case "$ref":
			schema[key] = rapid.SampledFrom([]string{"#", "#/$defs/a", "#/properties/a", "#/anyOf/0"}).Draw(t, key)
		case "required":
			schema[key] = []string{"a"}
		case "properties", "$defs":
			schema[key] = map[string]any{"a": anySchema(t, depth-1)}
		case "anyOf", "oneOf", "allOf":
			schema[key] = []any{anySchema(t, depth-1), anySchema(t, depth-1)}
		default:
			schema[key] = anySchema(t, depth-1)
		}
	}
	return schema
}

func TestAnySchemaIsPortableThroughout(t *testing.T) {
	t.Parallel()
	client := start(t, fakemodel.Chat, ok).client
	rapid.Check(t, func(t *rapid.T) {
		schema, _ := json.Marshal(anySchema(t, 3))
		body, err := client.Encode(&model.Request{Tools: []model.Tool{{Name: "f", Schema: schema}}})
		if err != nil {
			t.Fatal(err)
		}
		var check func(node gjson.Result)
		check = func(node gjson.Result) {
			kind := node.Get("type").Raw
			if node.Get(`\$ref`).Exists() || strings.Contains(kind, "array") && !node.Get("items").IsObject() ||
				strings.Contains(kind, "object") && !node.Get("properties").IsObject() {
				t.Fatalf("%s became %s", schema, body)
			}
			for _, child := range node.ForEach {
				if child.Type == gjson.JSON {
					check(child)
				}
			}
		}
		check(gjson.GetBytes(body, "tools.0.function.parameters"))
	})
}
