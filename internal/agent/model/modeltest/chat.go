package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// readChat applies the rules of Chat Completions, and those that local servers add.
func readChat(_ http.Header, raw []byte) (Request, error) {
	type function struct {
		Name, Arguments string
		Parameters      object
	}
	var b struct {
		Model         string
		Stream        bool
		MaxTokens     int                   `json:"max_tokens"`
		MaxCompletion int                   `json:"max_completion_tokens"`
		Effort        string                `json:"reasoning_effort"`
		Format        struct{ Type string } `json:"response_format"`
		Tools         []struct{ Function function }
		Messages      []struct {
			Role    string
			Content text
			CallID  string `json:"tool_call_id"`
			Calls   []struct {
				ID       string
				Function function
				Extra    extraContent `json:"extra_content"`
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(raw, &b); err != nil {
		return Request{}, err
	}
	req := Request{Model: b.Model, Effort: b.Effort, Judge: b.Format.Type == "json_schema"}
	if b.Model == "" || !b.Stream {
		return req, errors.New("model and (by this server) stream are required")
	}
	// OpenAI's reasoning models take only the newer name for the limit, and some other servers read only the older.
	if req.MaxTokens = b.MaxTokens; strings.Contains(b.Model, "gpt-") {
		if req.MaxTokens = cmp.Or(b.MaxCompletion, b.MaxTokens); b.MaxTokens > 0 && strings.Contains(b.Model, "gpt-5") {
			return req, errors.New("this model does not take 'max_tokens'. Use 'max_completion_tokens' instead")
		}
	}
	for _, t := range b.Tools {
		if err := checkTool(t.Function.Name, t.Function.Parameters); err != nil {
			return req, err
		}
		req.Tools = append(req.Tools, t.Function.Name)
	}
	var owed debts
	for i, m := range b.Messages {
		err := owed.settled()
		switch {
		case m.Content == "" && m.Calls == nil:
			err = errors.New("content or tool_calls is required")
		case m.Role == "tool":
			req.Results, err = append(req.Results, string(m.Content)), owed.pay(m.CallID)
		case m.Role == "assistant":
			req.Turn++
		default:
			req.hear(m.Role, string(m.Content))
		}
		for _, call := range m.Calls {
			owed, err = append(owed, call.ID), cmp.Or(err, json.Unmarshal([]byte(call.Function.Arguments), &object{}))
		}
		if isGemini(req) && len(m.Calls) > 0 && m.Calls[0].Extra.Google.Signature != sign(m.Calls[0].ID) {
			err = errors.New("the function call is missing a thought_signature")
		}
		if err != nil {
			return req, fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	return req, owed.settled()
}

func isGemini(req Request) bool { return strings.HasPrefix(req.Model, "gemini-") }

type extraContent struct {
	Google struct {
		Signature string `json:"thought_signature"`
	}
}

func streamChat(w http.ResponseWriter, req Request, reply Reply) {
	send := func(chunk object) {
		chunk["model"] = req.Model
		data, _ := json.Marshal(chunk)
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	delta := func(d object) { send(object{"choices": []object{{"index": 0, "delta": d}}}) }
	fmt.Fprint(w, ": keep-alive\n\n")
	delta(object{"role": "assistant"})
	if reply.Text != "" {
		first, second := halves(reply.Text)
		delta(object{"content": first})
		delta(object{"content": second})
	}
	finish := "stop"
	for i, call := range reply.Calls {
		first, second := halves(call.arguments())
		id := fmt.Sprintf("call_%d_%d", req.Turn, i)
		begun := object{"index": i, "id": id, "type": "function", "function": object{"name": call.Name, "arguments": first}}
		if isGemini(req) && i == 0 {
			begun["extra_content"] = object{"google": object{"thought_signature": sign(id)}}
		}
		delta(object{"tool_calls": []object{begun}})
		delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": second}}}})
		finish = "tool_calls"
	}
	switch {
	case reply.StreamError:
		send(reply.failure(529, "Overloaded"))
	case !reply.Cut && !reply.Hang:
		send(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": cmp.Or(reply.Stop, finish)}}})
		send(object{"choices": []object{}, "usage": openAIUsage("prompt_tokens", "completion_tokens")})
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}
