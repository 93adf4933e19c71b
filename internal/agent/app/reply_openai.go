package app

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"pgtrial/internal/agent/model/openai"
	"pgtrial/internal/record"
)

// completion is a reply of Chat Completions, or a chunk of one.
type completion struct {
	Model   string
	Usage   *openai.Usage
	Error   json.RawMessage
	Choices []struct {
		Message, Delta *struct {
			Content, Refusal, Reasoning string
			ReasoningContent            string `json:"reasoning_content"`
			Calls                       []struct {
				Index    int
				Function struct{ Name, Arguments string }
			} `json:"tool_calls"`
		}
		FinishReason string `json:"finish_reason"`
	}
}

// readOpenAI reads a chat completion, streamed or not.
func (r *reply) readOpenAI(body string) (err error) {
	stream, known := events(body), false
	ended := stream == nil
	if stream == nil {
		stream = []event{{data: body}}
	}
	calls, arguments := map[int]*record.Reported{}, map[*record.Reported]string{}
	for _, e := range stream {
		var c completion
		if ended = ended || e.data == done; e.data == done {
			continue
		}
		if json.Unmarshal([]byte(e.data), &c) != nil {
			return errShape
		} else if c.Error != nil && string(c.Error) != "null" {
			return fmt.Errorf("its reply reports an error: %s", c.Error)
		}
		if r.model = cmp.Or(c.Model, r.model); c.Usage != nil {
			r.usage = c.Usage.Classes()
		}
		r.keepExtras(e.data)
		for _, choice := range c.Choices[:min(1, len(c.Choices))] {
			ended, err = ended || choice.FinishReason != "", cmp.Or(err, r.finish(choice.FinishReason))
			said := cmp.Or(choice.Message, choice.Delta)
			if said == nil {
				continue
			}
			known, r.answer = true, r.answer+said.Content+said.Refusal
			r.thinking += cmp.Or(said.Reasoning, said.ReasoningContent)
			for _, call := range said.Calls {
				if call.Function.Name != "" || calls[call.Index] == nil {
					calls[call.Index] = r.call(call.Function.Name)
				}
				arguments[calls[call.Index]] += call.Function.Arguments
			}
		}
	}
	for call, text := range arguments {
		call.Input = asJSON(text)
	}
	if !known {
		return errShape
	} else if !ended {
		return cmp.Or(err, errCutOff)
	}
	return err
}

// keepExtras keeps the keys that an app has added to a completion, such as its sources.
func (r *reply) keepExtras(data string) {
	var extras map[string]json.RawMessage
	_ = json.Unmarshal([]byte(data), &extras) // it has been read as an object
	for _, key := range strings.Fields("id object created model choices usage system_fingerprint service_tier obfuscation") {
		delete(extras, key)
	}
	if len(extras) > 0 {
		r.told = append(r.told, extras)
	}
}
