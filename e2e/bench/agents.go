package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"cairn/e2e/fakemodel"
)

// agent says how to start an ACP agent and how to call its tools. In env and files, MODEL_URL
// stands for the scripted model's address.
type agent struct {
	name     string
	argv     []string
	env      []string
	files    map[string]string // below its empty HOME
	database string            // cairn's, if that is Postgres
	extended func() string     // builds the program in ./extended

	// A read or grep tool that the agent lacks is nil, and the shell stands in for it.
	shell, read, grep func(arg string) fakemodel.Call
	edit              func(path, from, to string) fakemodel.Reply
}

type object = map[string]any

// tool returns the maker of calls that differ in one argument.
func tool(name, parameter string, fixed ...any) func(string) fakemodel.Call {
	return func(arg string) fakemodel.Call {
		args := object{parameter: arg}
		for pair := range slices.Chunk(fixed, 2) {
			args[pair[0].(string)] = pair[1]
		}
		return fakemodel.NewCall(name, args)
	}
}

func editTool(name, path, from, to string) func(path, from, to string) fakemodel.Reply {
	return func(p, f, t string) fakemodel.Reply {
		return calls(fakemodel.NewCall(name, object{path: p, from: f, to: t}))
	}
}

func calls(made ...fakemodel.Call) fakemodel.Reply { return fakemodel.Reply{Calls: made} }

// cairn has no settings beyond the model and the database.
func cairn(binary string, api fakemodel.API, database string) agent {
	a := agent{
		name: "cairn", argv: []string{binary, "acp"}, database: database,
		env: []string{
			"CAIRN_MODEL=" + string(api) + "/scripted", "OPENAI_BASE_URL=MODEL_URL/v1", "ANTHROPIC_BASE_URL=MODEL_URL",
			"OPENAI_API_KEY=" + fakemodel.Key, "ANTHROPIC_API_KEY=" + fakemodel.Key,
		},
		shell: tool("execute", "command"), read: tool("read_file", "path"), grep: tool("grep", "pattern"),
		edit: editTool("edit_file", "path", "old_string", "new_string"),
	}
	if database != "" {
		a.name, a.env = "cairn-postgres", append(a.env, "CAIRN_DATABASE_URL="+database)
	}
	return a
}

// peers returns the agents that are installed in dir. Their settings turn off update checks,
// telemetry and model calls that are no part of the turn.
func peers(dir string) []agent {
	program := func(name, path string) string { return filepath.Join(dir, name, "node_modules", path) }
	all := []agent{{
		name: "codex-native", argv: []string{program("codex-native", "@zed-industries/codex-acp-linux-x64/bin/codex-acp")},
		env: []string{"OPENAI_API_KEY=dummy"},
		files: map[string]string{
			".codex/config.toml": "approval_policy = 'never'\nsandbox_mode = 'danger-full-access'\n" + codexSettings,
		},
		shell: tool("exec_command", "cmd"), edit: codexPatch,
	}, {
		name: "pi", argv: []string{program("pi", ".bin/pi-acp")},
		env: []string{"PI_OFFLINE=1", "PI_SKIP_VERSION_CHECK=1", "PI_ACP_PI_COMMAND=" + program("pi", ".bin/pi")},
		files: map[string]string{
			".pi/agent/settings.json": `{"defaultProvider": "local", "defaultModel": "scripted", "defaultTools": ["+grep"],
				"quietStartup": true, "enableAnalytics": false}`,
			".pi/agent/models.json": `{"providers": {"local": {"baseUrl": "MODEL_URL/v1", "api": "openai-completions",
				"apiKey": "dummy", "models": [{"id": "scripted", "contextWindow": 1000000, "maxTokens": 32000}]}}}`,
		},
		shell: tool("bash", "command"), read: tool("read", "path"), grep: tool("grep", "pattern"),
		edit: func(path, from, to string) fakemodel.Reply {
			return calls(fakemodel.NewCall("edit", object{"path": path, "edits": []object{{"oldText": from, "newText": to}}}))
		},
	}, {
		name: "codex", argv: []string{program("codex", ".bin/codex-acp")},
		env:   []string{"OPENAI_API_KEY=dummy", "NO_BROWSER=1", "INITIAL_AGENT_MODE=agent-full-access"},
		files: map[string]string{".codex/config.toml": codexSettings},
		shell: tool("exec_command", "cmd"), edit: codexPatch,
	}, {
		name: "claude", argv: []string{program("claude", ".bin/claude-agent-acp")},
		env: []string{
			"ANTHROPIC_BASE_URL=MODEL_URL", "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1",
		},
		files: map[string]string{".claude/settings.json": `{"permissions": {"defaultMode": "default"}}`},
		shell: tool("Bash", "command"), read: tool("Read", "file_path"),
		edit: editTool("Edit", "file_path", "old_string", "new_string"),
	}, {
		name: "opencode", argv: []string{program("opencode", "opencode-linux-x64/bin/opencode"), "acp"},
		env: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		},
		files: map[string]string{
			".config/opencode/opencode.json": `{"model": "local/scripted", "enabled_providers": ["local"], "autoupdate": false,
				"share": "disabled", "permission": {"bash": "allow"},
				"provider": {"local": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "MODEL_URL/v1", "apiKey": "dummy"},
				"models": {"scripted": {"limit": {"context": 1000000, "output": 32000}}}}}}`,
			// Without these two it installs a package at each start.
			".config/opencode/node_modules/.keep": "",
			".config/opencode/package-lock.json":  `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`,
		},
		shell: tool("bash", "command"), read: tool("read", "filePath"), grep: tool("grep", "pattern"),
		edit: editTool("edit", "filePath", "oldString", "newString"),
	}, {
		name: "qwen", argv: []string{program("qwen", ".bin/qwen"), "--acp"},
		env: []string{
			"OPENAI_BASE_URL=MODEL_URL/v1", "OPENAI_API_KEY=dummy", "OPENAI_MODEL=scripted",
			"QWEN_USAGE_STATISTICS_ENABLED=0", "QWEN_TELEMETRY_ENABLED=0", "QWEN_CODE_DISABLE_PRECONNECT=1",
		},
		files: map[string]string{".qwen/settings.json": `{"security": {"auth": {"selectedType": "openai"}},
			"general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
			"tools": {"approvalMode": "default"}, "ui": {"enableFollowupSuggestions": false},
			"memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false},
			"model": {"generationConfig": {"contextWindowSize": 1000000}}}`},
		shell: tool("run_shell_command", "command", "is_background", false),
		read:  tool("read_file", "file_path"), grep: tool("grep_search", "pattern"),
		edit: editTool("edit", "file_path", "old_string", "new_string"),
	}}
	return slices.DeleteFunc(all, func(a agent) bool { return !exists(a.argv[0]) })
}

const codexSettings = `model = 'gpt-5.5'
model_provider = 'local'
check_for_update_on_startup = false
web_search = 'disabled'
analytics.enabled = false
feedback.enabled = false
otel = { exporter = 'none', trace_exporter = 'none', metrics_exporter = 'none' }
features = { plugins = false, remote_plugin = false, apps = false, tool_suggest = false, remote_models = false }

[model_providers.local]
name = 'local'
base_url = 'MODEL_URL/v1'
env_key = 'OPENAI_API_KEY'
wire_api = 'responses'
`

// codexPatch calls a custom tool, whose input is text and not JSON.
func codexPatch(path, from, to string) fakemodel.Reply {
	id := "patch_" + filepath.Base(path)
	item := must(json.Marshal(object{
		"type": "custom_tool_call", "call_id": id, "name": "apply_patch",
		"input": fmt.Sprintf("*** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch\n", path, from, to),
	}))
	return fakemodel.Reply{SSE: fmt.Sprintf(`data: {"type": "response.output_item.done", "item": %s}

data: {"type": "response.completed", "response": {"id": %q}}

`, item, id)}
}
