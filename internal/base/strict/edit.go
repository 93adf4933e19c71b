package strict

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Set returns a YAML file's text with value under a path of keys, and all else as it was written. The value is encoded
// by its json tags, and replaces any that is there. The source's lines must end in "\n".
//
// The result is read back. If it means anything but the source with that one change, as it may where there are
// aliases, Set returns an error that has the text to add by hand.
func Set(file, source string, path []string, value any) (string, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	leaf, err := parseJSON(file, string(encoded))
	if err != nil {
		return "", err
	}
	var want, got, plain any
	if err := Decode(file, source, &want); err != nil {
		return "", err
	}
	if err := Decode("value.json", string(encoded), &plain); err != nil {
		return "", err
	}
	root, err := parseYAML(file, source)
	if err != nil {
		return "", err
	}
	edited, ok := editor(source).set(root, path, leaf)
	if !ok || Decode(file, edited, &got) != nil || !reflect.DeepEqual(got, with(want, path, plain)) {
		return "", fmt.Errorf("%s is written in a way that cannot be edited safely, as with an alias; add this yourself:\n%s",
			file, strings.TrimSuffix(blockEntry(nest(path, leaf), "", "  "), "\n"))
	}
	return edited, nil
}

// with returns a decoded file with value under path.
func with(file any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	keys, ok := file.(map[string]any)
	if !ok {
		keys = map[string]any{}
	}
	keys[path[0]] = with(keys[path[0]], path[1:], value)
	return keys
}

// nest returns the entry that holds leaf under path.
func nest(path []string, leaf *node) field {
	if len(path) > 1 {
		leaf = &node{kind: mapping, fields: []field{nest(path[1:], leaf)}}
	}
	return field{key: path[0], value: leaf}
}

// editor is a file's text. The parser gives it the keys and their lines. It finds the offsets itself, because the parser's
// columns are wrong after some comments and quotes.
type editor string

var (
	// preamble matches what can come before the first value: comments, directives and the start of the document.
	preamble    = regexp.MustCompile(`\A(?:\s|#.*|%.*|---(?:\s|\z))*`)
	documentEnd = regexp.MustCompile(`(?m)^(?:\.\.\.|---)(?:\s|\z)`)
	// keyAndColon is for a key at the start of the text, and its value's anchor if it has one.
	keyAndColon = regexp.MustCompile(`\A\s*(?:"(?:[^"\\]|\\.)*"\s*:|'(?:[^']|'')*'\s*:|.*?:(?:[ \t]+|(?m:$)))(?:[ \t]*&\S+)?`)
	blank       = regexp.MustCompile(`\A(?:\s|#.*)*`)
	quoted      = regexp.MustCompile(`\A(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	nullWord    = regexp.MustCompile(`\A[ \t]*(?:~|null|Null|NULL)`)
)

// after returns the offset after what pattern matches at an offset, or that offset.
func (e editor) after(pattern *regexp.Regexp, at int) int {
	return at + len(pattern.FindString(string(e[at:])))
}

func (e editor) splice(from, to int, text string) string {
	return string(e[:from]) + text + string(e[to:])
}

func (e editor) opensFlow(at int) bool { return strings.HasPrefix(string(e[at:]), "{") }

func (e editor) lineStart(line int) (at int) {
	for text := range strings.Lines(string(e)) {
		if line--; line <= 0 {
			break
		}
		at += len(text)
	}
	return at
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " "))] }

func (e editor) set(root *node, path []string, leaf *node) (string, bool) {
	start := e.after(preamble, 0)
	if e.opensFlow(start) {
		return e.setInFlow(root, start, path, leaf)
	}
	if e != "" && !strings.HasSuffix(string(e), "\n") {
		e += "\n"
		start = e.after(preamble, 0)
	}
	end := len(e)
	if at := documentEnd.FindStringIndex(string(e[start:])); at != nil {
		end = start + at[0]
	}
	if root.kind == null {
		rest := editor(e.splice(start, e.after(nullWord, start), ""))
		end -= len(e) - len(rest)
		return rest.splice(end, end, blockEntry(nest(path, leaf), "", "  ")), true
	}
	return e.setInBlock(root, end, "", path, leaf)
}

// setInBlock edits a mapping that has a key on each line, and that ends by the offset end. outer is its own key's indent.
func (e editor) setInBlock(m *node, end int, outer string, path []string, leaf *node) (string, bool) {
	if len(m.fields) == 0 {
		return "", false
	}
	indent := indentOf(string(e[e.lineStart(m.fields[0].line):]))
	step := strings.Repeat(" ", max(2, len(indent)-len(outer)))
	i := slices.IndexFunc(m.fields, func(f field) bool { return f.key == path[0] })
	if i < 0 {
		if indent != "" { // at the top, a new section goes below the file's closing comments
			end = e.entryEnd(0, end, outer)
		}
		return e.splice(end, end, blockEntry(nest(path, leaf), indent, step)), true
	}
	f, start := m.fields[i], e.lineStart(m.fields[i].line)
	if i+1 < len(m.fields) {
		end = e.lineStart(m.fields[i+1].line)
	}
	colon := e.after(keyAndColon, start)
	if colon == start || colon > end {
		return "", false
	}
	switch value := e.after(blank, colon); {
	case len(path) == 1:
		return e.splice(start, e.entryEnd(start, end, indent), blockEntry(nest(path, leaf), indent, step)), true
	case f.value.kind == null:
		end = e.entryEnd(start, end, indent)
		added := editor(e.splice(end, end, blockEntry(nest(path[1:], leaf), indent+step, step)))
		if word := e.after(nullWord, colon); word > colon {
			return added.splice(len(strings.TrimRight(string(e[:colon]), " \t")), word, ""), true
		}
		return string(added), true
	case e.opensFlow(value):
		return e.setInFlow(f.value, value, path[1:], leaf)
	}
	return e.setInBlock(f.value, end, indent, path[1:], leaf)
}

// entryEnd returns where an entry between two offsets ends, without the blank lines after it and the comments that are
// indented no further than its key. Those are about what follows.
func (e editor) entryEnd(start, end int, indent string) int {
	for _, line := range slices.Backward(slices.Collect(strings.Lines(string(e[start:end])))) {
		if text := strings.TrimSpace(line); text != "" && (text[0] != '#' || len(indentOf(line)) > len(indent)) {
			break
		}
		end -= len(line)
	}
	return end
}

// setInFlow edits a mapping in braces, the first of which is at the offset open.
func (e editor) setInFlow(m *node, open int, path []string, leaf *node) (string, bool) {
	entries := e.flowEntries(open)
	if len(entries) != len(m.fields) {
		return "", false
	}
	i := slices.IndexFunc(m.fields, func(f field) bool { return f.key == path[0] })
	switch added := flowEntry(nest(path, leaf)); {
	case len(entries) == 0:
		return e.splice(open+1, open+1, added), true
	case i < 0:
		return e.splice(entries[len(entries)-1][1], entries[len(entries)-1][1], ", "+added), true
	case len(path) == 1 || m.fields[i].value.kind == null:
		return e.splice(entries[i][0], entries[i][1], added), true
	}
	value := e.after(blank, e.after(keyAndColon, entries[i][0]))
	if !e.opensFlow(value) {
		return "", false
	}
	return e.setInFlow(m.fields[i].value, value, path[1:], leaf)
}

// flowEntries returns where each entry between a pair of braces starts and ends, without the comments around it.
func (e editor) flowEntries(open int) (entries [][2]int) {
	depth, within, previous := 0, false, byte('{')
	for at := open + 1; at < len(e); {
		c, next := e[at], at+1
		switch {
		case c == ' ' || c == '\t' || c == '\n':
			at = e.after(blank, at)
			continue
		case depth == 0 && c == '}':
			return entries
		case depth == 0 && c == ',':
			at, within, previous = next, false, c
			continue
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case strings.IndexByte("{[,:", previous) >= 0: // elsewhere a quote is part of the text, as in it's
			next = max(next, e.after(quoted, at))
		}
		if !within {
			entries, within = append(entries, [2]int{at}), true
		}
		entries[len(entries)-1][1], at, previous = next, next, c
	}
	return entries
}
