package model

import (
	"regexp"
	"strings"
)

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

var modelID = regexp.MustCompile(`\b(claude-[a-z]+|gpt)-(\d)(?:[.-]([1-9]))?\b`)

// parseModelID matches a Claude or GPT model's id: "anthropic/claude-opus-4-8-20260501" has the groups
// "claude-opus", "4" and "8". It returns nil for any other model.
func parseModelID(name string) []string { return modelID.FindStringSubmatch(strings.ToLower(name)) }

// Differ reports whether two ids are certainly of different models. Servers add dates and prefixes to the id
// that they were sent, and a local one may give a file's name, so it compares only Claude's and GPT's ids.
func Differ(a, b string) bool {
	x, y := parseModelID(a), parseModelID(b)
	return x != nil && y != nil && [3]string(x[1:]) != [3]string(y[1:])
}
