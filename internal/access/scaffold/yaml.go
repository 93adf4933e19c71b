// Package scaffold writes a project's first suite from its schema and its data, without a model:
// tasks for an agent, the rows that they need, and the access matrix as an eval.
package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/wording"
)

// document is a YAML file for people to read and edit. It is encoded one entry at a time,
// so that comments and blank lines can stand between the entries.
type document struct {
	strings.Builder
	indent string // of comments
}

// comment adds a line of comment for each of lines.
func (d *document) comment(lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(d, "%s# %s\n", d.indent, wording.OneLine(line))
	}
}

// section adds a blank line, and then a comment.
func (d *document) section(comment ...string) {
	d.WriteString("\n")
	d.comment(comment...)
}

// set adds a key with its value.
func (d *document) set(key string, value any) { d.add(map[string]any{key: value}) }

// item adds an item to a list.
func (d *document) item(value any) { d.add([]any{value}) }

// open adds a key whose value is all that is added until close.
func (d *document) open(key string) {
	d.WriteString(key + ":\n")
	d.indent = "  "
}

func (d *document) close() { d.indent = "" }

func (d *document) add(value any) {
	for line := range strings.Lines(string(encode(value))) {
		d.WriteString(d.indent + line)
	}
}

// Only simpleText may go without quotes. The encoder would also leave out the quotes of text that is then read back
// differently, such as "a[b", "? a" or a tab.
var simpleText = regexp.MustCompile(`^[\pL$_][\pL\d$_ .@/=*()-]*$`)

func encode(value any, options ...yaml.EncodeOption) []byte {
	text, err := yaml.MarshalWithOptions(value, append(options, yaml.CustomMarshaler(func(text string) ([]byte, error) {
		if !simpleText.MatchString(text) {
			return yaml.MarshalWithOptions(text, yaml.JSON())
		}
		return yaml.MarshalWithOptions(text, yaml.Flow(true))
	}))...)
	if err != nil {
		panic(err) // only this package's own types are encoded
	}
	return text
}

// inline is a value that is written on one line, without its empty fields.
type inline struct{ value any }

func (i inline) MarshalYAML() ([]byte, error) {
	oneOrList := []yaml.EncodeOption{yaml.CustomMarshaler(unbracketed[[]string]), yaml.CustomMarshaler(unbracketed[spec.Who])}
	return encode(i.value, append(oneOrList, yaml.Flow(true), yaml.OmitEmpty())...), nil
}

// unbracketed writes a list of one item as that item, as an eval's files allow.
func unbracketed[L ~[]string](list L) ([]byte, error) {
	if len(list) == 1 {
		return encode(list[0]), nil
	}
	return encode([]string(list), yaml.Flow(true)), nil
}

// pattern is a regular expression. It is written in single quotes, so that its backslashes are not doubled.
type pattern string

func (p pattern) MarshalYAML() ([]byte, error) {
	return []byte("'" + strings.ReplaceAll(string(p), "'", "''") + "'"), nil
}

var notInID = regexp.MustCompile(`[^a-z0-9]+`)

// slug returns a name as a part of an id.
func slug(name string) string {
	return cmp.Or(strings.Trim(notInID.ReplaceAllString(strings.ToLower(name), "-"), "-"), "unnamed")
}

// unique returns name, with a number if it is taken, and marks the result as taken.
func unique(taken map[string]bool, name, separator string) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprint(name, separator, n)
	}
	taken[free] = true
	return free
}
