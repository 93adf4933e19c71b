package model

import "strings"

// Block is a content block of Anthropic's Messages API. Both model/anthropic and the proxy read these.
type Block struct{ Type, Text, Thinking string }

// AddBlocks sets the reply's text, thinking and remarks from the blocks that the named model wrote.
//
// From version 5, Claude puts a note for the user in a thinking block just before a call. The API
// does not tell such a block from a summary of thinking, so each one in that place counts as a remark.
func (r *Reply) AddBlocks(name string, blocks []Block) {
	version := parseModelID(name) // nil for a gateway's own name, which may be of any model
	writesNotes := version == nil || version[2] >= "5"
	var text strings.Builder
	var thoughts []string
	for i, block := range blocks {
		if block.Text != "" && text.Len() > 0 && blocks[i-1].Type != "text" { // text blocks side by side are parts of one text
			text.WriteString("\n\n")
		}
		text.WriteString(block.Text)
		if writesNotes && i+1 < len(blocks) && blocks[i+1].Type == "tool_use" {
			r.Remarks = append(r.Remarks, block.Thinking)
		} else if block.Thinking != "" {
			thoughts = append(thoughts, block.Thinking)
		}
	}
	r.Text, r.Thinking = text.String(), strings.Join(thoughts, "\n\n")
}
