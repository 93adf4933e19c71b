package run

import (
	"context"
	"fmt"

	"pgtrial/internal/eval/page"
)

// Page returns the version of its eval's page that a trial is to get, or nil if the
// eval has no page. That of a live one has no text.
func (p Planned) Page() (*page.Version, error) {
	if p.Eval.PageURL == "" {
		return nil, nil
	}
	version, err := p.Eval.Pinned(p.Experiment.Page)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Eval.ID, err)
	}
	return &version, nil
}

// FetchPages gets each live page that the plan's trials need, once, so that all of them see the same text.
func (p *Plan) FetchPages(ctx context.Context) error {
	if p.Pages == nil {
		p.Pages = map[string]page.Version{}
	}
	for _, t := range p.Trials {
		version, err := t.Page()
		if err == nil && version != nil && version.Name == page.Live && p.Pages[version.URL].Text == "" {
			p.Pages[version.URL], err = page.Fetch(ctx, version.URL)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// serve returns nil if the eval has no page.
func (r *Runner) serve(p Planned) (*page.Served, error) {
	version, err := p.Page()
	switch {
	case version == nil:
		return nil, err
	case version.Name != page.Live:
		return &page.Served{Version: *version}, nil
	case r.live[version.URL].Text == "":
		return nil, fmt.Errorf("the live page %s was not fetched", version.URL)
	}
	return &page.Served{Version: r.live[version.URL]}, nil
}
