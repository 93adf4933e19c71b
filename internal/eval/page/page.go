// Package page is the docs page that an eval's prompt points at: its versions, and
// the count of its reads.
package page

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"

	"pgtrial/internal/record"
)

// The versions that are not pinned files.
const (
	Live = "live"
	None = "none"
)

// Version is what is served at a URL.
type Version struct {
	URL  string `json:"url"`
	Name string `json:"name"`
	Text string `json:"text"` // empty for None
}

// Served is a Version in one trial. It is safe for concurrent use.
type Served struct {
	Version
	reads atomic.Int64
}

// At reports whether the page is served at address. s may be nil.
func (s *Served) At(address string) bool { return s != nil && s.Name != None && Same(address, s.URL) }

// Read returns the page, and counts the read, if address names it. s may be nil.
func (s *Served) Read(address string) (text string, ok bool) {
	if !s.At(address) {
		return "", false
	}
	s.reads.Add(1)
	return s.Text, true
}

// Record says what was served, or is nil if s is.
func (s *Served) Record() *record.Page {
	if s == nil {
		return nil
	}
	rec := &record.Page{URL: s.URL, Version: s.Name, Pinned: s.Name != Live && s.Name != None, Reads: int(s.reads.Load())}
	if s.Name != None {
		sum := sha256.Sum256([]byte(s.Text))
		rec.SHA256 = hex.EncodeToString(sum[:])
	}
	return rec
}

// Same reports whether two addresses are of one page. The scheme, a query, a
// fragment and the .md that docs sites offer to agents make no difference.
func Same(a, b string) bool {
	key := func(address string) string {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "https://" + address
		}
		u, err := url.Parse(address)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" {
			return ""
		}
		host := strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(u.Host), ":443"), "www.")
		return host + strings.TrimSuffix(strings.TrimRight(u.Path, "/"), ".md")
	}
	return key(a) != "" && key(a) == key(b)
}

var address = regexp.MustCompile(`https?://[^\s<>"'` + "`" + `()\[\]]*[^\s<>"'` + "`" + `()\[\].,;:!?*_]`)

// Addresses returns the URLs in text.
func Addresses(text string) []string { return address.FindAllString(text, -1) }

var (
	// A sentence ends at its stop, at a blank line, or before an item of a list.
	sentenceEnd = regexp.MustCompile(`[.!?]["')\]]*(?:[ \t]+|\n|$)|\n[ \t]*\n|\n[ \t]*(?:[-*]|\d+\.) |\n`)
	// A dot after an item's number or an abbreviation does not end a sentence.
	noStop = regexp.MustCompile(`(?i)(?:^\s*\d+|\be\.g|\bi\.e|\bcf)$`)
	// A line that is a heading, or ends in a URL, needs no stop if a capital comes next.
	wholeLine   = regexp.MustCompile(`(?:^\s*#.*|https?://\S+)[ \t]*$`)
	newSentence = regexp.MustCompile(`^\n[ \t]*\p{Lu}`)
)

// sentenceLength measures the first sentence of text. What starts with a line's end belongs to the next.
func sentenceLength(text string) int {
	for _, span := range sentenceEnd.FindAllStringIndex(text, -1) {
		before, end := text[:span[0]], text[span[0]:span[1]]
		switch {
		case before == "":
		case end == "\n":
			if wholeLine.MatchString(before) && newSentence.MatchString(text[span[0]:]) {
				return span[1]
			}
		case end[0] == '\n':
			return span[0]
		case !noStop.MatchString(before):
			return span[1]
		}
	}
	return len(text)
}

// Without returns prompt less each sentence that holds the page's address.
func Without(prompt, pageURL string) string {
	var kept strings.Builder
	for rest := prompt; rest != ""; {
		end := sentenceLength(rest)
		names := false
		for _, found := range Addresses(rest[:end]) {
			names = names || Same(found, pageURL)
		}
		if !names {
			kept.WriteString(rest[:end])
		} else if strings.HasPrefix(rest, "\n\n") || strings.HasSuffix(rest[:end], "\n") {
			kept.WriteString("\n")
		}
		rest = rest[end:]
	}
	return strings.TrimSpace(extraLines.ReplaceAllString(kept.String(), "\n\n"))
}

var extraLines = regexp.MustCompile(`[ \t]*\n(?:[ \t]*\n)+`)
