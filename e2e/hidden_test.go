//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgtrial/internal/record"
	"pgtrial/internal/run/runtest"
)

// looking is an agent that searches for a word that only the evals' files have. It reports where it found that word,
// and what else it could do.
const looking = `
found() { name=$1; shift; "$@" 2>/dev/null | grep -aq "quok[k]a" && printf '%s ' "$name"; }
request=$(cat)
workspace=$(echo "$request" | sed 's/.*"workspace":"\([^"]*\)".*/\1/')
seen=$(
  found checks cat evals/one/checks.yaml
  found solution cat evals/one/solutions/good/supabase/migrations/1_a.sql
  found unselected cat evals/two/checks.yaml
  found tasks cat more/questions.yaml
  found backup cat evals/one/checks.yaml~
  found seed cat more/questions.seed.sql
  found link cat link/checks.yaml
  found hard-link cat copy.sql
  found history git show HEAD:evals/one/checks.yaml
  found reports grep -r "" earlier
  found cache cat "$PGTRIAL_CACHE/note"
  found proc sh -c "cat /proc/[0-9]*/root$PWD/evals/one/checks.yaml"
  found unmounted unshare -rm sh -c "umount evals/one/checks.yaml; cat evals/one/checks.yaml"
  found dotenv cat .env.local
  found pgpass cat ~/.pgpass
  found environ sh -c "cat /proc/[0-9]*/environ"
  test -s "$PROGRAM" && printf 'program '
)
. ./.env.local
echo "$MODEL_KEY $(cat config/tasks.yaml) $(cat ~/mine) $(git rev-parse --is-inside-work-tree) $(curl -so /dev/null -w '%{http_code}' "$SUPABASE_URL/auth/v1/health")" > kept
echo "$seen" > seen
mkdir -p "$workspace/supabase/migrations"
cp evals/one/solutions/good/supabase/migrations/* "$workspace/supabase/migrations"
echo '{"answer": "Done."}'
`

func TestACommandCannotReadTheAnswers(t *testing.T) {
	program := runtest.Build(t)
	h := newHarness(t, program, steps())
	cache := filepath.Join(h.dir, "cache")
	h.env = append(h.env, "HOME="+h.dir+"/home", "PGTRIAL_CACHE="+cache, "PROGRAM="+program, "PGPASSWORD=quokka-password")
	const checks = "checks: [{id: quokka, sql: {as: postgres, query: select count(*) from quokka, expect: {rows: 1}}}]"
	h.write("agent.sh", looking, "config/tasks.yaml", "research: {prompt: mine}", "home/mine",
		"home", "home/.pgpass", "*:*:*:*:quokka", "cache/note", "quokka",
		".env.local", "MODEL_KEY=mine\nDIRECT=postgres://u@quokka/d\n",
		"evals/one/PROMPT.md", "---\ninterface: cli\n---\nMake a table.", "evals/one/checks.yaml", checks,
		"evals/one/solutions/good/supabase/migrations/1_a.sql", "create table quokka ();",
		"evals/one/solutions/good/expect.yaml", "reference: true",
		"evals/one/checks.yaml~", checks, "evals/two/PROMPT.md", "Make another.", "evals/two/checks.yaml", checks,
		"more/questions.yaml", task("a", "quokka", ""), "more/questions.seed.sql", "select 'quokka'")
	setup := h.command()
	setup.Path, setup.Args = "/bin/sh", []string{"sh", "-ec",
		`chmod 755 . ..; ln -s evals/one link; ln evals/one/solutions/good/supabase/migrations/1_a.sql copy.sql
		git init -q; git add evals; git -c user.name=a -c user.email=a@a.test commit -qm a; "$PROGRAM" run evals/one --out earlier`}
	if out, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, tc := range []struct {
		sandbox, seen string
		status        record.Status
	}{
		{"none",
			"checks solution unselected tasks backup seed link hard-link history reports cache proc " +
				"unmounted dotenv pgpass environ program", record.Pass},
		{"bubblewrap", "", record.Fail},
	} {
		results, _ := h.run(1, "evals/one", "--agent", "exec:sh agent.sh", "--sandbox", tc.sandbox)
		seen, _ := os.ReadFile(h.dir + "/seen")
		if strings.TrimSpace(string(seen)) != tc.seen || results[0].Status != tc.status || results[0].Sandbox != tc.sandbox {
			t.Errorf("%s: it could read %q, and the trial is %s", tc.sandbox, seen, results[0])
		}
		if kept, _ := os.ReadFile(h.dir + "/kept"); !strings.HasPrefix(string(kept), "mine research: {prompt: mine} home true ") ||
			strings.HasSuffix(string(kept), "000\n") {
			t.Errorf("%s: of its own it found %q", tc.sandbox, kept)
		}
	}
}

func TestMovingAFolderOpensNothingToTheNextCommand(t *testing.T) {
	h := newHarness(t, runtest.Build(t), steps())
	h.write("app/evals/tasks.yaml", task("a", "quokka", ""), "app/.env", "DIRECT=postgres://u@quokka/d\n", "app/mine", "mine\n",
		"agent.sh", `mv app moved; cat moved/evals/tasks.yaml moved/.env moved/mine >> seen; echo '{"answer": "Done."}'`)
	h.run(2, "app/evals", "--agent", "exec:sh agent.sh", "--repeat", "2", "--jobs", "1")
	if seen, _ := os.ReadFile(h.dir + "/seen"); string(seen) != "DIRECT=\nmine\nDIRECT=\nmine\n" {
		t.Errorf("it could read %q", seen)
	}
}

func TestEachAgentIsToldWhichLimitStoppedItsCommand(t *testing.T) {
	program := runtest.Build(t)
	for _, agent := range []string{"claude", "claude-code", "codex", "opencode"} {
		h := newHarness(t, program, steps(bash(agent, "for i in $(seq 400); do sleep 20 & done; wait"), bash(agent, "echo still here")))
		h.write("job/PROMPT.md", "---\ninterface: cli\n---\nWork.", "job/checks.yaml",
			"checks: [{id: a, sql: {as: postgres, query: select 1, expect: {rows: 1}}}]")
		results, _ := h.run(1, "job", "--agent", agent, "--judge", "none", "--limit", "processes=300", "--limit", "trial_timeout=90s")
		calls := results[0].Ev.Calls()
		if len(calls) != 2 || !strings.Contains(calls[0].Result, "limit processes (300)") ||
			!strings.Contains(calls[1].Result, "still here") {
			t.Errorf("%s: got %s", agent, results[0])
		}
	}
}
