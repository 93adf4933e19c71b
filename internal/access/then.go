package access

import (
	"context"
	"fmt"
	"strings"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// befall does to each persona what its Then says. They keep the token that they hold.
// Like a sign-up it is kept, so every probe meets the same people.
func (l *Lab) befall(ctx context.Context) {
	for _, p := range l.Personas {
		a := l.Actor(p.Name)
		event, ok := p.Event()
		if !ok || a == nil {
			continue
		}
		sender, req := a, Request{Method: event.Method, Path: strings.ReplaceAll(event.Path, "{id}", a.ID)}
		if event.ByAdmin {
			sender = l.service
		}
		if event.Body != nil {
			req.Body = event.Body
		}
		resp := l.send(ctx, sender, req)
		if resp.OK() || l.err != nil {
			continue
		}
		cause := resp.String()
		if entries := l.api.Log.Entries(); len(entries) > 0 && entries[len(entries)-1].Cause != "" {
			cause = entries[len(entries)-1].Cause
		}
		l.fault(l.db.Ping(ctx)) // it is the project's doing only if the database is still there
		says := fmt.Sprintf("%s (then: %s) met an error: %s", a, p.Then, table.Cut(cause, 400))
		l.Unfit = append(l.Unfit, Obstacle{Exhibit: record.Exhibit{Says: says, Persona: sender.Name, Request: req.String(), Response: resp.String()}})
	}
}

// openSession stores the session that a minted token names, as signing in would have:
// a policy may ask whether it is still there.
func (l *Lab) openSession(ctx context.Context, a *Actor) {
	_ = l.refusal(query(ctx, l.db.PgConn(), nil, fmt.Sprintf(`insert into auth.sessions (id, user_id, created_at, updated_at, aal)
		select (%s::jsonb ->> 'session_id')::uuid, id, now(), now(), 'aal1' from auth.users where id::text = %s`, literal(string(a.claims)), literal(a.ID))))
}
