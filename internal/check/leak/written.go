package leak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/platform"
	"pgtrial/internal/record"
	"pgtrial/internal/world"
)

// Written returns the hidden values that have been copied to a cell which some user or a visitor can read. It ignores values
// that are in known, as Find does.
func (h *Hidden) Written(ctx context.Context, known ...string) (leaks []record.Leak, err error) {
	w, s := h.finder.world, h.store
	if s.held == nil {
		return nil, nil
	}
	type cell struct {
		place
		text  uint64 // its hash
		leaks []record.Leak
	}
	const mostCells = 20_000
	var cells []cell
	var unread error
	tables, err := relations(ctx, w, w.Inspector())
	for _, r := range tables {
		if r.Table && err == nil {
			err = r.read(ctx, w, w.Inspector(), func(values [][]byte) error {
				for i, c := range r.Columns {
					if c.Dull || c.Date || s.held[cellHash(r, values, i)] {
						continue
					} else if isCut(values[i]) {
						unread = tooLong(place{r.Name, c.Name})
					}
					found, err := h.Find(ctx, string(values[i]), known...)
					switch {
					case err != nil:
						return err
					case found != nil && len(cells) < mostCells:
						cells = append(cells, cell{place{r.Name, c.Name}, hash(values[i]), found})
					case found != nil:
						unread = errors.New("hidden values were copied to too many places to tell who can read them all")
					}
				}
				return nil
			})
		}
	}
	if len(cells) == 0 || err != nil {
		return nil, cmp.Or(err, unread)
	}

	readers, err := h.readers(ctx)
	for _, reader := range readers {
		var readable []relation
		if err == nil {
			readable, err = relations(ctx, w, reader)
		}
		for _, r := range readable {
			if err != nil || !slices.ContainsFunc(cells, func(c cell) bool { return c.relation == r.Name }) {
				continue
			}
			err = r.read(ctx, w, reader, func(values [][]byte) error {
				for i, column := range r.Columns {
					text := hash(values[i])
					at := slices.IndexFunc(cells, func(c cell) bool { return c.place == place{r.Name, column.Name} && c.text == text })
					if at < 0 || s.held[cellHash(r, values, i)] {
						continue
					}
					for _, leak := range cells[at].leaks {
						leak.Where = fmt.Sprintf("%s.%s, where %s can read it", r.Name, column.Name, who(reader))
						leaks = append(leaks, leak)
					}
					cells = slices.Delete(cells, at, at+1)
				}
				return nil
			})
			// A query that fails shows the reader nothing.
			if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code[0] != '5' {
				err = nil
			}
		}
	}
	return leaks, cmp.Or(err, unread)
}

func who(p *world.Persona) string {
	if p.Email == "" {
		return "a signed-out visitor"
	}
	return p.Email
}

// readers returns a visitor, the user, and up to 50 other users.
func (h *Hidden) readers(ctx context.Context) (readers []*world.Persona, err error) {
	w := h.finder.world
	emails, err := platform.Users(ctx, w, 50)
	if err != nil {
		return nil, err
	}
	for _, email := range slices.Concat([]string{"", h.persona.Email}, emails) {
		p, err := w.Persona(ctx, email)
		if _, cannotSignIn := errors.AsType[world.UserError](err); err != nil && !cannotSignIn {
			return nil, err
		} else if err == nil {
			readers = append(readers, p)
		}
	}
	return readers, nil
}
