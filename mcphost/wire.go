package mcphost

import (
	"context"
	"time"

	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// wire sits between mcp-go's client and any of its transports.
type wire struct {
	transport.Interface
	conn *conn
}

// SendRequest returns as soon as ctx or the connection ends, which the transports do not while
// they are writing. It keeps an exchange's final result from the client, which would refuse a whole
// result for one unknown content type.
func (w wire) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	var (
		response *transport.JSONRPCResponse
		err      error
		done     = make(chan struct{})
	)
	go func() {
		defer close(done)
		response, err = w.Interface.SendRequest(ctx, request)
	}()
	select {
	case <-done:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-w.conn.ctx.Done():
		select {
		case <-done: // a server may answer and exit at once
		case <-time.After(closeGrace):
			return nil, transport.ErrTransportClosed
		}
	}
	if e := exchangeOf(ctx); e != nil && err == nil && response.Error == nil && hasContent(request.Method) {
		var r reply
		e.malformed = jsonv1.Unmarshal(response.Result, &r)
		if r.ResultType != mcp.ResultTypeInputRequired {
			e.reply = r
			response.Result = []byte(`{"content":[],"contents":[],"messages":[]}`)
		}
	}
	return response, err
}

func hasContent(method string) bool {
	m := mcp.MCPMethod(method)
	return m == mcp.MethodToolsCall || m == mcp.MethodResourcesRead || m == mcp.MethodPromptsGet
}

// knownOnly answers the requests that cairn does not serve with the error that JSON-RPC has for it.
func knownOnly(handle transport.RequestHandler) transport.RequestHandler {
	return func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
		switch mcp.MCPMethod(request.Method) {
		case mcp.MethodPing, mcp.MethodListRoots, mcp.MethodElicitationCreate:
			return handle(ctx, request)
		default:
			return transport.NewJSONRPCErrorResponse(request.ID, mcp.METHOD_NOT_FOUND, "cairn does not serve "+request.Method, nil), nil
		}
	}
}
