package acp

import (
	"encoding/json"
	"testing"
)

// Whatever an editor attaches is refused or becomes one block, with ranges that can be read.
func FuzzPrompt(f *testing.F) {
	f.Add(`[{"type":"text","text":"see"},{"type":"image","data":"aGk=","mimeType":"image/png"},{"type":"audio"}]`)
	f.Add(`[{"type":"resource_link","uri":"file:///a#L1:2","description":"open in the IDE"},{"type":"resource","resource":{"uri":"x:","blob":"aGk="}}]`)
	f.Add(`[{"type":"resource","resource":{"uri":"file:///a","mimeType":"application/json",` +
		`"text":"{\"offsetEncoding\":\"byte\",\"selections\":[{\"startOffset\":1,\"endOffset\":4}]}"}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		var prompt []contentBlock
		if json.Unmarshal([]byte(text), &prompt) != nil {
			return
		}
		blocks, err := readBlocks(prompt)
		if err != nil {
			return
		}
		if _, err := json.Marshal(writeBlocks(blocks)); err != nil || len(blocks) != len(prompt) {
			t.Fatalf("got %+v, %v", blocks, err)
		}
		for _, b := range blocks {
			if b.Mention == nil {
				continue
			}
			for _, span := range b.Mention.Bytes {
				if span[0] < 0 || span[0] >= span[1] {
					t.Fatalf("got the range %v", span)
				}
			}
		}
	})
}
