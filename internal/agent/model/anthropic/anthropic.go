// Package anthropic is the model.Provider for Claude's Messages API. No other package imports
// Anthropic's SDK, because the SDK takes minutes to compile.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"sync/atomic"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/retry"
)

// DefaultModel is the agent that "claude" names, and the default judge.
const DefaultModel = "claude-opus-4-8"

// BaseURL is Anthropic's own.
const BaseURL = "https://api.anthropic.com"

// A model or a gateway may reject these parts of a request. Neither the API nor the SDK says which do.
const (
	summary  retry.Option = "display"
	adaptive retry.Option = "adaptive"
)

// Provider is safe for concurrent use.
type Provider struct {
	retry.Sender
	client sdk.Client
	tools  atomic.Pointer[encodedTools] // those of the last request that had any
}

// New makes no request. maxTokens bounds one reply, thinking included.
func New(service *retry.Service, maxTokens int) *Provider {
	// The SDK's retries are off: they put no cap on Retry-After, miss a stream
	// that fails after it began, and would multiply ours.
	options := []option.RequestOption{
		option.WithoutEnvironmentDefaults(), option.WithAPIKey(service.APIKey), option.WithBaseURL(service.BaseURL),
		option.WithMaxRetries(0), option.WithHTTPClient(retry.Client()), option.WithJSONSet("stream", true),
	}
	if service.Workspace != "" {
		options = append(options, option.WithHeader(retry.WorkspaceHeader, service.Workspace))
	}
	p := &Provider{client: sdk.NewClient(options...)}
	p.Sender = retry.Sender{Service: service, Send: p.send, MaxTokens: maxTokens, Options: []retry.Option{summary, adaptive}}
	return p
}

func (p *Provider) send(ctx context.Context, name string, req model.Request, accepted retry.Params) (*model.Reply, bool, error) {
	options, err := p.withTools(req.Tools)
	if err != nil {
		return nil, false, retry.Final{Err: err}
	}
	// The SDK's own reader of streams puts no bound on an event, so it is asked for the response alone.
	var resp *http.Response
	if err := p.client.Post(ctx, "v1/messages", params(name, req, accepted), &resp, options...); err != nil {
		return nil, false, err
	}
	defer resp.Body.Close()
	message, err := read(retry.NewStream(resp.Body, p.MaxTokens))
	if err != nil {
		return nil, len(message.Content) > 0, err
	}
	reply, err := toReply(message, name)
	if err != nil {
		return nil, true, retry.Final{Err: err}
	}
	if !accepted.Has(adaptive) {
		reply.Note = cmp.Or(reply.Note, "This model has no adaptive thinking, and ran without thinking.")
	}
	return reply, true, nil
}

func params(name string, req model.Request, accepted retry.Params) sdk.MessageNewParams {
	params := sdk.MessageNewParams{Model: name, MaxTokens: int64(accepted.MaxTokens), System: []sdk.TextBlockParam{{Text: req.System}}}
	if accepted.Has(adaptive) {
		params.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{}
		// Without this the thinking blocks come back empty, and so do the notes for the user that newer models put in them.
		if accepted.Has(summary) {
			params.Thinking.OfAdaptive.Display = sdk.ThinkingConfigAdaptiveDisplaySummarized
		}
	}
	params.OutputConfig.Effort = sdk.OutputConfigEffort(req.Effort)
	if req.Schema != nil {
		params.OutputConfig.Format = sdk.JSONOutputFormatParam{Schema: req.Schema}
	}

	var newest *sdk.CacheControlEphemeralParam
	for _, m := range req.Messages {
		if m.Reply != nil {
			if native, ok := m.Reply.Native.(sdk.MessageParam); ok {
				params.Messages = append(params.Messages, native)
			}
			continue
		}
		var blocks []sdk.ContentBlockParamUnion
		for _, r := range m.Results {
			blocks = append(blocks, sdk.NewToolResultBlock(r.ID, r.Text, r.IsError))
		}
		if m.Text != "" {
			blocks = append(blocks, sdk.NewTextBlock(m.Text))
		}
		newest = blocks[len(blocks)-1].GetCacheControl()
		params.Messages = append(params.Messages, sdk.NewUserMessage(blocks...))
	}
	// One breakpoint for the tools and the system prompt, which trials share, and
	// one that moves with the conversation. A single question has no use for either.
	if len(req.Tools) > 0 && newest != nil {
		params.System[0].CacheControl = sdk.NewCacheControlEphemeralParam()
		*newest = sdk.NewCacheControlEphemeralParam()
	}
	return params
}

type encodedTools struct {
	tools []model.Tool
	json  json.RawMessage
}

// withTools returns the option that adds tools to a request. It caches their JSON, because they are the same
// in every turn, and the SDK takes longer to encode them than the rest of the request.
func (p *Provider) withTools(tools []model.Tool) ([]option.RequestOption, error) {
	if len(tools) == 0 {
		return nil, nil
	}
	last := p.tools.Load()
	if last == nil || !reflect.DeepEqual(last.tools, tools) {
		var params []sdk.ToolParam
		for _, t := range tools {
			params = append(params, sdk.ToolParam{
				Name: t.Name, Description: sdk.String(t.Description), InputSchema: sdk.ToolInputSchemaParam{ExtraFields: t.Schema},
			})
		}
		raw, err := json.Marshal(params)
		if err != nil {
			return nil, fmt.Errorf("encoding the tools: %w", err)
		}
		last = &encodedTools{tools, raw}
		p.tools.Store(last)
	}
	return []option.RequestOption{option.WithJSONSet("tools", last.json)}, nil
}
