package mutant

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
)

// attempt is one thing that one persona tries, on some rows or on a function.
type attempt struct {
	actor    *access.Actor
	action   spec.Action
	stock    *stock           // nil for a call
	function *layout.Function // nil for any other
	rows     []*row
	column   string // that a change gives another value, or in which a new row differs from its model

	// sql returns a row of an index and a digest for each of the given rows that it reaches, and -1 for any others.
	// Unless witness is set: that is run next, past RLS, and if the first did anything, both make the digest.
	sql     func(rows []*row) string
	witness string
	clear   string // SQL that takes away a row which is in the way
	vague   bool   // its digest differs from one time to the next

	gave outcome
}

// outcome has a digest for each row that was reached. nil stands for all that have no place in a sample.
type outcome map[*row]string

func (at *attempt) oid() uint32 {
	if at.function != nil {
		return at.function.OID
	}
	return at.stock.OID
}

// try makes an attempt for the first time, and keeps it to be compared with.
func (g *gauge) try(ctx context.Context, at *attempt) outcome {
	if at.gave = g.run(ctx, at); (at.stock == nil || !at.stock.Table()) && len(at.gave) > 0 && !maps.Equal(at.gave, g.run(ctx, at)) {
		at.vague = true
		at.gave = g.run(ctx, at)
	}
	g.tried = append(g.tried, at)
	return at.gave
}

func (g *gauge) run(ctx context.Context, at *attempt) outcome {
	gave, code := g.once(ctx, at, at.rows, "")
	switch {
	case code == "":
	case code == "23505" && at.clear != "":
		gave, _ = g.once(ctx, at, at.rows, at.clear)
	case len(at.rows) > 1 && at.action != spec.Read && code != denied: // one row may have spoilt it for all
		for _, r := range at.rows {
			one, _ := g.once(ctx, at, []*row{r}, "")
			maps.Copy(gave, one)
		}
	}
	return gave
}

// denied is the code that once gives to the lack of a grant, which PostgreSQL gives to a policy's refusal too.
const denied = "denied"

// once returns the code of the error, if there was one.
func (g *gauge) once(ctx context.Context, at *attempt, rows []*row, first string) (_ outcome, code string) {
	statements := []string{"rollback to attempt"}
	if first != "" {
		statements = append(statements, g.Overseeing("set local session_replication_role = replica; "+first+"; set local session_replication_role = origin"))
	}
	if statements = append(statements, at.actor.Become(), at.sql(rows)); at.witness != "" {
		statements = append(statements, g.Overseeing(at.witness))
	}
	gave := outcome{}
	results, refusal := g.exec(ctx, strings.Join(statements, "; "))
	switch {
	case refusal == nil:
	case refusal.Code == "23503" && at.action == spec.Delete && len(rows) == 1: // it was let through, and others depend on it
		return outcome{rows[0]: done}, ""
	case refusal.Routine == "aclcheck_error":
		return gave, denied
	default:
		return gave, refusal.Code
	}

	last := results[len(results)-1]
	if at.witness != "" {
		own := results[len(results)-1-strings.Count(g.Overseeing(""), ";")-1]
		at.witnessed(gave, own.CommandTag.RowsAffected(), own.Rows, last.Rows)
		return gave, ""
	}
	for _, found := range last.Rows {
		var reached *row
		if i, _ := strconv.Atoi(string(found[0])); i >= 0 {
			reached = rows[i]
		}
		if gave[reached] = string(found[1]); at.vague {
			gave[reached] = done
		}
	}
	return gave, ""
}

// done is the digest of an attempt of which there is no more to say.
const done = "done"

// blank are the answers of a function that tell its caller nothing.
var blank = []string{"", "false", "f", "0", "[]", "{}", "null"}

func (at *attempt) witnessed(gave outcome, affected int64, answer, seen [][][]byte) {
	digest := string(seen[0][0])
	if at.function == nil {
		if affected > 0 {
			gave[at.rows[0]] = done + " " + digest
		}
		return
	}
	var values []string
	for _, found := range answer {
		if value := string(found[0]); !slices.Contains(blank, value) {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	if at.vague {
		values = []string{strconv.Itoa(len(values))}[:min(1, len(values))]
	}
	if values != nil || digest != "" {
		gave[nil] = strings.Join(append(values, digest), "\n")
	}
}

// differences compares an outcome with the first.
func (at *attempt) differences(now outcome) (effects []Effect) {
	for _, r := range append(slices.Clone(at.rows), nil) {
		how := Altered
		switch was := at.gave[r]; {
		case was == now[r]:
			continue
		case was == "":
			how = Gained
		case now[r] == "":
			how = Lost
		}
		e := Effect{Actor: at.actor, Action: call, How: how}
		if at.function == nil {
			e = effect(at.actor, at.stock, at.action, r, how)
			e.Column = at.column
		} else {
			e.On = strings.TrimPrefix(at.function.Schema+"."+at.function.Name, "public.") + "()"
		}
		effects = append(effects, e)
	}
	return effects
}
