package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Differences lists what would make the new trials unlike the run's own. Until a world
// has started, now has no PostgreSQL and no project, and those are not compared.
func Differences(was, now *Meta) []string {
	var found []string
	compare := func(what string, a, b any) {
		before, after := flat(a), flat(b)
		for _, key := range slices.Sorted(maps.Keys(merged(before, after))) {
			// A limit that an older run lacks has not changed. Retries do not bear on a result.
			if x, y := before[key], after[key]; x != y && (what != "the limit" || key != "retries" && x != "0" && x != `"0s"`) {
				found = append(found, fmt.Sprintf("%s was %.70s, and is %.70s", strings.TrimSpace(what+" "+key), cmp.Or(x, "not set"), cmp.Or(y, "not set")))
			}
		}
	}
	evals := func(m *Meta) map[string]string {
		hashes := map[string]string{}
		for _, e := range m.Evals {
			hashes[e.ID] = e.Hash
		}
		return hashes
	}
	names := func(m *Meta) string {
		var names []string
		for _, x := range m.Experiments {
			names = append(names, x.Name)
		}
		return strings.Join(names, ", ")
	}
	before, after := evals(was), evals(now)
	for _, id := range slices.Sorted(maps.Keys(merged(before, after))) {
		switch {
		case before[id] == "":
			found = append(found, "the eval "+id+" is new")
		case after[id] == "":
			found = append(found, "the eval "+id+" is gone")
		case before[id] != after[id]:
			found = append(found, "the eval "+id+" has changed")
		}
	}
	if moved := Moved(was, now); len(moved) > 0 {
		found = append(found, "the project or the seed of these tasks has changed: "+strings.Join(moved, ", "))
	}
	if a, b := names(was), names(now); a != b {
		compare("the list of experiments", a, b)
	} else {
		for i, x := range was.Experiments {
			compare(x.Name+"'s", x, now.Experiments[i])
		}
	}
	compare("--repeat", was.Settings.Repeat, now.Settings.Repeat)
	compare("--shard", was.Shard.String(), now.Shard.String())
	compare("the limit", was.Settings.Limits, now.Settings.Limits)
	compare("pgtrial", was.ToolVersion, now.ToolVersion)
	if now.Postgres != "" {
		major := func(version string) string { return strings.Split(version, ".")[0] }
		compare("PostgreSQL", major(was.Postgres), major(now.Postgres))
		found = append(found, ProjectDifferences(was, now)...)
	}
	return found
}

// ProjectDifferences is the part of Differences that is about the database.
func ProjectDifferences(was, now *Meta) []string {
	switch {
	case was.Attached != now.Attached || was.Attached && was.Project != now.Project:
		return []string{fmt.Sprintf("the database was %s, and is %s", was.Project, now.Project)}
	case was.ProjectHash != now.ProjectHash:
		return []string{fmt.Sprintf("the project's files have changed (it was %s, and is %s)", was.Project, now.Project)}
	case was.Grants != now.Grants:
		return []string{fmt.Sprintf("the default grants were %s, and are %s", was.Grants, now.Grants)}
	}
	return nil
}

// flat returns the JSON of each field of v or, if it has none, of v under an empty key.
func flat(v any) map[string]string {
	raw, _ := json.Marshal(v) // all of it goes into run.json
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil {
		return map[string]string{"": string(raw)}
	}
	texts := map[string]string{}
	for key, value := range fields {
		texts[key] = string(value)
	}
	return texts
}

func merged(a, b map[string]string) map[string]string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}

// Listed puts the first few differences on lines of their own, to follow a colon.
func Listed(found []string) string {
	const mostShown = 12
	if len(found) > mostShown {
		found = append(found[:mostShown:mostShown], fmt.Sprintf("and %d more", len(found)-mostShown))
	}
	return "\n  " + strings.Join(found, "\n  ")
}
