package mcphost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"cairn/agent"
	"cairn/agent/markdown"
	"cairn/permissions"
)

type resourceArgs struct {
	Server string `json:"server"`
	URI    string `json:"uri,omitempty" jsonschema:"The resource to read. Omit it to list resources and URI templates."`
}

// resourceTool lists and reads the resources of these servers.
func resourceTool(servers []*server) agent.Tool {
	names := make([]string, len(servers))
	for i, s := range servers {
		names[i] = s.spec.Name
	}
	choices := strings.Join(names, ", ")
	doc := "List or read the resources of an MCP server. Servers with resources: " + choices
	return agent.Define("mcp_resource", doc, func(call *agent.Call, in resourceArgs) (agent.Step, error) {
		i := slices.Index(names, in.Server)
		if i < 0 {
			return agent.Step{}, fmt.Errorf("no MCP server %q has resources; these have: %s", in.Server, choices)
		}
		s := servers[i]
		return agent.Step{
			Label:  agent.Label{Title: excerpt(s.spec.Name+": "+cmp.Or(in.URI, "list resources"), 200), Kind: agent.KindRead},
			Action: s.resourceAction(in.URI),
			Detail: markdown.Fence("", visible(cmp.Or(in.URI, "(the list of resources)"))),
			Run: func(ctx context.Context) (agent.Result, error) {
				if in.URI == "" {
					return s.listResources(ctx, call)
				}
				return s.readResource(ctx, call, in.URI)
			},
		}, nil
	})
}

// resourceAction is named so that a rule for all of the server's tools covers it, while the dot
// keeps it from sharing grants with a real tool. A resource is no side door to files or the web.
func (s *server) resourceAction(uri string) permissions.Action {
	action := permissions.Action{Tool: prefixOf(s.spec.Name) + "resources.read", Kind: permissions.Call, ReadOnly: true}
	switch u, err := url.Parse(uri); {
	case err != nil:
		action.OpenWorld = true
	case u.Scheme == "file":
		path := filepath.FromSlash(u.Path)
		if drive := strings.TrimPrefix(path, `\`); filepath.VolumeName(drive) != "" {
			path = drive
		}
		if action.OpenWorld = u.Host != "" || !filepath.IsAbs(path); !action.OpenWorld {
			action.Kind, action.Paths = permissions.Read, []string{path}
		}
	default:
		action.OpenWorld = u.Scheme == "http" || u.Scheme == "https"
	}
	return action
}

func (s *server) readResource(ctx context.Context, call *agent.Call, uri string) (agent.Result, error) {
	return s.resultOf(ctx, call, func(ctx context.Context, c *client.Client) error {
		_, err := c.ReadResource(ctx, mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}})
		return err
	})
}

func (s *server) listResources(ctx context.Context, call *agent.Call) (agent.Result, error) {
	var lines []string
	add := func(uri, name, doc string) { lines = append(lines, excerpt(s.hide(uri+" ("+name+") "+doc), 2000)) }
	_, err := s.exchange(ctx, call, func(ctx context.Context, c *client.Client) error {
		resources, err := c.ListResources(ctx, mcp.ListResourcesRequest{})
		if err != nil {
			return err
		}
		for _, r := range resources.Resources {
			add(r.URI, r.Name, r.Description)
		}
		templates, err := c.ListResourceTemplates(ctx, mcp.ListResourceTemplatesRequest{})
		if errors.Is(err, mcp.ErrMethodNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		for _, t := range templates.ResourceTemplates {
			if t.URITemplate != nil && t.URITemplate.Template != nil {
				add(t.URITemplate.Raw(), "template: "+t.Name, t.Description)
			}
		}
		return nil
	})
	if err != nil {
		return agent.Result{}, err
	}
	return agent.Result{Text: cmp.Or(strings.Join(lines, "\n"), "The server lists no resources.")}, nil
}
