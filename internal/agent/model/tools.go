package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Toolset adapts tools to what every model's API accepts. MCP allows more than they do, such as a dot
// in a name or anyOf at the top of a schema, and one such tool would make the API refuse every request.
type Toolset struct {
	Tools []Tool

	names     map[string]string            // a tool's own name, by the one that the model is shown
	arguments map[string]map[string]string // the same for each tool's arguments, where any differs
}

var (
	notInToolName     = regexp.MustCompile(`[^\w-]|^[\d-]`)
	notInArgumentName = regexp.MustCompile(`[^\w.-]`)
)

// NewToolset adapts tools. It does not change one that the APIs already accept.
func NewToolset(tools []Tool) Toolset {
	var own []string
	for _, t := range tools {
		own = append(own, t.Name)
	}
	shown := rename(own, notInToolName)
	set := Toolset{names: map[string]string{}, arguments: map[string]map[string]string{}}
	for _, t := range tools {
		name := shown[t.Name]
		schema, rules := flatten(t.Schema)
		if set.names[name] = t.Name; len(rules) > 0 {
			text, _ := json.Marshal(rules)
			t.Description = Paragraphs(t.Description, "The arguments must also meet this JSON Schema: "+string(text))
		}
		set.arguments[name] = renameArguments(schema)
		set.Tools = append(set.Tools, Tool{Name: name, Description: t.Description, Schema: withItems(schema).(map[string]any)})
	}
	return set
}

// Own translates a model's call back to the tool's original name and argument names.
func (s Toolset) Own(call Call) Call {
	var args map[string]json.RawMessage
	if own := s.arguments[call.Name]; len(own) > 0 && json.Unmarshal(call.Args, &args) == nil {
		renamed := map[string]json.RawMessage{}
		for name, value := range args {
			renamed[cmp.Or(own[name], name)] = value
		}
		call.Args, _ = json.Marshal(renamed)
	}
	call.Name = cmp.Or(s.names[call.Name], call.Name)
	return call
}

// rename maps each name to a unique one of at most 64 characters, in which nothing matches forbidden.
func rename(names []string, forbidden *regexp.Regexp) map[string]string {
	const longest = 64
	shown, taken := map[string]string{}, map[string]bool{}
	for _, name := range names {
		if name != "" && len(name) <= longest && !forbidden.MatchString(name) {
			shown[name], taken[name] = name, true
		}
	}
	for _, name := range names {
		plain := cmp.Or(forbidden.ReplaceAllString(name, "_"), "_")
		for n, suffix := 2, ""; shown[name] == ""; n, suffix = n+1, fmt.Sprintf("_%d", n) {
			if candidate := plain[:min(len(plain), longest-len(suffix))] + suffix; !taken[candidate] {
				shown[name], taken[candidate] = candidate, true
			}
		}
	}
	return shown
}

// renameArguments changes a schema that flatten made. It returns the arguments' own names, by their new ones.
func renameArguments(schema map[string]any) map[string]string {
	properties := schema["properties"].(map[string]any)
	shown, own := rename(slices.Sorted(maps.Keys(properties)), notInArgumentName), map[string]string{}
	for name, to := range shown {
		if to != name {
			properties[to], own[to] = properties[name], name
			delete(properties, name)
		}
	}
	required := list(schema["required"])
	for i, name := range required {
		if name, ok := name.(string); ok {
			required[i] = cmp.Or(shown[name], name)
		}
	}
	return own
}

// flatten returns a copy of a schema that is a plain object with the properties of all its branches, and the rules
// that this leaves out. The tool's server still checks the arguments against the whole.
func flatten(schema map[string]any) (flat, rules map[string]any) {
	flat, rules = map[string]any{}, map[string]any{}
	maps.Copy(flat, schema)
	for _, key := range []string{"oneOf", "anyOf", "allOf", "not", "enum", "$ref"} {
		if rule, ok := flat[key]; ok {
			rules[key] = rule
			delete(flat, key)
		}
	}
	choices, seen := map[string][]any{}, map[string]bool{}
	var required []any
	var gather func(part map[string]any, always bool)
	gather = func(part map[string]any, always bool) {
		properties, _ := part["properties"].(map[string]any)
		for name, property := range properties {
			if text, _ := json.Marshal(property); !seen[name+string(text)] {
				choices[name], seen[name+string(text)] = append(choices[name], property), true
			}
		}
		for _, name := range list(part["required"]) {
			if name, ok := name.(string); ok && always && !slices.Contains(required, any(name)) {
				required = append(required, name)
			}
		}
		if ref, ok := part["$ref"].(string); ok && !seen[ref] {
			seen[ref] = true
			gather(resolve(schema, ref), always)
		}
		for _, key := range []string{"allOf", "anyOf", "oneOf"} {
			for _, branch := range list(part[key]) {
				branch, _ := branch.(map[string]any)
				gather(branch, always && key == "allOf")
			}
		}
	}
	gather(schema, true)

	properties := map[string]any{}
	for name, kinds := range choices {
		if properties[name] = kinds[0]; len(kinds) > 1 {
			properties[name] = map[string]any{"anyOf": kinds}
		}
	}
	if flat["type"], flat["properties"] = "object", properties; required != nil {
		flat["required"] = required
	}
	return flat, rules
}

// resolve follows a reference within the schema, such as "#/$defs/order".
func resolve(schema map[string]any, ref string) map[string]any {
	for _, key := range strings.Split(ref, "/")[1:] {
		schema, _ = schema[key].(map[string]any)
	}
	return schema
}

// withItems returns a copy in which every array says what its items are, which OpenAI and Gemini require.
func withItems(value any) any {
	switch value := value.(type) {
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = withItems(item)
		}
		return copied
	case map[string]any:
		copied := map[string]any{}
		for key, item := range value {
			copied[key] = withItems(item)
		}
		if isArray := value["type"] == "array" || slices.Contains(list(value["type"]), any("array")); isArray && value["items"] == nil {
			copied["items"] = map[string]any{}
		}
		return copied
	}
	return value
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}
