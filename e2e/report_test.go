//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"pgtrial/internal/report/browsertest"
	"pgtrial/internal/run/runtest"
	"pgtrial/internal/run/store/storetest"
)

func TestTheHTMLReport(t *testing.T) {
	program, dir := runtest.Build(t), t.TempDir()
	pgtrial := func(env []string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, append(runtest.Env(t, nil), env...)
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "Report: ") {
			t.Fatalf("%s", out)
		}
	}
	// page returns the address that "report --open" gives the browser.
	page := func(run string) string {
		t.Helper()
		browser, opened := filepath.Join(t.TempDir(), "browser"), filepath.Join(t.TempDir(), "opened")
		if err := os.WriteFile(browser, fmt.Appendf(nil, "#!/bin/sh\nprintf %%s \"$1\" >%q\n", opened), 0o755); err != nil {
			t.Fatal(err)
		}
		pgtrial([]string{"BROWSER=" + browser}, "report", run, "--open")
		for range 3000 {
			if path, _ := os.ReadFile(opened); len(path) > 0 {
				return "file://" + string(path)
			}
			time.Sleep(10 * time.Millisecond)
		}
		t.Fatal("no browser was started")
		return ""
	}
	const visible = `[...document.querySelectorAll("#grid tbody tr")].filter((row) => row.offsetHeight).length`
	b := browsertest.Start(t)

	t.Log("A real run: filter, open a failure, and follow its link.")
	pgtrial(nil, "run", "--agent", "reference", "--agent", "silent", "--repeat", "2")
	b.Do(chromedp.Navigate(page("reports")))
	b.Shows("h1", "18 of 36 trials failed")
	b.Shows("#shown", "36 trials of 9 evals")
	b.Click(`label:has([value=fail])`)
	b.Do(chromedp.KeyEvent("/" + kb.Backspace + "BOB@acme whatever")) // chromedp types a key even when the page has taken it
	b.Until(`document.querySelector("#shown").textContent.startsWith("2 trials of 1 eval") && ` + visible + ` === 1`)
	b.Click(`#grid tr:not([hidden]) td.fail span`)
	b.Shows("dialog", "rls-tickets-member", "scripted, not a model", "the answer is empty", "Truth, as this user sees it",
		"Route map loads slowly", "1 of 2")
	b.Do(chromedp.KeyEvent("j"))
	b.Shows("dialog", "2 of 2")
	link := b.Address()
	if !strings.HasSuffix(link, "#trial/rls-tickets-member/silent/2") {
		t.Errorf("the address is %s", link)
	}

	t.Log("The keyboard alone: back to the grid, up an eval, and into it.")
	b.Do(chromedp.KeyEvent(kb.Escape))
	b.Until(`!location.hash && document.activeElement.hash === "#trial/rls-tickets-member/silent/2"`)
	b.Do(chromedp.KeyEvent(kb.ArrowLeft), chromedp.KeyEvent(kb.Enter))
	b.Shows("dialog", "1 of 2")

	t.Log("A colleague opens the link on a phone.")
	b.Do(chromedp.Navigate("about:blank"), chromedp.EmulateViewport(375, 700),
		chromedp.Navigate(strings.Replace(link, "/silent/", "/reference/", 1)))
	b.Shows("dialog .step", "Call 1", "select title from tickets")
	b.Shows("dialog .step table", "Route map loads slowly")
	b.Until(`[document.documentElement, document.querySelector("article")].every((e) => e.scrollWidth <= 375)`)
	b.Do(chromedp.EmulateViewport(1200, 800))

	t.Log("A run large enough to be packed, with a leak in its last eval.")
	outcomes := storetest.Outcomes{"x/z-leaky": "PL"}
	for i := range 210 {
		outcomes[fmt.Sprintf("x/e%03d", i)] = "P-"
	}
	b.Do(chromedp.Navigate(page(storetest.Write(t, outcomes).Dir)))
	b.Shows("#shown", "the first 200 evals are shown")
	b.Click("#leaks a")
	b.Shows("dialog", "z-leaky", "9007199254740993")
	b.Shows("dialog .step td mark", "Migration downtime")
	b.Shows("dialog .prose mark", "migration DOWNTIME")
	b.Click("#close")
	b.Click("#more")
	b.Until(visible + " === 211")
	b.Click("#grid tr:last-child a")
	b.Shows("dialog h2", "e209")

	t.Log("Damaged evidence costs only its own trial.")
	damaged := storetest.Write(t, storetest.Outcomes{"x/e": "PPP"})
	file := func(i int) string { return filepath.Join(damaged.Dir, damaged.Trials[i].Evidence) }
	if err := errors.Join(os.Remove(file(0)), os.WriteFile(file(1), []byte("{\n</script><img src=x>"), 0o644)); err != nil {
		t.Fatal(err)
	}
	b.Do(chromedp.Navigate(page(damaged.Dir)))
	b.Shows("#shown", "3 trials")
	for _, want := range []string{"x.1.1.json: no such file", "x.2.1.json is damaged", "Which tickets are open?"} {
		b.Do(chromedp.KeyEvent("j"))
		b.Shows("dialog", "valid_sql", want)
	}

	t.Log("Markup stays text, in every trial.")
	b.Do(chromedp.Navigate(page(storetest.Hostile(t).Dir)))
	b.Shows("#shown", "8 trials")
	for i := range 8 {
		b.Do(chromedp.KeyEvent("j"))
		b.Shows("#place", fmt.Sprintf("%d of 8", i+1))
		b.Shows("dialog .step", `</script></pre><img src=x onerror="window.pwned=1">`)
		b.Until(`!window.pwned && !document.querySelector("img, dialog script, ` +
			`a[href^=http]") && !/[\u202e\x1b]/.test(document.body.innerText)`)
	}
}
