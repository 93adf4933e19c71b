package report

import (
	"encoding/json"
	"io"

	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/store"
)

// JSON writes one object, on one line: the verdict, the runs, the figures and the trials.
func (r Run) JSON(w io.Writer) error {
	type run struct {
		Dir string `json:"dir"`
		*record.Meta
	}
	type line struct {
		*record.Trial
		Run string `json:"run"`
	}
	doc := struct {
		Format  int           `json:"format_version"`
		Status  record.Status `json:"status"`
		Verdict string        `json:"verdict"`
		Missing int           `json:"missing"`
		results.Summary
		Notes  []string `json:"notes"`
		Runs   []run    `json:"runs"`
		Trials []line   `json:"trials"`
	}{Format: store.Format, Missing: r.missing(), Summary: r.summary, Trials: []line{}}
	doc.Status, doc.Verdict = r.headline()
	doc.Notes = append(append([]string{}, r.caveats()...), r.Notices...)
	for _, part := range r.Runs() {
		doc.Runs = append(doc.Runs, run{part.Dir, part.Meta})
	}
	for _, t := range r.sortedTrials() {
		doc.Trials = append(doc.Trials, line{t, r.RunOf(t).Dir})
	}
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(doc)
}
