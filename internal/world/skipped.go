package world

import (
	"slices"
	"strings"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/world/sqltext"
)

// Skipped is a statement that failed in a load that kept going.
type Skipped struct {
	Path  string `json:"path"`  // of its sqltext.File
	Shown string `json:"-"`     // not cached, since the same files can be in another folder next time
	Start int    `json:"start"` // its first line
	Line  int    `json:"line"`  // where the error is
	SQL   string `json:"sql"`   // as it was written
	Code  string `json:"code"`  // the SQLSTATE, if the server refused it
	Error string `json:"error"`
}

// Record returns what reports say of s.
func (s Skipped) Record() record.SkippedStatement {
	const longest = 80
	// Quoted text is left out, since it may be a password or a row of the user's.
	head, _, cut := strings.Cut(wording.OneLine(sqltext.WithoutComments(s.SQL)), "'")
	if runes := []rune(head); len(runes) > longest {
		head, cut = string(runes[:longest]), true
	}
	if cut {
		head = strings.TrimSpace(head) + " ..."
	}
	return record.SkippedStatement{File: s.Shown, Line: s.Line, Statement: head, Error: s.Error}
}

// Skipped lists the statements that were left out of the world, in the order of their loading.
func (w *World) Skipped() []Skipped { return w.skipped }

func (w *World) listSkipped(m manifest) {
	for _, s := range m.Skipped {
		s.Shown = s.Path
		if i := slices.IndexFunc(w.about.Files, func(f sqltext.File) bool { return f.Path == s.Path }); i >= 0 {
			s.Shown = w.about.Files[i].Shown
		}
		w.skipped, w.Info.Skipped = append(w.skipped, s), append(w.Info.Skipped, s.Record())
	}
}
