// Package strict decodes the JSON and YAML files that users write into Go
// structs, and accepts nothing that it does not understand. Every error gives
// the file and the line, and an unknown key gives the nearest known one.
//
// Keys are the fields' json tags. A null leaves its field at the zero value.
package strict

import (
	"fmt"
	"path"
	"reflect"
	"strings"
)

// Lines is a field type that receives the position of its struct in the file:
// the line of each key that was given, and under "" the struct's own. Tag the
// field `json:"-"`.
type Lines map[string]int

// Of returns the line of key, or the struct's own if key was not given.
func (l Lines) Of(key string) int {
	if line, ok := l[key]; ok {
		return line
	}
	return l[""]
}

// Has reports whether key was given, even as null.
func (l Lines) Has(key string) bool {
	_, ok := l[key]
	return ok
}

// Error is a mistake at a place in a file.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

// Errorf returns an *Error.
func Errorf(file string, line int, format string, args ...any) error {
	return &Error{File: file, Line: line, Message: fmt.Sprintf(format, args...)}
}

// Decode reads text into the value that into points to: as JSON if file ends
// in .json, and otherwise as YAML.
func Decode(file, text string, into any) error {
	parse := parseYAML
	if strings.EqualFold(path.Ext(file), ".json") {
		parse = parseJSON
	}
	root, err := parse(file, text)
	if err != nil {
		return err
	}
	// YAML aliases can make a small file stand for an enormous value.
	d := decoder{file: file, budget: 100_000 + 20*len(text)}
	return d.value(root, reflect.ValueOf(into).Elem(), "the file")
}

// maxDepth bounds the nesting of either format.
const maxDepth = 100

type kind int

const (
	null kind = iota
	text
	number
	boolean
	list
	mapping
)

// node is a value in either format, with its line.
type node struct {
	kind   kind
	line   int
	text   string // a scalar as it was written, less quoting
	items  []*node
	fields []field
}

type field struct {
	key   string
	line  int
	value *node
}

func (n *node) describe() string {
	switch n.kind {
	case list:
		return "a list"
	case mapping:
		return "a set of keys"
	case null:
		return "null"
	default:
		return fmt.Sprintf("%.60q", n.text)
	}
}
