package audit_test

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"testing"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

func TestTwoWorldsGiveTheReportOfOne(t *testing.T) {
	t.Parallel()
	sql := `create table notes (id serial primary key, user_id uuid not null references auth.users, body text);
		create table diaries (id serial primary key, user_id uuid not null references auth.users, body text);
		alter table diaries enable row level security;
		create policy own on diaries using (user_id = auth.uid());
		create view pages as select body from diaries;`
	for i := range 10 {
		sql += fmt.Sprintf("create table list%d (id int primary key); revoke all on list%[1]d from anon, authenticated;", i)
	}
	p := worldtest.Migration(t, sql)
	options := worldtest.Options(t, p)
	options.Writable = true
	var summaries [2][]string
	worlds := 0
	for i := range summaries {
		w, o := worldtest.StartWith(t, options), audit.Options{Config: p.Config}
		if again, _ := w.Options(); i == 1 {
			o.Again = func(ctx context.Context) (*world.World, error) { worlds++; return world.Start(ctx, again) }
		}
		r, err := audit.Run(t.Context(), w, o)
		if err != nil {
			t.Fatal(err)
		}
		for c := range r.Cells { // they hold made-up values
			r.Cells[c].Request, r.Cells[c].Response = "", ""
		}
		summaries[i] = []string{fmt.Sprint(r.Cells, r.Cast, *r.Coverage)}
		for _, f := range r.Findings {
			summaries[i] = append(summaries[i], fmt.Sprint(f.ID, f.Severity, f.Says, f.Covers))
		}
	}
	if worlds == 0 && runtime.GOMAXPROCS(0) > 1 {
		t.Error("no second world was started")
	}
	if !reflect.DeepEqual(summaries[0], summaries[1]) {
		t.Errorf("one world:\n%q\ntwo:\n%q", summaries[0], summaries[1])
	}
}
