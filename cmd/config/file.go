package config

import (
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"cairn/agent/model"
	"cairn/agent/model/providers"
	"cairn/permissions"
)

// schema is the JSON Schema of a settings file. A test generates it from [file].
//
//go:embed config.schema.json
var schema string

// file is the content of a config.json.
type file struct {
	Schema      string                        `json:"$schema,omitempty" jsonschema:"Where editors find this schema."`
	Model       string                        `json:"model,omitempty" jsonschema:"The model of threads in which you pick none, as provider/model."`
	Mode        string                        `json:"mode,omitempty" jsonschema:"How much runs without asking, in threads in which you pick no mode."`
	Thinking    string                        `json:"thinking,omitempty" jsonschema:"How hard the model thinks, in threads in which you pick no level."`
	Database    string                        `json:"database,omitempty" jsonschema:"A Postgres URL or DSN. Without one, threads are kept in SQLite."`
	User        string                        `json:"user,omitempty" jsonschema:"Your name in a Postgres database. A project cannot set it."`
	Providers   map[string]providers.Provider `json:"providers,omitempty" jsonschema:"Model servers, by name."`
	MCPServers  map[string]server             `json:"mcpServers,omitempty" jsonschema:"MCP servers, by name."`
	Permissions rules                         `json:"permissions,omitzero" jsonschema:"What runs, asks or is denied."`
}

type rules struct {
	Rules []permissions.Rule `json:"rules,omitempty" jsonschema:"Deny beats ask, and ask beats allow."`
}

// serversFile is the content of a .mcp.json.
type serversFile struct {
	Schema     string            `json:"$schema,omitempty"`
	MCPServers map[string]server `json:"mcpServers,omitempty"`
}

// checkValues reports the settings that have the right type and still make no sense.
func (d *document) checkValues(f *file) {
	if f.Mode != "" {
		d.checkChoice(at{"mode"}, f.Mode, modeNames())
	}
	if f.Thinking != "" {
		d.checkChoice(at{"thinking"}, f.Thinking, model.ThinkingLevels)
	}
	if f.Model != "" && !isModelName(f.Model) {
		d.failf(at{"model"}, "%q %s", f.Model, wantModelName)
	}
	if f.Database != "" && !isPostgres(f.Database) {
		d.failf(at{"database"}, "%s; leave it out for SQLite", wantPostgres)
	}
	for i, rule := range f.Permissions.Rules {
		d.checkRule(at{"permissions", "rules", strconv.Itoa(i)}, rule)
	}
	for _, name := range sortedKeys(f.Providers) {
		if err := f.Providers[name].Validate(); err != nil {
			d.failf(at{"providers", name}, "%v", err)
		}
	}
}

// checkRule also refuses an empty field. It would count as absent, and so a rule that is meant to
// allow one command would allow them all.
func (d *document) checkRule(where at, rule permissions.Rule) {
	if err := rule.Validate(); err != nil {
		d.failf(where, "%v", err)
		return
	}
	for _, m := range members(d.root.Find(pointer(where))) {
		if value, ok := m.Value.Value.(hujson.Literal); ok && (value.Kind() == 'n' || value.String() == "") {
			d.failf(where.to(nameOf(m)), "is empty, so it would match everything; fill it in or remove it")
		}
	}
}

func (d *document) checkChoice(where at, value string, valid []string) {
	if !slices.Contains(valid, value) {
		d.failf(where, "%q is not valid; %s", value, suggest(value, valid))
	}
}

const (
	wantModelName = "is not of the form provider/model"
	wantPostgres  = "must be a Postgres URL (postgres://…) or DSN (host=… dbname=…)"
)

func isModelName(name string) bool {
	provider, id, _ := strings.Cut(name, "/")
	return provider != "" && id != ""
}

// CheckDatabase returns an error unless the settings would take location as their "database".
func CheckDatabase(location string) error {
	if !isPostgres(location) {
		return errorf("the database %s", wantPostgres)
	}
	return nil
}

func isPostgres(location string) bool {
	if scheme, _, ok := strings.Cut(location, "://"); ok && !strings.Contains(scheme, "=") {
		return scheme == "postgres" || scheme == "postgresql"
	}
	return strings.Contains(location, "=")
}

func modeNames() []string {
	names := make([]string, len(permissions.Modes))
	for i, mode := range permissions.Modes {
		names[i] = string(mode)
	}
	return names
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
