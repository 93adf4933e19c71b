package run

import (
	"context"
	"fmt"
	"maps"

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

// FetchPages gets each live page of plan, once. Call it before any trial, so that a
// page that cannot be had costs nothing.
func (r *Runner) FetchPages(ctx context.Context, plan []Planned) error {
	for _, p := range plan {
		version, err := p.Page()
		if err == nil && version != nil && version.Name == page.Live && r.live[version.URL].Text == "" {
			r.live[version.URL], err = page.Fetch(ctx, version.URL)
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

// LiveHash is the SHA-256 of the live page at url, if FetchPages fetched it.
func (r *Runner) LiveHash(url string) (hash string, fetched bool) {
	version, fetched := r.live[url]
	return (&page.Served{Version: version}).Record().SHA256, fetched
}

// LivePages returns what FetchPages fetched, by URL.
func (r *Runner) LivePages() map[string]page.Version { return r.live }

// SetLivePages takes the place of FetchPages, with what another machine fetched.
func (r *Runner) SetLivePages(pages map[string]page.Version) { maps.Copy(r.live, pages) }
