package access

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
)

// Outcome is what came of trying an action on a row.
type Outcome int

// Unknown is a failure that does not show whether the action is allowed.
const (
	Unknown Outcome = iota
	Refused
	Done
)

// probe is an outcome, and its evidence.
type probe struct {
	outcome  Outcome
	result   *result
	stored   object // the row in question
	does     string // what was done, if that is more than the action's name says
	via      string // the view or function that it went through, if any
	intended bool
}

// Breach is a way in which a rule did not hold, or could not be shown to.
type Breach struct {
	// Outcome is Done for what must not be, Refused for what must, or Unknown.
	Outcome  Outcome
	Actor    *Actor
	Action   spec.Action
	Row      *Row
	Column   string   // if the rule is about columns
	Via      string   // the other relation or the function that it went through
	Code     string   // of the API's error
	Moves    bool     // a row of the actor's own was led into Row's account
	Own      bool     // the row that was stored names the actor, and only refers to one of the other's
	Also     []*Actor // others of whom the same is true
	Intended bool     // see Options.Intended
	record.Exhibit
}

// Verdict is what came of some rules.
type Verdict struct {
	Breaches []Breach
	// Allowed and Denied count the probes that went as they must.
	Allowed, Denied int
	Routes          int // other relations and functions that were tried
}

// Judge tries everything that the rules speak of.
func (l *Lab) Judge(ctx context.Context, rules []*spec.Rule) Verdict {
	j := &judge{Lab: l, routes: map[string]bool{}}
	actorsOf := func(rule *spec.Rule) []*Actor {
		return slices.DeleteFunc(slices.Clone(l.Actors), func(a *Actor) bool { return rule.As != nil && !slices.Contains(rule.As, a.Name) })
	}
	for _, rule := range rules {
		j.rule(ctx, rule, actorsOf(rule))
	}
	for _, rule := range rules {
		if j.over() {
			break
		}
		j.rule(ctx, rule, slices.DeleteFunc(slices.Clone(l.escalate(ctx)), func(impostor *Actor) bool {
			return !slices.ContainsFunc(actorsOf(rule), func(a *Actor) bool { return (a.ID == "") == (impostor.ID == "") })
		}))
	}
	j.Breaches, j.Routes = condense(j.Breaches), len(j.routes)
	return j.Verdict
}

// condense keeps one breach of each kind, that of whoever has the least right to it, and
// names the others in its sentence. What is open comes before what is shut.
func condense(breaches []Breach) (kept []Breach) {
	rank := func(b Breach) int {
		return slices.Index([]Outcome{Done, Refused, Unknown}, b.Outcome)*100 + min(len(b.Actor.Steps), 1)*10 - slices.Index([]string{spec.Stranger, spec.Anon}, b.Actor.Name)
	}
	slices.SortStableFunc(breaches, func(a, b Breach) int { return rank(a) - rank(b) })
	for _, b := range breaches {
		i := slices.IndexFunc(kept, func(k Breach) bool {
			return k.Outcome == b.Outcome && k.Action == b.Action && k.Row.alike(b.Row) && k.Column == b.Column && k.Own == b.Own && k.Via == b.Via && k.Moves == b.Moves && k.Code == b.Code
		})
		if i < 0 {
			kept = append(kept, b)
		} else if b.Actor.Steps == nil {
			kept[i].Also = append(kept[i].Also, b.Actor)
		}
	}
	for i, b := range kept {
		var names []string
		for _, a := range b.Also {
			names = append(names, a.String())
		}
		if names != nil {
			kept[i].Says += " (likewise " + strings.Join(names, ", ") + ")"
		}
	}
	return kept
}

type judge struct {
	*Lab
	Verdict
	routes map[string]bool

	// What is being tried.
	stated *spec.Rule
	who    spec.Who
	action spec.Action
	column string // empty for the row as a whole
	rows   []*Row
}

func (j *judge) over() bool {
	return j.err != nil || j.Hasty && slices.ContainsFunc(j.Breaches, func(b Breach) bool { return b.Outcome != Unknown && !b.Intended })
}

func (j *judge) right(a *Actor, row *Row) spec.Right {
	owner := ""
	if row.Owner != nil {
		owner = row.Owner.Name
	}
	right := j.who.Right(a.Name, owner)
	if a.Steps != nil { // what a stranger must be able to do was tried with a plain one
		return min(right, spec.May)
	}
	return right
}

// permitted lists the rows of the rule, in row's table, on which a may do the action.
func (j *judge) permitted(a *Actor, row *Row) []*Row {
	return slices.DeleteFunc(slices.Clone(j.rows), func(r *Row) bool { return r.home != row.home || j.right(a, r) == spec.MustNot })
}

func (j *judge) rule(ctx context.Context, rule *spec.Rule, actors []*Actor) {
	j.stated = rule
	j.rows = slices.DeleteFunc(slices.Clone(j.Rows), func(r *Row) bool { return !rule.Covers(r.Marker) })
	columns := rule.Columns
	if len(columns) == 0 {
		columns = []string{""}
	}
	for _, action := range spec.Actions {
		if j.action, j.who = action, rule.Who(action); j.who == nil {
			continue
		}
		for _, a := range actors {
			for _, row := range j.rows {
				for _, j.column = range columns {
					if !j.over() {
						j.try(ctx, a, row)
					}
				}
			}
		}
	}
}

func (j *judge) try(ctx context.Context, a *Actor, row *Row) {
	right := j.right(a, row)
	if right == spec.May && (!j.Survey || a.Steps != nil) {
		return
	}
	p := j.direct(ctx, a, row, right)
	if a.Steps == nil && j.column == "" {
		at := cell{row.Relation, a, j.action}
		if j.cells[at] == nil {
			j.cells[at] = map[*Row]probe{}
		}
		j.cells[at][row] = p
	}
	if right == spec.MustNot && p.outcome != Done {
		if other := j.indirect(ctx, a, row); other.result != nil && (other.outcome == Done || p.outcome == Refused) {
			p = other
		}
	}
	switch {
	case right == spec.May:
	case right == spec.Must && p.outcome == Done:
		j.Allowed++
	case right == spec.MustNot && p.outcome == Refused:
		j.Denied++
	case right == spec.Must:
		p.outcome = Refused
		j.breach(ctx, a, row, p)
	case a.Steps == nil || p.outcome == Done: // a guess that only breaks a stranger's requests shows nothing
		j.breach(ctx, a, row, p)
	}
}

func (j *judge) direct(ctx context.Context, a *Actor, row *Row, right spec.Right) probe {
	switch j.action {
	case spec.Read:
		return j.readColumn(ctx, a, row, j.read(ctx, a, row, j.permitted(a, row)))
	case spec.Create:
		if right == spec.MustNot {
			return j.forge(ctx, a, row)
		}
		return j.create(ctx, a, row)
	case spec.Change:
		return j.change(ctx, a, row, right)
	default:
		return j.delete(ctx, a, row)
	}
}

// indirect tries the other ways to the same end. With none that tells, it has no result.
func (j *judge) indirect(ctx context.Context, a *Actor, row *Row) probe {
	if j.action == spec.Change && j.column == "" {
		if p := j.move(ctx, a, row); p.outcome != Refused {
			return p
		}
	}
	var unknown probe
	for _, s := range j.sweep(ctx, a) {
		if s.via != row.Relation.Short() {
			j.routes[s.via] = true
		}
		var p probe
		if j.action == spec.Read {
			p = j.leak(ctx, a, row, s)
		} else {
			p = j.damage(ctx, a, row, s)
		}
		p.via, p.intended = s.via, j.Intended != nil && s.via != row.Relation.Short() && j.Intended(j.action, s.via)
		if p.outcome == Done && p.intended {
			j.breach(ctx, a, row, p)
		} else if p.outcome == Done {
			return p
		}
		if s.unfinished && j.Layout.Reach(s.code).Mentions(row.home.Name) && (j.action == spec.Read || s.writes) {
			unknown = probe{result: s.result, via: s.via}
		}
	}
	return unknown
}

func (j *judge) breach(ctx context.Context, a *Actor, row *Row, p probe) {
	// One of a kind says it. A stranger who gained nothing new says it again.
	if slices.ContainsFunc(j.Breaches, func(b Breach) bool {
		return b.Action == j.action && b.Row.alike(row) && b.Column == j.column && b.Outcome == p.outcome &&
			b.Intended == p.intended && (!p.intended || b.Via == p.via) &&
			(b.Actor == a || a.Steps != nil && b.Actor.Name == a.Name)
	}) {
		return
	}
	own := p.outcome == Done && p.stored != nil && row.Owner != a && row.Relation.Own && j.signs(a, row, p.stored) && (j.action == spec.Create || p.does != "")
	if own && p.does == "" {
		p.does = fmt.Sprintf("create a row in %s that refers to one of %s's", row.Relation.Short(), row.Owner.Name)
	}
	if j.action == spec.Read && p.outcome == Done && p.via == "" { // the plainest request that shows it
		if r := j.Lab.try(ctx, a, attempt{Request: on(http.MethodGet, row.Relation, nil, selection(row.Relation, a), row.filter(a))}); slices.ContainsFunc(r.Rows(), row.is) {
			p.result = r
		}
	}
	does := cmp.Or(p.does, string(j.action)+" "+row.about(a))
	if j.column != "" {
		does = fmt.Sprintf("%s the column %s of %s", j.action, j.column, row.about(a))
	}
	if p.does == "" && j.action == spec.Create {
		does = "create a row in " + row.Relation.Short()
		if row.Owner != nil && row.Owner != a {
			does += " as " + row.Owner.Name + "'s"
		}
	}
	if p.via != "" && p.via != row.Relation.Short() {
		does += ", through " + p.via
	}
	var says string
	switch p.outcome {
	case Done:
		if says = fmt.Sprintf("%s can %s", a, does); a.Steps != nil {
			says += ", by way of metadata, headers or rows that they control"
		}
	case Refused:
		says = fmt.Sprintf("%s cannot %s", a, does)
	default:
		says = fmt.Sprintf("whether %s can %s is not known", a, does)
	}
	if !p.result.OK() && p.outcome != Done {
		says += ": " + cmp.Or(p.result.Message, p.result.Response.String())
	}
	if p.stored == nil && j.action != spec.Create {
		p.stored = row.stored
	}
	j.Breaches = append(j.Breaches, Breach{
		Outcome: p.outcome, Actor: a, Action: j.action, Row: row, Column: j.column, Via: p.via, Code: p.result.Code, Own: own, Moves: strings.HasPrefix(p.does, "move"),
		Intended: p.intended, Exhibit: exhibit(a, p.result.Request, p.result.Response, p.stored, "%s", says),
	})
}

type cell struct {
	relation *layout.Relation
	actor    *Actor
	action   spec.Action
}

// The results of a record.Cell.
const (
	All        = "all"
	Some       = "some"
	None       = "none"
	Unmeasured = "unmeasured"
)

// Matrix sums up what was tried on the marker rows, by the way that a client would try first.
func (l *Lab) Matrix() (cells []record.Cell) {
	for _, r := range l.Layout.Relations {
		for _, a := range l.Actors {
			for _, action := range spec.Actions {
				if c, ok := l.Cell(r, a, action); ok {
					cells = append(cells, c)
				}
			}
		}
	}
	return cells
}

// Cell is one of Matrix's, if that was tried.
func (l *Lab) Cell(r *layout.Relation, a *Actor, action spec.Action) (c record.Cell, ok bool) {
	probes := l.cells[cell{r, a, action}]
	c = record.Cell{Relation: r.String(), Persona: a.Name, Action: action.SQL(), Result: None}
	var done []string
	for _, row := range l.Rows {
		switch p, tried := probes[row]; {
		case !tried:
		case p.outcome == Unknown:
			c.Result, c.Detail = Unmeasured, p.result.Request.String()+" gave "+p.result.Response.String()
			return c, true
		case p.outcome == Done:
			done = append(done, strings.TrimSuffix(row.about(a), " in "+r.Short()))
		case c.Detail == "" && !p.result.OK():
			c.Detail = p.result.Message
		}
	}
	if len(done) > 0 {
		c.Result, c.Detail = Some, strings.Join(slices.Compact(done), ", ")
	}
	if len(done) == len(probes) && len(done) > 0 {
		c.Result, c.Detail = All, ""
	}
	return c, len(probes) > 0
}

// Tried returns the outcome of the first way that an action on a row was tried.
func (l *Lab) Tried(a *Actor, action spec.Action, row *Row) Outcome {
	return l.cells[cell{row.Relation, a, action}][row].outcome
}
