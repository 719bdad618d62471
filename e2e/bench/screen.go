package main

import (
	"bytes"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"
)

// screen is what the agent has said in one session.
type screen struct {
	mu     sync.Mutex
	text   []byte
	chunks []chunk
	cards  int

	waiting atomic.Bool // a dialog has been left unanswered
}

type chunk struct {
	end int // in the screen's text
	at  time.Time
}

func (p *process) screen(session string) *screen {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.screens[session] == nil {
		p.screens[session] = &screen{}
	}
	return p.screens[session]
}

func (s *screen) show(f frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var content struct{ Text string }
	switch update := f.Params.Update; update.SessionUpdate {
	case "tool_call":
		s.cards++
	case "agent_message_chunk":
		_ = json.Unmarshal(update.Content, &content) // what has no text shows none
		s.text = append(s.text, content.Text...)
		s.chunks = append(s.chunks, chunk{len(s.text), f.at})
	}
}

func (s *screen) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text, s.chunks, s.cards = nil, nil, 0
}

// find returns when the last of the text arrived.
func (s *screen) find(text string) (at time.Time, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if start := bytes.LastIndex(s.text, []byte(text)); start >= 0 {
		for _, c := range s.chunks {
			if c.end >= start+len(text) {
				return c.at, true
			}
		}
	}
	return at, false
}
