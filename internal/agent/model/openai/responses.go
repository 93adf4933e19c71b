package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/sashabaranov/go-openai"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/record"
)

// A model that does no reasoning refuses both of these, and OpenAI gives summaries only to an organisation that it has verified.
const (
	encryptedReasoning retry.Option = "encrypted content is not supported"
	reasoningSummary   retry.Option = "reasoning"
)

// NewResponses returns a provider for the Responses API. Nothing is stored with OpenAI: the model's reasoning comes
// back encrypted, and is sent again with each turn. maxTokens bounds one reply, reasoning included.
func NewResponses(service *retry.Service, maxTokens int) model.Provider {
	s := &retry.Sender{Service: service, MaxTokens: maxTokens, Options: []retry.Option{encryptedReasoning, reasoningSummary}}
	s.Send = func(ctx context.Context, name string, req model.Request, accepted retry.Params) (*model.Reply, bool, error) {
		var r response
		err := retry.Events(ctx, s, strings.TrimRight(s.BaseURL, "/")+"/responses", responseParams(name, req, accepted), r.take)
		if r.Native = r.items; err == nil && r.StopReason == "" {
			err = retry.ErrCut
		}
		return &r.Reply, r.began, err
	}
	return s
}

func responseParams(name string, req model.Request, accepted retry.Params) sdk.CreateResponseRequest {
	params := sdk.CreateResponseRequest{
		Model: name, Instructions: req.System, MaxOutputTokens: accepted.MaxTokens, Store: new(false), Stream: true,
	}
	reasoning := sdk.ResponseReasoning{Effort: req.Effort}
	if accepted.Has(encryptedReasoning) {
		params.Include = []sdk.ResponseInclude{sdk.ResponseIncludeReasoningEncryptedContent}
		if accepted.Has(reasoningSummary) {
			reasoning.Summary = "auto"
		}
	}
	if reasoning != (sdk.ResponseReasoning{}) {
		params.Reasoning = &reasoning
	}
	if req.Schema != nil {
		params.Text = &sdk.ResponseTextConfig{
			Format: &sdk.ResponseTextFormat{Type: "json_schema", Name: "reply", Schema: req.Schema, Strict: true},
		}
	}
	for _, t := range req.Tools {
		tool := sdk.NewResponseFunctionTool(sdk.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema})
		tool.Parameters["strict"] = false // else every optional argument is made a required one
		params.Tools = append(params.Tools, tool)
	}
	var input []any
	for _, m := range req.Messages {
		if m.Reply != nil {
			items, _ := m.Reply.Native.([]json.RawMessage)
			for _, item := range items {
				input = append(input, item)
			}
		}
		for _, r := range m.Results {
			input = append(input, sdk.ResponseFunctionCallOutput{Type: "function_call_output", CallID: r.ID, Output: Output(r)})
		}
		if m.Text != "" {
			input = append(input, sdk.ResponseInputMessage{Type: "message", Role: "user", Content: m.Text})
		}
	}
	params.Input = input
	return params
}

type responseEvent struct {
	Type        string
	Item, Delta json.RawMessage
	Response    struct {
		Model      string
		Usage      Usage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
	}
}

var incomplete = map[string]record.Stop{
	"max_output_tokens": record.OutOfTokens, "max_messages": record.OutOfTurns, "content_filter": record.Refused,
}

// response is a reply that is still arriving.
type response struct {
	model.Reply
	items []json.RawMessage
	began bool
}

func (r *response) take(stream *retry.Stream, e responseEvent) error {
	r.ServedBy = cmp.Or(e.Response.Model, r.ServedBy)
	switch e.Type {
	case "response.output_item.added":
		r.began = true
	case "response.output_item.done": // only this has the whole of the encrypted reasoning
		var item Item
		if err := cmp.Or(stream.Keep(retry.PartBytes+len(e.Item)), json.Unmarshal(e.Item, &item)); err != nil {
			return err
		}
		item.AddTo(&r.Reply)
		r.items = append(r.items, e.Item)
	case "response.completed":
		r.StopReason, r.Usage = "completed", e.Response.Usage.Classes()
		if len(r.Calls) > 0 {
			r.StopReason = "tool_use"
		} else if r.Text != "" || r.Remarks == nil { // after commentary alone, the model expects to go on
			r.Stop = cmp.Or(r.Stop, record.Answered)
		}
	case "response.incomplete":
		r.StopReason, r.Usage = e.Response.Incomplete.Reason, e.Response.Usage.Classes()
		if r.Stop = incomplete[r.StopReason]; r.Stop == "" {
			return retry.Final{
				Err: fmt.Errorf("it left a reply incomplete for the reason %q, which this version does not know", r.StopReason),
			}
		}
		r.Blocked = Filtered(r.StopReason)
	}
	return stream.Keep(len(e.Delta))
}

// Item is one item of a response's output.
type Item struct {
	Type, Phase, Namespace, Name, Arguments string
	CallID                                  string `json:"call_id"`
	Content, Summary                        []struct{ Type, Text, Refusal string }
}

// AddTo adds the item's thinking, words or call to a reply.
func (item Item) AddTo(reply *model.Reply) {
	var said strings.Builder
	thoughts := []string{reply.Thinking}
	for _, part := range item.Summary {
		thoughts = append(thoughts, part.Text)
	}
	for _, part := range item.Content {
		switch part.Type {
		case "output_text":
			said.WriteString(part.Text)
		case "reasoning_text":
			thoughts = append(thoughts, part.Text)
		case "refusal": // the model's own, in its own words
			said.WriteString(part.Refusal)
			reply.Stop = record.Refused
		}
	}
	reply.Thinking = model.Paragraphs(thoughts...)
	switch text := said.String(); {
	case item.Type == "function_call":
		name := strings.TrimPrefix(item.Namespace+"."+item.Name, ".")
		reply.Calls = append(reply.Calls, model.Call{ID: item.CallID, Name: name, Args: arguments(item.Arguments)})
	case text == "":
	case item.Phase == "commentary":
		reply.Remarks = append(reply.Remarks, text)
	case reply.Text == "" || reply.Text == text:
		reply.Text = text
	default:
		reply.Text = model.Paragraphs(reply.Text, text)
	}
}
