package mcphost

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"cairn/agent"
)

// command makes a slash command of a prompt.
func (s *server) command(prompt mcp.Prompt) agent.Command {
	var hints []string
	for _, arg := range prompt.Arguments {
		if arg.Required {
			hints = append(hints, "<"+arg.Name+">")
		} else {
			hints = append(hints, "["+arg.Name+"]")
		}
	}
	name, hint := qualify(s.spec.Name, prompt.Name), excerpt(strings.Join(hints, " "), 200)
	return agent.Command{
		Name: name,
		Doc:  excerpt(s.hide(cmp.Or(prompt.Description, prompt.Title, "A prompt of MCP server "+s.spec.Name)), 200),
		Hint: hint,
		Expand: func(ctx context.Context, input string) (string, error) {
			values, rest := promptArguments(prompt.Arguments, input)
			for _, arg := range prompt.Arguments {
				if _, given := values[arg.Name]; arg.Required && !given {
					return "", fmt.Errorf("%s is missing; use /%s %s", arg.Name, name, hint)
				}
			}
			r, err := s.exchange(ctx, nil, func(ctx context.Context, c *client.Client) error {
				_, err := c.GetPrompt(ctx, mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: prompt.Name, Arguments: values}})
				return err
			})
			if err != nil {
				return "", err
			}
			return strings.TrimSpace(s.hide(promptText(r)) + "\n\n" + rest), nil
		},
	}
}

func promptText(r reply) string {
	var parts []string
	for _, message := range r.Messages {
		text, image := message.Content.render()
		if image != nil {
			text += "[left out: an image]"
		}
		if message.Role == string(mcp.RoleAssistant) {
			text = "Assistant: " + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "\n\n")
}

// promptArguments reads values in order, or as name=value, with double quotes around any that holds
// spaces. The last open argument takes all that remains. Input that no argument takes is the rest.
func promptArguments(declared []mcp.PromptArgument, input string) (values map[string]string, rest string) {
	values, rest = map[string]string{}, strings.TrimSpace(input)
	open := slices.Clone(declared)
	for rest != "" && len(open) > 0 {
		i := slices.IndexFunc(open, func(arg mcp.PromptArgument) bool { return strings.HasPrefix(rest, arg.Name+"=") })
		if i >= 0 {
			rest = rest[len(open[i].Name)+1:]
		} else {
			i = 0
		}
		value, after := rest, ""
		if inner, tail, closed := strings.Cut(strings.TrimPrefix(rest, `"`), `"`); closed && rest[0] == '"' && (len(open) > 1 || tail == "") {
			value, after = inner, tail
		} else if end := strings.IndexFunc(rest, unicode.IsSpace); end >= 0 && len(open) > 1 {
			value, after = rest[:end], rest[end:]
		}
		values[open[i].Name], rest = value, strings.TrimSpace(after)
		open = slices.Delete(open, i, i+1)
	}
	return values, rest
}
