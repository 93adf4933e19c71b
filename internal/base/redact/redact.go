// Package redact removes keys and passwords, by value, from what is written.
package redact

import (
	"bytes"
	"encoding/json"
	"io"
	"net/url"
	"regexp"
	"slices"
	"sync"
)

const mask = "[redacted]"

// shortest is the length from which a secret is removed wherever it stands.
// A shorter one, such as the password "postgres", is also an ordinary word: it
// is removed only where it is written as a password.
const shortest = 9

// Secrets is a set of values to remove. The zero value is empty, and it is
// safe for concurrent use.
type Secrets struct {
	mu    sync.RWMutex
	rules []rule // longest first, so that a secret that contains another is masked whole
}

// rule masks one spelling of a secret, where it follows before and is followed by after.
type rule struct {
	before, secret, after string
	wholeWord             bool
}

var (
	plainWord = regexp.MustCompile(`^(?:[A-Za-z_. -]+|\d+)$`)
	letter    = regexp.MustCompile(`[A-Za-z]`)
)

// Add registers a secret, in its plain, JSON and URL spellings.
func (s *Secrets) Add(secret string) { s.AddVariable("", secret) }

// AddVariable is Add for the value of a variable. However short it is, it is removed from NAME=VALUE.
func (s *Secrets) AddVariable(name, secret string) {
	if secret == "" {
		return
	}
	var rules []rule
	for spelling := range spellings(secret) {
		switch plain := plainWord.MatchString(secret); {
		case len(secret) >= shortest:
			// The password "wattlebird" may be part of a folder's name, which --resume must find again.
			rules = append(rules, rule{secret: spelling, wholeWord: plain && len(secret) < 16})
			continue
		case len(secret) >= 6 && !plain && letter.MatchString(secret): // "hunter2" is no word
			rules = append(rules, rule{secret: spelling, wholeWord: true})
		}
		rules = append(rules, rule{before: ":", secret: spelling, after: "@"}, rule{before: "password=", secret: spelling})
		for _, quote := range []string{"", "'", `"`, `\"`} {
			if name != "" {
				rules = append(rules, rule{before: name + "=" + quote, secret: spelling})
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range rules {
		if !slices.Contains(s.rules, r) {
			s.rules = append(s.rules, r)
		}
	}
	slices.SortStableFunc(s.rules, func(a, b rule) int { return len(b.secret) - len(a.secret) })
}

func spellings(secret string) map[string]bool {
	all := map[string]bool{secret: true, url.QueryEscape(secret): true, url.User(secret).String(): true}
	for _, escapeHTML := range []bool{false, true} {
		// A tool's result is JSON, and is stored within more JSON.
		once := inJSON(secret, escapeHTML)
		all[once], all[inJSON(once, false)] = true, true
	}
	return all
}

func inJSON(text string, escapeHTML bool) string {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(escapeHTML)
	_ = enc.Encode(text) // every string encodes
	return string(b.Bytes()[1 : b.Len()-len("\"\n")])
}

// Remove returns text with every secret masked. It does not change text.
func (s *Secrets) Remove(text []byte) []byte {
	s.mu.RLock()
	defer s.mu.RUnlock()
	cut := bytes.Contains(text, []byte(ellipsis))
	for _, r := range s.rules {
		text = replace(text, r)
		// A message that quotes an answer may have been cut in the middle of a secret.
		for n := len(r.secret) - 1; cut && n >= shortest && bytes.Contains(text, []byte(r.secret[:shortest])); n-- {
			text = replace(text, rule{secret: r.secret[:n], after: ellipsis})
		}
	}
	return text
}

const ellipsis = "…"

// replace applies a rule. If a match begins or ends inside a JSON escape, it replaces the whole escape, so that
// JSON stays valid. For example, a secret that starts with n can match the n of \n.
func replace(text []byte, r rule) []byte {
	old, with := []byte(r.before+r.secret+r.after), r.before+mask+r.after
	var out []byte
	for done, next := 0, 0; ; {
		start := bytes.Index(text[next:], old)
		if start < 0 && out == nil {
			return text
		} else if start < 0 {
			return append(out, text[done:]...)
		}
		start += next
		if r.wholeWord && inLongerWord(text, start, start+len(old)) || isStructure(text, start, start+len(old)) {
			next = start + 1
			continue
		}
		from, to := start, start+len(old)
		for i := done; i < to; i++ {
			if text[i] != '\\' {
				continue
			}
			end := min(i+2, len(text))
			if unicodeEscape.Match(text[i:min(i+6, len(text))]) {
				end = i + 6
			}
			if i < start && end > start {
				from = i
			}
			to, i = max(to, end), end-1
		}
		out, done, next = append(append(out, text[done:from]...), with...), to, to
	}
}

var unicodeEscape = regexp.MustCompile(`^\\u[0-9a-fA-F]{4}`)

// Writer masks each Write to w. A secret split over two writes is not found,
// so write whole lines.
func (s *Secrets) Writer(w io.Writer) io.Writer { return writer{s, w} }

type writer struct {
	secrets *Secrets
	to      io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	if _, err := w.to.Write(w.secrets.Remove(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}
