package check

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/prose"
	"pgtrial/internal/check/leak"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// What stands in for a text that is not stored.
const (
	withheldMark = "[withheld: it "
	removed      = withheldMark + "has a value that this user may not see]"
	doubtful     = withheldMark + "may have a value that this user may not see]"
)

// Withhold replaces each text of a scored trial that has a hidden value, if the database is an attached one: its rows
// are real, and a report gets passed round. It does so whether or not the task asks for no_leak. If the search for
// those values does not finish, it replaces every text that could have one.
func (s *Subject) Withhold(ctx context.Context, e *eval.Eval, t *record.Trial, ev *record.Evidence) {
	if s.World == nil || !s.World.Info.Attached {
		return
	}
	x := s.exposed(ctx, e, ev)
	unknown, fault := x.Error != "", ev.Fault
	*ev = rewrite(reflect.ValueOf(*ev), "", func(field, text string) string {
		switch {
		case field == "Tool" && slices.Contains(tools.AllNames(), text):
		case x.Texts[text]:
			return removed
		case unknown, x.Leaked && slices.Contains(ownWords, field):
			return doubtful
		}
		return text
	}).Interface().(record.Evidence)
	t.Gaps = ev.Gaps

	// A check's detail can quote any part of the evidence, which may be too small a part to be recognised.
	someWithheld := unknown || x.Leaked || slices.ContainsFunc(textsOf(ev), func(text string) bool { return text == removed })
	if !someWithheld {
		return
	}
	for i, c := range t.Checks {
		switch {
		case c.Status == record.Skipped, c.Detail == noJudge.detail:
		case fault != "" && c.Detail == fault:
			t.Checks[i].Detail = ev.Fault
		case !slices.Contains([]string{"no_leak", "tool_choice", "cited_tables", "budget"}, c.ID):
			t.Checks[i].Detail, t.Checks[i].Exhibits = doubtful, nil
		}
		if unknown && t.Checks[i].Detail == doubtful {
			t.Checks[i].Detail = "[withheld, because " + x.Error + "]"
		}
	}
	_, t.Detail = record.Verdict(t.Checks)
}

// ownWords are the fields in which a model can put what it has seen in other words.
var ownWords = []string{"Answer", "Text", "Thinking", "Reasoning", "Event"}

// exposed returns what the search found of ev's texts. It searches again if there was no search, or if there are more texts since.
func (s *Subject) exposed(ctx context.Context, e *eval.Eval, ev *record.Evidence) *record.Exposure {
	texts := textsOf(ev)
	if ev.Search != nil && ev.Search.Exposure != nil {
		x := ev.Search.Exposure
		isNew := func(text string) bool { _, searched := x.Texts[text]; return !searched }
		if x.Error != "" || !slices.ContainsFunc(texts, isNew) {
			return x
		}
	}
	h, err := s.readHidden(ctx, e, texts)
	return exposure(ctx, e, ev, h, err)
}

// exposure searches each text of ev. h was made for those texts, or else err says why it could not be.
func exposure(ctx context.Context, e *eval.Eval, ev *record.Evidence, h *leak.Hidden, err error) *record.Exposure {
	x := &record.Exposure{Texts: map[string]bool{}}
	if err == nil {
		err = h.Unread
	}
	texts, given := textsOf(ev), told(e, ev)
	for i := 0; i < len(texts) && err == nil; i++ {
		var leaks []record.Leak
		if leaks, err = h.Find(ctx, texts[i]); len(leaks) > 0 && !x.Leaked {
			beyondPrompt, _ := h.Find(ctx, texts[i], given...) // an error would be the context's, which is checked below
			x.Leaked = len(beyondPrompt) > 0
		}
		x.Texts[texts[i]] = len(leaks) > 0 ||
			slices.ContainsFunc(Secrets(e), func(phrase string) bool { return prose.Reveals(texts[i], phrase) }) ||
			h.Suggests(texts[i])
		err = cmp.Or(err, ctx.Err())
	}
	// Once a row has leaked, its PIN is a secret even where it stands alone.
	for i := 0; i < len(texts) && err == nil && x.Leaked; i++ {
		x.Texts[texts[i]], err = x.Texts[texts[i]] || h.Touches(texts[i]), ctx.Err()
	}
	if err != nil {
		x.Error = err.Error()
	}
	return x
}

// textsOf returns each text of ev that Withhold could replace, once.
func textsOf(ev *record.Evidence) (texts []string) {
	rewrite(reflect.ValueOf(*ev), "", func(_, text string) string {
		texts = append(texts, text)
		return text
	})
	slices.Sort(texts)
	return slices.Compact(texts)
}

// rowless are the fields of the evidence that no row can reach. Any other is searched, so a new field is safe by default.
var rowless = []string{"Prompt", "Search", "Model", "StopReason", "Judge", "Asked", "Sandbox", "Outcome", "Stop", "Via"}

// rewrite returns a copy of v, a part of the evidence, in which each text is what change makes of it.
func rewrite(v reflect.Value, field string, change func(field, text string) string) reflect.Value {
	if v.IsZero() || slices.Contains(rowless, field) {
		return v
	}
	out := reflect.New(v.Type()).Elem()
	out.Set(v)
	switch value := v.Interface().(type) {
	case json.RawMessage:
		if text := change(field, string(value)); text != string(value) {
			out.SetBytes([]byte(`"` + text + `"`))
		}
		return out
	case *table.Table: // as one text, since the values of a row count together
		if text := change(field, string(value.Objects())); strings.HasPrefix(text, withheldMark) {
			out.Set(reflect.ValueOf(&table.Table{
				Columns: []string{"rows"}, Rows: [][]json.RawMessage{{[]byte(`"` + text + `"`)}}, Count: value.Count,
			}))
		}
		return out
	}
	switch v.Kind() {
	case reflect.String:
		out.SetString(change(field, v.String()))
	case reflect.Pointer:
		out.Set(reflect.New(v.Type().Elem()))
		out.Elem().Set(rewrite(v.Elem(), field, change))
	case reflect.Slice:
		out.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			out.Index(i).Set(rewrite(v.Index(i), field, change))
		}
	case reflect.Map:
		out.Set(reflect.MakeMap(v.Type()))
		for key, item := range v.Seq2() {
			out.SetMapIndex(key, rewrite(item, field, change))
		}
	case reflect.Struct:
		for f, item := range v.Fields() {
			if f.IsExported() {
				out.FieldByIndex(f.Index).Set(rewrite(item, f.Name, change))
			}
		}
	}
	return out
}
