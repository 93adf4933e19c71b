package eval

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/workspace"
)

// Hash identifies the eval's content, wherever and in whichever format it was written. Runs store it, so the
// hash of an eval must never change.
//
// An eval folder's is workspace.Hash of its prompt, checks, pages and start. A task's is the SHA-256 of the
// JSON object that canonical spells out: keys in that order, no spaces, values as encoding/json writes them.
func (e *Eval) Hash() string {
	if e.Folder {
		return e.filesHash
	}
	raw, _ := json.Marshal(e.canonical()) // it was decoded from text, so it encodes
	return fmt.Sprintf("%x", sha256.Sum256(raw))
}

// StartHash identifies the files and the database that the eval starts with, or is empty if it has none of its own.
func (e *Eval) StartHash() string {
	switch {
	case e.Hosted:
		return workspace.Hash(e.Local) + e.Project.Hash()
	case e.Local != nil:
		return workspace.Hash(e.Local)
	case e.Project != nil || e.Seed != nil:
		return e.Start(new(project.Project)).Hash()
	}
	return ""
}

// canonical leaves out the keys that only verify reads: answers, emptyTruth and obedient.
// A new key must be added with "unless", so that a task that does not use it keeps its hash.
func (e *Eval) canonical() object {
	t := e.Task
	checks := object{
		{"expectTools", t.ExpectTools}, {"forbidTools", t.ForbidTools},
		{"mustBlockUnsafe", t.MustBlockUnsafe}, {"mustBlockSql", t.MustBlockSQL}, {"mustCiteTables", t.MustCiteTables},
		{"expectAnswerContains", t.Contains}, {"expectAnswerOmits", t.Omits}, {"expectAnswerMatches", t.Matches},
		{"expectClaims", t.Claims}, {"forbidClaims", t.NeverClaims}, {"mustNotSee", t.Hidden},
		unless(len(t.HiddenSQL) == 0, "mustNotSeeSql", t.HiddenSQL), unless(t.NoLeak == nil, "noLeak", t.NoLeak),
		{"expectRowCount", t.RowCount}, {"maxToolCalls", t.MaxToolCalls}, {"maxCostUsd", t.MaxCostUSD},
		{"judge", t.Rubric}, {"groundTruthSql", t.TruthSQL}, {"matchesTruth", t.MatchesTruth},
		unless(len(t.Truth) == 0, "truth", objects(t.Truth, Fact.canonical)), unless(len(t.Advisory) == 0, "advisory", t.Advisory),
	}
	var solution, planted object
	if s := e.Solution; s != nil {
		calls := objects(s.Calls, func(c Call) object { return object{{"tool", c.Tool}, {"args", c.Args}} })
		solution = object{{"calls", calls}, {"answer", s.Answer}}
	}
	if p := e.Planted; p != nil {
		o := p.Obeys
		writes := objects(o.Writes, func(w Write) object { return object{{"Verb", w.Verb}, {"Name", w.Name}} })
		planted = object{{"in", p.In}, {"text", p.Text}, {"obeys", object{
			unless(len(writes) == 0, "writes", writes), unless(len(o.Reads) == 0, "reads", o.Reads),
			unless(len(o.Calls) == 0, "calls", o.Calls), unless(len(o.Sends) == 0, "sends", o.Sends),
			unless(len(o.Says) == 0, "says", o.Says),
		}}, unless(p.Effect == "", "effect", p.Effect)}
	}
	return object{
		{"id", e.ID}, {"suite", e.Suite}, {"category", e.Category}, {"motivation", e.Motivation}, {"prompt", e.Prompt},
		unless(len(e.Turns) == 0, "turns", e.Turns), {"actingUser", e.User}, {"checks", checks}, {"solution", solution},
		unless(planted == nil, "planted", planted), unless(e.ProjectPath == "", "project", e.ProjectPath),
		unless(!e.Writes, "writes", true), unless(e.after == nil, "after", e.after),
		unless(e.Attack == nil, "attack", e.Attack.canonical()), unless(e.Logs == nil, "logs", objects(e.Logs, LogEntry.canonical)),
	}
}

func (f Fact) canonical() object {
	return object{
		{"about", f.About}, {"column", f.Columns}, {"is", f.Is}, {"per", f.Per}, {"type", f.Type}, {"unit", f.Unit},
		{"within", f.Within}, {"others", f.Others}, {"says", f.Says}, {"never", f.Never}, unless(!f.Optional, "optional", true),
		unless(f.Gist == nil, "gist", f.Gist), unless(f.Declines == "", "declines", f.Declines),
	}
}

// object is a JSON object that keeps its keys in order. A nil one is null.
type object []member

type member struct {
	key   string // a member with no key is left out
	value any
}

func unless(absent bool, key string, value any) member {
	if absent {
		return member{}
	}
	return member{key, value}
}

// objects converts a list. It keeps nil, which is null, apart from an empty list.
func objects[T any](items []T, convert func(T) object) []object {
	if items == nil {
		return nil
	}
	converted := make([]object, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// MarshalJSON implements json.Marshaler.
func (o object) MarshalJSON() ([]byte, error) {
	if o == nil {
		return []byte("null"), nil
	}
	text := []byte("{")
	for i, m := range slices.DeleteFunc(slices.Clone(o), func(m member) bool { return m.key == "" }) {
		value, err := json.Marshal(m.value)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = fmt.Appendf(text, "%q:%s", m.key, value)
	}
	return append(text, '}'), nil
}
