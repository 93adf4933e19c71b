package app

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"pgtrial/internal/record"
)

// chunk is a UIMessageChunk of the AI SDK.
type chunk struct {
	Type, Delta, MessageID, FinishReason, ErrorText, Reason string
	ToolCallID, ToolName                                    string
	Input, Output, MessageMetadata                          json.RawMessage
	Dynamic                                                 bool

	raw string
}

// readAISDK reads a UI message stream, or the data stream of versions before 5.
func (r *reply) readAISDK(body string) (err error) {
	chunks, ended := uiChunks(body)
	if chunks == nil {
		chunks, ended = dataChunks(body)
	}
	calls, parts, known := map[string]*record.Reported{}, map[string]part{}, false
	for _, c := range chunks {
		call := cmp.Or(calls[c.ToolCallID], &record.Reported{})
		switch c.Type {
		case "text-delta":
			r.answer += c.Delta
			if last := len(r.parts) - 1; last >= 0 && r.parts[last]["type"] == "text" {
				r.parts[last]["text"] = r.parts[last]["text"].(string) + c.Delta
			} else {
				r.parts = append(r.parts, part{"type": "text", "text": c.Delta})
			}
		case "reasoning-delta":
			r.thinking += c.Delta
		case "start-step":
			r.parts = append(r.parts, part{"type": "step-start"})
		case "reset-step": // a client takes back what it has shown
			r.remarks, r.answer = append(r.remarks, r.answer), ""
		case "tool-input-available", "tool-input-error":
			calls[c.ToolCallID] = r.call(c.ToolName)
			calls[c.ToolCallID].Input, calls[c.ToolCallID].Error = c.Input, c.ErrorText
			parts[c.ToolCallID] = part{"type": "tool-" + c.ToolName, "toolCallId": c.ToolCallID, "input": c.Input}
			if c.Dynamic {
				parts[c.ToolCallID]["type"], parts[c.ToolCallID]["toolName"] = "dynamic-tool", c.ToolName
			}
		case "tool-output-available":
			p := parts[c.ToolCallID]
			if p == nil || call.Output != nil { // an output with no call, or a later one of the same call
				r.told = append(r.told, json.RawMessage(c.raw))
			} else {
				call.Output, r.parts = c.Output, append(r.parts, p)
			}
			if p != nil {
				p["state"], p["output"] = "output-available", c.Output
			}
		case "tool-output-error":
			call.Error = c.ErrorText
		case "error", "abort":
			err = cmp.Or(err, fmt.Errorf("its stream reports an %s: %s", c.Type, cmp.Or(c.ErrorText+c.Reason, "it does not say why")))
		case "start", "finish":
			r.id, ended, err = cmp.Or(r.id, c.MessageID), ended || c.Type == "finish", cmp.Or(err, r.finish(c.FinishReason))
			if c.MessageMetadata != nil {
				r.told = append(r.told, json.RawMessage(c.raw))
			}
		case "text-start", "text-end", "reasoning-start", "reasoning-end", "tool-input-start", "tool-input-delta", "finish-step":
		default: // sources, files, data and what later versions add
			r.told = append(r.told, json.RawMessage(c.raw))
			continue
		}
		known = true
	}
	if !known {
		return errShape
	} else if !ended {
		return cmp.Or(err, errCutOff)
	}
	return err
}

func uiChunks(body string) (chunks []chunk, ended bool) {
	for _, e := range events(body) {
		switch c := (chunk{raw: e.data}); {
		case e.data == done:
			ended = true
		case !json.Valid([]byte(e.data)):
			return chunks, false
		default:
			_ = json.Unmarshal([]byte(e.data), &c) // a chunk of the app's own may give a key another type
			chunks = append(chunks, c)
		}
	}
	return chunks, ended
}

// dataChunks reads lines such as 0:"Hello". That format need not mark its end.
func dataChunks(body string) (chunks []chunk, ended bool) {
	types := map[string]string{
		"0": "text-delta", "g": "reasoning-delta", "3": "error", "9": "tool-input-available", "a": "tool-output-available",
		"b": "tool-input-start", "c": "tool-input-delta", "f": "start-step", "e": "finish-step", "d": "finish",
	}
	for line := range strings.Lines(body) {
		code, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		if len(code) != 1 || !json.Valid([]byte(value)) {
			return chunks, false
		}
		var old struct {
			ToolCallID, ToolName, FinishReason string
			Args, Result                       json.RawMessage
		}
		var text string
		_, _ = json.Unmarshal([]byte(value), &old), json.Unmarshal([]byte(value), &text) // it is one or the other
		c := chunk{
			Type: types[code], Delta: text, raw: value,
			ToolCallID: old.ToolCallID, ToolName: old.ToolName, FinishReason: old.FinishReason, Input: old.Args, Output: old.Result,
		}
		if c.Type == "error" {
			c.ErrorText = text
		}
		chunks = append(chunks, c)
	}
	return chunks, true
}
