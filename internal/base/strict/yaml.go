package strict

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

func parseYAML(file, source string) (*node, error) {
	tokens, err := tokenize(file, source)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
			hint := ""
			if at := strings.IndexRune(source, '\u00a0'); at >= 0 {
				hint = fmt.Sprintf("; line %d has a no-break space, which YAML does not take for a space", strings.Count(source[:at], "\n")+1)
			}
			return nil, Errorf(file, e.GetToken().Position.Line, "not valid YAML: %s%s", e.GetMessage(), hint)
		}
		return nil, Errorf(file, 1, "not valid YAML: %v", err)
	}
	r := yamlReader{file: file, anchors: map[string]*node{}}
	root := &node{line: 1}
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.kind != null {
			return nil, Errorf(file, doc.Body.GetToken().Position.Line, "a second YAML document starts here; the file must hold one")
		}
		if root, err = r.value(doc.Body, 0); err != nil {
			return nil, err
		}
	}
	return root, nil
}

type yamlReader struct {
	file    string
	anchors map[string]*node
}

func (r *yamlReader) value(from ast.Node, depth int) (*node, error) {
	n := &node{line: from.GetToken().Position.Line, text: from.GetToken().Value}
	if depth > maxDepth {
		return nil, Errorf(r.file, n.line, "nested more than %d deep", maxDepth)
	}
	switch from := from.(type) {
	case *ast.NullNode:
	case *ast.StringNode:
		n.kind, n.text = text, from.Value
	case *ast.LiteralNode:
		n.kind, n.text = text, from.Value.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.InfinityNode, *ast.NanNode:
		n.kind = number
	case *ast.BoolNode:
		n.kind = boolean
	case *ast.AnchorNode:
		anchored, err := r.value(from.Value, depth)
		r.anchors[from.Name.GetToken().Value] = anchored
		return anchored, err
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if anchored, ok := r.anchors[name]; ok {
			return anchored, nil
		}
		return nil, Errorf(r.file, n.line, "no anchor is named %q; quote text that starts with *", name)
	case *ast.SequenceNode:
		n.kind = list
		for _, v := range from.Values {
			item, err := r.value(v, depth+1)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
	case *ast.MappingNode:
		return n, r.pairs(n, from.Values, depth)
	case *ast.MappingValueNode:
		return n, r.pairs(n, []*ast.MappingValueNode{from}, depth)
	default:
		return nil, Errorf(r.file, n.line, "%q is YAML syntax that is not supported here; quote it if it is text", n.text)
	}
	return n, nil
}

func (r *yamlReader) pairs(n *node, pairs []*ast.MappingValueNode, depth int) error {
	n.kind = mapping
	var merged []field
	for _, pair := range pairs {
		value, err := r.value(pair.Value, depth+1)
		if err != nil {
			return err
		}
		if pair.Key.IsMergeKey() {
			sources := value.items
			if value.kind != list {
				sources = []*node{value}
			}
			for _, source := range sources {
				if source.kind != mapping {
					return Errorf(r.file, source.line, "<< needs a set of keys, not %s", source.describe())
				}
				merged = append(merged, source.fields...)
			}
			continue
		}
		key, err := r.value(pair.Key, depth+1)
		if err != nil {
			return err
		}
		n.fields = append(n.fields, field{key: key.text, line: key.line, value: value})
	}
	for _, m := range merged {
		if !slices.ContainsFunc(n.fields, func(f field) bool { return f.key == m.key }) {
			n.fields = append(n.fields, m)
		}
	}
	return nil
}
