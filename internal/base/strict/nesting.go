package strict

import (
	"errors"
	"io"

	"github.com/goccy/go-yaml/scanner"
	"github.com/goccy/go-yaml/token"
)

// tokenize refuses YAML that nests too deeply before the parser sees it. The parser gives each value
// a copy of all the keys that lead to it, so a small file can cost it gigabytes.
func tokenize(file, source string) (token.Tokens, error) {
	// The scanner makes all of its tokens at once, at hundreds of bytes each, so it is first shown the file's beginning.
	for size := 256 << 10; size < len(source)/2; size *= 2 {
		if _, err := scan(file, source, size); err != nil {
			return nil, err
		}
	}
	return scan(file, source, len(source))
}

// scan reads the first size bytes of source.
func scan(file, source string, size int) (token.Tokens, error) {
	var s scanner.Scanner
	var tokens token.Tokens
	open, budget := nesting{{}}, 100<<20+20*len(source)
	for s.Init(source[:size]); ; {
		batch, err := s.Scan() // any other error is also an invalid token, which the parser reports
		if errors.Is(err, io.EOF) {
			return tokens, nil
		}
		for _, t := range batch {
			if t.Type == token.InvalidType && size < len(source) { // a string that goes on past size
				return nil, nil
			}
			tokens.Add(t)
			open.take(t)
			// A list within a key is two levels here, and the exact limit is applied to what is parsed.
			if len(open) > 3*maxDepth {
				return nil, Errorf(file, t.Position.Line, "nested more than %d deep", maxDepth)
			}
			if budget -= open.top().path; budget < 0 {
				return nil, Errorf(file, t.Position.Line, "the keys that lead here are too long for so many values")
			}
		}
	}
}

// nesting is the collections that are open, from the file itself inwards.
type nesting []level

type level struct {
	opener token.Type
	column int // 0 for the file and for a bracket, which no change of indentation closes
	path   int // the length of the keys that lead into it
}

func (n nesting) top() level { return n[len(n)-1] }

func (n *nesting) take(t *token.Token) {
	push := func(column, key int) { *n = append(*n, level{t.Type, column, n.top().path + key + 4}) }
	closeFrom := func(column int) {
		// A key's list can stand in the key's own column.
		for n.top().column > column || n.top().column == column && (t.Type != token.SequenceEntryType || n.top().opener == t.Type) {
			*n = (*n)[:len(*n)-1]
		}
	}
	switch t.Type {
	case token.SequenceEntryType, token.MappingKeyType:
		closeFrom(max(1, t.Position.Column))
		push(max(1, t.Position.Column), 0)
	case token.MappingValueType:
		key := t
		if t.Prev != nil && t.Prev.Position.Line == t.Position.Line {
			key = t.Prev
		}
		closeFrom(max(1, key.Position.Column))
		push(max(1, key.Position.Column), len(key.Value))
	case token.TagType: // a run of them nests
		push(max(1, t.Position.Column), 0)
	case token.SequenceStartType, token.MappingStartType:
		push(0, 0)
	case token.CollectEntryType:
		closeFrom(1)
	case token.SequenceEndType, token.MappingEndType:
		if closeFrom(1); len(*n) > 1 {
			*n = (*n)[:len(*n)-1]
		}
	}
}
