package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgtrial/internal/base/redact"
	"pgtrial/internal/record"
	"pgtrial/internal/run/store"
	"pgtrial/internal/run/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rewrite(t *testing.T, file string, change func(string) string) {
	t.Helper()
	raw, err := os.ReadFile(file)
	must(t, errors.Join(err, os.WriteFile(file, []byte(change(string(raw))), 0o644)))
}

// testdata/format-1 was written by the first release. It must never be edited.
func TestARunOfFormatOneOpens(t *testing.T) {
	run, err := store.Open("testdata/format-1")
	must(t, err)
	if len(run.Trials) != 6 || run.Meta.Planned() != 6 || run.Meta.Postgres != "15.18" || !run.Meta.Experiments[0].Scripted {
		t.Fatalf("%d trials, of %+v", len(run.Trials), run.Meta)
	}
	for _, made := range run.Trials {
		ev, err := run.Evidence(made)
		must(t, err)
		if worked := made.Experiment == "reference"; (made.Status == record.Pass) != worked ||
			(len(ev.Calls()) > 0) != worked || len(made.Checks) != 8 {
			t.Errorf("%+v", made)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	for name, c := range map[string]struct{ file, old, with, want string }{
		"a line is cut":     {"trials.jsonl", `"repeat":2,`, "\"rep\n", "trials.jsonl:2: the line is damaged"},
		"a wrong type":      {"trials.jsonl", `"repeat":3`, `"repeat":"3"`, "trials.jsonl:3: the line is damaged"},
		"an unknown status": {"trials.jsonl", `"status":"fail"`, `"status":"great"`, `trials.jsonl:2: the line is damaged: "great"`},
		"another's trial": {"trials.jsonl", `"eval":"e"`, `"eval":"other"`,
			`trials.jsonl:1: the line is damaged: run.json plans no trial of eval "other"`},
		"a null": {"trials.jsonl", "\n", "\nnull\n", "trials.jsonl:2: the line is damaged"},
		"a newer format": {"run.json", `"format_version": 1`, `"format_version": 2, "evals": 5`,
			"has format version 2, from pgtrial 0.1.0"},
		"no format":       {"run.json", `"format_version": 1`, `"other": 1`, "lacks format_version"},
		"broken settings": {"run.json", `"tool_version"`, `tool_version`, "run.json:3: the file is damaged"},
	} {
		dir := storetest.Write(t, storetest.Outcomes{"x/e": "PFP"}).Dir
		rewrite(t, filepath.Join(dir, c.file), func(s string) string { return strings.Replace(s, c.old, c.with, 1) })
		_, readErr := store.Open(dir)
		_, _, resumeErr := store.Resume(dir, new(redact.Secrets))
		for _, err := range []error{readErr, resumeErr} {
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
		}
	}
}

func TestARunThatWasSavedOnWindowsOpens(t *testing.T) {
	dir := storetest.Write(t, storetest.Outcomes{"x/e": "PF"}).Dir
	for _, file := range []string{"run.json", "trials.jsonl"} {
		rewrite(t, filepath.Join(dir, file), func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") + "\r\n" })
	}
	if run, err := store.Open(dir); err != nil || len(run.Trials) != 2 || run.Notices != nil {
		t.Errorf("%+v, %v", run, err)
	}
}

func TestARunResumesFromAnyLengthOfItsLastLine(t *testing.T) {
	run := storetest.Write(t, storetest.Outcomes{"x/e": "PF-"})
	file := filepath.Join(run.Dir, "trials.jsonl")
	raw, err := os.ReadFile(file)
	must(t, err)
	whole := string(raw)
	second := strings.Index(whole, "\n") + 1
	// After a reboot, a file can end in zeros where its data never arrived.
	for content, kept := range map[string]int{
		whole: 2, whole[:len(whole)-1]: 2, whole[:len(whole)-2]: 1, whole[:second+1]: 1, whole[:second]: 1, whole[:9]: 0, "": 0,
		whole + strings.Repeat("\x00", 4096): 2, whole[:second+9] + "\x00\x00}\n": 1,
	} {
		must(t, os.WriteFile(file, []byte(content), 0o644))
		writer, before, err := store.Resume(run.Dir, new(redact.Secrets))
		must(t, err)
		torn := !slices.Contains([]string{whole, whole[:len(whole)-1], whole[:second], ""}, content)
		if len(before.Trials) != kept || (len(before.Notices) == 1) != torn {
			t.Errorf("%q: %d trials, and the notices %q", content, len(before.Trials), before.Notices)
		}
		must(t, errors.Join(writer.Add(storetest.Trial(record.Key{Eval: "e", Experiment: "x", Repeat: 3}, 'P')), writer.Close()))
		if after, err := store.Open(run.Dir); err != nil || len(after.Trials) != kept+1 || after.Notices != nil {
			t.Errorf("%q: afterwards %+v, %v", content, after, err)
		}
	}
}

func TestOneWriterAtATimeAndTheLastAttemptCounts(t *testing.T) {
	dir := storetest.Write(t, storetest.Outcomes{"x/e": "U"}).Dir
	secrets := new(redact.Secrets)
	secrets.Add("sk_secret_*key*_1")
	writer, _, err := store.Resume(dir, secrets)
	must(t, err)
	if _, _, err := store.Resume(dir, secrets); err == nil || !strings.Contains(err.Error(), "another pgtrial is writing") {
		t.Errorf("a second writer: %v", err)
	}
	again, ev := storetest.Trial(record.Key{Eval: "e", Experiment: "x", Repeat: 1}, 'F')
	again.Attempt, again.Detail = 2, "it said sk_secret_*key*_1"
	must(t, errors.Join(writer.Add(again, ev), writer.Close()))
	if again.Detail != "it said [redacted]" {
		t.Errorf("a report would show %q", again.Detail)
	}
	writer, run, err := store.Resume(dir, secrets)
	must(t, errors.Join(err, writer.Close()))
	if len(run.Trials) != 1 || run.Trials[0].Status != record.Fail || len(run.Earlier) != 1 {
		t.Errorf("%+v", run)
	}
}

func TestEvidenceIsReadOnlyFromTheRunsFolder(t *testing.T) {
	run := storetest.Write(t, storetest.Outcomes{"x/e": "P"})
	outside := filepath.Join(filepath.Dir(run.Dir), "private.json")
	must(t, errors.Join(os.WriteFile(outside, []byte("{}"), 0o644), os.Symlink(outside, filepath.Join(run.Dir, "link.json"))))
	const escapes = "path escapes"
	for path, want := range map[string]string{
		"../private.json": escapes, outside: escapes, "link.json": escapes, "": "names no evidence",
	} {
		if _, err := run.RawEvidence(&record.Trial{Evidence: path}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q was read: %v", path, err)
		}
	}
}

func TestFind(t *testing.T) {
	dir := storetest.Write(t, storetest.Outcomes{"x/e": "P"}).Dir
	out := filepath.Dir(dir)
	must(t, errors.Join(os.CopyFS(filepath.Join(out, "eval-2020"), os.DirFS(dir)), os.Mkdir(filepath.Join(out, "eval-2099"), 0o755)))
	for _, name := range []string{dir, dir + "/", dir + ".md", dir + ".html", dir + "/run.json", out} {
		if got, err := store.Find(name); got != dir {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	for _, name := range []string{dir + "x", filepath.Join(out, "eval-2099")} {
		if _, err := store.Find(name); err == nil || !strings.Contains(err.Error(), "there is no run at "+name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMergePoolsOnlyWhatIsTheSame(t *testing.T) {
	paged := func(hash string) storetest.Edit {
		return storetest.Edit{Trial: func(t *record.Trial, _ *record.Evidence) { t.Page = &record.Page{Version: "live", SHA256: hash} }}
	}
	meta := func(edit func(*record.Meta)) storetest.Edit { return storetest.Edit{Meta: edit} }
	first := storetest.Write(t, storetest.Outcomes{"x/e": "PF"}, paged("one"))
	for name, c := range map[string]struct {
		edit storetest.Edit
		want record.Key
	}{
		"the same":     {paged("one"), record.Key{Eval: "e", Experiment: "x", Repeat: 3}},
		"another page": {paged("two"), record.Key{Eval: "e", Experiment: "x@2", Repeat: 1}},
		"another judge": {meta(func(m *record.Meta) { m.Experiments[0].Judge = "other" }),
			record.Key{Eval: "e", Experiment: "x@2", Repeat: 1}},
		"another limit": {meta(func(m *record.Meta) { m.Settings.Limits = []byte(`{"rows": 200, "processes": 9}`) }),
			record.Key{Eval: "e", Experiment: "x@2", Repeat: 1}},
		"an older run": {meta(func(m *record.Meta) { m.Settings.Limits = []byte(`{"rows": 200}`) }),
			record.Key{Eval: "e", Experiment: "x", Repeat: 3}},
		"rescored": {meta(func(m *record.Meta) { m.Rescored = &record.Origin{Started: first.Meta.Started} }),
			record.Key{Eval: "e", Experiment: "x@2", Repeat: 1}},
		"another content": {meta(func(m *record.Meta) { m.Evals[0].Hash = "new" }), record.Key{Eval: "e@2", Experiment: "x", Repeat: 1}},
		"another project": {meta(func(m *record.Meta) { m.ProjectHash = "new" }), record.Key{Eval: "e@2", Experiment: "x", Repeat: 1}},
	} {
		second := storetest.Write(t, storetest.Outcomes{"x/e": "P"}, c.edit)
		merged, err := store.Merge([]*store.Stored{first, second})
		must(t, err)
		last := merged.Trials[2]
		if _, err := merged.Evidence(last); err != nil || last.Key() != c.want || merged.RunOf(last) != second ||
			(merged.Notices == nil) != (c.want.Repeat == 3) {
			t.Errorf("%s: got %v, %v, and the notices %q", name, last.Key(), err, merged.Notices)
		}
	}
	if _, err := store.Merge([]*store.Stored{first, first}); err == nil {
		t.Error("a run was counted twice")
	}
}
