package markdown

import "strings"

// Plain takes back what [Escape] and [Fence] add, which only a renderer needs. It leaves code exactly
// as it is.
func Plain(source string) string {
	var out strings.Builder
	fence := ""
	for line := range strings.Lines(source) {
		switch ticks := backticks(line); {
		case fence == "" && len(ticks) >= 3 && !strings.Contains(line[len(ticks):], "`"):
			fence = ticks
		case fence == "":
			out.WriteString(unescape(line))
		case strings.TrimSuffix(line, "\n") == fence:
			fence = ""
		default:
			out.WriteString("  " + line)
		}
	}
	return out.String()
}

func backticks(text string) string { return text[:len(text)-len(strings.TrimLeft(text, "`"))] }

// unescape removes the backslashes before punctuation, outside code spans.
func unescape(line string) string {
	var out strings.Builder
	for line != "" {
		n := 1
		if ticks := backticks(line); ticks != "" {
			n = len(ticks)
			if end := strings.Index(line[n:], ticks); end >= 0 {
				n += end + len(ticks)
			}
		} else if len(line) > 1 && line[0] == '\\' && strings.IndexByte(special, line[1]) >= 0 {
			line = line[1:]
		}
		out.WriteString(line[:n])
		line = line[n:]
	}
	return out.String()
}
