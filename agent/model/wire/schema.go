package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

type object = map[string]any

// maxSchemaNodes bounds a schema once its references are written out, which can multiply it.
const maxSchemaNodes = 10_000

func decodeObject(data []byte) (fields object, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&fields)
	return fields, err
}

// portableSchema rewrites a tool's schema into the subset that every provider takes: one object with
// properties, no references, and items for each array. The tool still checks its own arguments.
func portableSchema(schema json.RawMessage) (json.RawMessage, error) {
	if len(schema) == 0 {
		schema = json.RawMessage("{}")
	}
	root, err := decodeObject(schema)
	if err != nil {
		return nil, errors.New("its schema is not a JSON object")
	}
	r := rewriter{root: root}
	top := r.rewrite(root, []string{"#"})
	if r.err != nil {
		return nil, r.err
	}
	flatten(top)
	if kind, ok := top["type"].(string); ok && kind != "object" {
		return nil, errors.New("its arguments are not an object")
	}
	top["type"] = "object"
	completeSchema(top)
	if reflect.DeepEqual(top, root) {
		return json.Marshal(schema) // keeps the author's order, which models follow
	}
	return json.Marshal(top)
}

type rewriter struct {
	root  object
	nodes int
	err   error
}

// rewrite returns a copy of node. Open are the references being written out around it.
func (r *rewriter) rewrite(node any, open []string) object {
	in, _ := node.(object)
	out := object{}
	if r.nodes++; r.nodes > maxSchemaNodes {
		r.err = errors.New("its schema is too large")
	}
	if r.err != nil {
		return out
	}
	if ref, ok := in["$ref"].(string); ok && !slices.Contains(open, ref) {
		out = r.rewrite(r.resolve(ref), append(slices.Clip(open), ref))
	} else if ok {
		out["type"] = "object" // recursion ends here
	}
	for key, value := range in {
		switch key {
		case "$ref", "$defs", "definitions", "$schema", "$id", "$comment":
		case "properties", "patternProperties", "dependentSchemas":
			fields, _ := value.(object)
			copied := object{}
			for name, field := range fields {
				copied[name] = r.rewrite(field, open)
			}
			out[key] = copied
		case "items", "prefixItems", "anyOf", "oneOf", "allOf", "not", "additionalProperties", "if", "then", "else", "contains", "propertyNames",
			"additionalItems", "unevaluatedItems", "unevaluatedProperties":
			switch value := value.(type) {
			case []any:
				if len(value) > 0 {
					out[key] = Map(value, func(v any) any { return r.rewrite(v, open) })
				}
			case object:
				out[key] = r.rewrite(value, open)
			case bool:
				out[key] = value
			}
		default:
			if value != nil || key == "default" || key == "const" {
				out[key] = value
			}
		}
	}
	completeSchema(out)
	return out
}

// resolve follows a JSON Pointer within the schema.
func (r *rewriter) resolve(ref string) (node any) {
	path, local := strings.CutPrefix(ref, "#/")
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	if local {
		node = r.root
	}
	for name := range strings.SplitSeq(path, "/") {
		list, _ := node.([]any)
		fields, _ := node.(object)
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(list) {
			node = list[i]
		} else {
			node = fields[strings.NewReplacer("~1", "/", "~0", "~").Replace(name)]
		}
	}
	if node == nil {
		r.err = fmt.Errorf("its schema refers to %.80q, which it does not hold", ref)
	}
	return node
}

// completeSchema adds what providers require although JSON Schema does not.
func completeSchema(node object) {
	kinds, _ := node["type"].([]any)
	is := func(kind string) bool { return node["type"] == kind || slices.Contains(kinds, any(kind)) }
	if _, ok := node["items"].(object); is("array") && !ok {
		node["items"] = object{}
	}
	if is("object") && node["properties"] == nil {
		node["properties"] = object{}
	}
}

// flatten merges the alternatives at the top of a schema into one object with all their properties.
func flatten(top object) {
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := top[key].([]any)
		delete(top, key)
		for _, node := range branches {
			branch := node.(object) // rewrite made it
			flatten(branch)
			merged, _ := top["properties"].(object)
			if merged == nil {
				merged = object{}
				top["properties"] = merged
			}
			fields, _ := branch["properties"].(object)
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				if old, ok := merged[name]; ok && !reflect.DeepEqual(old, fields[name]) {
					merged[name] = object{"anyOf": []any{old, fields[name]}}
				} else {
					merged[name] = fields[name]
				}
			}
			needed, _ := branch["required"].([]any)
			for _, name := range needed {
				required, _ := top["required"].([]any)
				if text, ok := name.(string); ok && key == "allOf" && !slices.Contains(required, any(text)) {
					top["required"] = append(slices.Clip(required), name)
				}
			}
		}
	}
	delete(top, "not")
	delete(top, "enum")
}
