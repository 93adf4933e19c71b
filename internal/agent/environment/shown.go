package environment

import (
	"encoding/json"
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
	return lines(append(wordsOf(result.Content, result.StructuredContent), metaWords(result.Meta))...)
}

func wordsOf(contents []mcp.Content, structured any) (parts []string) {
	repeated := structured == nil
	for _, content := range contents {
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
	return parts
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
	own := map[string]any{}
	for key, value := range meta {
		if !strings.HasPrefix(key, "io.modelcontextprotocol/") {
			own[key] = value
		}
	}
	if len(own) == 0 {
		return ""
	}
	return asJSON(own)
}

func asJSON(v any) string {
	raw, _ := table.Marshal(v) // it was decoded from JSON
	return string(raw)
}

func lines(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}
