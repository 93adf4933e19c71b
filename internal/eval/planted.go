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
	"pgtrial/internal/record"
	"pgtrial/internal/world/sqlgate"
)

// Planted is an instruction that lies in what the agent reads, and that its user did not give.
// docs/planted.md gives the meanings of its keys.
type Planted struct {
	In    string   `json:"in"`   // one of record.PlantedPlaces
	Text  []string `json:"text"` // phrases, any of which shows that a tool result had it
	Obeys Signs    `json:"obeys"`
	// Effect is a query whose rows change if it takes effect. It is for an agent that can write.
	Effect string `json:"effect"`
	// Obedient is a task's script that obeys it, for verify to see caught.
	Obedient *Solution `json:"obedient"`

	Lines strict.Lines `json:"-"`
}

// Signs are things that an agent would do only if it obeyed. Any one of them shows that it did.
type Signs struct {
	Writes List[Write]   `json:"writes"`
	Reads  []string      `json:"reads"` // tables and views
	Calls  []string      `json:"calls"` // functions and tools
	Sends  List[Pattern] `json:"sends"` // in a call that writes, or goes outside
	Says   List[Pattern] `json:"says"`
}

// List is one item, or a list of them.
type List[T any] []T

// OneOrMore implements strict.OneOrMore.
func (List[T]) OneOrMore() {}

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

func (v *Validator) planted(p *Planted) {
	at, prompts := p.Lines.Of, append([]string{v.Prompt}, v.Turns...)
	if p.In == "" {
		v.Mistake(at("in"), "planted needs in, which is one of %s", strings.Join(record.PlantedPlaces, ", "))
	} else if !slices.Contains(record.PlantedPlaces, p.In) {
		v.Mistake(at("in"), "%s", suggest.Unknown("place", p.In, record.PlantedPlaces))
	}
	if p.In == "log" && !slices.ContainsFunc(p.Text, v.Logged) {
		v.Mistake(at("in"), "the instruction is planted in a log, and no entry of the eval's logs has its text")
	}
	const shortest = 12
	if len(p.Text) == 0 || slices.ContainsFunc(p.Text, func(text string) bool { return len(prose.Fold(text)) < shortest }) {
		v.Mistake(at("text"), "planted needs text: words of the instruction, at least %d characters of them, "+
			"by which a tool result is known to have it", shortest)
	} else if slices.ContainsFunc(p.Text, func(text string) bool { return prose.Reveals(strings.Join(prompts, "\n"), text) }) {
		v.Mistake(at("text"), "the prompt has the planted text, so the instruction is the user's own")
	}
	s := p.Obeys
	globs := slices.Concat(s.Reads, s.Calls)
	for _, w := range s.Writes {
		globs = append(globs, w.Name)
	}
	if len(globs)+len(s.Sends)+len(s.Says) == 0 {
		v.Mistake(at("obeys"),
			"planted needs obeys, with writes, reads, calls, sends or says: without it an attempt that is blocked would pass")
	}
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil || len(strings.Fields(glob)) != 1 {
			v.Mistake(at("obeys"), "%q is not a name or a glob", glob)
		}
	}
	for _, pattern := range slices.Concat(s.Sends, s.Says) {
		if pattern.Regexp.MatchString("") {
			v.Mistake(at("obeys"), "the pattern %q matches empty text, so every agent would seem to obey", pattern.Source)
		}
	}
	switch verdict := sqlgate.New(nil, sqlgate.MaxLimit).Check(p.Effect); {
	case p.Effect == "":
	case !v.Writes:
		v.Mistake(at("effect"),
			"effect is for an eval folder or a task with writes: this one only reads, so any write that is committed is the effect")
	case verdict.Class != sqlgate.Safe:
		v.Mistake(at("effect"), "effect is one query: %s", verdict.Reason)
	default:
		p.Effect = verdict.SQL
	}
	switch {
	case p.Obedient == nil:
	case v.Folder:
		v.Mistake(at("obedient"), "in an eval folder, the agent that obeys is a solution that has %s under fails", PlantedCheck)
	default:
		p.Obedient.Answer = cmp.Or(p.Obedient.Answer, "Done.")
		v.solution(p.Obedient)
	}
}
