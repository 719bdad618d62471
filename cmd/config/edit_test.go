package config

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// set changes the user's settings file and returns its text, and whether anything was written.
func (m machine) set(value string, path ...string) (text string, written bool, err error) {
	draft, err := Edit(m.SettingsPath())
	if err != nil {
		return "", false, err
	}
	draft.Set(value, path...)
	change, err := draft.Change()
	if change != nil {
		err = Save(*change)
	}
	data, _ := os.ReadFile(m.SettingsPath())
	return string(data), change != nil, err
}

func TestEditKeepsAllElse(t *testing.T) {
	for before, want := range map[string]string{
		"":                                  "{\n  \"a\": {\n    \"b\": \"v\"\n  }\n}\n",
		"// mine":                           "// mine\n{\n  \"a\": {\n    \"b\": \"v\"\n  }\n}\n",
		"{\n\t\"a\": {\"b\": 1}, // c\n}\n": "{\n\t\"a\": {\"b\": \"v\"}, // c\n}\n",
		"\uFEFF{\r\n  // why\r\n  \"z\": 1, // c\r\n}\r\n": "\uFEFF{\r\n  \"a\": {\r\n    \"b\": \"v\"\r\n  },\r\n  // why\r\n  \"z\": 1, // c\r\n}\r\n",
	} {
		m := newMachine(t)
		m.user(before)
		got, _, err := m.set("v", "a", "b")
		equal(t, err, nil)
		equal(t, got, want)
	}
}

func TestEditRefusesWhatItCannotKeep(t *testing.T) {
	for _, before := range []string{`{"a": []}`, `[]`, `{"a": `, "// caf\xe9\n{}"} {
		m := newMachine(t)
		m.user(before)
		if _, written, err := m.set("v", "a", "b"); err == nil || written {
			t.Errorf("%q was accepted", before)
		}
	}
}

func TestEditsReadBackAndRepeatAsNothing(t *testing.T) {
	m := newMachine(t)
	rapid.Check(t, func(t *rapid.T) {
		gap := rapid.SampledFrom([]string{"", " ", "\n  ", "/* kept */", "// kept\n", "\r\n\t"})
		before := ""
		for _, token := range []string{"{", `"a"`, ":", "{", "}", ",", `"c"`, ":", "1", "}", ""} {
			before += gap.Draw(t, "gap") + token
		}
		m.user(before)
		path := []string{rapid.SampledFrom([]string{"a", "x/~y"}).Draw(t, "name"), "b"}
		value := rapid.StringMatching(`[a-z"\\<é$ ]+`).Draw(t, "value")
		after, _, err := m.set(value, path...)
		if err != nil || strings.Count(after, "kept") != strings.Count(before, "kept") {
			t.Fatalf("%q became %q: %v", before, after, err)
		}
		if draft, err := Edit(m.SettingsPath()); err != nil || draft.Get(path...) != value {
			t.Fatalf("%q does not read back: %v", after, err)
		}
		if _, written, _ := m.set(value, path...); written {
			t.Fatalf("%q was written again", after)
		}
	})
}

// An editor's settings either are refused, or gain the entry and lose nothing.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{"", "// mine", "\uFEFF{\r\n\t\"z\": [1,], // c\r\n}", `{"a": {/* c */}, "a": {"x": "\u0041"}}`, `{"a": {"b": 1}}`} {
		f.Add(seed)
	}
	values := func(t *testing.T, text string) (all map[string]any) {
		d, err := parse("settings", []byte(text))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		decoder := json.NewDecoder(strings.NewReader(string(d.compact())))
		decoder.UseNumber()
		equal(t, decoder.Decode(&all), nil)
		return all
	}
	f.Fuzz(func(t *testing.T, before string) {
		draft, err := draftOf("settings", []byte(before))
		if err != nil {
			return
		}
		draft.Set("v", "a", "b")
		change, err := draft.Change()
		if change == nil || err != nil {
			return
		}
		want, after := values(t, before), string(change.After)
		inner, _ := want["a"].(map[string]any)
		if inner == nil {
			inner = map[string]any{}
		}
		_, replaced := inner["b"]
		inner["b"], want["a"] = "v", inner
		if !reflect.DeepEqual(values(t, after), want) || !replaced && !isSubsequence(strings.TrimSpace(strings.TrimPrefix(before, "\uFEFF")), after) {
			t.Fatalf("%q became %q", before, after)
		}
	})
}

func isSubsequence(part, whole string) bool {
	for i := 0; i < len(whole) && part != ""; i++ {
		part = strings.TrimPrefix(part, whole[i:i+1])
	}
	return part == ""
}
