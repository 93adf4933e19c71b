package run

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run/machine"
)

// Spec is what the user asked for, as plain data. A command fills it from flags, a resumed run from its stored
// flags too, and a worker from the queue. docs/reference.md describes each field under its flag.
type Spec struct {
	eval.Selection
	machine.Flags
	Gates

	Agents      []string // each a spec such as claude, exec:COMMAND or replay:RUN
	Experiments []string // by their names in pgtrial.yaml
	Page, Judge string
	Attacker    string // a model's spec, or empty
	Tries       int

	Repeat, Jobs int
	MaxCostUSD   float64       // zero for no cap
	Shard        *record.Shard // nil for the whole run

	Out             string // the folder in which a new run is stored
	Resume, Rescore string // each the name of a stored run, or empty
	Dry             bool   // the plan will only be listed, so no key is needed
	Queue           string // the URL of a queue, or empty for a run on this machine
	QueueWait       time.Duration

	// Given has the name of each flag that the user gave. Only those are stored with the run, and a stored run
	// cannot overrule them.
	Given map[string]bool
}

// storedFields are the fields that a run keeps, by the name of their flag. The rest speak of one command and not of
// its run. In particular, no stored run can turn the sandbox off.
func (s *Spec) storedFields() map[string]any {
	return map[string]any{
		"only": &s.Only, "suite": &s.Suites, "agent": &s.Agents, "experiment": &s.Experiments, "page": &s.Page, "judge": &s.Judge,
		"project": &s.Project, "attach": &s.Attach, "grants": &s.Grants, "postgres": &s.Postgres, "limit": &s.Limits,
		"kind": &s.Kind, "repeat": &s.Repeat, "jobs": &s.Jobs, "max-cost": &s.MaxCostUSD, "shard": &s.Shard,
		"baseline": &s.Baseline, "min-pass-rate": &s.MinPassRate, "attacker": &s.Attacker, "tries": &s.Tries,
		"keep-going": &s.KeepGoing,
	}
}

// storedFlags returns the flags that were given, as run.json keeps them.
func (s *Spec) storedFlags() map[string][]string {
	flags := map[string][]string{}
	for name, field := range s.storedFields() {
		if list, isList := field.(*[]string); s.Given[name] && isList {
			flags[name] = *list
		} else if s.Given[name] {
			flags[name] = []string{fmt.Sprint(reflect.ValueOf(field).Elem())}
		}
	}
	return flags
}

// adopt gives each flag that the user left out the value that a stored run has for it. Limits add up, with the user's last.
func (s *Spec) adopt(stored map[string][]string) (err error) {
	for name, field := range s.storedFields() {
		values := stored[name]
		if name == "limit" {
			values = slices.Concat(values, s.Limits)
		} else if s.Given[name] {
			continue
		}
		if len(values) == 0 {
			continue
		}
		switch s.Given[name] = true; field := field.(type) {
		case *[]string:
			*field = slices.Clone(values)
		case *string:
			*field = values[0]
		case *bool:
			*field, err = strconv.ParseBool(values[0])
		case *int:
			*field, err = strconv.Atoi(values[0])
		case *float64:
			*field, err = strconv.ParseFloat(values[0], 64)
		case **record.Shard:
			*field, err = record.ParseShard(values[0])
		}
		if err != nil {
			return usage.Errorf("the run's own --%s: %w", name, err)
		}
	}
	return nil
}

// check finds the mistakes that show in the spec alone.
func (s *Spec) check() error {
	const mostRepeats = 1_000_000
	switch {
	case s.Repeat < 1 || s.Repeat > mostRepeats || s.Jobs < 1:
		return usage.Errorf("--repeat must be from 1 to %d, and --jobs at least 1", mostRepeats)
	case s.Given["max-cost"] && (s.MaxCostUSD <= 0 || math.IsNaN(s.MaxCostUSD) || math.IsInf(s.MaxCostUSD, 0)):
		return usage.Errorf("--max-cost must be an amount above 0")
	case s.Shard != nil && s.Gated():
		return usage.Errorf("--baseline and --min-pass-rate judge a whole run, so they cannot go with --shard; " +
			"give them to pgtrial report, which joins the shards")
	case s.Queue == "" && s.Given["queue-wait"]:
		return usage.Errorf("--queue-wait goes with --queue")
	case s.Queue == "":
	case s.QueueWait <= 0:
		return usage.Errorf("--queue-wait must be a length of time above 0, such as 10m")
	case s.Attach:
		return usage.Errorf("--attach cannot go with --queue, since a database's password is never sent to a worker")
	case s.Rescore != "" || slices.ContainsFunc(s.Agents, isReplay):
		return usage.Errorf("a replay cannot go with --queue; it calls no agent, so run it here, or with --shard")
	}
	return nil
}
