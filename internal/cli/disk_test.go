//go:build e2e

package cli_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgtrial/internal/run/runtest"
)

// fillers are agents that fill the small disk. They are commands, so that they run in the mount namespace that has it.
const fillers = `
-- small/.keep --
-- fill --
cat /dev/zero > small/filler 2> /dev/null
-- counter --
if grep -q '"prompt":"second"' && mkdir once 2> /dev/null; then sh fill; fi
echo '{"answer": "There are 5."}'
-- wrecker --
echo >> asked; cat small/*/data/postmaster.pid | grep -B1 /data$ | grep -x '[0-9]*' | xargs kill -9
rm -r small/*/data/base; sh fill
echo '{"answer": "There are 5."}'
-- builder --
cd "$(sed 's/.*"workspace":"\([^"]*\)".*/\1/')" && mkdir -p supabase/migrations
echo 'create table made as select generate_series(1, 100000)' > supabase/migrations/1_a.sql
cd "$OLDPWD" && if mkdir once 2> /dev/null; then sh fill; fi
echo '{"answer": "Done."}'
`

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		megabytes, script, want string
	}{
		"no room for the cache": {"4", `
			PGTRIAL_CACHE=small pgtrial run builtin; echo "code $?"; find small -type f -size +0 | wc -l`,
			`the cache cannot be written; PGTRIAL_CACHE .*no space left on device\ncode 3\n0\n$`},
		"the cache makes room": {"200", `
			export PGTRIAL_CACHE=small; pgtrial doctor > /dev/null; sh fill; pgtrial run builtin --grants closed; echo "code $?"`,
			`\n9 passed.*\ncode 0\n$`},
		"no room for a server": {"4", `
			TMPDIR=$PWD/small pgtrial run builtin; echo "code $?"; ls -A small | wc -l`,
			`starting PostgreSQL .*no space left on device\ncode 3\n0\n$`},
		"a trial's disk fills": {"200", `
			export TMPDIR=$PWD/small; pgtrial run table --agent 'exec:sh builder'; echo "code $?"
			rm small/filler; pgtrial run --resume reports --agent 'exec:sh builder'; echo "code $?"; ls -A small | wc -l`,
			`\n0 passed, 0 failed, 1 unmeasured.*\ncode 3\n.*\n1 passed, 0 failed, 0 unmeasured.*\ncode 0\n0\n$`},
		"no room for a new server": {"200", `
			export TMPDIR=$PWD/small; pgtrial run tasks.yaml --agent 'exec:sh wrecker' --jobs 1; echo "code $?"; wc -l < asked`,
			`third\n[^\n]*a new one could not be had.*\n0 passed, 0 failed, 3 unmeasured.*\ncode 3\n1\n$`},
		"the run's disk fills": {"4", `
			pgtrial run tasks.yaml --agent 'exec:sh counter' --jobs 1 --out small; echo "code $?"
			rm small/filler; pgtrial run --resume small --agent 'exec:sh counter'; echo "code $?"; cat small/*/trials.jsonl | wc -l`,
			`2 of 3 trials did not finish \(storing a trial: [^\n]*no space left.*\ncode 3\n.*\n3 passed, ` +
				`0 failed, 0 unmeasured.*\ncode 0\n3\n$`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outer := command(t,
				append(runtest.Env(t, nil), "PATH="+filepath.Dir(exec.CommandContext(t.Context(), "pgtrial").Path)+":/usr/bin:/bin"))
			lay(t, outer, counting("first", "second", "third")+tableEval+fillers)
			// Not as root, since the namespace has no user nobody for PostgreSQL to run as.
			cmd := exec.CommandContext(t.Context(), "bwrap", "--unshare-user", "--uid", "1000", "--gid",
				"1000", "--die-with-parent", "--dev-bind", "/", "/",
				"--size", tc.megabytes+"000000", "--tmpfs", filepath.Join(outer.Dir, "small"), "sh", "-c", tc.script)
			cmd.Dir, cmd.Env = outer.Dir, outer.Env
			if out, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile("(?s)"+tc.want).Match(out) {
				t.Errorf("%v; want %s in:\n%s", err, tc.want, out)
			}
		})
	}
}

func TestTwoRunsFillOneCacheAndAThirdMendsIt(t *testing.T) {
	t.Parallel()
	cache := t.TempDir()
	run := func(env ...string) string {
		cmd := command(t, append(append(runtest.Env(t, nil), "PGTRIAL_CACHE="+cache), env...), "run")
		out, err := cmd.CombinedOutput()
		if err != nil || !bytes.Contains(out, []byte("\n9 passed")) {
			t.Errorf("%v\n%s", err, out)
		}
		return string(out)
	}
	other := make(chan string)
	go func() { other <- run() }()
	if both := run() + <-other; strings.Count(both, "Preparing") != 1 || strings.Count(both, "Loading") != 1 {
		t.Errorf("the work was not done once:\n%s", both)
	}

	// With this ticket renamed, a task that looks for it would blame the agent.
	files, _ := filepath.Glob(filepath.Join(cache, "worlds", "*", "data", "base", "*", "*"))
	for _, file := range files {
		if content, _ := os.ReadFile(file); bytes.Contains(content, []byte("Route map")) {
			if err := os.WriteFile(file, bytes.ReplaceAll(content, []byte("Route map"), []byte("Route mop")), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	out := run("PGTRIAL_CACHE_SIZE=1MB")
	if kept, _ := filepath.Glob(filepath.Join(cache, "worlds", "*", "data")); !strings.Contains(out,
		"Replacing a damaged entry") || len(kept) != 1 {
		t.Errorf("the cache keeps %q, after:\n%s", kept, out)
	}

	bad := command(t, append(runtest.Env(t, nil), "PGTRIAL_CACHE_SIZE=lots"), "run")
	if out, _ := bad.CombinedOutput(); bad.ProcessState.ExitCode() != 2 ||
		!bytes.Contains(out, []byte("PGTRIAL_CACHE_SIZE must be a size")) {
		t.Errorf("a size that is none: %s", out)
	}
}
