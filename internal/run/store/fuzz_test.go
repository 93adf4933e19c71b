package store_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run/store"
	"pgtrial/internal/run/store/storetest"
)

// A run may come from anyone, so whatever opens must also be safe to report on.
func FuzzOpen(f *testing.F) {
	run := storetest.Write(f, storetest.Outcomes{"x/a": "PF", "x/b": "UP"})
	names := []string{"run.json", "trials.jsonl", run.Trials[1].Evidence}
	var sound [3]string
	for i, name := range names {
		raw, err := os.ReadFile(filepath.Join(run.Dir, name))
		if err != nil {
			f.Fatal(err)
		}
		sound[i] = string(raw)
	}
	f.Add(sound[0], sound[1], sound[2])
	f.Add(sound[0], sound[1]+sound[1][:50], `{"steps": [{}], "build": {"judgements": {"a": null}}}`)
	f.Add(sound[0], "\ufeff"+strings.ReplaceAll(sound[1], "\n", "\r\n\n")+"null\n", "null")
	f.Fuzz(func(t *testing.T, meta, trials, evidence string) {
		var err error
		for i, text := range []string{meta, trials, evidence} {
			err = errors.Join(err, os.WriteFile(filepath.Join(run.Dir, names[i]), []byte(text), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
		stored, err := store.Open(run.Dir)
		if err != nil {
			if !strings.HasPrefix(err.Error(), run.Dir) {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		seen := map[record.Key]bool{}
		for _, made := range stored.Trials {
			if seen[made.Key()] || len(stored.Trials) > stored.Meta.Planned() {
				t.Fatalf("%+v is there twice, or was never planned", made)
			}
			seen[made.Key()] = true
		}
		r := report.Of(stored)
		r.Markdown(stored.Name(), stored.Evidence)
		if err := errors.Join(r.Terminal(io.Discard, report.Style{}), r.ShortMarkdown(io.Discard)); err != nil {
			t.Fatal(err)
		}
	})
}
