// Package openai has the model.Providers for OpenAI's two APIs: Responses, and
// Chat Completions, which local servers and routers speak too.
package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/record"
)

// BaseURL is OpenAI's own.
const BaseURL = "https://api.openai.com/v1"

// Usage is as either API reports it.
type Usage struct {
	Input         int64      `json:"input_tokens"`
	Output        int64      `json:"output_tokens"`
	InputDetails  cacheUsage `json:"input_tokens_details"`
	Prompt        int64      `json:"prompt_tokens"`
	Completion    int64      `json:"completion_tokens"`
	PromptDetails cacheUsage `json:"prompt_tokens_details"`
	Total         int64      `json:"total_tokens"`
}

type cacheUsage struct {
	Read  int64 `json:"cached_tokens"`
	Write int64 `json:"cache_write_tokens"`
}

// Classes converts to record.Usage. OpenAI counts cached tokens as a part of the input, and record.Usage does not.
func (u Usage) Classes() record.Usage {
	read, write := u.InputDetails.Read+u.PromptDetails.Read, u.InputDetails.Write+u.PromptDetails.Write
	input, output := cmp.Or(u.Input, u.Prompt), cmp.Or(u.Output, u.Completion)
	if u.Prompt > 0 && u.Completion >= 0 {
		output = max(output, u.Total-u.Prompt) // Gemini counts thinking, which is paid for as output, only in the total
	}
	return record.Usage{Input: max(0, input-read-write), Output: output, CacheRead: read, CacheWrite: write}
}

// arguments returns a call's arguments as JSON. If the model wrote invalid JSON, that becomes a JSON string,
// which every tool refuses with a message that the model is shown.
func arguments(written string) json.RawMessage {
	switch {
	case strings.TrimSpace(written) == "":
		return json.RawMessage("{}")
	case json.Valid([]byte(written)):
		return json.RawMessage(written)
	}
	quoted, _ := json.Marshal(written)
	return quoted
}

// Output is a result's text. Neither API has a flag for an error, or takes an empty result.
func Output(r model.Result) string {
	if r.IsError {
		return "Error: " + r.Text
	}
	return cmp.Or(r.Text, "(no output)")
}

// Filtered returns the category if a reason for stopping says that a safety filter stopped the reply.
// Gemini adds its own category, as in "content_filter: PROHIBITED_CONTENT".
func Filtered(reason string) string {
	category, filtered := strings.CutPrefix(reason, "content_filter")
	if !filtered {
		return ""
	}
	return cmp.Or(strings.Trim(category, ": "), reason)
}
