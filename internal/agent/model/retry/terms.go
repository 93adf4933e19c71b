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

// Option is something that a request can do without, such as a summary of the model's thinking.
// Its value is the words, in lower case, with which an API refuses it.
type Option string

// Terms are the parts of a request that differ by model, and that no API lets us look up.
type Terms struct {
	MaxTokens int // zero to send no limit
	refused   []Option
}

// Has reports whether the request should use the option.
func (t Terms) Has(o Option) bool { return !slices.Contains(t.refused, o) }

// Send is a Try that follows the terms, and returns the reply. With an error, it may return as much as had arrived.
type Send func(ctx context.Context, terms Terms) (reply *model.Reply, began bool, err error)

// Sender finds the terms that a model accepts, and remembers them. It is safe for concurrent use.
type Sender struct {
	*Service
	MaxTokens int // for one reply, thinking included
	Options   []Option
	// LimitOptional says that the API takes a request with no limit on tokens.
	LimitOptional bool

	accepted sync.Map // Terms, by model
}

// Ask gets one reply. If the API refuses an option, or allows fewer tokens, it asks again for less.
func (s *Sender) Ask(ctx context.Context, name string, send Send) (*model.Reply, error) {
	terms, lasting := Terms{MaxTokens: s.MaxTokens}, true
	if known, ok := s.accepted.Load(name); ok {
		terms = known.(Terms)
	}
	for turn := (record.Turn{}); ; turn.Requests-- { // a refusal of the terms is no trouble of the service's, so it is not counted
		var reply *model.Reply
		err := s.Do(ctx, &turn, func(ctx context.Context) (began bool, err error) {
			reply, began, err = send(ctx, terms)
			return began, err
		})
		option := slices.IndexFunc(s.Options, func(o Option) bool { return terms.Has(o) && Refused(err, string(o)) })
		const fewestTokens = 4000
		switch reported := s.AsReply(err); {
		case err == nil:
			if lasting {
				s.accepted.Store(name, terms)
			}
			if reply.Stop == record.OutOfTokens && terms.MaxTokens > 0 && terms.MaxTokens < s.MaxTokens {
				reply.Note = fmt.Sprintf("The API refused %d output tokens, so it was asked for %d.", s.MaxTokens, terms.MaxTokens)
			}
		case errors.Is(err, model.ErrSlow) && reply != nil:
			reply.StopReason, reply.Requests = "timeout", turn.Requests
			return reply, err
		case TooLong(err) && s.LimitOptional && terms.MaxTokens > 0:
			// vLLM counts the room that we ask for against a small model's context, which is not the agent's doing.
			terms.MaxTokens, lasting = 0, false
			continue
		case reported != nil:
			reply = reported
		case option >= 0:
			terms.refused = append(slices.Clip(terms.refused), s.Options[option])
			continue
		case asksForTooMany(err) && terms.MaxTokens > fewestTokens:
			// What is left of the context, or of a minute's allowance, differs from one request to the next.
			terms.MaxTokens, lasting = terms.MaxTokens/2, lasting && !Refused(err, "context") && Refused(err, "")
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
	r, ok := errors.AsType[*Refusal](err)
	if !ok || r.Status >= http.StatusInternalServerError {
		return false
	}
	words := strings.NewReplacer("_", "", " ", "").Replace(strings.ToLower(string(r.Body)))
	named := slices.ContainsFunc([]string{"maxtokens", "maxcompletiontokens", "maxoutputtokens", "maxnewtokens"},
		func(name string) bool { return strings.Contains(words, name) })
	return r.says(overAllowance) || named && r.Status != http.StatusTooManyRequests
}
