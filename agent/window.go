package agent

import (
	"fmt"

	"cairn/agent/model"
)

const bytesPerToken = 4

func tokensOf(m *model.Message) int {
	const perMessage, perImage = 4, 1200
	size, tokens := 0, perMessage
	for _, part := range m.Parts {
		size += len(part.Text)
		if part.Kind == model.Image {
			tokens += perImage
		}
	}
	for _, made := range m.Calls {
		size += len(made.Name) + len(made.Args)
		tokens += perMessage
	}
	return tokens + size/bytesPerToken
}

// size returns the tokens of the next request: by the server's last count where that is credible,
// and by bytes alone.
func (s *state) size(window int) (counted, estimated int) {
	estimated = s.estimate
	if s.prefix != nil {
		size := len(s.prefix.System)
		for _, tool := range s.prefix.Tools {
			size += len(tool.Name) + len(tool.Doc) + len(tool.Schema)
		}
		estimated += size / bytesPerToken
	}
	// A count far past the window is a running total, which some servers report.
	if counted = s.estimate + s.excess; !s.counted || counted > window+window/4 {
		counted = estimated
	}
	return counted, estimated
}

func (t *Thread) window(client model.Client) int {
	info := client.Info()
	t.mu.Lock()
	defer t.mu.Unlock()
	if learned := t.windows[info.Name]; learned > 0 {
		return min(learned, info.Window)
	}
	return info.Window
}

func (t *Thread) used(window int) int {
	return read(t.log, func(s *state) int { return max(s.size(window)) })
}

func (t *Thread) meter(client model.Client) Meter {
	window := t.window(client)
	return read(t.log, func(s *state) Meter {
		used, _ := s.size(window)
		return Meter{Used: used, Window: window, Total: s.spent}
	})
}

// learnWindow lowers the model's window to what the server named or, failing that, refused.
func (t *Thread) learnWindow(overflow *model.Error) {
	const leastGuess = 16_000
	window := overflow.Window
	if window == 0 {
		window = max(leastGuess, t.used(t.window(t.client)))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.windows[t.client.Info().Name] = window
}

// stillTooLong says what fills a request that a compaction could not make fit.
func (t *Thread) stillTooLong() string {
	return read(t.log, func(s *state) string {
		_, all := s.size(0)
		return fmt.Sprintf("It was compacted just now and is still too long: the instructions and tools take about %d tokens, "+
			"and what must be kept of the conversation %d. /undo takes back the last turn, with any skill that it loaded.",
			all-s.estimate, s.estimate)
	})
}
