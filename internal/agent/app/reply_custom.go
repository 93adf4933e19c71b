package app

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/eval"
	"pgtrial/internal/record/table"
)

// readCustom reads plain text, one JSON value, lines of JSON or server-sent events. The answers in a stream are joined.
func (r *reply) readCustom(settings *eval.App, contentType, body string) error {
	stream := events(body)
	switch isEvents := strings.Contains(contentType, "event-stream"); {
	case settings.Answer+settings.Event == "" && (!isEvents || stream == nil):
		// A sign-in page, or JSON with its escapes, would be scored as if the app had said it.
		if strings.Contains(contentType, "html") && strings.HasPrefix(strings.TrimSpace(body), "<") || isStructure(body) {
			return errShape
		} else if json.Unmarshal([]byte(body), &r.answer) != nil || !strings.Contains(contentType, "json") {
			r.answer = body
		}
		return nil
	case stream == nil && json.Valid([]byte(body)):
		stream = []event{{data: body}}
	case stream == nil:
		for line := range strings.Lines(body) {
			stream = append(stream, event{data: strings.TrimSpace(line)})
		}
	}
	found := false
	for _, e := range stream {
		var value any
		decoder := json.NewDecoder(strings.NewReader(e.data))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // what is not JSON has nothing at any path
		kind, _ := take(value, []string{"type"}, false)
		text, has := e.data, !isStructure(e.data)
		if settings.Answer != "" {
			text, has = take(value, strings.Split(settings.Answer, "."), true)
		}
		switch {
		case e.data == done || e.data == "" && settings.Answer != "":
		case e.name == "error" || kind == "error":
			return fmt.Errorf("its stream reports an error: %s", table.Cut(e.data, 1000))
		case !has || settings.Event != "" && !slices.Contains([]string{e.name, kind}, settings.Event):
			r.told = append(r.told, asJSON(e.data))
		default:
			r.answer, found = r.answer+text, true
			// What comes with the answer is searched too. In a stream most events have the same.
			if rest, _ := table.Marshal(value); settings.Answer != "" && !slices.ContainsFunc(r.told, func(told any) bool {
				earlier, _ := told.(json.RawMessage)
				return string(earlier) == string(rest)
			}) {
				r.told = append(r.told, rest)
			}
		}
	}
	if !found {
		return errShape
	}
	return nil
}

func isStructure(text string) bool {
	text = strings.TrimSpace(text)
	return strings.IndexAny(text, "{[") == 0 && json.Valid([]byte(text))
}

// take returns the text at a path of keys and indexes, of which -1 is the last. With remove, it is taken out of its object.
func take(value any, path []string, remove bool) (text string, ok bool) {
	for i, step := range path {
		switch v := value.(type) {
		case map[string]any:
			if value = v[step]; remove && i == len(path)-1 {
				delete(v, step)
			}
		case []any:
			index, err := strconv.Atoi(step)
			if index < 0 {
				index += len(v)
			}
			if err != nil || index < 0 || index >= len(v) {
				return "", false
			}
			value = v[index]
		default:
			return "", false
		}
	}
	text, ok = value.(string)
	return text, ok
}
