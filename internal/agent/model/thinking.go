package model

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Marks are the tags, such as <think> and </think>, that models put around their thinking when a server
// passes it on as part of the text. A pair need not match, because models mix spellings.
const (
	tagNames    = `(?:\w+:)?(?:think|thinking|thought|thoughts|reasoning|reflection|scratchpad|inner_monologue)`
	openingMark = `<` + tagNames + `(?: [^<>\n]{0,80})?>|\[think\]|◁think▷|` +
		`<\|(?:think|begin_of_thought|start_thinking)\|>|<\|channel>thought` +
		`|(?:<\|start\|>assistant)?<\|channel\|>(?:analysis|commentary)<\|message\|>`
	closingMark = `</` + tagNames + ` ?>|\[/think\]|◁/think▷|<\|(?:/think|end_of_thought|end_thinking)\|>|<channel\|>` +
		`|(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>`
)

var (
	// Code comes first, so that a mark within it is passed over.
	markOrCode = regexp.MustCompile("(?is)^(?:```.*?```|`[^`\n]*`|(" + openingMark + ")|(" + closingMark + "))")
	mark       = regexp.MustCompile("(?i)^(?:(" + openingMark + ")|(" + closingMark + "))")
	// namesMark matches what follows a mark when the sentence is about the mark: "<think> tags hold ...".
	namesMark = regexp.MustCompile(`^ (?:tags?|blocks?|elements?|tokens?|markers?|is|was|and|or)\b`)
)

// SplitThinking separates what a model thought from what it said. It takes out
//   - a block: "<think>It is 17.</think>Sorry."
//   - a block that is never closed: "<think>It is 17."
//   - all before a closing mark that has no opening one, which the prompt's template wrote: "It is 17.</think>Sorry."
//
// A mark that is quoted, is in code or is a word of a sentence stays, and so does any within a JSON object.
func SplitThinking(text string) (said, thought string) {
	var thoughts []string
	var kept strings.Builder
	mentioned := false // an opening mark was left in, and the next closing one goes with it
	from := 0          // what comes before this has been dealt with
	for at := 0; at > from || !isObject(text[from:]); {
		start, found := next(markOrCode, text, at)
		if found == nil {
			break
		}
		end, opens, closes := start+found[1], found[2] >= 0, found[4] >= 0
		switch at = end; {
		case !opens && !closes && spansClosing(text[start:end]):
			at = end - len(strings.TrimLeft(text[start:end], "`"))
		case opens && !namesMark.MatchString(text[end:]) && (standsApart(text[from:start]) || isPaired(text, start, end)):
			inside, length := block(text[end:])
			if before := text[from:start]; strings.TrimSpace(before) != "" {
				kept.WriteString(before + "\n") // so that the words on either side do not run together
			}
			thoughts, at = append(thoughts, inside), end+length
			from = at
		case opens:
			mentioned = !isQuoted(text, start, end) && !namesMark.MatchString(text[end:])
		case closes && mentioned:
			mentioned = false
		case closes && endsThinking(text[from:start], text[end:]):
			thoughts, from = append(thoughts, kept.String()+text[from:start]), end
			kept.Reset()
		}
	}
	if thoughts == nil {
		return text, ""
	}
	return strings.TrimSpace(kept.String() + text[from:]), Paragraphs(thoughts...)
}

// next finds the first match from at on, with its indexes counted from its start. It tries only where a mark
// can begin, which is many times faster than letting the pattern search.
func next(anchored *regexp.Regexp, text string, at int) (start int, found []int) {
	for ; ; at++ {
		skipped := strings.IndexAny(text[at:], "`<[◁")
		if skipped < 0 {
			return 0, nil
		}
		at += skipped
		if found = anchored.FindStringSubmatchIndex(text[at:]); found != nil {
			return at, found
		}
	}
}

// block reads on from an opening mark to the closing one that matches it, or to the end.
func block(text string) (inside string, length int) {
	depth, lastStart, lastEnd := 1, len(text), len(text)
	for at := 0; depth > 0; {
		start, found := next(mark, text, at)
		if found == nil {
			break
		}
		end, opens := start+found[1], found[2] >= 0
		switch at = end; {
		case isQuoted(text, start, end):
		case !opens:
			depth, lastStart, lastEnd = depth-1, start, end
		case standsApart(text[:start]):
			depth++
		}
	}
	return text[:lastStart], lastEnd
}

// isPaired reports whether the opening mark here is closed by the next mark, and has no quote before it.
func isPaired(text string, start, end int) bool {
	_, found := next(mark, text, end)
	last, _ := utf8.DecodeLastRuneInString(text[:start])
	return found != nil && found[4] >= 0 && !strings.ContainsRune("\"'“‘«", last)
}

// spansClosing reports whether what seems to be code began in the thinking, with a backtick that was
// never closed, and ends in the answer. Then its first mark is a closing one, with text before it.
func spansClosing(code string) bool {
	start, found := next(mark, code, 0)
	return found != nil && found[4] >= 0 && strings.Trim(code[:start], "` \r\n") != "" &&
		strings.Trim(code[start+found[1]:], "` \r\n") != ""
}

// standsApart reports whether a mark that follows before is markup rather than a word in a sentence:
// it begins a line or a sentence, or no space separates it from the previous word.
func standsApart(before string) bool {
	trimmed := strings.TrimRight(before, " \t")
	last, _ := utf8.DecodeLastRuneInString(trimmed)
	return trimmed == "" || strings.ContainsRune("\n\r.!?…。！？}\ufeff", last) || len(trimmed) == len(before) && endsWord(last)
}

func endsWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(")]%", r)
}

// endsThinking reports whether a closing mark between these texts is a real one.
func endsThinking(before, after string) bool {
	if standsApart(before) {
		return !namesMark.MatchString(after)
	}
	trimmed := strings.TrimRight(before, " \t")
	last, _ := utf8.DecodeLastRuneInString(trimmed)
	if len(trimmed) == len(before) { // it touches punctuation, which may be one of a pair round it
		first, _ := utf8.DecodeRuneInString(after)
		return !strings.ContainsRune("([{/“‘«", last) && (first != last || !strings.ContainsRune("\"'`*_|", last))
	}
	rest := strings.TrimLeft(after, " \t\r")
	isListItem := strings.ContainsRune("-*|", last)
	first, _ := utf8.DecodeRuneInString(rest)
	return !isListItem && (first == '\n' || unicode.IsUpper(first)) && strings.TrimLeftFunc(rest, unicode.IsSpace) != ""
}

func isQuoted(text string, start, end int) bool {
	return start > 0 && end < len(text) && text[start-1] == text[end] && strings.ContainsRune("`\"'", rune(text[end]))
}

func isObject(text string) bool {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "{") {
		return false
	}
	values := json.NewDecoder(strings.NewReader(text)) // which stops at the first mistake, and copies nothing after it
	return values.Decode(new(struct{})) == nil && values.InputOffset() == int64(len(text))
}

// Paragraphs joins the texts that are not blank, with an empty line between them.
func Paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n\n")
}
