package access

import (
	"context"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
)

// AccountReaders are the functions that the API serves and that may read auth.users.
func AccountReaders(l *layout.Layout) []*layout.Function {
	return slices.DeleteFunc(slices.Clone(l.Functions), func(f *layout.Function) bool { return !f.Exposed || !l.Reach(&f.Code).Mentions("users") })
}

// EmailLeaks has a breach, with no Row, for each of AccountReaders that gives a visitor or a stranger another user's email.
func (l *Lab) EmailLeaks(ctx context.Context) (found []Breach) {
	for _, f := range AccountReaders(l.Layout) {
		for _, a := range []*Actor{l.Actor(spec.Anon), l.Actor(spec.Stranger)} {
			if b, ok := l.emailLeak(ctx, a, f); ok {
				found = append(found, b)
				break
			}
		}
	}
	return found
}

func (l *Lab) emailLeak(ctx context.Context, a *Actor, f *layout.Function) (Breach, bool) {
	if a == nil || !slices.Contains(f.Callers, a.role) {
		return Breach{}, false
	}
	for _, s := range l.call(ctx, a, f) {
		for _, other := range l.Actors {
			if email := strings.ToLower(other.Email); other != a && email != "" && has(s.text, email) && !strings.Contains(s.sent, email) {
				shown := s.around(email)
				e := exhibit(a, shown.Request, shown.Response, nil, "%s can read %s's email, through %s", a, other.Name, s.via)
				return Breach{Outcome: Done, Actor: a, Action: spec.Read, Via: s.via, Exhibit: e}, true
			}
		}
	}
	return Breach{}, false
}
