package environment

import (
	"context"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
)

// Reused is a twin that serves one trial after another. Putting its rows back takes a few milliseconds, where
// starting a server takes hundreds. It is started again only if its schema has changed, or its server has stopped.
type Reused struct {
	Writes []string // the tables in which the agent may store its user's own rows

	db      *localdev.Instance
	journal *recorder.Journal
	mark    *world.Mark
}

// take returns the twin as it was at the start.
func (r *Reused) take(ctx context.Context, o localdev.Options, email string) (_ *localdev.Instance, err error) {
	if r.db != nil {
		if altered, err := r.journal.Altered(ctx); err != nil || altered || r.mark.Rewind(ctx) != nil {
			r.Close()
		}
	}
	if r.db == nil {
		err = r.start(ctx, o)
	}
	if err == nil {
		err = r.journal.ActAs(ctx, email)
	}
	if err != nil {
		r.Close()
	}
	return r.db, err
}

func (r *Reused) start(ctx context.Context, o localdev.Options) (err error) {
	if r.db, err = localdev.Start(ctx, o); err != nil {
		return err
	}
	if r.journal, err = recorder.NewJournal(ctx, r.db.World, r.Writes); err != nil {
		return err
	}
	if _, err = r.db.API(ctx); err == nil {
		r.mark, err = r.db.World.Mark(ctx)
	}
	return err
}

// Close stops the twin, if it is running.
func (r *Reused) Close() {
	if r.mark != nil {
		r.mark.End()
	}
	if r.db != nil {
		_ = r.db.Close() // the watchdog removes what is left
	}
	r.db, r.journal, r.mark = nil, nil, nil
}
