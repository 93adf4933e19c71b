package run

import (
	"strings"
	"testing"

	"pgtrial/internal/base/redact"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/run/store"
)

func TestARunIsNotResumedOnceItsLivePageHasChanged(t *testing.T) {
	t.Parallel()
	const url = "https://docs.test/rls"
	meta, live := new(record.Meta), page.Version{Name: page.Live, URL: url, Text: "As it was."}
	folder, err := store.Create(t.TempDir(), meta, new(redact.Secrets))
	if err != nil {
		t.Fatal(err)
	}
	done := &record.Trial{Page: (&page.Served{Version: live}).Record()}
	p := &Plan{folder: folder, Resumed: &store.Stored{Meta: meta, Trials: []*record.Trial{done, done}}}
	defer p.Close()

	p.Pages = map[string]page.Version{url: live}
	if err := p.CheckResume(meta); err != nil {
		t.Errorf("with the same page: %v", err)
	}
	live.Text = "As it is."
	p.Pages[url] = live
	if err := p.CheckResume(meta); !usage.Is(err) || strings.Count(err.Error(), "the live page "+url+" has changed") != 1 {
		t.Errorf("with another page: %v", err)
	}
}
