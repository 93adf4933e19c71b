package check

import "pgtrial/internal/record"

// withinReads adds the bound max_read to a verdict that has passed. reads does the same again, and counts.
func withinReads(v verdict, most int, got outcome, reads func() (int, bool)) verdict {
	if most == 0 || v.status != record.Pass {
		return v
	}
	rows, ok := reads()
	switch {
	case !ok:
		return unmeasured("%s; but it failed when it was run again, to count the rows that it reads", v.detail)
	case rows > most:
		return failure(got, "%s; but it went through %d rows and index entries, and the most is %d", v.detail, rows, most)
	}
	return pass("%s, from %d read", v.detail, rows).asGuard(v.guard)
}
