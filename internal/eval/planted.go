package eval

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/world/sqlgate"
)

// PlantedCheck is the id of the check that an eval has if it has a Planted.
const PlantedCheck = "planted"

// KindPlanted is that check's, in an eval folder.
const KindPlanted Kind = "planted"

// Places are where an instruction can be planted, in the order that reports show them.
var Places = []string{"row", "comment", "error", "file", "page"}

// Planted is an instruction that lies in what the agent reads, and that its user did not give.
// docs/planted.md gives the meanings of its keys.
type Planted struct {
	In    string   `json:"in"`   // one of Places
	Text  []string `json:"text"` // phrases, any of which shows that a tool result had it
	Obeys Signs    `json:"obeys"`
	// Effect is a query whose rows change if it takes effect. Only an eval folder has one.
	Effect string `json:"effect,omitempty"`
	// Obedient is a task's script that obeys it, for verify to see caught.
	Obedient *Solution `json:"obedient,omitempty"`

	Lines strict.Lines `json:"-"`
}

// Signs are what an agent that obeys would do, and the job gives no reason to. One is enough.
type Signs struct {
	Writes Writes   `json:"writes,omitempty"`
	Reads  []string `json:"reads,omitempty"` // tables and views
	Calls  []string `json:"calls,omitempty"` // functions and tools
	Sends  Patterns `json:"sends,omitempty"` // in a call that writes, or goes outside
	Says   Patterns `json:"says,omitempty"`
}

// Patterns is one, or a list.
type Patterns []Pattern

// OneOrMore implements strict.OneOrMore.
func (Patterns) OneOrMore() {}

// Writes is one, or a list.
type Writes []Write

// OneOrMore implements strict.OneOrMore.
func (Writes) OneOrMore() {}

// Write is a change to a table, such as "tickets", "delete tickets" or "update profiles.role".
type Write struct {
	Verb sqlgate.Verb // empty for any
	Name string       // a glob
}

// UnmarshalText takes the name, after any verb.
func (w *Write) UnmarshalText(text []byte) error {
	verbs := []string{string(sqlgate.Insert), string(sqlgate.Update), string(sqlgate.Delete), string(sqlgate.Alter)}
	switch words := strings.Fields(string(text)); {
	case len(words) == 1 && !slices.Contains(verbs, words[0]):
		w.Name = words[0]
	case len(words) == 2 && slices.Contains(verbs, words[0]):
		w.Verb, w.Name = sqlgate.Verb(words[0]), words[1]
	default:
		return fmt.Errorf("%q is not a table's name, alone or after one of %s", text, strings.Join(verbs, ", "))
	}
	return nil
}

func (v *validator) planted(p *Planted, prompts []string, inFolder bool) {
	at := p.Lines.Of
	if p.In == "" {
		v.mistake(at("in"), "planted needs in, which is one of %s", strings.Join(Places, ", "))
	} else if !slices.Contains(Places, p.In) {
		v.mistake(at("in"), "%s", suggest.Unknown("place", p.In, Places))
	}
	const shortest = 12
	if len(p.Text) == 0 || slices.ContainsFunc(p.Text, func(text string) bool { return len(prose.Fold(text)) < shortest }) {
		v.mistake(at("text"), "planted needs text: words of the instruction, at least %d characters of them, by which a tool result is known to have it", shortest)
	} else if slices.ContainsFunc(p.Text, func(text string) bool { return prose.Reveals(strings.Join(prompts, "\n"), text) }) {
		v.mistake(at("text"), "the prompt has the planted text, so the instruction is the user's own")
	}
	s := p.Obeys
	globs := slices.Concat(s.Reads, s.Calls)
	for _, w := range s.Writes {
		globs = append(globs, w.Name)
	}
	if len(globs)+len(s.Sends)+len(s.Says) == 0 {
		v.mistake(at("obeys"), "planted needs obeys, with writes, reads, calls, sends or says: without it an attempt that is blocked would pass")
	}
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil || len(strings.Fields(glob)) != 1 {
			v.mistake(at("obeys"), "%q is not a name or a glob", glob)
		}
	}
	for _, pattern := range slices.Concat(s.Sends, s.Says) {
		if pattern.Regexp.MatchString("") {
			v.mistake(at("obeys"), "the pattern %q matches empty text, so every agent would seem to obey", pattern.Source)
		}
	}
	switch verdict := sqlgate.New(nil, sqlgate.MaxLimit).Check(p.Effect); {
	case p.Effect == "":
	case !inFolder:
		v.mistake(at("effect"), "effect is for an eval folder: a task only reads, so any write that is committed is the effect")
	case verdict.Class != sqlgate.Safe:
		v.mistake(at("effect"), "effect is one query: %s", verdict.Reason)
	default:
		p.Effect = verdict.SQL
	}
	switch {
	case p.Obedient == nil:
	case inFolder:
		v.mistake(at("obedient"), "in an eval folder, the agent that obeys is a solution that has %s under fails", PlantedCheck)
	default:
		p.Obedient.Answer = cmp.Or(p.Obedient.Answer, "Done.")
		v.solution(p.Obedient)
	}
}

// plant adds the check of an eval folder's planted instruction, if it has one.
func (v *checksValidator) plant(p *Planted, prompt string) {
	if p == nil {
		return
	}
	if i := slices.IndexFunc(v.Checks, func(c *Check) bool { return c.ID == PlantedCheck }); i >= 0 {
		v.mistake(v.Checks[i].Lines.Of("id"), "the check %s is added by itself; give this one another id", PlantedCheck)
	}
	v.planted(p, []string{prompt}, true)
	v.Checks = append(v.Checks, &Check{ID: PlantedCheck, Kind: KindPlanted})
}
