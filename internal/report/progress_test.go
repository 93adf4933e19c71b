package report

import (
	"strings"
	"testing"

	"pgtrial/internal/record"
)

func TestADownloadIsABarOnATerminalAndTenLinesInALog(t *testing.T) {
	for width, wantLines := range map[int]int{0: 10, 80: 1} {
		var out strings.Builder
		p := Progress{Out: &out, Width: width}
		for done := int64(1); done <= 100; done++ {
			p.Download("17.1", done<<20, 100<<20)
		}
		got := out.String()
		if strings.Count(got, "\n") != wantLines || !strings.Contains(got, "[##########----------] 50.0 of 100.0 MB") ||
			strings.Contains(got, "\r") != (width > 0) {
			t.Errorf("width %d: %q", width, got)
		}
	}
}

func TestATerminalShowsWhatIsRunning(t *testing.T) {
	var out strings.Builder
	p := Progress{Out: &out, Width: 30, Total: 3}
	p.Started("first")
	p.Started("second-with-a-long-name")
	p.Finished(&record.Trial{Eval: "first", Experiment: "claude", Status: record.Fail})
	if got, want := out.String(), "\r\x1b[K[1/3] fail first (claude, 0s)\n"+
		"\r\x1b[K1/3 done; running second-with"; !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
}
