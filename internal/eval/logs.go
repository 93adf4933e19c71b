package eval

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/value"
	"pgtrial/internal/supabase/logs"
)

const logsFile = "logs.yaml"

// LogEntry is an entry that the project's logs have when a trial starts. docs/management.md gives the meanings of its keys.
type LogEntry struct {
	Ago        Duration       `json:"ago"`
	Source     string         `json:"source"`
	Severity   string         `json:"severity"`
	Message    string         `json:"message"`
	Attributes map[string]any `json:"attributes"`
	Function   string         `json:"function"`
	Times      *int           `json:"times"`
	Every      Duration       `json:"every"`

	Lines strict.Lines `json:"-"`
}

func (l LogEntry) times() int { return *cmp.Or(l.Times, new(1)) }

func (l LogEntry) canonical() object {
	return object{
		{"ago", l.Ago}, {"source", l.Source}, {"severity", l.Severity}, {"message", l.Message}, {"attributes", l.Attributes},
		{"function", l.Function}, {"times", l.times()}, {"every", l.Every},
	}
}

func (v *Validator) logs(entries []LogEntry) {
	const most = 10_000 // half of what a store keeps, which leaves room for the trial's own
	total := 0
	for _, l := range entries {
		at := l.Lines.Of
		v.OneOf(at("source"), "source", logs.Sources(), l.Source)
		switch total += min(l.times(), most+1); {
		case l.Ago <= 0:
			v.Mistake(at("ago"), "a log entry needs ago: how long before the trial it was written, such as 10m")
		case strings.TrimSpace(l.Message) == "":
			v.Mistake(at("message"), "a log entry needs a message")
		case len(l.Message) > logs.MessageBytes:
			v.Mistake(at("message"), "a log keeps only %d bytes of a message", logs.MessageBytes)
		case l.times() < 1 || (l.times() > 1) != (l.Every > 0):
			v.Mistake(at("times"), "times and every go together: how often the entry was written, and how far apart")
		case total > most:
			v.Mistake(at("times"), "the logs can start with at most %d entries", most)
			return
		}
		for _, key := range slices.Sorted(maps.Keys(l.Attributes)) {
			switch l.Attributes[key].(type) {
			case nil, []any, map[string]any:
				v.Mistake(at("attributes"), "the attribute %s must be text or a number; a key has dots, as in response.status_code", key)
			}
		}
	}
	v.Logs = entries
}

func (r *folderReader) logs(e *Eval) error {
	if _, err := fs.Stat(r.fsys, logsFile); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	v := Validator{Eval: e, file: r.place(logsFile)}
	var entries []LogEntry
	text, err := r.text(logsFile)
	if err == nil {
		err = strict.Decode(v.file, text, &entries)
	}
	if err != nil {
		return err
	}
	v.logs(append([]LogEntry{}, entries...))
	return v.result()
}

// StartLogs returns the logs of a trial that starts now. An entry that is repeated goes back in time from its ago.
func (e *Eval) StartLogs(now time.Time) *logs.Store {
	store := &logs.Store{}
	for _, l := range e.Logs {
		attributes := map[string]string{}
		if l.Function != "" {
			attributes["function_id"] = logs.FunctionID(l.Function)
		}
		for key, v := range l.Attributes {
			attributes[key] = value.Text(v)
		}
		for i := range l.times() {
			store.Add(logs.Entry{
				Time:   now.Add(-time.Duration(l.Ago) - time.Duration(i)*time.Duration(l.Every)),
				Source: logs.Source(l.Source), Severity: l.Severity, Message: l.Message, Attributes: attributes,
			})
		}
	}
	return store
}

// Logged reports whether the logs that the eval starts with have a phrase.
func (e *Eval) Logged(phrase string) bool {
	return slices.ContainsFunc(e.Logs, func(l LogEntry) bool {
		return prose.Reveals(l.Message, phrase) ||
			slices.ContainsFunc(slices.Collect(maps.Values(l.Attributes)), func(v any) bool { return prose.Reveals(value.Text(v), phrase) })
	})
}
