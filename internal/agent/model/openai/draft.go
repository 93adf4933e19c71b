package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/record"
)

// Chunk is an event of Chat Completions, or a whole reply that was not streamed.
type Chunk struct {
	Model       string
	Fingerprint string `json:"system_fingerprint"`
	Choices     []struct {
		Delta, Message *delta
		Finish         string `json:"finish_reason"`
	}
	Usage *Usage
}

type delta struct {
	message
	Refusal string
}

// Draft is a reply of Chat Completions that is still arriving.
type Draft struct {
	text, thinking strings.Builder
	asContent      bool // the thinking came as reasoning_content
	details        []map[string]any
	extra          json.RawMessage
	calls          []*draftCall
	finish         string
	refused        bool
	usage          *Usage
	servedBy       string
	ollama         bool
}

type draftCall struct {
	toolCall
	args strings.Builder
}

// Take adds a chunk.
func (d *Draft) Take(stream *retry.Stream, c Chunk) error {
	d.usage, d.servedBy, d.ollama = cmp.Or(c.Usage, d.usage), cmp.Or(c.Model, d.servedBy), d.ollama || c.Fingerprint == "fp_ollama"
	for _, choice := range c.Choices {
		d.finish = cmp.Or(choice.Finish, d.finish)
		piece := cmp.Or(choice.Delta, choice.Message, &delta{})
		thinking := cmp.Or(piece.ReasoningContent, piece.Reasoning)
		d.text.WriteString(piece.Content + piece.Refusal)
		d.thinking.WriteString(thinking)
		if d.refused = d.refused || piece.Refusal != ""; piece.ReasoningContent != "" {
			d.asContent = true
		}
		if piece.Extra != nil {
			d.extra = piece.Extra
		}
		size := len(piece.Content) + len(piece.Refusal) + len(thinking)
		for _, detail := range piece.Details {
			size += d.addDetail(detail)
		}
		if err := stream.Keep(size); err != nil {
			return err
		}
		for _, call := range piece.Calls {
			if err := stream.Keep(d.addCall(call)); err != nil {
				return err
			}
		}
	}
	return nil
}

// addCall adds a piece to the call that it belongs to, and returns the bytes kept. Some servers give
// every call the index 0, or none, so a new id begins a new call too.
func (d *Draft) addCall(piece toolCall) (size int) {
	var call *draftCall
	for i := len(d.calls) - 1; i >= 0 && call == nil; i-- {
		c := d.calls[i]
		sameIndex := piece.Index == nil && piece.Function.Name == "" || piece.Index != nil && c.Index != nil && *piece.Index == *c.Index
		if sameIndex && (piece.ID == "" || piece.ID == c.ID) {
			call = c
		}
	}
	if call == nil {
		call, size = &draftCall{}, retry.PartBytes
		call.Index, call.Type, d.calls = piece.Index, "function", append(d.calls, call)
	}
	call.ID, call.Function.Name = cmp.Or(call.ID, piece.ID), cmp.Or(call.Function.Name, piece.Function.Name)
	if call.args.WriteString(piece.Function.Arguments); piece.Extra != nil {
		call.Extra = piece.Extra
	}
	return size + len(piece.ID) + len(piece.Function.Name) + len(piece.Function.Arguments) + len(piece.Extra)
}

// addDetail adds a piece of OpenRouter's reasoning_details, and returns the bytes kept. A text comes
// in pieces of one type and index, and its signature is of the whole.
func (d *Draft) addDetail(piece map[string]any) (size int) {
	kind, _ := piece["type"].(string)
	key := strings.TrimPrefix(kind, "reasoning.") // the text of a "reasoning.summary" is under "summary"
	text, _ := piece[key].(string)
	index, _ := piece["index"].(float64)
	if n := len(d.details); n > 0 && d.details[n-1]["type"] == kind && (key == "text" || key == "summary") {
		last := d.details[n-1]
		if lastIndex, _ := last["index"].(float64); lastIndex == index {
			whole := last[key].(*pieces)
			whole.WriteString(text)
			maps.DeleteFunc(piece, func(name string, value any) bool {
				return name == key || value == nil || value == "" || last[name] != nil && last[name] != ""
			})
			if maps.Copy(last, piece); len(piece) == 0 {
				return len(text)
			}
			added, _ := json.Marshal(piece)
			return len(text) + len(added)
		}
	}
	raw, _ := json.Marshal(piece)
	if key == "text" || key == "summary" {
		whole := &pieces{}
		whole.WriteString(text)
		piece[key] = whole
	}
	d.details = append(d.details, piece)
	return retry.PartBytes + len(raw)
}

// pieces is a strings.Builder that encodes as a JSON string.
type pieces struct{ strings.Builder }

func (p *pieces) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// Partial returns the reply as far as it has arrived.
func (d *Draft) Partial() *model.Reply {
	reply := &model.Reply{ServedBy: d.servedBy, Turn: record.Turn{
		Text: d.text.String(), Thinking: d.thinking.String(), StopReason: d.finish, Blocked: Filtered(d.finish),
	}}
	if reply.Uncounted = d.usage == nil; !reply.Uncounted {
		reply.Usage = d.usage.Classes()
	}
	for _, call := range d.calls {
		reply.Calls = append(reply.Calls, model.Call{ID: call.ID, Name: call.Function.Name, Args: arguments(call.args.String())})
	}
	return reply
}

var finishes = map[string]record.Stop{"stop": record.Answered, "tool_calls": record.Answered, "length": record.OutOfTokens}

// reply returns the finished reply. place is its index in the conversation, to make ids for calls that lack one.
func (d *Draft) reply(place int, prompt Prompt) (*model.Reply, error) {
	reply := d.Partial()
	switch reply.Stop = finishes[d.finish]; {
	case d.finish == "":
		return nil, retry.ErrCut
	case d.refused || reply.Blocked != "":
		reply.Stop = record.Refused
	case d.finish == "error" || strings.HasPrefix(d.finish, "function_call_filter"):
		// The second is Gemini's, for a call that it could not read.
		return nil, fmt.Errorf("it gave the finish reason %q", d.finish)
	case reply.Stop == "":
		return nil, retry.Final{Err: fmt.Errorf("it gave the finish reason %q, which this version does not know", d.finish)}
	}
	native := message{Role: "assistant", Content: reply.Text, Extra: d.extra, prompt: prompt}
	native.Reasoning, native.Details = reply.Thinking, d.details
	if d.asContent {
		native.Reasoning, native.ReasoningContent = "", reply.Thinking
	}
	for i, call := range d.calls {
		made, back := &reply.Calls[i], call.toolCall
		made.ID = cmp.Or(made.ID, fmt.Sprintf("call_%d_%d", place, i))
		// Local servers parse the calls that they are sent back, and fail on any but an object.
		if back.Index, back.ID, back.Function.Arguments = nil, made.ID, "{}"; strings.HasPrefix(strings.TrimSpace(string(made.Args)), "{") {
			back.Function.Arguments = string(made.Args)
		}
		native.Calls = append(native.Calls, back)
	}
	if len(reply.Calls) > 0 && reply.Stop == record.Answered {
		reply.Stop, reply.StopReason = "", "tool_use"
	}
	if native.Content != "" || native.Calls != nil {
		reply.Native = native
	}
	return reply, nil
}
