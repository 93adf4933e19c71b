// Package scaffold writes a project's first suite from its schema and its data, with no
// model: tasks for an agent, the rows that they need, and the access matrix as an eval.
package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/record/table"
)

// The files are for people to read and edit, so they are laid out here and not by an encoder.

var (
	plainScalar = regexp.MustCompile(`^[A-Za-z_$][\w.$@/-]*(?: [\w.$@/-]+)*$`)
	notText     = regexp.MustCompile(`(?i)^(?:true|false|null|yes|no|on|off|y|n)$`)
)

// flow writes a value on one line.
func flow(value any) string {
	var items []string
	switch v := value.(type) {
	case string:
		if plainScalar.MatchString(v) && !notText.MatchString(v) {
			return v
		}
	case []string:
		if len(v) == 1 {
			return flow(v[0])
		}
		for _, item := range v {
			items = append(items, flow(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, flow(key)+": "+flow(v[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	text, _ := table.Marshal(value) // JSON is YAML
	return string(text)
}

type document struct{ strings.Builder }

func (d *document) line(format string, args ...any) { fmt.Fprintf(d, format+"\n", args...) }

// comment keeps text to its line.
func comment(text string) string { return "# " + strings.Join(strings.Fields(text), " ") }

var notInID = regexp.MustCompile(`[^a-z0-9]+`)

// slug is a name as a part of an id.
func slug(name string) string {
	return cmp.Or(strings.Trim(notInID.ReplaceAllString(strings.ToLower(name), "-"), "-"), "unnamed")
}

// unique adds a number to a name that is taken, and takes it.
func unique(taken map[string]bool, name, separator string) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprint(name, separator, n)
	}
	taken[free] = true
	return free
}
