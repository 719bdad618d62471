package acp

import (
	"strings"

	sdk "github.com/coder/acp-go-sdk"
)

// capabilities are what the editor can do.
type capabilities struct {
	readFiles, writeFiles bool
	forms, links          bool // the two modes of elicitation
	subagents             bool
	modesOnly             bool // it must be sent no config options
	// terminalKey is the _meta key for a command's live output; empty if the editor shows none.
	terminalKey string
}

func (c *conn) initialize(r *request) (any, error) {
	// A client of a later version sends other fields, and is answered as one that can do nothing.
	var params struct {
		ProtocolVersion    *int
		ClientCapabilities sdk.ClientCapabilities
		ClientInfo         struct{ Name, Version string }
	}
	if err := r.decode(&params); err != nil {
		return nil, err
	}
	if params.ProtocolVersion == nil {
		return nil, badParams("initialize needs a protocolVersion")
	}
	offered := params.ClientCapabilities
	can := readCapabilities(offered)
	can.modesOnly = failsOnOptions(params.ClientInfo.Name, params.ClientInfo.Version)
	c.client.Store(can)

	return sdk.InitializeResponse{
		ProtocolVersion: 1,
		AgentInfo:       &sdk.Implementation{Name: "cairn", Title: new("cairn"), Version: c.Version},
		AuthMethods:     c.authMethods(offered),
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			McpCapabilities:    sdk.McpCapabilities{Http: true, Sse: true},
			Auth:               sdk.AgentAuthCapabilities{Status: &sdk.AuthStatusCapabilities{}, Logout: &sdk.LogoutCapabilities{}},
			SessionCapabilities: sdk.SessionCapabilities{
				List:                  &sdk.SessionListCapabilities{},
				Resume:                &sdk.SessionResumeCapabilities{},
				Close:                 &sdk.SessionCloseCapabilities{},
				Delete:                &sdk.SessionDeleteCapabilities{},
				AdditionalDirectories: &sdk.SessionAdditionalDirectoriesCapabilities{},
			},
		},
		Meta: meta(map[string]any{"steering": map[string]bool{"supported": true}}),
	}, nil
}

func readCapabilities(offered sdk.ClientCapabilities) *capabilities {
	can := &capabilities{
		readFiles:  offered.Fs.ReadTextFile,
		writeFiles: offered.Fs.WriteTextFile,
		subagents:  offered.Subagents != nil,
	}
	if e := offered.Elicitation; e != nil {
		can.forms, can.links = e.Form != nil, e.Url != nil
	}
	for _, key := range []string{"terminal_output_delta", "terminal_output"} {
		if flagged(offered.Meta, key) {
			can.terminalKey = key
		}
	}
	return can
}

// failsOnOptions reports whether an editor may be built on an early Kotlin SDK, which cannot decode
// a config option and so opens no session that has one. No capability tells.
func failsOnOptions(name, version string) bool {
	return strings.HasPrefix(name, "JetBrains") && (strings.HasPrefix(version, "2025.") || strings.HasPrefix(version, "2026.1"))
}
