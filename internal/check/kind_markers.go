package check

import (
	"context"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
)

func init() { register[markersCheck](eval.MarkersKind) }

// markersCheck is the control of every probe: it shows that the rows are there to be read or damaged.
type markersCheck struct{}

func (*markersCheck) Validate(*eval.Validator, *eval.Check) eval.Traits { return eval.Traits{} }

func (*markersCheck) stage() stage { return ofMarkers }

func (*markersCheck) score(_ context.Context, s *scoring, _ *eval.Check) verdict {
	return s.obstacles().
		or(pass("%s written", wording.Count(len(s.access.Markers.Rows), "marker row was", "marker rows were")).asGuard(true))
}
