package page_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pgtrial/internal/eval/page"
)

const guide = "https://docs.test/guides/tables"

func TestSame(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]bool{
		guide:                                 true,
		guide + "/":                           true,
		guide + ".md":                         true,
		guide + "?language=sql#keys":          true,
		" " + guide + "\n":                    true,
		"http://WWW.Docs.test/guides/tables":  true,
		"https://docs.test:443/guides/tables": true,
		"docs.test/guides/tables":             true,

		"":                                     false,
		"https://docs.test/guides":             false,
		guide + "/rls":                         false,
		guide + "-2":                           false,
		"https://docs.test/guides/Tables":      false,
		"https://docs.test:8443/guides/tables": false,
		"https://docs.test.other.test/guides/tables": false,
		"https://docs.test@other.test/guides/tables": false,
		"https://other.test/?u=" + guide:             false,
		"file://docs.test/guides/tables":             false,
	} {
		if got := page.Same(address, guide); got != want || page.Same(guide, address) != want {
			t.Errorf("%q: %v, want %v", address, got, want)
		}
	}
	if page.Same("ftp://a", "ftp://b") {
		t.Error("two addresses that are no pages are the same")
	}
}

// @ stands for the page's URL.
func TestWithout(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"Build it. Read @ first. Then stop.", "Build it. Then stop."},
		{"Read @. Build it.", "Build it."},
		{"Build it.\n\nRead @ first, and\ngo by it.", "Build it."},
		{"Build it.\n\nRead @\n\nThen stop.", "Build it.\n\nThen stop."},
		{"Build it. Read @.\n\nThen stop.", "Build it.\n\nThen stop."},
		{"Build it! See [the guide](@#keys). Is @.md enough? Stop.", "Build it! Stop."},
		{"Build it (version 1.5). See <@>.", "Build it (version 1.5)."},
		{"Do this:\n- build it\n- read @\n- stop", "Do this:\n- build it\n- stop"},
		{"Do this:\n1. Build it\n2. Read @\n3. Stop", "Do this:\n1. Build it\n3. Stop"},
		{"Build it. See https://docs.test/other. Read @.", "Build it. See https://docs.test/other."},
		{"Build it. Read a guide, e.g. @, first. Stop.", "Build it. Stop."},
		{"Docs: @\nBuild a notes app. Then stop.", "Build a notes app. Then stop."},
		{"Build it. Read @\nfirst of all. Stop.", "Build it. Stop."},
		{"# A notes app\nRead @ first. Build it.", "# A notes app\nBuild it."},
		{"Baue es. Lies @ für Änderungen.", "Baue es."},
		{"Read @.", ""},
	} {
		if got := page.Without(strings.ReplaceAll(c[0], "@", guide), guide); got != c[1] {
			t.Errorf("%q gives %q, want %q", c[0], got, c[1])
		}
	}
}

func TestFetch(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status           int
		kind, body, want string
	}{
		{200, "text/markdown; charset=utf-8", "# Tables\n", "# Tables\n"},
		{200, "text/html", "<title>T</title><nav>Menu</nav><h1>Tables</h1><script>x()</script><p>a &lt; b</p>", "Tables\na < b"},
		{200, "text/html", "<div id=app></div><script>draw()</script>", "it has no text"},
		{200, "application/pdf", "%PDF", "not text"},
		{200, "text/plain", strings.Repeat("x", 10<<20+1), "larger than"},
		{404, "text/plain", "Not here.", "answered 404"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.kind)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		got, err := page.Fetch(t.Context(), server.URL)
		server.Close()
		if err == nil && got.Text != c.want ||
			err != nil && (!strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), server.URL)) {
			t.Errorf("%.80q, %v; want %q", got.Text, err, c.want)
		}
	}
}
