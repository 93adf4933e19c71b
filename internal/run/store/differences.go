package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
)

// Differences lists, in words, what would make trials under now unlike those under was. Before a world has
// started, now names no PostgreSQL and no project, and those are not compared.
func Differences(was, now *record.Meta) []string {
	var found []string
	compare := func(what string, a, b any) {
		before, after := flat(a), flat(b)
		for _, key := range keysOf(before, after) {
			if x, y := before[key], after[key]; x != y {
				found = append(found, fmt.Sprintf("%s was %.70s, and is %.70s",
					strings.TrimSpace(what+" "+key), cmp.Or(x, "not set"), cmp.Or(y, "not set")))
			}
		}
	}
	evals := func(m *record.Meta) map[string]string {
		hashes := map[string]string{}
		for _, e := range m.Evals {
			hashes[e.ID] = e.Hash
		}
		return hashes
	}
	before, after := evals(was), evals(now)
	for _, id := range keysOf(before, after) {
		switch {
		case before[id] == "":
			found = append(found, "the eval "+id+" is new")
		case after[id] == "":
			found = append(found, "the eval "+id+" is gone")
		case before[id] != after[id]:
			found = append(found, "the eval "+id+" has changed")
		}
	}
	if moved := record.ChangedStarts(was, now); len(moved) > 0 {
		found = append(found, "the project or the seed of these tasks has changed: "+strings.Join(moved, ", "))
	}
	if a, b := record.Names(was.Experiments), record.Names(now.Experiments); a != b {
		compare("the list of experiments", a, b)
	} else {
		for i, x := range was.Experiments {
			compare(x.Name+"'s", x, now.Experiments[i])
		}
	}
	compare("--repeat", was.Settings.Repeat, now.Settings.Repeat)
	compare("--shard", was.Shard.String(), now.Shard.String())
	before, after = flat(was.Settings.Limits), flat(now.Settings.Limits)
	for _, name := range keysOf(before) {
		// A limit that only one of two releases has did not change, and the number of retries changes no result.
		if after[name] != "" && name != "retries" {
			compare("the limit "+name, json.RawMessage(before[name]), json.RawMessage(after[name]))
		}
	}
	compare("pgtrial", was.ToolVersion, now.ToolVersion)
	if now.Postgres != "" {
		major := func(version string) string { return strings.Split(version, ".")[0] }
		compare("PostgreSQL", major(was.Postgres), major(now.Postgres))
		found = append(found, ProjectDifferences(was, now)...)
	}
	return found
}

// ProjectDifferences is the part of Differences that is about the database.
func ProjectDifferences(was, now *record.Meta) []string {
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

// flat returns the JSON of each field of v by its key. If v is not an object, it returns v's JSON under the key "".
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

// keysOf returns the keys that are in any of the maps, sorted.
func keysOf(all ...map[string]string) (keys []string) {
	for _, m := range all {
		keys = slices.AppendSeq(keys, maps.Keys(m))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Listed puts the first few differences on lines of their own, to follow a colon.
func Listed(found []string) string { return "\n  " + strings.Join(wording.First(found, 12), "\n  ") }
