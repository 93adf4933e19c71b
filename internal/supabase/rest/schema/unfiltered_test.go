package schema

import "testing"

func TestMayWriteUnfiltered(t *testing.T) {
	for body, want := range map[string]bool{
		`delete from t`: true,
		`DELETE FROM ONLY "a b".t; select 1 where true`:                true,
		`update s.t as x set n = (select 1 where true)`:                true,
		`with gone as (delete from t returning 1) select 1 where true`: true,
		`execute 'update ' || name || ' set n = 1'`:                    true,
		`execute format($q$ delete from %I $q$, name)`:                 true,
		`update t set n = 1 where id = 2`:                              false,
		`select from t for update; -- delete from t`:                   false,
		`insert into t values (1) on conflict do update set n = 1`:     false,
		`if tg_op = 'UPDATE' then raise 'delete from t'; end if`:       false,
		`execute 'create policy p on t for update using (true)'`:       false,
		`delete`: false,
	} {
		if got := mayWriteUnfiltered(body); got != want {
			t.Errorf("%s: got %v", body, got)
		}
	}
}
