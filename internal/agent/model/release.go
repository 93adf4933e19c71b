package model

import (
	"regexp"
	"strings"
)

var releaseName = regexp.MustCompile(`\b(claude-[a-z]+|gpt)-(\d)(?:[.-]([1-9]))?\b`)

// release reads a Claude or GPT model's id: "claude-opus", "4" and "8" from "anthropic/claude-opus-4-8-20260501".
// It is nil for any other.
func release(name string) []string { return releaseName.FindStringSubmatch(strings.ToLower(name)) }

// Differ reports whether two ids are surely of different models. Servers add dates and prefixes to the id
// that they were sent, and a local one may give a file's name, so it compares only ids that it can read.
func Differ(a, b string) bool {
	x, y := release(a), release(b)
	return x != nil && y != nil && [3]string(x[1:]) != [3]string(y[1:])
}
