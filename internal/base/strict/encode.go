package strict

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// Text goes without quotes only if every reader of YAML takes it for that text.
	plainInBlock = regexp.MustCompile(`^[\pL_](?:[ :]?[\pL\d_.,/()'=@-])*$`)
	plainInFlow  = regexp.MustCompile(`^[\pL_](?: ?[\pL\d_./()=@-])*$`)
	keyword      = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off|y|n)$`)
)

func scalar(s string, plain *regexp.Regexp) string {
	if plain.MatchString(s) && !keyword.MatchString(s) {
		return s
	}
	return strconv.Quote(s) // YAML has all of Go's escapes
}

// blockEntry writes a key and its value as lines. A list of scalars goes on one line if it is short, as does each item of a list.
func blockEntry(f field, indent, step string) string {
	const longestLine = 100
	head, v := indent+scalar(f.key, plainInBlock)+":", f.value
	var lines strings.Builder
	switch {
	case v.kind == text:
		return head + " " + scalar(v.text, plainInBlock) + "\n"
	case len(v.fields) > 0:
		for _, inner := range v.fields {
			lines.WriteString(blockEntry(inner, indent+step, step))
		}
	case len(v.items) > 0 && (v.items[0].kind >= list || len(head+flow(v)) > longestLine):
		for _, item := range v.items {
			lines.WriteString(indent + step + "- " + flow(item) + "\n")
		}
	default:
		return head + " " + flow(v) + "\n"
	}
	return head + "\n" + lines.String()
}

func flowEntry(f field) string { return scalar(f.key, plainInFlow) + ": " + flow(f.value) }

func flow(n *node) string {
	var parts []string
	switch n.kind {
	case null:
		return "null"
	case text:
		return scalar(n.text, plainInFlow)
	case list:
		for _, item := range n.items {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case mapping:
		for _, f := range n.fields {
			parts = append(parts, flowEntry(f))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return n.text
}
