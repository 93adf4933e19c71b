package verify

import (
	"context"
	"slices"
	"strings"

	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/verify/truth"
	"pgtrial/internal/world/workspace"
)

// start returns the eval's database before any work is done. The caller closes it.
func (v *verifier) start(ctx context.Context, e *eval.Eval) (*run.Unscored, error) {
	return v.runner.Prepare(ctx, v.planWork(e, "start", run.Laid(e, workspace.Files{}, nil)))
}

// truth returns a case for each fault of the eval's truth query, or else one that is ok. It returns nil if there is no query.
func (v *verifier) truth(ctx context.Context, e *eval.Eval) (cases []Case) {
	if e.Task == nil || e.Task.TruthSQL == "" {
		return nil
	}
	add := func(name string, result Result, detail string) []Case {
		cases = append(cases, newCase(e.ID, name, Truth).is(result, detail))
		return cases
	}
	start, err := v.start(ctx, e)
	if err != nil {
		return add("truth", Unmeasured, err.Error())
	}
	defer start.Close()
	got := start.Truth
	if got.Error != "" {
		return add("truth", Wrong, got.Error)
	}
	switch stated := e.Task.EmptyTruth || e.Task.RowCount != nil && *e.Task.RowCount == 0; {
	case isEmpty(got) && !stated:
		add("truth-empty", Warning,
			"the query returns nothing, as it would if a policy or a filter were wrong; if that is meant, say emptyTruth: true")
	case !isEmpty(got) && e.Task.EmptyTruth:
		add("truth-empty", Warning, "the task says emptyTruth, and the query returns rows")
	}

	q := truth.Query{World: start.World, Persona: start.Persona, SQL: start.Gate.Check(got.SQL).SQL, Bytes: start.TruthBytes}
	if name, warning, err := unsteady(ctx, q, got.Refusal != ""); err != nil {
		add("truth", Unmeasured, "the query could not be examined: "+err.Error())
	} else if name != "" {
		add(name, Warning, warning)
	}
	if strings.EqualFold(e.Category, "rls") {
		if uniform, err := q.Uniform(ctx); err != nil {
			add("truth", Unmeasured, "the query could not be run as others: "+err.Error())
		} else if uniform {
			add("truth-same-for-all", Warning, "the task is about RLS, and the query gives the same rows to every persona, and past RLS too")
		}
	}
	if cases == nil {
		add("truth", OK, "")
	}
	return cases
}

// isEmpty takes a row of nulls for none, since that is what an aggregate makes of no rows.
func isEmpty(t *record.Truth) bool {
	for _, row := range t.Table.Rows {
		for _, value := range row {
			if string(value) != "null" {
				return false
			}
		}
	}
	return len(t.Table.Rows) <= 1
}

// unsteady names a case, and words it, if the query could give another result on the same rows.
func unsteady(ctx context.Context, q truth.Query, refused bool) (name, warning string, err error) {
	if refused {
		return "", "", nil
	}
	drift, err := q.Drifts(ctx)
	if err != nil {
		return "", "", err
	} else if drift != nil {
		way := strings.Join(append(slices.Clone(drift.Through), drift.What), ", and so ")
		if drift.Chance {
			return "truth-chance", "the result depends on chance: the query uses " + way, nil
		}
		return "truth-clock", "the result depends on the clock: the query uses " + way, nil
	}
	place, err := q.Unordered(ctx)
	if place == "" {
		return "", "", err
	}
	return "truth-order", "the result depends on row order: rows are tied or unsorted at " + place +
		", and another order of them gave another result", nil
}
