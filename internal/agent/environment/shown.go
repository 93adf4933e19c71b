package environment

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/record/table"
)

// shown is all the text of an MCP tool's result. A client might show any of it to its model, so the agent
// is given all of it, and all of it is searched for leaks.
func shown(result *mcp.CallToolResult) string {
	var parts []string
	structured := result.StructuredContent
	repeated := structured == nil
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			var decoded any
			_ = json.Unmarshal([]byte(c.Text), &decoded)
			parts, repeated = append(parts, c.Text, metaWords(c.Meta)), repeated || reflect.DeepEqual(decoded, structured)
		case *mcp.ResourceLink:
			parts = append(parts, c.URI, c.Name, c.Title, c.Description, metaWords(c.Meta))
		case *mcp.EmbeddedResource:
			if r := c.Resource; r != nil {
				parts = append(parts, r.URI, r.Text, asText(r.Blob), metaWords(r.Meta))
			}
			parts = append(parts, metaWords(c.Meta))
		case *mcp.ImageContent: // an SVG image is text
			parts = append(parts, asText(c.Data), metaWords(c.Meta))
		case *mcp.AudioContent:
			parts = append(parts, metaWords(c.Meta))
		default:
			parts = append(parts, asJSON(c))
		}
	}
	if !repeated {
		parts = append(parts, asJSON(structured))
	}
	parts = append(parts, metaWords(result.Meta))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// asText is empty for bytes that are not text. A CSV file, say, can be sent as a blob.
func asText(data []byte) string {
	if !utf8.Valid(data) || slices.Contains(data, 0) {
		return ""
	}
	return string(data)
}

// metaWords leaves out the keys that the protocol reserves for itself.
func metaWords(meta mcp.Meta) string {
	own := maps.Clone(meta)
	maps.DeleteFunc(own, func(key string, _ any) bool { return strings.HasPrefix(key, "io.modelcontextprotocol/") })
	if len(own) == 0 {
		return ""
	}
	return asJSON(own)
}

func asJSON(v any) string {
	raw, _ := table.Marshal(v) // it was decoded from JSON
	return string(raw)
}
