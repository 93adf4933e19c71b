package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// reply is what an app said to one message.
type reply struct {
	remarks  []string // what it said before its last tool call
	answer   string
	thinking string
	stop     record.Stop
	told     []any // all else in it: a *record.Reported for each tool call, and whatever a client might show

	id, model string
	usage     record.Usage
	parts     []part // for the AI SDK's next request
}

// text is all that the user was told.
func (r *reply) text() (text string) {
	for _, said := range append(r.remarks, r.answer) {
		text = model.Paragraphs(text, said)
	}
	return text
}

// call notes a tool call. What was said before it is not the answer, unless nothing is said after.
func (r *reply) call(tool string) *record.Reported {
	if strings.TrimSpace(r.answer) != "" {
		r.remarks, r.answer = append(r.remarks, r.answer), ""
	}
	call := &record.Reported{Tool: tool}
	r.told = append(r.told, call)
	return call
}

// finish takes the reason for which the model stopped, in the words of any protocol.
func (r *reply) finish(reason string) error {
	switch strings.ReplaceAll(reason, "_", "-") {
	case "length":
		r.stop = record.OutOfTokens
	case "content-filter":
		return errors.New("its model's safety filter stopped the reply")
	case "error":
		return errors.New("its reply finished with an error")
	}
	return nil
}

func (r *reply) record(transcript *record.Transcript, took time.Duration) {
	for _, told := range r.told {
		transcript.Add(record.Report(told))
	}
	transcript.Add(record.Step{Turn: &record.Turn{
		Model: r.model, Text: r.text(), Thinking: r.thinking, Usage: r.usage, Requests: 1, DurationMS: took.Milliseconds(),
	}})
}

// errShape means that a reply is not of the protocol at all.
var errShape = errors.New("another shape")

var errCutOff = errors.New("its stream ended before its reply did")

// read fills r from a reply's body.
func (r *reply) read(settings *eval.App, contentType, body string) (err error) {
	expected := ""
	switch settings.Protocol {
	case eval.AISDK:
		expected = `the AI SDK's UI message stream, such as data: {"type":"text-delta","id":"0","delta":"Hello"}`
		err = r.readAISDK(body)
	case eval.OpenAI:
		expected = `a chat completion or a stream of its chunks, such as {"choices":[{"message":{"content":"Hello"}}]}`
		err = r.readOpenAI(body)
	default:
		if expected, err = "plain text, since app.answer is not set", r.readCustom(settings, contentType, body); settings.Answer != "" {
			expected = "JSON with text at " + settings.Answer
		}
		if settings.Event != "" {
			expected += ", in events named " + settings.Event
		}
	}
	if r.answer == "" {
		r.answer, r.remarks = r.text(), nil
	}
	if errors.Is(err, errShape) {
		return fmt.Errorf("its reply is not what protocol: %s expects.\n  expected: %s\n  got (%s): %s", settings.Protocol, expected,
			cmp.Or(contentType, "no content type"), cmp.Or(table.Cut(strings.TrimSpace(body), 600), "nothing"))
	}
	return err
}

// event is a server-sent event.
type event struct{ name, data string }

// done is the data of the event that ends many streams.
const done = "[DONE]"

// events reads a stream of server-sent events. It returns nil for a body of another kind.
func events(body string) (all []event) {
	var name string
	var data []string
	for line := range strings.Lines(strings.TrimPrefix(body, "\ufeff") + "\n\n") {
		line = strings.TrimRight(line, "\r\n")
		field, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimPrefix(value, " "); {
		case line == "":
			if data != nil {
				all = append(all, event{name, strings.Join(data, "\n")})
			}
			name, data = "", nil
		case field == "event":
			name = value
		case field == "data":
			data = append(data, value)
		case field != "" && field != "id" && field != "retry":
			return nil
		}
	}
	return all
}

// asJSON returns text as it is if it is JSON, and otherwise as a string.
func asJSON(text string) json.RawMessage {
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := table.Marshal(text)
	return quoted
}
