package retry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/record"
)

// Option is a part of a request that can be left out, such as asking for a summary of the model's thinking.
// Its value is a lower-case phrase of the error with which an API rejects it.
type Option string

// Params are the parts of a request that depend on the model. No API lists them, so they are found by trying.
type Params struct {
	MaxTokens int // zero to send no limit
	refused   []Option
}

// Has reports whether the request should use the option.
func (t Params) Has(o Option) bool { return !slices.Contains(t.refused, o) }

// Send is a Try for one request to the named model, built as params allow. With an error, the reply may be partial.
type Send func(ctx context.Context, name string, req model.Request, params Params) (reply *model.Reply, began bool, err error)

// Sender is a model.Provider made from a Send. It finds the Params that each model accepts, and remembers them.
// It is safe for concurrent use.
type Sender struct {
	*Service
	Send      Send
	MaxTokens int // for one reply, thinking included
	Options   []Option
	// LimitOptional says that the API takes a request with no limit on tokens.
	LimitOptional bool

	accepted sync.Map // Params, by model
}

// Complete gets one reply. If the API rejects an option or the limit on tokens, it asks again without the
// option, or for fewer tokens.
func (s *Sender) Complete(ctx context.Context, name string, req model.Request) (*model.Reply, error) {
	params, remember := Params{MaxTokens: s.MaxTokens}, true
	if known, ok := s.accepted.Load(name); ok {
		params = known.(Params)
	}
	for turn := (record.Turn{}); ; turn.Requests-- { // a rejected option is not the API's failure, so it is not counted
		var reply *model.Reply
		err := s.Do(ctx, &turn, func(ctx context.Context) (began bool, err error) {
			reply, began, err = s.Send(ctx, name, req, params)
			return began, err
		})
		option := slices.IndexFunc(s.Options, func(o Option) bool { return params.Has(o) && BadRequest(err, string(o)) })
		const fewestTokens = 4000
		switch reported := s.AsReply(err); {
		case err == nil:
			if remember {
				s.accepted.Store(name, params)
			}
			if reply.Stop == record.OutOfTokens && params.MaxTokens > 0 && params.MaxTokens < s.MaxTokens {
				reply.Note = fmt.Sprintf("The API refused %d output tokens, so it was asked for %d.", s.MaxTokens, params.MaxTokens)
			}
		case errors.Is(err, model.ErrSlow) && reply != nil:
			reply.StopReason, reply.Requests = "timeout", turn.Requests
			return reply, err
		case TooLong(err) && s.LimitOptional && params.MaxTokens > 0:
			// vLLM counts the room that we ask for against a small model's context, which is not the agent's doing.
			params.MaxTokens, remember = 0, false
			continue
		case reported != nil:
			reply = reported
		case option >= 0:
			params.refused = append(slices.Clip(params.refused), s.Options[option])
			continue
		case asksForTooMany(err) && params.MaxTokens > fewestTokens:
			// What is left of the context, or of a minute's allowance, differs from one request to the next.
			params.MaxTokens, remember = params.MaxTokens/2, remember && !BadRequest(err, "context") && BadRequest(err, "")
			continue
		default:
			return nil, err
		}
		reply.Requests, reply.WaitedMS = turn.Requests, turn.WaitedMS
		return reply, nil
	}
}

// asksForTooMany reports whether err says that the limit on output tokens is more than the model or the account allows.
func asksForTooMany(err error) bool {
	r, ok := errors.AsType[*APIError](err)
	if !ok || r.Status >= http.StatusInternalServerError {
		return false
	}
	words := strings.NewReplacer("_", "", " ", "").Replace(strings.ToLower(string(r.Body)))
	named := slices.ContainsFunc([]string{"maxtokens", "maxcompletiontokens", "maxoutputtokens", "maxnewtokens"},
		func(name string) bool { return strings.Contains(words, name) })
	return r.Says(overAllowance) || named && r.Status != http.StatusTooManyRequests
}
