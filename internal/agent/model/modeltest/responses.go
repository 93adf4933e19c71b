package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// debts are the ids of calls that have no result yet.
type debts []string

func (d *debts) pay(id string) error {
	at := slices.Index(*d, id)
	if at < 0 {
		return fmt.Errorf("no tool call was found for the output with the id %q", id)
	}
	*d = slices.Delete(*d, at, at+1)
	return nil
}

func (d debts) settled() error {
	if len(d) > 0 {
		return fmt.Errorf("no tool output was found for the calls %v", []string(d))
	}
	return nil
}

// readResponses applies the rules of OpenAI's Responses API, as it is with store off.
func readResponses(_ http.Header, raw []byte) (Request, error) {
	var b struct {
		Model, Instructions string
		Stream              bool
		Store               *bool
		Include             []string
		Reasoning           struct{ Effort, Summary string }
		MaxTokens           int `json:"max_output_tokens"`
		Text                struct{ Format struct{ Type string } }
		Tools               []struct {
			Type, Name string
			Parameters object
		}
		Input []struct {
			Type, Role, ID  string
			CallID          string `json:"call_id"`
			Encrypted       string `json:"encrypted_content"`
			Content, Output text
		}
	}
	if err := json.Unmarshal(raw, &b); err != nil {
		return Request{}, err
	}
	req := Request{
		Model: b.Model, System: b.Instructions, Effort: b.Reasoning.Effort, Judge: b.Text.Format.Type == "json_schema",
		Thinks: slices.Contains(b.Include, "reasoning.encrypted_content"), Summary: b.Reasoning.Summary != "", MaxTokens: b.MaxTokens,
	}
	switch {
	case b.Model == "" || !b.Stream || b.Store == nil || *b.Store:
		return req, errors.New("model and (by this server) stream and store: false are required")
	case req.Thinks && strings.HasPrefix(b.Model, "gpt-4"):
		return req, errors.New("include: encrypted content is not supported with this model")
	case req.Summary && b.Model == "o3":
		return req, errors.New("reasoning.summary: only a verified organization may have reasoning summaries")
	}
	for _, t := range b.Tools {
		if err := checkTool(cmp.Or(t.Name, t.Type), t.Parameters); err != nil {
			return req, err
		}
		req.Tools = append(req.Tools, cmp.Or(t.Name, t.Type))
	}
	var owed debts
	replying, reasoned := false, false
	for i, item := range b.Input {
		var err error
		isCall := item.Type == "function_call" || item.Type == "custom_tool_call"
		own := isCall || item.Type == "reasoning" || item.Role == "assistant"
		if own && !replying {
			req.Turn, reasoned = req.Turn+1, false
		}
		switch replying = own; {
		case item.Type == "reasoning":
			if reasoned = true; !strings.HasPrefix(item.Encrypted, sealed) || item.Encrypted != seal(strings.Split(item.Encrypted, ":")[1]) {
				err = errors.New("the encrypted content could not be verified")
			}
		case isCall:
			if owed = append(owed, item.CallID); req.Thinks && !reasoned {
				err = errors.New("a function_call was sent without its reasoning item")
			}
		case strings.HasSuffix(item.Type, "call_output"):
			req.Results, err = append(req.Results, string(item.Output)), owed.pay(item.CallID)
		case item.Type == "additional_tools":
			req.Tools = append(req.Tools, item.Type)
		case !own:
			req.hear(item.Role, string(item.Content))
		}
		if err != nil {
			return req, fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return req, owed.settled()
}

const sealed = "sealed:"

func seal(id string) string { return sealed + id + ":" + sign(id) }

// openAIUsage is the usage of every reply, in which the input includes what was cached.
func openAIUsage(input, output string) object {
	return object{
		input: InputTokens + CacheReadTokens + CacheWriteTokens, output: OutputTokens,
		input + "_details": object{"cached_tokens": CacheReadTokens, "cache_write_tokens": CacheWriteTokens},
		"total_tokens":     InputTokens + CacheReadTokens + CacheWriteTokens + OutputTokens,
	}
}

func streamResponses(w http.ResponseWriter, req Request, reply Reply) {
	send := sender(w)
	index := 0
	item := func(item object) {
		item["id"], item["status"] = cmp.Or(item["id"], item["call_id"]), "completed"
		begun := maps.Clone(item)
		delete(begun, "encrypted_content")
		send("response.output_item.added", object{"output_index": index, "item": begun})
		if item["type"] == "message" {
			send("response.output_text.delta", object{
				"output_index": index, "item_id": item["id"], "delta": item["content"].([]object)[0]["text"],
			})
		}
		send("response.output_item.done", object{"output_index": index, "item": item})
		index++
	}
	send("response.created", object{"response": object{"id": "resp_scripted", "created_at": 1, "model": req.Model}})
	if id := fmt.Sprintf("rs_%d", req.Turn); req.Thinks {
		summary := []object{}
		if req.Summary {
			summary = append(summary, object{"type": "summary_text", "text": "A plan."})
		}
		item(object{"type": "reasoning", "id": id, "summary": summary, "encrypted_content": seal(id)})
	}
	for i, said := range [][2]string{{"commentary", reply.Remark}, {"final_answer", reply.Text}} {
		if said[1] != "" {
			id, content := fmt.Sprintf("msg_%d_%d", req.Turn, i), []object{{"type": "output_text", "text": said[1]}}
			item(object{"type": "message", "id": id, "role": "assistant", "phase": said[0], "content": content})
		}
	}
	for i, call := range reply.Calls {
		made := object{
			"type": "function_call", "call_id": fmt.Sprintf("call_%d_%d", req.Turn, i), "name": call.Name, "arguments": call.arguments(),
		}
		if namespace, name, ok := strings.Cut(call.Name, "."); ok {
			made["namespace"], made["name"] = namespace, name
		}
		if input, ok := call.Args.(Freeform); ok {
			made["type"], made["input"] = "custom_tool_call", input
			delete(made, "arguments")
		}
		item(made)
	}
	response := object{"id": "resp_scripted", "model": req.Model, "usage": openAIUsage("input_tokens", "output_tokens")}
	switch {
	case reply.StreamError:
		cause := object{"code": "server_error", "message": "Overloaded"}
		if reply.Code != "" {
			cause = object{"code": reply.Code, "message": reply.Text}
		}
		send("response.failed", object{"response": object{"error": cause}})
	case reply.Cut || reply.Hang:
	case reply.Stop != "":
		response["incomplete_details"] = object{"reason": reply.Stop}
		send("response.incomplete", object{"response": response})
	default:
		send("response.completed", object{"response": response})
	}
}
