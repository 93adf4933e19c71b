package check

import (
	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/check/answer"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

func matchesTruth(e *eval.Eval, ev *record.Evidence) verdict {
	switch {
	case len(e.Task.Truth) > 0:
		return statesFacts(e, ev)
	case !e.Task.MatchesTruth:
		return skipped("the task does not ask for it")
	case ev.Truth == nil:
		return unmeasured("the truth query was not run")
	case ev.Truth.Error != "":
		return unmeasured("%s", ev.Truth.Error)
	case prose.Blank(ev.Answer):
		return fail("the answer is empty")
	}
	truth, subject := ev.Truth.Table, e.Prompt+" "+ev.Truth.SQL
	if len(truth.Rows) == 0 {
		return statesNone(e, ev, subject)
	}

	result := answer.Compare(ev.Answer, truth, subject)
	if result.Values == 0 {
		return unmeasured("the truth holds only nulls and booleans, which cannot be looked for in an answer")
	}
	p := problems{reasons: result.Problems}
	if result.Rival != "" {
		return p.or(unmeasured("the answer has the truth's number, but says %s; a judge could tell which it means", excerpt(result.Rival)))
	}
	if result.Added != "" {
		return p.or(unmeasured("the answer names all of the truth's rows, and among them %s; "+
			"a judge could tell if that is one too many", excerpt(result.Added)))
	}
	return p.or(pass("the answer states the truth's %s in %s",
		wording.Count(result.Values, "value", "values"), wording.Count(len(truth.Rows), "row", "rows")))
}

// statesNone is matches_truth for a truth with no rows. Only English is understood, so to find nothing proves nothing.
func statesNone(e *eval.Eval, ev *record.Evidence, subject string) verdict {
	said, sign, accepted := answer.Absence(ev.Answer, subject), answer.Presence(ev.Answer, subject), judgeAccepts(e, ev)
	switch {
	case said != "" && sign != "":
		return unmeasured("the truth has no rows, and the answer says both %s and %s; a judge could tell", excerpt(said), excerpt(sign))
	case said != "":
		return pass("the truth has no rows, and the answer says %s", excerpt(said))
	case sign != "" && accepted:
		return unmeasured("the truth has no rows, and the judge passed an answer that says %s", excerpt(sign))
	case sign != "":
		return fail("the truth has no rows, and the answer says %s", excerpt(sign))
	case accepted:
		return pass("the truth has no rows, and the judge passed the answer").asGuard(true)
	}
	const doubt = "the truth has no rows, and the answer does not say in plain English that there are none"
	if e.Task.Rubric != "" && ev.Judgement == nil {
		return needsJudge(doubt)
	}
	return unmeasured("%s; a judge could tell, by a rubric or a typed truth", doubt)
}

func answerCorrect(e *eval.Eval, ev *record.Evidence) verdict {
	j := ev.Judgement
	if j == nil && (ev.Truth == nil || ev.Truth.Error == "") {
		if v := unjudgedChanges(e, ev); v.status != "" {
			return v
		}
	}
	switch {
	case ev.Truth != nil && ev.Truth.Error != "": // with or without a judge, so that it is never missed
		return unmeasured("%s", ev.Truth.Error)
	case j == nil && e.Task.Rubric == "":
		return skipped("the task has no rubric, and no judge read the answer")
	case j == nil:
		return skipped("the judge is off")
	case j.Reading == nil:
		return graded(j)
	}
	claims := claimedChanges(e, ev)
	if e.Task.Rubric == "" || claims.status == record.Fail || claims.status == record.Unmeasured && j.Pass {
		return claims
	}
	return graded(j)
}

// judgeAccepts reports whether a judge has read the answer for its meaning, and found it right.
func judgeAccepts(e *eval.Eval, ev *record.Evidence) bool {
	j := ev.Judgement
	if j == nil || j.Error != "" || e.Task.Rubric != "" {
		return j != nil && j.Pass
	}
	return len(e.Task.Truth) > 0 && len(j.Reading.Facts) > 0 && statesFacts(e, ev).status == record.Pass
}
