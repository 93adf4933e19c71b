package world

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/world/affect"
	"pgtrial/internal/world/sqltext"
)

// Skipped is a statement that failed in a load that kept going.
type Skipped struct {
	affect.Skipped
	Shown   string          `json:"-"`    // not cached, since the same files can be in another folder next time
	Line    int             `json:"line"` // where the error is
	Error   string          `json:"error"`
	Effects []affect.Effect `json:"effects"` // the world fills it in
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
	r := record.SkippedStatement{File: s.Shown, Line: s.Line, Statement: head, Error: s.Error, Affects: []string{}}
	for _, e := range s.Effects {
		r.Affects = append(r.Affects, e.Object)
	}
	r.Affects = slices.Compact(r.Affects) // overloads
	return r
}

// Skipped lists the statements that were left out of the world, in the order of their loading.
func (w *World) Skipped() []Skipped { return w.skipped }

// Without returns files with blank lines in place of the skipped statements, so that the rest can be applied to another world.
func Without(files []sqltext.File, skipped []Skipped) []sqltext.File {
	files = slices.Clone(files)
	for i, f := range files {
		if !slices.ContainsFunc(skipped, func(s Skipped) bool { return s.Path == f.Path }) {
			continue
		}
		var text strings.Builder
		rest, line := f.Text, 1
		for _, c := range sqltext.Script(f.Text) {
			left := slices.ContainsFunc(skipped, func(s Skipped) bool { return s.Path == f.Path && s.Start == c.Line && s.SQL == c.SQL })
			for ; left && line < c.Line; line++ {
				before, after, _ := strings.Cut(rest, "\n")
				text.WriteString(before + "\n")
				rest = after
			}
			for _, part := range []string{c.SQL, c.Rows} {
				if before, after, found := strings.Cut(rest, part); left && found {
					text.WriteString(before + strings.Repeat("\n", strings.Count(part, "\n")))
					rest, line = after, line+strings.Count(before+part, "\n")
				}
			}
		}
		files[i].Text = text.String() + rest
	}
	return files
}

// findEffects fills in the effects of each statement, through the connection that loaded the project.
func (w *World) findEffects(ctx context.Context, conn *pgx.Conn, skipped []Skipped) error {
	var statements []affect.Skipped
	for _, s := range skipped {
		statements = append(statements, s.Skipped)
	}
	roles := w.about.Roles
	trusted := append([]string{roles.Superuser, roles.Owner, roles.Reader}, roles.Services...)
	p, err := affect.Read(ctx, conn, affect.Platform{Schemas: w.about.Schemas, Roles: trusted}, w.about.Files, statements)
	for i := 0; i < len(skipped) && err == nil; i++ {
		skipped[i].Effects = p.Of(statements[i])
	}
	return err
}

func (w *World) listSkipped(m manifest) {
	for _, s := range m.Skipped {
		s.Shown = s.Path
		if i := slices.IndexFunc(w.about.Files, func(f sqltext.File) bool { return f.Path == s.Path }); i >= 0 {
			s.Shown = w.about.Files[i].Shown
		}
		w.skipped, w.Info.Skipped = append(w.skipped, s), append(w.Info.Skipped, s.Record())
	}
	if w.skipped != nil {
		w.options.KeepGoing(w.Info.Skipped)
	}
}
