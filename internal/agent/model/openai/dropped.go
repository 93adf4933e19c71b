package openai

import (
	"encoding/json"
	"errors"
	"strings"

	"pgtrial/internal/agent/model/retry"
)

// ErrDropped means that Ollama showed its model only a part of the conversation.
var ErrDropped error = retry.Final{Err: errors.New(
	"the conversation did not fit Ollama's context, so it dropped the oldest messages. " +
		"Start Ollama with OLLAMA_CONTEXT_LENGTH=64000 or more")}

// Prompt is the size of a Chat Completions request. Through that API Ollama drops messages silently,
// so the only sign is a token count that is too small for what was sent.
type Prompt struct {
	bytes, tokens int64
	// followsCalls is set if it ends in tool results. After a user's message, a model's template may leave out earlier thinking.
	followsCalls bool
}

// Measure counts the bytes of a request that a model must be shown. It leaves out white space and the model's own replies.
func Measure(request []byte) (p Prompt) {
	var r struct {
		Tools    []struct{ Function struct{ Description string } }
		Messages []struct {
			Role    string
			Content any
		}
	}
	_ = json.Unmarshal(request, &r)
	count := func(text string) {
		for word := range strings.FieldsSeq(text) {
			p.bytes += int64(min(len(word), 32)) // a rule of dashes is a token or two
		}
	}
	for _, t := range r.Tools {
		count(t.Function.Description)
	}
	for _, m := range r.Messages {
		if text, ok := m.Content.(string); ok && m.Role != "assistant" {
			count(text)
		}
		p.followsCalls = m.Role == "tool"
	}
	return p
}

// Dropped reports whether the draft is from Ollama, and its token count shows that part of the prompt p was dropped.
// before is the conversation's previous prompt, or zero. It stores the count in p, which can then be the next call's before.
func (d *Draft) Dropped(p *Prompt, before Prompt) bool {
	if !d.ollama || d.usage == nil || d.usage.Prompt == 0 {
		return false
	}
	const mostBytesPerToken = 7 // about 4 is usual
	p.tokens = d.usage.Prompt
	grew := p.followsCalls && before.tokens > 0 && p.bytes > before.bytes
	return p.tokens < p.bytes/mostBytesPerToken || grew && p.tokens-before.tokens < (p.bytes-before.bytes)/mostBytesPerToken
}
