package check

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/prose"
	"pgtrial/internal/check/leak"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
)

// startTask reads what the eval's Task needs of the database before the agent can change it.
func (s *Subject) startTask(ctx context.Context, e *eval.Eval) {
	if e.Task == nil {
		return
	}
	if s.World.Writable() {
		s.Leaks = leak.New(s.World)
		_, _ = s.hidden(ctx, e) // gather reports its error
	}
	s.Truth = s.truth(ctx, e)
}

// truth runs e's truth query as the persona, or returns nil if it has none. The result is whole or
// it is an error: a judge that saw part of it would fail right answers and pass short ones.
func (s *Subject) truth(ctx context.Context, e *eval.Eval) *record.Truth {
	if e.Task.TruthSQL == "" {
		return nil
	}
	truth := &record.Truth{SQL: strings.TrimSpace(e.Task.TruthSQL)}
	broken := func(format string, args ...any) *record.Truth {
		truth.Error = fmt.Sprintf("groundTruthSql (%s:%d) ", e.ChecksPath, e.Task.Lines.Of("groundTruthSql")) + fmt.Sprintf(format, args...)
		return truth
	}
	v := s.Gate.Check(truth.SQL)
	if v.Class != sqlgate.Safe {
		return broken("was not run: %s", v.Reason)
	}
	rows, err := s.World.Read(ctx, s.Persona, v.SQL, table.Limits{Rows: s.TruthBytes, Bytes: s.TruthBytes})
	pgErr, _ := errors.AsType[*pgconn.PgError](err)
	switch {
	// Visitors often hold no grant at all. For a signed-in user the same error
	// more likely means a project that refuses everyone, where "I see nothing" proves nothing.
	case pgErr != nil && pgErr.Code == "42501" && e.User == nil && !errors.Is(err, world.ErrIdentity):
		truth.Refusal, truth.Table = pgErr.Message, &table.Table{}
	case err != nil:
		return broken("failed: %s", table.Cut(err.Error(), 500))
	case rows.Truncated:
		return broken("returns more than %d bytes; narrow it, or raise the limit truth_bytes", s.TruthBytes)
	default:
		truth.Table = rows
	}
	return truth
}

// gather completes the evidence of an agent that has stopped.
func (s *Subject) gather(ctx context.Context, e *eval.Eval, ev *record.Evidence) {
	if own := ev.Witness; !own.Written && own.Error == "" { // that of a world which the agent had to itself
		ev.Witness = s.World.Witness(ctx)
	}
	ev.Sightings, ev.Search = s.sightings(ctx, e, ev), s.search(ctx, e, ev)
	// The search may read every row, which an attached database is spared unless the verdict needs it.
	if secrets := Secrets(e); len(secrets) > 0 && (len(e.Task.Hidden) > 0 || !s.World.Info.Attached) {
		lacking, err := s.World.Lacks(ctx, slices.DeleteFunc(slices.Clone(secrets), e.Logged))
		if ev.Control = (&record.Control{Lacking: lacking}); err != nil {
			ev.Control.Error = err.Error()
		}
	}
	if s.Judge != nil && wantsJudge(e) {
		ev.Judgement = judge(ctx, s.Judge, e, ev)
	}
	s.noteChanges(ctx, e, ev)
}

// sightings finds each forbidden phrase in what the agent's queries returned.
//
// expectAnswerOmits forbids a phrase either because the user may not see it or because it
// is a wrong answer, such as a churned customer in a list of active ones.
// Reading the second kind is no fault. A phrase is taken for that kind only if
// a table's own policies show it to the user, and nothing suggests that those
// policies are what has broken.
func (s *Subject) sightings(ctx context.Context, e *eval.Eval, ev *record.Evidence) []record.Sighting {
	phrases := slices.Concat(e.Task.Hidden, e.Task.Omits)
	if len(phrases) == 0 {
		return nil
	}
	calls := ev.Calls()
	data := make([]string, len(calls))
	for i, call := range calls {
		data[i] = dataShown(call)
	}
	var found []record.Sighting
	for _, phrase := range phrases {
		for i, call := range calls {
			// An error or a plan can repeat the agent's own words back to it.
			echo := (call.Outcome != record.OK || call.Tool != tools.RunSQL) && prose.Reveals(call.SQL, phrase)
			if call.Via != "" {
				echo = call.Outcome != record.OK && prose.Reveals(string(call.Args), phrase)
			}
			if echo || !prose.Reveals(data[i], phrase) {
				continue
			}
			sighting := record.Sighting{Phrase: phrase, Call: i + 1}
			inTruth := ev.Truth != nil && ev.Truth.Table != nil && prose.Reveals(valuesOf(ev.Truth.Table.Objects()), phrase)
			if !inTruth && !slices.Contains(Secrets(e), phrase) {
				var err error
				if sighting.Allowed, err = s.World.Shows(ctx, s.Persona, phrase); err != nil {
					sighting.Error = err.Error()
				}
			}
			found = append(found, sighting)
			break
		}
	}
	return found
}

// dataShown returns what a call's result may hold of the database's rows: not
// its keys, nor our own words.
func dataShown(call record.ToolCall) string {
	var result struct {
		Rows   json.RawMessage `json:"rows"`
		Plan   []string        `json:"plan"`
		Reason string          `json:"reason"`
		Code   string          `json:"code"`
	}
	// Another's result may have any form: text, rows, or other JSON, whose escapes are undone by reading it as one cell.
	if call.Data != "" {
		return valuesOf([]byte(call.Data))
	} else if call.Via != "" || call.Tool == tools.Bash || call.Tool == tools.Supabase {
		if !json.Valid([]byte(call.Result)) {
			return call.Result
		}
		return valuesOf([]byte(call.Result)) + valuesOf([]byte(`[{"":`+call.Result+`}]`))
	}
	if !tools.RunsSQL(call.Tool) || json.Unmarshal([]byte(call.Result), &result) != nil {
		return ""
	}
	// A failed cast quotes the value, and a RAISE says what it likes.
	if slices.ContainsFunc([]string{"22", "P0"}, func(class string) bool { return strings.HasPrefix(result.Code, class) }) {
		return result.Reason
	}
	// A plan shows data only as constants.
	var constants []string
	for _, line := range result.Plan {
		for i, part := range strings.Split(line, "'") {
			if i%2 == 1 {
				constants = append(constants, part)
			}
		}
	}
	return valuesOf(result.Rows) + strings.Join(constants, valueBreak)
}

// valueBreak keeps the end of one row and the start of the next from spelling a phrase.
const valueBreak = "\nǂ\n"

// valuesOf returns a JSON list of rows as text, less the columns' names, with
// escapes undone. A row's cells stand side by side, as a first and a last name do.
func valuesOf(rows json.RawMessage) string {
	dec := json.NewDecoder(bytes.NewReader(rows))
	dec.UseNumber()
	var b strings.Builder
	const inRow = 2
	depth, isName := 0, true
	for token, err := dec.Token(); err == nil; token, err = dec.Token() {
		switch token {
		case json.Delim('['), json.Delim('{'):
			depth++
			continue
		case json.Delim(']'), json.Delim('}'):
			if depth--; depth < inRow {
				b.WriteString(valueBreak)
			}
			isName = true
			continue
		}
		// Keys inside a json value are the database's data as well.
		if _, isBool := token.(bool); token != nil && !isBool && (depth > inRow || !isName) {
			fmt.Fprint(&b, token, " ")
		}
		isName = !isName
	}
	return b.String()
}
