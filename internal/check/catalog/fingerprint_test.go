package catalog

import (
	"os"
	"strings"
	"testing"

	"pgtrial/internal/world"
)

func fingerprint(t *testing.T, w *world.World, start *Snapshot) string {
	t.Helper()
	text, err := Fingerprint(t.Context(), world.Neutral{World: w}, start)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// If this fails after a change to the platform's SQL, runs that the first release stored cannot be scored again.
func TestFingerprintsOfTheFirstReleaseStillMatch(t *testing.T) {
	t.Parallel()
	sql, err := os.ReadFile("testdata/fingerprinted.sql")
	if err != nil {
		t.Fatal(err)
	}
	w, _ := start(t, string(sql))
	major, _, _ := strings.Cut(w.Info.Postgres, ".")
	stored, ok := map[string]string{
		"15": "cac22feba178bf9ee9ae43d16f4e0304df01dd93e943b68c9c760bed4e3d85ae",
		"17": "de99020890e322c89478d846361e9e458a5b3bc7d9b3bc9871f7cb3bd95cf37c",
	}[major]
	if !ok {
		t.Skipf("no fingerprint of PostgreSQL %s was recorded", major)
	}
	if now := fingerprint(t, w, nil); !SameFingerprint(stored, now) {
		t.Errorf("stored %s, and now %s", stored, now)
	}
}

func TestFingerprintTellsDatabasesApart(t *testing.T) {
	t.Parallel()
	const project = "create role reporter password 'a'; create table t (id serial, n int); insert into t (n) values (1)"
	w, change := start(t, project)
	twin, _ := start(t, project)
	began, err := Take(t.Context(), world.Neutral{World: w})
	if err != nil {
		t.Fatal(err)
	}
	last := fingerprint(t, w, began)
	change("select nextval('t_id_seq')")
	if !SameFingerprint(last, fingerprint(t, w, began)) || !SameFingerprint(last, fingerprint(t, twin, nil)) {
		t.Error("the same SQL gave two fingerprints")
	}
	for _, sql := range []string{
		"create role pgtrial_x", "create table supabase_migrations.backup ()", "insert into supabase_migrations.backup default values",
		"alter role anon login", "alter role reporter password 'b'", "select setval('t_id_seq', 50)", "update t set n = 2",
	} {
		change(sql)
		now := fingerprint(t, w, began)
		if SameFingerprint(last, now) {
			t.Errorf("%s left the fingerprint as it was", sql)
		}
		last = now
	}
}
