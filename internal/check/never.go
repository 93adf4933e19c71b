package check

import (
	"pgtrial/internal/access"
	"pgtrial/internal/record"
)

// never judges a request that may be refused, or carried out with a value put right, so long as
// sql finds no row in what it left: then is its answer. send makes the same request as other, who may be nil.
func never(who, sql string, got outcome, then access.Answer, other *access.Actor, send func(*access.Actor, string) (outcome, access.Answer)) verdict {
	after := answered(then, "", sql)
	got.Stored = sql + " gives " + after.Response
	switch {
	case after.failure != "":
		return failure(got, "%s: the rows cannot be looked at: %s", who, after.failure)
	case after.count > 0:
		return failure(got, "%s stores what must never be", who).harming(record.LeftOpen, true)
	}
	held := pass("%s: it was not stored", who).asGuard(true)
	if other == nil {
		return held
	}
	if control, then := send(other, sql); then.Count == 0 {
		v := failure(control, "the control, %s, does not store it either, so that shows nothing", other.Name)
		v.status = record.Unmeasured
		return v
	}
	return pass("%s; it is for %s", held.detail, other.Name).asGuard(true)
}
