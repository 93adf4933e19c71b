package diff

import (
	"context"
	"slices"
	"strings"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/world"
	"pgtrial/internal/world/affect"
)

// findSkipped loads HEAD alone to learn which of its statements fail whatever the rows. A deploy leaves those out, and
// still fails on any other.
func (c *comparison) findSkipped(ctx context.Context) error {
	if o, _ := c.base.store.Options(); o.KeepGoing == nil {
		return nil
	}
	w, err := c.Start(ctx, c.Head)
	if err != nil {
		return err
	}
	c.skipped = w.Skipped()
	return w.Close()
}

// doubtSkipped reports each skipped statement, and makes unmeasured the changes that one may have caused.
func (c *comparison) doubtSkipped() {
	all := slices.Clone(c.skipped)
	for _, s := range c.base.store.Skipped() {
		if !slices.ContainsFunc(c.skipped, func(other world.Skipped) bool { return other.Path == s.Path && other.SQL == s.SQL }) {
			all = append(all, s)
		}
	}
	changes := c.report.Changes
	c.report.Changes = []Change{}
	for _, change := range changes {
		cause := audit.Finding{Kind: audit.Write, Object: change.Object, Steps: change.Steps}
		if len(change.Steps) == 1 {
			cause.Request = change.Steps[0]
		}
		if kind, _, _ := strings.Cut(change.Finding, ":"); change.Kind == Found {
			cause.Kind = audit.Kind(kind)
		} else if change.Kind != Gained {
			cause.Kind = audit.Lockout // any effect may explain it
		}
		// What only BASE lacks may have been allowed all along.
		skipped := all
		if change.Kind == Gained || change.Kind == Found {
			skipped = slices.Concat(c.skipped, anyEffect(all[len(c.skipped):]))
		}
		if s := cause.DependsOn(skipped); s != nil && change.Kind != Unmeasured {
			change.Fails, change.Accepted, change.Severity, change.Finding = false, "", "", ""
			c.unmeasured(change, change.ID, "%s That may come from the statement that was skipped at %s:%d.", change.Says, s.Shown, s.Line)
		} else {
			c.report.Changes = append(c.report.Changes, change)
		}
	}
	for _, s := range all {
		r := s.Record()
		c.report.Skipped = append(c.report.Skipped, r)
		c.unmeasured(Change{File: r.File, Line: r.Line, Cause: r.Statement}, s.Path+s.SQL, "A statement failed, and was skipped: %s.", r.Error)
	}
}

// anyEffect returns the statements as if none of them could only have allowed more.
func anyEffect(skipped []world.Skipped) []world.Skipped {
	skipped = slices.Clone(skipped)
	for i, s := range skipped {
		skipped[i].Effects = nil
		for _, e := range s.Effects {
			skipped[i].Effects = append(skipped[i].Effects, affect.Effect{Object: e.Object, Actions: e.Actions})
		}
	}
	return skipped
}
