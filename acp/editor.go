package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/google/uuid"
	"github.com/sourcegraph/jsonrpc2"

	"cairn/agent"
	"cairn/agent/markdown"
)

// fileTimeout leaves room for a slow format-on-save.
const fileTimeout = 30 * time.Second

// editor is the other side of one session, as its thread sees it: a front end that can also show
// forms and holds the open files.
type editor struct {
	conn *conn
	*view
}

// call sends the editor a request and waits for its answer.
func (c *conn) call(ctx context.Context, method string, params, result any) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.alive, cancel)()
	c.out.waitForRoom(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	id := jsonrpc2.ID{Str: "cairn-" + strconv.FormatUint(c.calls.Add(1), 10), IsString: true}
	err := c.rpc.Call(ctx, method, params, result, jsonrpc2.PickID(id))
	if err != nil && ctx.Err() != nil {
		c.out.send(notification{"2.0", sdk.ProtocolMethodCancelRequest, map[string]string{"requestId": id.Str}})
	}
	// Not wrapped: the editor's code must not become the code of our own response.
	if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		if refusal.Data != nil {
			refusal.Message += " " + string(*refusal.Data)
		}
		return fmt.Errorf("the editor refused %s: %.500s", method, refusal.Message)
	}
	return err
}

// Ask implements [agent.Frontend].
func (e *editor) Ask(ctx context.Context, q agent.Question) (string, error) {
	var params struct {
		SessionID string                 `json:"sessionId"`
		ToolCall  toolCall               `json:"toolCall"`
		Options   []sdk.PermissionOption `json:"options"`
	}
	params.SessionID, params.ToolCall = e.openDialog(q)
	defer e.closeDialog(q)
	for _, o := range q.Options {
		params.Options = append(params.Options, sdk.PermissionOption{
			OptionId: sdk.PermissionOptionId(o.ID), Name: markdown.OneLine(o.Label), Kind: sdk.PermissionOptionKind(o.Kind),
		})
	}
	var answer struct {
		Outcome struct{ Outcome, OptionID string }
	}
	err := e.conn.call(ctx, sdk.ClientMethodSessionRequestPermission, params, &answer)
	switch {
	case e.conn.alive.Err() != nil:
		return "", agent.ErrNobodyToAsk // the question stays open for the next process
	case err != nil || answer.Outcome.Outcome != "selected":
		return "", err
	}
	return answer.Outcome.OptionID, nil
}

// openDialog returns the session to ask in and the card to ask about, which the editor has seen.
func (v *view) openDialog(q agent.Question) (session string, call toolCall) {
	v.mu.Lock()
	defer v.mu.Unlock()
	asker, text := v.children[q.Child], q.Text
	p, key := v.paneOf(asker), cardKey{v.root.session, q.Card.ID}
	if asker != nil {
		key.thread = asker.id
		if asker.pane != nil {
			v.sendState(asker, map[string]string{"state": "requires_action"})
		} else {
			text = inline("Asked by the sub-agent: "+asker.title) + "\n\n" + text
		}
	}
	c := p.cards[key]
	if c == nil || c.replayed || isOver(c.state.Status) {
		state := q.Card
		state.Status = agent.StatusPending
		if state.Kind == agent.KindPlan {
			state.Kind = agent.KindThink // a dialog needs a card
		}
		c = v.showCard(p, key, state)
	}
	// The dialog's content replaces the card's. It has no terminal, beside which Zed shows no text.
	c.content = diffs(q.Card.Diffs)
	if text != "" {
		c.content = append([]toolContent{blockContent(textBlock(text))}, c.content...)
	}
	call = c.describe()
	call.Content = c.content
	return p.session, call
}

func (v *view) closeDialog(q agent.Question) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if asker := v.children[q.Child]; asker != nil && asker.pane != nil && !isOver(asker.status) {
		v.sendState(asker, asker.state(false))
	}
}

// Fill implements [agent.FormFiller]. A form that the editor cannot show is declined.
func (e *editor) Fill(ctx context.Context, form agent.Form) (agent.FormAnswer, error) {
	params := e.scope(form.Card)
	params["message"] = form.Message
	var schema sdk.ElicitationSchema // drops the keywords that ACP lacks
	switch {
	case form.URL != "" && e.can.links:
		params["mode"], params["url"], params["elicitationId"] = "url", form.URL, uuid.NewString()
	case form.URL == "" && e.can.forms && json.Unmarshal(form.Schema, &schema) == nil:
		params["mode"], params["requestedSchema"] = "form", schema
	default:
		return agent.FormAnswer{Action: "decline"}, nil
	}
	var answer agent.FormAnswer
	if err := e.conn.call(ctx, sdk.ClientMethodElicitationCreate, params, &answer); err != nil {
		return agent.FormAnswer{}, err
	}
	if answer.Action != "accept" && answer.Action != "decline" {
		return agent.FormAnswer{Action: "cancel"}, nil
	}
	return answer, nil
}

// scope names the session of a form, and its card if the editor has seen it.
func (v *view) scope(call string) map[string]any {
	v.mu.Lock()
	defer v.mu.Unlock()
	p, key := v.root, cardKey{v.root.session, call}
	for _, c := range v.children {
		if theirs := (cardKey{c.id, call}); v.paneOf(c).cards[theirs] != nil {
			p, key = v.paneOf(c), theirs
		}
	}
	scope := map[string]any{"sessionId": p.session}
	if c := p.cards[key]; c != nil {
		scope["toolCallId"] = c.id
	}
	return scope
}

// ReadFile implements workspace.Editor.
func (e *editor) ReadFile(ctx context.Context, path string) (string, error) {
	if !e.can.readFiles {
		return "", errors.ErrUnsupported
	}
	var result struct{ Content *string }
	params := sdk.ReadTextFileRequest{SessionId: sdk.SessionId(e.sessionID()), Path: path}
	if err := e.fileCall(ctx, sdk.ClientMethodFsReadTextFile, params, &result); err != nil {
		return "", err
	}
	if result.Content == nil {
		return "", errors.New("the editor's answer has no content") // which is not an empty file
	}
	return *result.Content, nil
}

// WriteFile implements workspace.Editor.
func (e *editor) WriteFile(ctx context.Context, path, text string) error {
	if !e.can.writeFiles {
		return errors.ErrUnsupported
	}
	params := sdk.WriteTextFileRequest{SessionId: sdk.SessionId(e.sessionID()), Path: path, Content: text}
	return e.fileCall(ctx, sdk.ClientMethodFsWriteTextFile, params, nil)
}

func (e *editor) fileCall(ctx context.Context, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	err := e.conn.call(ctx, method, params, result)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the editor did not answer %s within %v: %w", method, fileTimeout, err)
	}
	return err
}
