// Package fakemcp is an MCP server for tests, on stdio, streamable HTTP and SSE. It speaks raw
// JSON-RPC in the 2025 protocol, so it can misbehave in ways that an SDK would prevent.
//
// All of its tools are alike: a call's arguments, an [Order], say what happens.
package fakemcp

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
)

// Script says what a server offers and how it starts.
type Script struct {
	Tools        []Tool
	Instructions string // for the model, after expanding $VARIABLES
	PageSize     int    // of tools/list; 0 for one page
	Extras       bool   // it has a resource, a resource template and the prompt "review"

	// For stdio only.
	Journal        string // file that gets a line for each start and each message received
	Gate           string // it reads nothing until this file exists
	Stderr         string // written at the start, after expanding $VARIABLES
	Noisy          bool   // writes a megabyte to stderr and a banner to stdout before every message
	Dies           bool   // exits at once
	DiesOnDiscover bool   // exits on server/discover, as some older servers do
	Stubborn       bool   // starts a child, and both ignore the end of input and SIGTERM
}

// Tool is an entry of tools/list.
type Tool struct {
	Name, Doc           string
	ReadOnly, OpenWorld bool
}

// Order is the arguments of a call. With none of these set, the result is the arguments as received.
type Order struct {
	Result json.RawMessage `json:"result,omitempty"` // return this as the result
	Size   int             `json:"size,omitempty"`   // return this many bytes of text, then "the end"
	Env    bool            `json:"env,omitempty"`    // return the process's environment
	Ask    string          `json:"ask,omitempty"`    // send this request with Params, and return the response
	Params any             `json:"params,omitempty"`
	Tools  []Tool          `json:"tools,omitempty"` // offer these from now on
	Hang   bool            `json:"hang,omitempty"`  // report the progress "hanging", and never answer
	Wedge  bool            `json:"wedge,omitempty"` // never answer anything again
	Flood  bool            `json:"flood,omitempty"` // write an endless line to stdout
	Exit   bool            `json:"exit,omitempty"`  // exit with status 3
}

type object = map[string]any

type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name, Cursor, URI string
		Arguments         json.RawMessage
		Meta              struct{ ProgressToken any } `json:"_meta"`
	}
}

// server is the part that the transports share.
type server struct {
	mu      sync.Mutex
	script  Script
	wedged  bool
	asked   int
	answers sync.Map // request id -> chan []byte
	done    <-chan struct{}
}

// handle takes one message, and returns when it has sent all that it has to say about it.
func (s *server) handle(raw []byte, send func(object)) {
	var m message
	if err := json.Unmarshal(raw, &m); err != nil {
		panic(fmt.Sprintf("fakemcp: %v in %s", err, raw))
	}
	s.mu.Lock()
	script, wedged := s.script, s.wedged
	s.mu.Unlock()
	if waiting, ok := s.answers.Load(string(m.ID)); ok && m.Method == "" {
		waiting.(chan []byte) <- raw
	}
	if m.ID == nil || m.Method == "" || wedged {
		return
	}
	if m.Method == "tools/call" {
		send(object{"id": m.ID, "result": s.call(m, send)})
	} else if result := script.answer(m); result != nil {
		send(object{"id": m.ID, "result": result})
	} else {
		send(object{"id": m.ID, "error": object{"code": -32601, "message": "no such method"}})
	}
}

func (s Script) answer(m message) object {
	switch m.Method {
	case "initialize":
		can := object{"tools": object{"listChanged": true}}
		if s.Extras {
			can["resources"], can["prompts"] = object{}, object{}
		}
		return object{
			"protocolVersion": "2025-11-25", "capabilities": can, "serverInfo": object{"name": "fakemcp", "version": "1"},
			"instructions": os.ExpandEnv(s.Instructions),
		}
	case "tools/list":
		return s.page(m.Params.Cursor)
	case "resources/list":
		return object{"resources": []object{{"uri": "note://plan", "name": "plan"}}}
	case "resources/templates/list":
		return object{"resourceTemplates": []object{{"uriTemplate": "note://{id}", "name": "notes"}}}
	case "resources/read":
		return object{"contents": []object{{"uri": m.Params.URI, "text": "content of " + m.Params.URI}}}
	case "prompts/list":
		return object{"prompts": []object{{"name": "review", "arguments": []object{{"name": "file", "required": true}, {"name": "focus"}}}}}
	case "prompts/get":
		return object{"messages": []object{{"role": "user", "content": object{"type": "text", "text": "Review " + string(m.Params.Arguments)}}}}
	}
	return nil
}

func (s Script) page(cursor string) object {
	from, _ := strconv.Atoi(cursor)
	result, tools := object{}, s.Tools[from:]
	if s.PageSize > 0 && len(tools) > s.PageSize {
		tools, result["nextCursor"] = tools[:s.PageSize], strconv.Itoa(from+s.PageSize)
	}
	list := []object{}
	for _, t := range tools {
		list = append(list, object{
			"name": t.Name, "description": os.ExpandEnv(t.Doc), "inputSchema": object{"type": "object"},
			"annotations": object{"readOnlyHint": t.ReadOnly, "openWorldHint": t.OpenWorld},
		})
	}
	result["tools"] = list
	return result
}

func (s *server) call(m message, send func(object)) any {
	var order Order
	_ = json.Unmarshal(m.Params.Arguments, &order) // anything else is echoed
	text := string(m.Params.Arguments)
	switch {
	case order.Result != nil:
		return order.Result
	case order.Size > 0:
		text = strings.Repeat("0123456789abcde\n", order.Size/16) + "the end"
	case order.Env:
		text = strings.Join(os.Environ(), "\n")
	case order.Ask != "":
		text = s.ask(order, send)
	case order.Tools != nil:
		s.mu.Lock()
		s.script.Tools = order.Tools
		s.mu.Unlock()
		send(object{"method": "notifications/tools/list_changed"})
	case order.Hang, order.Wedge:
		s.mu.Lock()
		s.wedged = s.wedged || order.Wedge
		s.mu.Unlock()
		send(object{"method": "notifications/progress", "params": object{
			"progressToken": m.Params.Meta.ProgressToken, "progress": 1, "total": 4, "message": "hanging",
		}})
		<-s.done
	case order.Flood:
		for chunk := strings.Repeat("x", 1<<20); ; {
			fmt.Print(chunk)
		}
	case order.Exit:
		fmt.Fprintln(os.Stderr, "fakemcp: out of cheese")
		os.Exit(3)
	}
	return object{"content": []object{{"type": "text", "text": text}}}
}

func (s *server) ask(order Order, send func(object)) string {
	s.mu.Lock()
	s.asked++
	id := fmt.Sprint("q", s.asked)
	s.mu.Unlock()
	answer := make(chan []byte, 1)
	s.answers.Store(strconv.Quote(id), answer)
	send(object{"id": id, "method": order.Ask, "params": order.Params})
	select {
	case raw := <-answer:
		return string(raw)
	case <-s.done:
		return ""
	}
}

func encode(m object) []byte {
	m["jsonrpc"] = "2.0"
	return must(json.Marshal(m))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
