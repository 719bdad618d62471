package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// checkShape reports what encoding/json would skip or report without a line: unknown and repeated
// names, and values of the wrong type.
func (d *document) checkShape(v *hujson.Value, t reflect.Type, where at) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if v.Value.Kind() == 'n' || t.Kind() == reflect.Interface || t == reflect.TypeFor[json.RawMessage]() {
		return
	}
	switch value := v.Value.(type) {
	case *hujson.Object:
		if t.Kind() == reflect.Struct || t.Kind() == reflect.Map {
			d.checkMembers(value, t, where)
			return
		}
	case *hujson.Array:
		if t.Kind() == reflect.Slice {
			for i := range value.Elements {
				d.checkShape(&value.Elements[i], t.Elem(), where.to(strconv.Itoa(i)))
			}
			return
		}
	case hujson.Literal:
		if slices.Contains([]rune(string(value)), utf8.RuneError) {
			d.faultAt(v.StartOffset, where, "is not valid text; save the file as UTF-8")
			return
		}
		if json.Unmarshal(value, reflect.New(t).Interface()) == nil {
			return
		}
	}
	d.faultAt(v.StartOffset, where, "must be "+describe(t))
}

func (d *document) checkMembers(object *hujson.Object, t reflect.Type, where at) {
	fields := fieldTypes(t)
	seen := map[string]int{}
	for i := range object.Members {
		member := &object.Members[i]
		name, offset := nameOf(member), member.Name.StartOffset
		first, repeated := seen[name]
		seen[name] = d.line(offset)
		switch {
		case repeated:
			d.faultAt(offset, where.to(name), fmt.Sprintf("is already set on line %d; merge the two", first))
		case t.Kind() == reflect.Map:
			d.checkShape(&member.Value, t.Elem(), where.to(name))
		case fields[name] != nil:
			d.checkShape(&member.Value, fields[name], where.to(name))
		default:
			d.faultAt(offset, where, fmt.Sprintf("unknown setting %q; %s", name, suggest(name, sortedKeys(fields))))
		}
	}
}

func nameOf(member *hujson.ObjectMember) string {
	name, _ := member.Name.Value.(hujson.Literal)
	return name.String()
}

// fieldTypes maps the JSON names of a struct's fields to their types.
func fieldTypes(t reflect.Type) map[string]reflect.Type {
	if t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string in double quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list in […]"
	case reflect.Struct, reflect.Map:
		return "an object in {…}"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
