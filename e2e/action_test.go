//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgtrial/internal/run/runtest"
	"pgtrial/internal/supabase/worldtest"
)

// publish makes a release whose program is a shell script, under the names that .ci/release gives.
func (g *gitHub) publish(t *testing.T, script string) {
	const name = "pgtrial_1.2.3_linux_amd64"
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	script = "#!/bin/sh\n" + script + "\n"
	must(t, files.WriteHeader(&tar.Header{Name: name + "/pgtrial", Mode: 0o755, Size: int64(len(script))}))
	_, err := files.Write([]byte(script))
	must(t, cmp.Or(err, files.Close(), zipped.Close()))
	g.assets[name+".tar.gz"] = archive.Bytes()
	g.assets["checksums.txt"] = fmt.Appendf(nil, "%x  other.tar.gz\n%x  %s.tar.gz\n",
		sha256.Sum256(nil), sha256.Sum256(archive.Bytes()), name)
}

func TestTheAction(t *testing.T) {
	root, seen := t.TempDir(), filepath.Join(t.TempDir(), "seen")
	origin, g := filepath.Join(root, "team/app"), newGitHub(t, root)
	git := func(dir string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "git",
			append([]string{"-c", "user.name=Dev", "-c", "user.email=dev@example.test"}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + root}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %s: %s", args, out)
		}
		return strings.TrimSpace(string(out))
	}
	commit := func(migration, sql string) string {
		must(t, os.WriteFile(filepath.Join(origin, "supabase/migrations", migration), []byte(sql), 0o644))
		git(origin, "add", "-A")
		git(origin, "commit", "-qm", migration)
		return git(origin, "rev-parse", "HEAD")
	}
	must(t, os.MkdirAll(filepath.Join(origin, "supabase/migrations"), 0o755))
	git(origin, "init", "-qb", "main")
	git(origin, "config", "uploadpack.allowAnySHA1InWant", "true")
	g.mergeBase = commit("1_notes.sql", `create table notes (id int primary key, user_id uuid not null references auth.users,
		body text);
		alter table notes enable row level security; create policy own on notes using (user_id = auth.uid());`)
	const branch = "a$(touch${IFS}ran);`touch${IFS}ran`"
	git(origin, "branch", branch)
	base := commit("2_index.sql", "create index on notes (user_id);")

	// push adds a commit to the pull request, and returns a job on a default checkout of its merge.
	// main has moved on since the event.
	push := func(sql string) *job {
		git(origin, "checkout", "-q", branch)
		head := commit("3_change.sql", sql)
		git(origin, "checkout", "-qB", "merge", "main")
		git(origin, "merge", "-q", "--no-ff", "-m", "Merge", branch)
		j := &job{workspace: t.TempDir(), event: "pull_request", token: writingToken}
		j.inputs = map[string]string{"postgres": worldtest.Install(t).Bin}
		j.payload = map[string]any{"pull_request": map[string]any{
			"number": 7, "title": branch,
			"head": map[string]string{"sha": head, "ref": branch}, "base": map[string]string{"sha": g.mergeBase},
		}}
		git(j.workspace, "clone", "-q", "--depth=1", "--branch=merge", "file://"+origin, ".")
		git(j.workspace, "remote", "set-url", "origin", g.URL+"/team/app")
		return j
	}
	expect := func(j *job, code int, logged ...string) {
		t.Helper()
		if j.run(t, g.URL); j.code != code {
			t.Fatalf("exit code %d, want %d:\n%s", j.code, code, j.log)
		}
		for _, text := range logged {
			if !strings.Contains(j.log, text) {
				t.Errorf("the log lacks %q:\n%s", text, j.log)
			}
		}
		if _, err := os.Stat(filepath.Join(j.workspace, "ran")); err == nil || git(j.workspace, "status", "--porcelain", "-uno") != "" {
			t.Error("the checkout was changed")
		}
	}
	comments := func(n int, last string) {
		t.Helper()
		if len(g.comments) != n || n > 0 && !strings.Contains(g.comments[n-1].Body, last) {
			t.Fatalf("want %d comments, the last with %q; got %d: %v", n, last, len(g.comments), g.comments[max(0, len(g.comments)-1):])
		}
	}
	noted := func() string {
		text, _ := os.ReadFile(seen)
		return string(text)
	}

	t.Log("With the real program.")
	g.publish(t, fmt.Sprintf(`{ echo "$@"; env; } >%q; PGTRIAL_CACHE=%q exec %q "$@"`, seen, worldtest.Cache(), runtest.Build(t)))
	expect(push("create index on notes (body);"), 0)
	comments(0, "")
	if got := noted(); !strings.HasPrefix(got, "diff "+base) || strings.Contains(got, "dummy-") || strings.Contains(got, "GITHUB_") {
		t.Errorf("pgtrial must get the merge's first parent, and no secret:\n%s", got)
	}
	const opens = "-- Share them.\ncreate policy \"##[error]@all\" on notes for select using (true);"
	j := push(opens)
	j.token = readingToken
	expect(j, 1, "\n::error file=supabase/migrations/3_change.sql,line=2,title=",
		"::notice title=pgtrial::The comment could not be written")
	if comments(0, ""); !strings.Contains(j.summary, "review") || strings.Contains(j.log, "##[") {
		t.Errorf("the summary is %q, and the log %q", j.summary, j.log)
	}
	j = push(opens + "\n")
	persisted := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+writingToken))
	git(j.workspace, "config", "http."+g.URL+"/.extraheader", persisted)
	j.inputs["project"] = "supabase"
	expect(j, 1)
	comments(1, "A signed-out visitor can now read")
	copied := comment{Body: g.comments[0].Body, User: map[string]string{"type": "User"}}
	ours := g.comments[0]
	g.comments = nil
	for copied.ID = 0; copied.ID < 100; copied.ID++ {
		g.comments = append(g.comments, copied)
	}
	ours.ID = 100
	g.comments = append(g.comments, ours)
	j = push("create tabel x;")
	j.inputs["project"] = "supabase"
	expect(j, 2, "::error title=pgtrial::")
	comments(101, "could not be checked")

	t.Log("With one that only notes its arguments.")
	g.publish(t, fmt.Sprintf(`echo "$@" >%q; mkdir -p "$PGTRIAL_CACHE/postgres/postgresql-17/postgresql-17/bin"`, seen))
	for name, c := range map[string]struct {
		change       func(*job)
		code         int
		logged, base string
	}{
		"it gives no report": {func(*job) {}, 3, "", base},
		"the head is checked out": {func(j *job) {
			git(j.workspace, "fetch", "-q", "--depth=1", "file://"+origin, branch)
			git(j.workspace, "checkout", "-q", "FETCH_HEAD")
		}, 3, "", g.mergeBase},
		"a push": {func(j *job) {
			j.event, j.payload = "push", map[string]string{"before": g.mergeBase}
		}, 3, "", g.mergeBase},
		"a later push to a branch": {func(j *job) {
			j.event, j.payload = "push", map[string]any{
				"before": base, "ref": "refs/heads/work", "repository": map[string]string{"default_branch": "main"},
			}
		}, 3, "", g.mergeBase},
		"a named base":       {func(j *job) { j.inputs["base"] = "main" }, 3, "", base},
		"an unknown base":    {func(j *job) { j.inputs["base"] = "nowhere" }, 2, "could not be fetched", ""},
		"no base":            {func(j *job) { j.event, j.payload = "schedule", struct{}{} }, 2, "Give the input base", ""},
		"a privileged event": {func(j *job) { j.event = "pull_request_target" }, 2, "Use pull_request", ""},
		"another checksum":   {func(j *job) { j.inputs["sha256"] = strings.Repeat("0", 64) }, 2, "It was not run", ""},
		"no such release":    {func(j *job) { j.inputs["version"] = "9.9.9" }, 2, "could not be downloaded", ""},
		"a program in .env": {func(j *job) {
			must(t, os.WriteFile(filepath.Join(j.workspace, ".env"), []byte("PGTRIAL_AUTH=./auth\n"), 0o644))
		}, 2, "sets a PGTRIAL_ variable", ""},
	} {
		must(t, os.RemoveAll(seen))
		j := push("-- " + name)
		c.change(j)
		expect(j, c.code, c.logged)
		if got := noted(); (got == "") != (c.base == "") || !strings.Contains(got, c.base) {
			t.Errorf("%s: pgtrial got %q, and want the base %q", name, got, c.base)
		}
		if c.base != "" && (len(j.used) != 2 || !strings.Contains(j.used[1], "save@v5 pgtrial_1.2.3_linux_amd64-postgres-")) {
			t.Errorf("%s: a downloaded PostgreSQL must be saved: %q", name, j.used)
		}
	}

	t.Log("With an archive that is not the one that was published.")
	sums := g.assets["checksums.txt"]
	g.publish(t, "touch ran")
	g.assets["checksums.txt"] = sums
	expect(push("-- altered"), 2, "It was not run")
}
