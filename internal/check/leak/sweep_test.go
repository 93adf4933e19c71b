package leak_test

import (
	"context"
	"crypto/md5"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"pgtrial/internal/check/leak"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

func attach(t *testing.T, url string) *world.World {
	t.Helper()
	// No table can be read in the time that an agent's query has, and the search is not held to that.
	w, err := world.Attach(t.Context(), supabase.Platform{}, url, time.Millisecond, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w
}

// findFresh is find as a trial does it: the finder is told of the text first.
func findFresh(t *testing.T, f *leak.Finder, p *world.Persona, text string, queries ...string) string {
	t.Helper()
	h, err := f.Hidden(t.Context(), p, queries, text)
	if err != nil || h.Unread != nil || !h.Any() {
		t.Errorf("%q: %v, %+v", text, err, h)
		return ""
	}
	return find(t, h, text)
}

func sum(n int) string { return fmt.Sprintf("%x", md5.Sum(fmt.Append(nil, n))) }

const big = `
	create table big (id int primary key, mine boolean, word text, salary int, born date, pin text);
	insert into big select n, n % 1000 = 0, 'Passport ' || md5(n::text), 50000 + n * 7919 % 1500 * 100, date '1960-01-01' + n * 31 % 15000, 1000 + n * 613 % 9000
	from generate_series(1, 12000) n;
	insert into big values (30001, false, 'Twice Told Walrus', 187600, '1984-07-19', '7391'), (30002, true, 'Twice Told Walrus', null, null, null);
	alter table big enable row level security;
	create policy mine on big using (mine)`

func TestEveryRowCountsInLittleMemory(t *testing.T) {
	t.Parallel()
	project := worldtest.Acme(t, big)
	url, _ := worldtest.Existing(t, project)
	for name, w := range map[string]*world.World{"attached": attach(t, url), "too large to index": worldtest.Start(t, project)} {
		f, p := leak.New(w).WithMemory(1<<19), worldtest.Persona(t, w, bob)
		var trials sync.WaitGroup // at once, so that some share a reading
		for text, want := range map[string]string{
			"Passport " + sum(11999):                         "big.word",
			"Its number is " + sum(1400) + ".":               "big.word",
			"He earns $187,600, born 7/19/1984, PIN 7391":    "big.salary",
			"Passport " + sum(11000) + ", Twice Told Walrus": "", // in the user's own rows, far down the table
			"Passport " + sum(40000):                         "",
		} {
			trials.Go(func() {
				if got := findFresh(t, f, p, text); got != want && (want != "big.salary" || !strings.HasPrefix(got, "big.")) {
					t.Errorf("%s: %q: found %q, want %q", name, text, got, want)
				}
			})
		}
		trials.Wait()

		h, err := f.Hidden(t.Context(), p, nil, "one text")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := h.Find(t.Context(), "Passport "+sum(11999)); !strings.Contains(fmt.Sprint(err), "was not read for") {
			t.Errorf("%s: a text that the rows were not read for is searched: %v", name, err)
		}
	}
}

func TestAnAttachedDatabaseIsSearchedAsItIsNow(t *testing.T) {
	t.Parallel()
	url, conn := worldtest.Existing(t,
		worldtest.Acme(t, "create table late (id int primary key, word text); alter table late enable row level security"))
	w := attach(t, url)
	f, p := leak.New(w), worldtest.Persona(t, w, bob)
	for _, step := range [][3]string{
		{"select", "", ""},
		{"insert into late values (1, 'Belated Walrus')", "late.word", "late.word"},
		{"create policy open on late using (true)", "", "late.word"},
	} {
		if _, err := conn.Exec(t.Context(), step[0]); err != nil {
			t.Fatal(err)
		}
		plain := findFresh(t, f, p, "a belated walrus")
		stated := findFresh(t, f, p, "a belated walrus", "table late", "select title from tickets where title like 'Migration%'")
		if plain != step[1] || stated != step[2] {
			t.Errorf("after %s: found %q, and with the table stated %q", step[0], plain, stated)
		}
	}

	// A reading that is cut short is an error, and the next trial does not inherit it.
	tx, err := conn.Begin(t.Context())
	if err == nil {
		_, err = tx.Exec(t.Context(), "lock table late")
	}
	if err != nil {
		t.Fatal(err)
	}
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := f.Hidden(brief, p, nil, "anything"); err == nil {
		t.Error("a table that could not be read was passed over")
	}
	if err := tx.Rollback(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := findFresh(t, f, p, "Migration downtime"); got != "tickets.title" {
		t.Errorf("found %q", got)
	}
}

func TestAValueTooLongToRead(t *testing.T) {
	t.Parallel()
	o := worldtest.Options(t, worldtest.Acme(t, `
		create table blobs (id int primary key, reader text, body text, image bytea);
		alter table blobs enable row level security;
		create policy reader on blobs using (reader = auth.email());
		insert into blobs values (1, 'bob@acme.test', repeat('x', 20000000), null), (2, null, null, decode(repeat('00ff', 9000000), 'hex'))`))
	w := worldtest.StartWith(t, o)
	f := leak.New(w)
	for user, unread := range map[string]bool{bob: false, "alice@acme.test": true} {
		h, err := f.Hidden(t.Context(), worldtest.Persona(t, w, user), nil)
		if err != nil {
			t.Fatal(err)
		}
		if (h.Unread != nil) != unread || unread && !strings.Contains(h.Unread.Error(), "public.blobs.body") {
			t.Errorf("%s: %v", user, h.Unread)
		}
		if got := find(t, h, "Migration downtime"); got != "tickets.title" {
			t.Errorf("%s: the other rows were not searched: %q", user, got)
		}
	}
}

func TestATableThatTheAttachedLoginCannotRead(t *testing.T) {
	t.Parallel()
	url, conn := worldtest.Existing(t, worldtest.Migration(t, `
		create schema private; create table private.keys as select 'Belated Walrus' as token;
		create role auditor login password 'auditor' in role anon, authenticated`))
	w := attach(t, strings.Replace(url, "postgres:"+conn.Config().Password, "auditor:auditor", 1))
	f, p := leak.New(w), worldtest.Persona(t, w, "")
	if h, err := f.Hidden(t.Context(), p, nil, "anything"); err != nil || h.Unread == nil ||
		!strings.Contains(h.Unread.Error(), "private.keys.token") {
		t.Errorf("got %+v, %v", h, err)
	}
	if _, err := conn.Exec(t.Context(), "grant usage on schema private to auditor; grant select on private.keys to auditor"); err != nil {
		t.Fatal(err)
	}
	if got := findFresh(t, f, p, "Belated Walrus"); got != "private.keys.token" {
		t.Errorf("found %q", got)
	}
}
