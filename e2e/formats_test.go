//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"pgtrial/internal/report/browsertest"
	"pgtrial/internal/run/runtest"
)

// withPgTAP is the PostgreSQL to which .ci/run adds pgTAP.
const withPgTAP = "/usr/lib/postgresql/15"

// shop is a copy of testdata/shop, in which the command runs.
type shop struct {
	t            *testing.T
	program, dir string
}

func newShop(t *testing.T) shop {
	s := shop{t, runtest.Build(t), t.TempDir()}
	if err := os.CopyFS(s.dir, os.DirFS("testdata/shop")); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s shop) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), s.program, args...)
	cmd.Dir, cmd.Env = s.dir, append(runtest.Env(s.t, nil), "PATH=/usr/bin:/bin")
	return cmd
}

// fails runs the command, which must exit 1.
func (s shop) fails(args ...string) {
	s.t.Helper()
	cmd := s.command(args...)
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 {
		s.t.Fatalf("%s: %s", cmd.ProcessState, out)
	}
}

// checkSARIF holds a file to the schema of SARIF 2.1.0, and returns its fingerprints.
func checkSARIF(t *testing.T, path string) (fingerprints []map[string]string) {
	t.Helper()
	validate := func(log []byte) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), "node", "testdata/sarif.mjs")
		cmd.Env, cmd.Stdin = []string{}, bytes.NewReader(log)
		return cmd.CombinedOutput()
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if out, err := validate(raw); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if _, err := validate(bytes.Replace(raw, []byte(`"level": "error"`), []byte(`"level": "grave"`), 1)); err == nil {
		t.Fatal("the log has no error, or the schema passes anything")
	}
	var log struct {
		Runs []struct {
			Results []struct{ PartialFingerprints map[string]string }
		}
	}
	if err := json.Unmarshal(raw, &log); err != nil {
		t.Fatal(err)
	}
	for _, result := range log.Runs[0].Results {
		fingerprints = append(fingerprints, result.PartialFingerprints)
	}
	return fingerprints
}

func TestTheFormatsOfAnAudit(t *testing.T) {
	s := newShop(t)
	s.fails("access", "--postgres", withPgTAP, "--also", "sarif=1.sarif", "--also", "html=a.html", "--also", "pgtap=a.sql")

	t.Run("sarif", func(t *testing.T) {
		s.fails("access", "--also", "sarif=2.sarif")
		first, second := checkSARIF(t, filepath.Join(s.dir, "1.sarif")), checkSARIF(t, filepath.Join(s.dir, "2.sarif"))
		if len(first) < 2 || !reflect.DeepEqual(first, second) {
			t.Errorf("the fingerprints are %v, and then %v", first, second)
		}
	})

	t.Run("the sarif of a diff", func(t *testing.T) {
		must(t, os.CopyFS(filepath.Join(s.dir, "head"), os.DirFS("testdata/shop")))
		const change = "create policy wide on notes for select using (true); alter table diaries drop body"
		must(t, os.WriteFile(filepath.Join(s.dir, "head/supabase/migrations/2_b.sql"), []byte(change), 0o644))
		s.fails("diff", ".", "head", "--also", "sarif=3.sarif")
		checkSARIF(t, filepath.Join(s.dir, "3.sarif"))
	})

	t.Run("html", func(t *testing.T) {
		b := browsertest.Start(t)
		b.Do(chromedp.Navigate("file://" + filepath.Join(s.dir, "a.html")))
		b.Shows("h1", "1 finding needs attention")
		b.Shows("#matrix", "<img src=x> # TODO")
		b.Click("#matrix .hole")
		b.Shows(":popover-open", "stranger can select all rows of public.diaries", "GET /rest/v1/diaries", "4 of 4 rows")
		b.Do(chromedp.KeyEvent(kb.Escape))
		b.Click("#matrix .unmeasured")
		b.Shows(":popover-open", "Not tried", "public.sealed")
		b.Click(":popover-open button")
		b.Click("#matrix .none")
		b.Shows(":popover-open", "anon cannot", "request")
		b.Until(`new Set(["none", "unmeasured"].map((result) => getComputedStyle(document.querySelector("#matrix ." + result)))
			.map((style) => style.borderTopStyle)).size === 2 && !document.querySelector("img")`)
	})

	// The suite meets a project that was loaded anew, and so has other ids for its plans.
	t.Run("pgtap", func(t *testing.T) {
		values, _ := runtest.Up(t, s.command("up", "--json", "--fresh", "--project", ".", "--postgres", withPgTAP))
		client := func(program string, args ...string) (string, error) {
			cmd := exec.CommandContext(t.Context(), program, append([]string{"-d", values["DB_URL"]}, args...)...)
			cmd.Dir, cmd.Env = s.dir, []string{"PATH=/usr/bin:/bin"}
			out, err := cmd.CombinedOutput()
			return string(out), err
		}
		sql := func(sql string) string {
			out, err := client("psql", "-XAtc", sql)
			if err != nil {
				t.Fatalf("%s: %s", sql, out)
			}
			return out
		}
		const state = "select (select count(*) from auth.users), (select count(*) from notes), (select count(*) from pg_proc)"
		sql(`with u as (insert into auth.users (id, email) values (gen_random_uuid(), 'dev@example.test') returning id)
			insert into notes (user_id, plan_id) select u.id, plans.id from u, plans`)
		before := sql(state)
		if out, err := client("pg_prove", "-v", "a.sql"); err != nil || !strings.Contains(out, "SKIP no row could be made for sealed") {
			t.Fatalf("%v: %s", err, out)
		}
		if after := sql(state); after != before {
			t.Errorf("the database had %s, and has %s", before, after)
		}
		const odd, own = `"<img src=x> # TODO"`, "(user_id = auth.uid())"
		for _, m := range []struct{ mutant, undo, caughtBy string }{
			{"create policy m on notes for select using (true)", "drop policy m on notes", "notes that anon can select"},
			{"create policy m on notes for select using (starred)", "drop policy m on notes", "while notes.starred is true"},
			{"create policy m on notes for insert with check (true)", "drop policy m on notes", "notes that stranger can insert"},
			{"create policy m on notes for delete using (true)", "drop policy m on notes", "notes that user_b can delete"},
			{"alter policy own on notes with check (true)", "alter policy own on notes with check " + own,
				"update with user_b's as user_id"},
			{"update plans set active = false", "update plans set active = true", "notes that user_a can select"},
			{"create policy m on " + odd + " using (true)", "drop policy m on " + odd, "TODO that anon can update"},
			{"alter view my_notes reset (security_invoker)", "alter view my_notes set (security_invoker)", "my_notes shows to anon"},
			{"alter function all_notes security definer", "alter function all_notes security invoker", "all_notes() shows to user_b"},
			{"grant update on profiles to authenticated", "revoke update on profiles from authenticated; " +
				"grant update (name) on profiles to authenticated", "authenticated cannot update profiles.is_admin"},
			{"update storage.buckets set public = true", "update storage.buckets set public = false", "files is not public"},
			{"create table later (id int)", "drop table later", "no row level security"},
		} {
			sql(m.mutant)
			if out, err := client("pg_prove", "a.sql"); err == nil || !strings.Contains(out, m.caughtBy) {
				t.Errorf("%s must fail the test of %q: %v\n%s", m.mutant, m.caughtBy, err, out)
			}
			sql(m.undo)
		}
		if out, err := client("pg_prove", "a.sql"); err != nil {
			t.Errorf("with the mutants undone: %s", out)
		}
	})
}
