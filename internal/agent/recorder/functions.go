package recorder

import (
	"context"
	"time"

	"pgtrial/internal/record"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/localdev"
)

// backgroundTime is how long a trial waits for what its Edge Functions do after they have answered.
const backgroundTime = 5 * time.Second

// stopFunctions ends the Edge Functions, so that none writes while the world is scored. The flags of functions serve end too.
func (rec *Recorder) stopFunctions() {
	_ = rec.With(func(s *localdev.Instance) error { // that gives no error
		s.Functions().Override(functions.Overrides{})
		return nil
	})
	api, ok := rec.World().API().(*supabase.API)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(rec.ctx, backgroundTime)
	defer cancel()
	for _, gap := range api.Workers.Drain(ctx) {
		rec.Gap(gap.String())
	}
}

// markFunctionGaps says in a call that its Edge Function could not do all that it would on Supabase, and reports whether that
// was so. A task's agent wrote no function, so one that the project lacks may be deployed from elsewhere.
func (rec *Recorder) markFunctionGaps(x *exchange, call *record.ToolCall, line string) bool {
	var gaps []string
	for _, gap := range x.function.Gaps() {
		gaps = append(gaps, gap.String())
	}
	readOnly := rec.witness != nil
	if readOnly && x.function.Missing() {
		gaps = append(gaps, x.request.Method+" "+x.request.URL.Path)
	}
	for _, gap := range gaps {
		rec.Gap(gap)
	}
	if gaps != nil && (call.Outcome == record.OK || call.Outcome == record.Denied || call.Outcome == record.Unsupported) {
		if call.Outcome, call.Reason = record.Unsupported, gaps[0]; readOnly {
			call.SQL = line // it might have gone on to write
		}
	}
	return gaps != nil
}
