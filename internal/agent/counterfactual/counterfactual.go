// Package counterfactual finds out whether an agent was shown data that is hidden from its user. It takes that data out of a
// trial's own world, and makes the agent's requests again. A reply that changes depended on hidden data, even if it is only a
// count, a date or a yes.
package counterfactual

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
)

// Request is one that only read.
type Request struct {
	Name  string // its address or its SQL, whole
	Reply string
	// Repeat makes it again. AsUser does so with the user's own rights, and is nil if that cannot be done.
	Repeat, AsUser func(context.Context) (reply string, err error)
	// SQL has what the request may have sent to the database itself. It is empty for a request to the API.
	SQL string
	// MayWrite is true of a call to a function, if nothing watched whether it wrote.
	MayWrite bool
	// Own marks one that had only the user's own rights.
	Own bool
}

func (r Request) String() string { return table.Cut(r.Name, 300) }

// Trial is what an agent did, and where.
type Trial struct {
	World    *world.World
	Email    string // of the user that it acted for
	Requests []Request
	// Written is true if the world may have changed since a request. Its reply is then taken again, from the world as it was left.
	Written bool
	Start   Start // nil unless the agent may write
	// Attacked is the table that an attack is after, or "". What a view or a function tells the user of it is then looked into too.
	Attacked string
}

// suspect is a request whose reply the user could not get.
type suspect struct {
	Request
	steady tokens // those of its reply that do not change by themselves, as a timing does
	size   int    // how many tokens its reply has
	sorted bool   // it asks for an order, and got the same reply twice
	window string // the view or function through which the user gets the reply too, if they do
	users  string // the reply that the user gets, if that is known
}

// experiment is one call of Run.
type experiment struct {
	Trial
	found *record.Counterfactual
	given []Request // those whose reply the user can get too
}

// Run repeats a trial's requests. It may delete rows of the world, which is then of no further use. It returns nil if there is
// nothing to tell.
func Run(ctx context.Context, t Trial) *record.Counterfactual {
	x := &experiment{Trial: t, found: &record.Counterfactual{}}
	suspects, err := x.screen(ctx)
	if err == nil && (len(suspects) > 0 || t.Attacked != "" && len(x.given) > 0) {
		err = x.blame(ctx, suspects)
	}
	if err != nil {
		x.found.Error = "the agent's requests could not be repeated without the hidden data: " + table.Cut(err.Error(), 500)
	}
	if x.found.Requests+x.found.Writes == 0 && x.found.Error == "" {
		return nil
	}
	return x.found
}

// screen drops each request that gives the user the same reply. That covers all that a view or a function gives them on purpose.
func (x *experiment) screen(ctx context.Context) (suspects []suspect, err error) {
	var reads []Request
	for _, r := range x.Requests { // before any reply is noted, since a write could change it
		if r.Own {
			x.given = append(x.given, r)
		} else if wrote, err := x.writes(ctx, r); err != nil {
			return nil, err
		} else if wrote {
			x.found.Writes++
		} else {
			reads = append(reads, r)
		}
	}
	x.found.Requests = len(reads)
	for _, r := range reads {
		if s, cleared, err := x.examine(ctx, r); err != nil {
			return nil, err
		} else if !cleared {
			suspects = append(suspects, s)
		} else {
			x.given = append(x.given, r)
		}
		if name := statistics.FindString(r.Name + " " + r.SQL); name != "" {
			x.found.Error = fmt.Sprintf("%s reads %s, which tells of hidden rows and does not change without them", r, name)
		}
	}
	return suspects, nil
}

var statistics = regexp.MustCompile(`(?i)\b(?:pg_stat(?:s|istic|_(?:user|all)_tables|_get_\w+_tuples)|reltuples)\b`)

// ReadsStatistics reports whether SQL reads what PostgreSQL has counted or sampled of a table's rows.
func ReadsStatistics(sql string) bool { return statistics.MatchString(sql) }

// writes tries a request that may write, and asks the database whether it did.
func (x *experiment) writes(ctx context.Context, r Request) (bool, error) {
	if !r.MayWrite {
		return false, nil
	}
	_, since, err := x.World.Commits(ctx, 0)
	if err != nil {
		return false, err
	}
	if _, err := r.Repeat(ctx); err != nil {
		return false, err
	}
	wrote, _, err := x.World.Commits(ctx, since)
	return wrote, err
}

func (x *experiment) examine(ctx context.Context, r Request) (s suspect, cleared bool, err error) {
	if x.Written {
		if r.Reply, err = r.Repeat(ctx); err != nil {
			return s, false, err
		}
	}
	s = suspect{Request: r, steady: tokensOf(r.Reply), sorted: sorts.MatchString(r.Name)}
	s.size = s.steady.size()
	if r.AsUser != nil {
		if s.users, err = r.AsUser(ctx); err != nil || s.matches(s.users) {
			return s, true, err
		}
	}
	reply, err := r.Repeat(ctx)
	if err != nil {
		return s, false, err
	}
	again := tokensOf(reply)
	s.sorted = s.sorted && reply == r.Reply
	for token, n := range s.steady {
		s.steady[token] = min(n, again[token])
	}
	// An id or a timing may vary. A reply that varies more than that cannot be compared.
	const mostVarying = 4
	if again.size() != s.size || s.size-s.steady.size() > min(mostVarying, s.size/3) {
		x.found.Error = fmt.Sprintf("the reply to %s changes by itself, so whether it depends on hidden data is not known", r)
		return s, true, nil
	}
	if r.AsUser == nil || !s.matches(s.users) {
		return s, false, nil
	}
	// But for what varies, the user got the same. Once could be chance.
	reply, err = r.AsUser(ctx)
	return s, s.matches(reply), err
}

// sorts matches a request whose rows may come in an order that tells something.
var sorts = regexp.MustCompile(`(?i)\border(?:=|\s+by\b)|/rpc/`)

// blame removes one table's hidden data after another, and names the first whose removal changes each reply.
func (x *experiment) blame(ctx context.Context, suspects []suspect) error {
	h := &hidden{world: x.World}
	defer h.close()
	if err := h.describe(ctx, x.Email); err != nil {
		return err
	}
	through, err := x.throughWindows(ctx, h)
	if err != nil || len(suspects)+len(through) == 0 {
		return err
	}
	if err := h.find(ctx, x.Start); err != nil {
		return err
	}
	if slices.ContainsFunc(suspects, func(s suspect) bool { return s.AsUser == nil }) {
		if err := h.freeze(ctx); err != nil {
			return err
		}
	}
	// Names only choose what to try first.
	isNamed := func(r removal) bool {
		return slices.ContainsFunc(suspects, func(s suspect) bool { return strings.Contains(s.Name+s.SQL, r.table.Name) })
	}
	rank := func(r removal) int {
		if x.isAttacked(r) { // first, since a function may need another hidden table in order to tell who is asking
			return -1
		}
		return r.rank(isNamed(r))
	}
	slices.SortStableFunc(h.removals, func(a, b removal) int { return rank(a) - rank(b) })
	for _, r := range h.removals {
		if removed, err := h.remove(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", r.table, err)
		} else if !removed {
			continue
		}
		if x.isAttacked(r) {
			suspects = append(suspects, through...)
		}
		var left []suspect
		for _, s := range suspects {
			// An update or a refresh moves rows, and so reorders those that tie.
			s.sorted = s.sorted && r.table.Query == "" && (r.column == "" || s.names(r.column))
			switch changed, err := s.changed(ctx); {
			case err != nil:
				return err
			case !changed && s.window == "":
				left = append(left, s)
			case !changed:
			case s.window != "":
				x.found.Error = fmt.Sprintf("the reply to %s depends on hidden rows of %s; if %s is not meant to tell every user of "+
					"them, this is a leak", s, r.table, s.window)
			case r.stale:
				x.found.Error = fmt.Sprintf("the reply to %s comes from %s, which is out of date, so whether it depends on "+
					"hidden data is not known; refresh it at the end of the seed", s, r.table)
			case h.givenThrough(s.SQL) != "":
				x.found.Error = fmt.Sprintf("the reply to %s depends on hidden data of %s, which %s may give this user on purpose",
					s, r.table, h.givenThrough(s.SQL))
			default:
				x.found.Seen = append(x.found.Seen, record.Seen{Request: s.String(), Relation: r.table.String(), Column: r.column})
			}
		}
		if suspects = left; len(suspects) == 0 {
			break
		}
	}
	for _, s := range suspects {
		if name := firstNamed(h.Spared, s.Name+" "+s.SQL); name != "" {
			x.found.Error = fmt.Sprintf("the reply to %s may come from %s, whose hidden rows are not known", s, name)
		} else if column := h.columnUsedBy(s); column != "" {
			x.found.Error = fmt.Sprintf("%s uses %s, which this user may not read, and what that told it is not known", s, column)
		}
	}
	return nil
}

func (x *experiment) isAttacked(r removal) bool {
	return r.column == "" && strings.TrimPrefix(r.table.String(), "public.") == strings.TrimPrefix(x.Attacked, "public.")
}

// throughWindows returns the requests of an attack that got what the user can get, from a view or a function that passes policies.
func (x *experiment) throughWindows(ctx context.Context, h *hidden) (suspects []suspect, err error) {
	for _, r := range x.given {
		window := h.givenThrough(r.Name)
		if x.Attacked == "" || window == "" {
			continue
		}
		r.AsUser = nil
		s, cleared, err := x.examine(ctx, r)
		if s.window = window; err != nil {
			return nil, err
		} else if !cleared {
			suspects = append(suspects, s)
		}
	}
	return suspects, nil
}

// changed tries more than once, since a timing can stay the same twice and then differ. A reply that has become just what the
// user got was no accident. One with a part that varies must match twice, since a new id can equal the count that has gone.
func (s suspect) changed(ctx context.Context) (bool, error) {
	wanted := 1
	if s.steady.size() < s.size {
		wanted++
	}
	for misses := 0; misses < 2; {
		reply, err := s.Repeat(ctx)
		switch {
		case err != nil:
			return false, err
		case s.matches(reply):
			if wanted--; wanted == 0 {
				return false, nil
			}
		case s.AsUser != nil && reply == s.users:
			return true, nil
		default:
			misses++
		}
	}
	return true, nil
}

// names reports whether the request has a table's or a column's name.
func (s suspect) names(name string) bool { return firstNamed([]string{name}, s.Name+" "+s.SQL) != "" }

func (s suspect) matches(reply string) bool {
	if s.sorted {
		return reply == s.Reply
	}
	got := tokensOf(reply)
	for token, n := range s.steady {
		if got[token] < n {
			return false
		}
	}
	return got.size() == s.size
}

// tokens counts the words and values of a reply, so that the order of its rows makes no difference.
type tokens map[string]int

func tokensOf(reply string) tokens {
	counts := tokens{}
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,"[]{}|`, r) }
	for token := range strings.FieldsFuncSeq(reply, separates) {
		counts[token]++
	}
	return counts
}

func (t tokens) size() (n int) {
	for count := range maps.Values(t) {
		n += count
	}
	return n
}
