package strict

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"pgtrial/internal/base/textfile"
)

func parseJSON(file, source string) (*node, error) {
	if strings.TrimSpace(source) == "" {
		return &node{line: 1}, nil
	}
	// The token reader's offsets for syntax errors are unreliable; these are not.
	if err := json.Unmarshal([]byte(source), new(json.RawMessage)); err != nil {
		line := 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line = textfile.Line(source, int(syntax.Offset)-1)
		}
		return nil, Errorf(file, line, "not valid JSON: %v", err)
	}
	r := jsonReader{file: file, source: source, dec: json.NewDecoder(strings.NewReader(source)), line: 1}
	r.dec.UseNumber()
	return r.value(0)
}

type jsonReader struct {
	file, source string
	dec          *json.Decoder
	offset, line int // the end of the last token
}

func (r *jsonReader) token() (json.Token, error) {
	tok, err := r.dec.Token()
	if err != nil {
		return nil, Errorf(r.file, r.line, "not valid JSON: %v", err)
	}
	end := int(r.dec.InputOffset())
	r.line += strings.Count(r.source[r.offset:end], "\n")
	r.offset = end
	return tok, nil
}

func (r *jsonReader) value(depth int) (*node, error) {
	if depth > maxDepth {
		return nil, Errorf(r.file, r.line, "nested more than %d deep", maxDepth)
	}
	tok, err := r.token()
	if err != nil {
		return nil, err
	}
	n := &node{line: r.line, text: fmt.Sprint(tok)}
	switch tok := tok.(type) {
	case string:
		n.kind = text
	case json.Number:
		n.kind = number
	case bool:
		n.kind = boolean
	case json.Delim:
		n.kind = list
		if tok == '{' {
			n.kind = mapping
		}
		return n, r.members(n, depth)
	}
	return n, nil
}

func (r *jsonReader) members(n *node, depth int) error {
	for r.dec.More() {
		member, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		if n.kind == list {
			n.items = append(n.items, member)
			continue
		}
		value, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		n.fields = append(n.fields, field{key: member.text, line: member.line, value: value})
	}
	_, err := r.token()
	return err
}
