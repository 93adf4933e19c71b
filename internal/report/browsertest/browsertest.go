//go:build e2e

// Package browsertest drives headless Chromium, for the HTML report's test and benchmark.
package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// Browser is one tab.
type Browser struct {
	t   testing.TB
	tab context.Context
}

// Start launches the chromium on PATH, with no way to look up a host. The test fails
// if anything reaches the console: an exception, a request that fails, or a breach
// of the page's content security policy.
func Start(t testing.TB) *Browser {
	t.Helper()
	ctx, quit := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.WindowSize(1200, 800), chromedp.StartTimeout(2*time.Minute),
		chromedp.NoInheritEnv, chromedp.Env("HOME="+t.TempDir(), "PATH="+os.Getenv("PATH")), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true), chromedp.Flag("disable-quic", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	)...)
	tab, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		_ = chromedp.Cancel(tab)
		closeTab()
		quit()
		listening.Wait()
	})
	if err := chromedp.Do(tab); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	messages := chromedp.Console(tab)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			t.Errorf("in the browser: %v", message)
		}
	})
	return &Browser{t, tab}
}

func run[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, time.Minute)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// Do runs actions, and ends the test if one fails.
func (b *Browser) Do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Steps(actions...))
}

// Click clicks the first element that selector matches, with the mouse.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Address is the tab's URL.
func (b *Browser) Address() string { return run(b, chromedp.Location()) }

// Number evaluates a JavaScript expression.
func (b *Browser) Number(expression string) float64 {
	b.t.Helper()
	return run(b, chromedp.Evaluate[float64](expression))
}

// Until waits for a JavaScript expression to be true.
func (b *Browser) Until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !run(b,
		chromedp.Evaluate[bool]("Boolean("+expression+")")); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			text := run(b, chromedp.Evaluate[string](`(document.querySelector("dialog[open]") ?? document.body).innerText`))
			b.t.Fatalf("never true: %s\nThe page says:\n%.3000s", expression, text)
		}
	}
}

// Shows waits for a visible element that matches selector and has all the texts.
func (b *Browser) Shows(selector string, texts ...string) {
	b.t.Helper()
	list, _ := json.Marshal(texts)
	b.Until(
		fmt.Sprintf(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && %s.every((text) `+
			`=> e.innerText.includes(text)))`, selector, list))
}
