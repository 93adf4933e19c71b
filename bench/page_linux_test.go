//go:build e2e

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"pgtrial/internal/report/browsertest"
	"pgtrial/internal/run/runtest"
)

// BenchmarkPage times the HTML report of 10,000 trials, until all of it has loaded and a failure is
// open on the screen. The grid and its filters are usable sooner. The first search unpacks every trial.
func BenchmarkPage(b *testing.B) {
	program := runtest.Build(b)
	for _, s := range shapes() {
		b.Run(fmt.Sprintf("%d-evals", s.evals), func(b *testing.B) {
			dir := largeRun(b, s.evals, s.experiments, s.repeats)
			report(b, program, dir)
			browser := browsertest.Start(b)
			usable := 0.0
			for b.Loop() {
				browser.Do(chromedp.Navigate("about:blank"), chromedp.Navigate("file://"+dir+".html"))
				browser.Shows("#shown", fmt.Sprint(s.evals*s.experiments*s.repeats, " trials"))
				browser.Do(chromedp.KeyEvent("j"))
				browser.Shows("dialog", "Transcript")
				const mark = `performance.getEntriesByName("usable")[0]`
				browser.Until(mark)
				usable += browser.Number(mark+".startTime") / 1000
			}
			b.ReportMetric(usable/float64(b.N), "s-usable")
			browser.Click("#close")
			started := time.Now()
			browser.Do(chromedp.SendKeys(chromedp.CSS("[name=text]"), "nowhere"))
			browser.Shows("#shown", "No trial matches")
			b.ReportMetric(time.Since(started).Seconds(), "s-first-search")
		})
	}
}
