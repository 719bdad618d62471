// Extended is cairn built on its Go API, for the benchmark: it has middleware around every model
// and call, and a tool that looks inside the process.
package main

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"cairn/agent"
	"cairn/agent/model"
	"cairn/cmd"
	"cairn/permissions"
)

var requests, calls atomic.Int64

type counted struct{ model.Client }

func (c counted) Stream(ctx context.Context, req *model.Request, emit func(model.Delta)) (*model.Reply, error) {
	requests.Add(1)
	return c.Client.Stream(ctx, req, emit)
}

func count(next agent.ToolFunc) agent.ToolFunc {
	return func(ctx context.Context, call model.Call) (agent.Result, error) {
		calls.Add(1)
		return next(ctx, call)
	}
}

func vitals(*agent.Call, struct{}) (agent.Step, error) {
	run := func(context.Context) (agent.Result, error) {
		runtime.GC()
		runtime.GC() // what a sync.Pool holds survives the first
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return agent.Result{Text: fmt.Sprintf("vitals: %d goroutines, %d bytes, %d requests, %d calls",
			runtime.NumGoroutine(), memory.HeapAlloc, requests.Load(), calls.Load())}, nil
	}
	return agent.Step{Effect: agent.Reads, Action: permissions.Action{ReadOnly: true}, Run: run}, nil
}

func main() {
	cmd.Main(cmd.Extension{
		Tools:     []agent.Tool{agent.Define("vitals", "Describe this process.", vitals)},
		WrapModel: func(next model.Client) model.Client { return counted{next} },
		WrapTool:  count,
	})
}
