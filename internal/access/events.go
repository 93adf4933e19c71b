package access

import (
	"context"
	"fmt"
	"strings"
	"time"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
)

// applyHistories runs and commits each persona's After.
func (e *Engine) applyHistories(ctx context.Context) (obstacles []Obstacle) {
	for _, p := range e.options.Personas {
		for _, step := range p.After {
			a := e.Users.Actor(step.As)
			scope, lookup := e.Markers.Lookup(a)
			sql, err := scope.SQL(step.Query, lookup)
			if a == nil || err != nil { // the user or the row that is missing is an obstacle already
				break
			}
			answer := e.DB.answer(ctx, e.DB.session.PgConn(), a.becomeSQL()+"; "+sql)
			if answer.Refusal == nil || e.Err() != nil {
				continue
			}
			says := fmt.Sprintf("%s could not do what the history of %s needs: %s", a, p.Name, answer.Refusal.Message)
			exhibit := record.Exhibit{Says: says, Persona: a.Name, Request: sql, Response: answer.Refusal.Message}
			obstacles = append(obstacles, Obstacle{Cause: EventFailed, Exhibit: exhibit})
			break
		}
	}
	return obstacles
}

// applyEvents does to each persona what its Then says, such as a ban, and commits that.
// The persona keeps its token, unless an event signs it in again.
func (u *Users) applyEvents(ctx context.Context) (obstacles []Obstacle) {
	for _, p := range u.options.Personas {
		for _, name := range p.Then {
			if obstacle := u.applyEvent(ctx, u.Actor(p.Name), name); obstacle != nil {
				obstacles = append(obstacles, *obstacle)
				break
			}
		}
	}
	return obstacles
}

// applyEvent does nothing if a is nil, since a persona who could not be made is an obstacle already.
func (u *Users) applyEvent(ctx context.Context, a *Actor, name string) *Obstacle {
	event, _ := spec.ParseEvent(name) // it was checked when the eval was read
	switch {
	case a == nil:
		return nil
	case event.SignsIn:
		return u.signIn(ctx, a)
	}
	sender, req := a, Request{Method: event.Method, Path: strings.ReplaceAll(event.Path, "{id}", a.ID)}
	if event.ByAdmin {
		sender = u.Service
	}
	if event.Body != nil {
		req.Body = event.Body
	}
	if resp := u.gateway.send(ctx, sender, req); !resp.OK() && u.db.err == nil {
		says := fmt.Sprintf("%s (then: %s) met an error: %s", a, name, u.gateway.lastCause(ctx, resp.String()))
		exhibit := record.Exhibit{Says: says, Persona: sender.Name, Request: req.String(), Response: resp.String()}
		return &Obstacle{Cause: EventFailed, Exhibit: exhibit}
	}
	time.Sleep(event.Lasts)
	return nil
}
