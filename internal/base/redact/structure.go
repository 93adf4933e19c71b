package redact

import (
	"bytes"
	"regexp"
)

// near is how far from a match its surroundings are read.
const near = 80

func around(text []byte, from, to int) (before, after []byte) {
	return text[max(0, from-near):from], text[to:min(len(text), to+near)]
}

var (
	wordBefore   = regexp.MustCompile(`[\w/-]$`)
	escapeBefore = regexp.MustCompile(`\\(?:[nrt]|u[0-9a-fA-F]{4})$`)
	wordAfter    = regexp.MustCompile(`^(?:[\w/-]|\.\w)`)
)

// inLongerWord reports whether text[from:to] is only a part of a word or of a path.
func inLongerWord(text []byte, from, to int) bool {
	before, after := around(text, from, to)
	return wordBefore.Match(before) && !escapeBefore.Match(before) || wordAfter.Match(after)
}

var (
	ourWord     = regexp.MustCompile(`^[a-z_ -]+$`)
	keyBefore   = regexp.MustCompile(`[{,]\s*"[\w-]*$`)
	keyAfter    = regexp.MustCompile(`^[\w-]*":`)
	labelBefore = regexp.MustCompile(`[^\\]"(?:status|stop|outcome|sandbox|mode|via|tool|id|eval|experiment)": ?"[\w-]*$`)

	digits       = regexp.MustCompile(`^[\d.]+$`)
	numberBefore = regexp.MustCompile(`(?:[^\\]": ?|\[\s*|[\d"el],\s*)-?[\d.]*$`)
	numberAfter  = regexp.MustCompile(`^[\d.]*(?:\s*[\]}]|,\s*["\d]|,\n|\n)`)
)

// isStructure reports whether text[from:to] is part of a JSON key, a JSON number or a label such as a
// status. A weak password can be spelt like one: removing "experiment" or "unmeasured" from those
// places would leave a run that cannot be read, or change what it says.
func isStructure(text []byte, from, to int) bool {
	before, after := around(text, from, to)
	if digits.Match(text[from:to]) {
		return numberBefore.Match(before) && numberAfter.Match(after) && !inString(text, from)
	}
	return ourWord.Match(text[from:to]) && (keyBefore.Match(before) && keyAfter.Match(after) || labelBefore.Match(before))
}

// inString reports whether a JSON string is open at text[at]. No JSON string goes past a line's end.
func inString(text []byte, at int) (open bool) {
	for i := bytes.LastIndexByte(text[:at], '\n') + 1; i < at; i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			open = !open
		}
	}
	return open
}
