package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/cli/browser"
	"github.com/spf13/cobra"

	"cairn/agent"
	"cairn/cmd/config"
	"cairn/cmd/terminal"
	"cairn/mcphost"
)

const (
	mcpListPatience  = 15 * time.Second
	mcpLoginPatience = 10 * time.Minute
)

func (a *app) mcpCommand() *cobra.Command {
	return group("mcp", "Check MCP servers and log in to them", a.mcpListCommand(), a.mcpLoginCommand())
}

// mcpReports connects to a folder's servers, describes them and stops them again.
func (a *app) mcpReports(ctx context.Context, dir string, c *config.Config) ([]mcphost.Report, error) {
	policy, err := a.policy(dir, c)
	if err != nil {
		return nil, err
	}
	host := a.mcpConfig().New([]string{dir}, nil)
	defer host.Close()
	host.Use(agent.MergeServers(c.Servers, a.ext.MCPServers), c.Env)
	limited, cancel := context.WithTimeout(ctx, mcpListPatience)
	defer cancel()
	return host.Report(limited, policy), ctx.Err()
}

func (a *app) mcpListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Connect to this folder's MCP servers, and show their tools",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, c, err := a.configHere()
			if err != nil {
				return err
			}
			a.warn(c)
			reports, err := a.mcpReports(cmd.Context(), dir, c)
			if err != nil {
				return err
			}
			if asJSON {
				return terminal.WriteJSON(a.console.Out, reports)
			}
			if len(reports) == 0 {
				a.console.Err.Printf("No MCP servers yet; add them under \"mcpServers\" in the settings.\n")
			}
			return a.console.Out.Table(mcpRows(reports))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func mcpRows(reports []mcphost.Report) [][]string {
	var rows [][]string
	for _, r := range reports {
		rows = append(rows, []string{fmt.Sprintf("%s: %s", r.Name, r.State)})
		if r.Error != "" {
			rows = append(rows, []string{"", r.Error})
		}
		for line := range strings.Lines(r.Stderr) {
			rows = append(rows, []string{"", "| " + strings.TrimSuffix(line, "\n")})
		}
		for _, warning := range r.Warnings {
			rows = append(rows, []string{"", "warning: " + warning})
		}
		for _, t := range r.Tools {
			rows = append(rows, []string{"", t.Name, string(t.Policy), t.Reason})
		}
	}
	return rows
}

func (a *app) mcpLoginCommand() *cobra.Command {
	var (
		options   mcphost.LoginOptions
		noBrowser bool
	)
	cmd := &cobra.Command{
		Use:   "login NAME|URL",
		Short: "Log in to an MCP server with OAuth",
		Example: `  cairn mcp login deploy
  cairn mcp login deploy --no-browser --port 8765    over SSH, forward that port`,
		Args:              takes(1, 1),
		ValidArgsFunction: completeFirst(a.remoteServerNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := a.mcpServer(args[0])
			if err != nil {
				return err
			}
			options.ClientSecret = os.Getenv("CAIRN_MCP_CLIENT_SECRET")
			options.Visit = func(address string) {
				a.console.Out.Printf("Log in at:\n\n%s\n\nWaiting for the browser.\n", terminal.Line(address))
				if !noBrowser {
					go browser.OpenURL(address) //nolint:errcheck // The address is printed for that case.
				}
			}
			ctx, cancel := context.WithTimeoutCause(cmd.Context(), mcpLoginPatience, errors.New("the browser did not come back in time"))
			defer cancel()
			if err := a.mcpConfig().Login(ctx, server, options); err != nil {
				return err
			}
			a.console.Out.Printf("Logged in to %s.\n", terminal.Line(args[0]))
			return nil
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&noBrowser, "no-browser", false, "only print the address to visit")
	flags.StringVar(&options.ClientID, "client-id", "", "use the registered OAuth client with this `id`; any\nsecret is read from CAIRN_MCP_CLIENT_SECRET")
	flags.IntVar(&options.Port, "port", 0, "receive the redirect at http://127.0.0.1:`PORT`/callback\n(default: any free port)")
	return cmd
}

// mcpServer finds a server by its name. One that only the editor knows is given by its URL.
func (a *app) mcpServer(name string) (agent.MCPServer, error) {
	if strings.Contains(name, "://") {
		return agent.MCPServer{Name: name, URL: name}, nil
	}
	_, c, err := a.configHere()
	if err != nil {
		return agent.MCPServer{}, err
	}
	a.warn(c)
	for _, server := range agent.MergeServers(c.Servers, a.ext.MCPServers) {
		if server.Name == name {
			return server, nil
		}
	}
	return agent.MCPServer{}, usagef("the settings have no MCP server %q; see `cairn mcp list`, or give its URL if the editor supplies it", name)
}
