package run

import (
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// Unanswered is the record of a trial that was sent elsewhere to run, and of which nothing came back.
func Unanswered(p Planned, why error) (*record.Trial, *record.Evidence) {
	ev := &record.Evidence{Prompt: p.Eval.Prompt, Stop: record.Faulted, Fault: why.Error()}
	var checks []record.Check
	if f := p.Eval.Folder; f == nil {
		for _, id := range eval.Dimensions {
			checks = append(checks, record.Check{ID: id})
		}
	} else {
		ev.Build = &record.Build{}
		for _, c := range f.Checks {
			checks = append(checks, record.Check{ID: c.ID, Advisory: c.Advisory})
		}
	}
	for i := range checks {
		checks[i].Status, checks[i].Detail = record.Unmeasured, ev.Fault
	}
	t := newTrial(p, ev, p.skills(), 0)
	conclude(t, ev, checks)
	t.Attempt = p.Earlier + 1
	return t, ev
}
