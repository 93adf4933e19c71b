package model

import (
	"regexp"
	"strings"
)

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
