package agent

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cairn/checkpoint"
)

// storedLogs returns the threads that earlier builds wrote. For a new kind of event, add a file with
// the end-to-end tests' -write-thread flag.
func storedLogs(t testing.TB) (logs [][]checkpoint.Event) {
	files, _ := filepath.Glob("testdata/thread*.json")
	for _, file := range files {
		var fixture struct {
			Threads []struct{ Events []struct{ Kind, Data string } }
		}
		data, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(data, &fixture)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, thread := range fixture.Threads {
			var log []checkpoint.Event
			for _, e := range thread.Events {
				log = append(log, checkpoint.Event{Kind: e.Kind, Data: []byte(e.Data)})
			}
			logs = append(logs, log)
		}
	}
	return logs
}

// A field that is renamed or dropped would not come back.
func TestStoredEventsOfEveryKindKeepTheirFields(t *testing.T) {
	unseen := maps.Clone(eventKinds)
	for _, log := range storedLogs(t) {
		for _, stored := range log {
			delete(unseen, stored.Kind)
			ev, err := decodeEvent(stored)
			if err != nil {
				t.Fatal(err)
			}
			if again, err := encodeJSON(ev); err != nil || string(again) != string(stored.Data) {
				t.Errorf("a file holds\n%s\nwhich comes back as\n%s %v", stored.Data, again, err)
			}
		}
	}
	for kind := range unseen {
		t.Errorf("no file in testdata has a %q event", kind)
	}
}

// In a shared database, a log is whatever another program wrote. Each line here is a kind and its data.
func FuzzLog(f *testing.F) {
	for _, log := range storedLogs(f) {
		for start := range log {
			var lines []string
			for _, e := range log[start:min(len(log), start+4)] {
				if len(e.Data) < 1000 {
					lines = append(lines, e.Kind+" "+string(e.Data))
				}
			}
			f.Add(strings.Join(lines, "\n"))
		}
	}
	f.Add(`replied {}`)
	f.Add(`replied {"message":{"calls":[{"id":"a","opaque":{"k":1,"k":"` + "\xff" + `"}}]}}`)
	f.Add(`compacted {"cut":-1}`)
	f.Add("ended {\"state\":\"running\"}\nrewound {}\nrewound {\"redo\":true}")
	f.Fuzz(func(t *testing.T, log string) {
		s := newState()
		for line := range strings.Lines(log) {
			kind, data, _ := strings.Cut(line, " ")
			ev, err := decodeEvent(checkpoint.Event{Kind: kind, Data: []byte(data)})
			if err != nil {
				break
			}
			written, _ := encodeJSON(ev)
			reread, err := decodeEvent(checkpoint.Event{Kind: kind, Data: written})
			if again, _ := encodeJSON(reread); err != nil || string(again) != string(written) {
				t.Fatalf("%s comes back as %s %v", written, again, err)
			}
			s.fold(ev, time.Time{})
		}
		s.standing()
		s.recap("", s.cut(10, true), 1000)
		if len(s.undo) > 0 {
			s.lastTurn()
		}
	})
}
