package recorder

import (
	"context"
	"net/http"
	"time"

	"pgtrial/internal/agent/counterfactual"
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

// newCall follows a request, in case it is to a function. Where writes are watched, the call lasts until the function's
// background work has ended, so that a write of that work is put down to it.
func (rec *Recorder) newCall() *functions.Call {
	if rec.witness != nil {
		return &functions.Call{Linger: backgroundTime}
	}
	return &functions.Call{}
}

// keepCall is keep for a function that used the service key. Whoever called it, its reply may tell of rows that they cannot read.
func (rec *Recorder) keepCall(request *http.Request, x *exchange) {
	rec.kept.mu.Lock()
	defer rec.kept.mu.Unlock()
	rec.kept.written = true // so that the reply is taken again: a function may remember earlier calls
	rec.kept.readings = append(rec.kept.readings, reading{
		request: request, line: request.Method + " " + request.URL.RequestURI(), sent: x.reply.request.String(),
		reply: replyText(request, x.reply.status, x.reply.header, x.reply.body), writes: x.did.forbidden,
	})
}

// ofFunction returns how to repeat a call to a function. As the user, it gets their token in place of the service key.
func (r reading) ofFunction(api *supabase.API, userToken string, mayWrite bool) counterfactual.Request {
	through := func(world http.HandlerFunc) func(context.Context) (string, error) {
		return func(ctx context.Context) (string, error) {
			return r.repeat(api.Handler, nil)(functions.WithCall(ctx, &functions.Call{World: world}))
		}
	}
	return counterfactual.Request{
		Name: r.line, Reply: r.reply, MayWrite: mayWrite, Repeat: through(api.Handler.ServeHTTP),
		AsUser: through(func(w http.ResponseWriter, sent *http.Request) {
			if functions.Privileged(sent.Header, api.Keys) {
				sent.Header.Set("Apikey", api.Keys.Anon)
				sent.Header.Set("Authorization", "Bearer "+userToken)
			}
			api.Handler.ServeHTTP(w, sent)
		}),
	}
}
