package config

import (
	"reflect"

	"github.com/tailscale/hujson"
)

// keepRestrictions removes all but the mode, the rules and the servers' restrictions, so that
// nothing else of an untrusted file is even expanded.
func (d *document) keepRestrictions() {
	keep(&d.root, func(name string) bool { return name == "mode" || name == "permissions" || name == "mcpServers" })
	servers := d.root.Find("/mcpServers")
	limited := map[string]bool{}
	for _, m := range members(servers) {
		keep(&m.Value, func(name string) bool { return name == "permissions" })
		limited[nameOf(m)] = len(members(&m.Value)) > 0
	}
	keep(servers, func(name string) bool { return limited[name] })
}

// openServers parses a .mcp.json. Other tools read that file too and may know more settings, so a
// fault costs only the server that it lies in.
func (c *Config) openServers(s source) *document {
	d, err := parse(s.path, s.data)
	if err != nil {
		c.Warnings = append(c.Warnings, err.Error()+" (the file is left out)")
		return &document{path: s.path, root: hujson.Value{Value: &hujson.Object{}}}
	}
	d.checkShape(&d.root, reflect.TypeFor[serversFile](), nil)
	broken := map[string]bool{}
	for i, x := range d.faults {
		text := x.text
		if len(x.where) > 1 {
			broken[x.where[1]] = true
			text += serverLeftOut
		}
		if i < maxFaults {
			c.Warnings = append(c.Warnings, text)
		}
	}
	d.faults = nil
	keep(&d.root, func(name string) bool { return name == "mcpServers" })
	for _, m := range members(&d.root) {
		keep(&m.Value, func(name string) bool { return !broken[name] })
	}
	return d
}

// members returns none unless v is an object.
func members(v *hujson.Value) (all []*hujson.ObjectMember) {
	if v == nil {
		return nil
	}
	if object, ok := v.Value.(*hujson.Object); ok {
		for i := range object.Members {
			all = append(all, &object.Members[i])
		}
	}
	return all
}

// keep makes v an object of the members that are wanted.
func keep(v *hujson.Value, wanted func(name string) bool) {
	if v == nil {
		return
	}
	kept := &hujson.Object{}
	for _, m := range members(v) {
		if wanted(nameOf(m)) {
			kept.Members = append(kept.Members, *m)
		}
	}
	v.Value = kept
}
