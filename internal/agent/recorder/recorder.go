// Package recorder stands between other programs and a trial's world. It serves the API, recording every call, and a
// database port. Both keep their addresses when the world behind them is made again.
package recorder

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"pgtrial/internal/base/shutdown"
	"pgtrial/internal/platform"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/token"
	"pgtrial/internal/world"
)

// Recorder is the http.Handler of the API. It is safe for concurrent use.
type Recorder struct {
	// Journal is optional, and says which writes are an app's own business. Set it before anything is served.
	Journal *Journal

	record  func(record.ToolCall)
	witness *witness // set if nothing should be written

	mu sync.Mutex // guards the database
	db *localdev.Instance

	*shutdown.Group // for each request and connection
	ctx             context.Context
	session         string // the id of the Auth session that SignIn made

	largeBytes atomic.Int64 // of the large replies so far

	kept kept

	gapsMu sync.Mutex
	gaps   []string
}

// New takes over the use of s, until Close.
func New(ctx context.Context, s *localdev.Instance, record func(record.ToolCall)) *Recorder {
	return &Recorder{db: s, record: record, Group: shutdown.New(ctx), ctx: ctx}
}

// With calls use with the database, for one caller at a time.
func (rec *Recorder) With(use func(*localdev.Instance) error) error {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return use(rec.db)
}

// World is the present world. A caller that only needs that does not hold up a reset, as it would in With.
func (rec *Recorder) World() *world.World {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return rec.db.World
}

// Sync applies what is pending in a workspace's files. With reset, it first goes back to the starting project.
func (rec *Recorder) Sync(ctx context.Context, files fs.FS, reset bool) (localdev.Report, error) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if reset {
		if err := rec.db.Reset(ctx); err != nil {
			return localdev.Report{}, err
		}
	}
	return rec.db.Sync(ctx, files)
}

// Close ends every request and session, so that nothing of the agent's can write,
// or hold a lock, while the world is scored. The database is left running.
func (rec *Recorder) Close() {
	rec.Group.Close()
	rec.stopFunctions()
	if rec.session != "" { // it must not look like a change that the agent made
		ctx := context.WithoutCancel(rec.ctx)
		rec.witness.excuse(ctx, func() { _ = rec.asAuth(ctx, "delete from auth.sessions where id = $1::uuid", rec.session) })
	}
}

func (rec *Recorder) asAuth(ctx context.Context, sql string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	pool, err := rec.World().Pool(ctx, auth.Role)
	if err == nil {
		_, err = pool.Exec(ctx, sql, args...)
	}
	return err
}

// Keys returns the API's keys.
func (rec *Recorder) Keys(ctx context.Context) (*token.Keys, error) {
	api, err := rec.API(ctx)
	if err != nil {
		return nil, err
	}
	return api.Keys, nil
}

// API returns the services of the present world, and starts them if need be.
func (rec *Recorder) API(ctx context.Context) (*supabase.API, error) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return rec.db.API(ctx)
}

// SignIn returns a user's id, and an access token with a session, as Auth would give them.
func (rec *Recorder) SignIn(ctx context.Context, email string) (id, accessToken string, err error) {
	keys, err := rec.Keys(ctx)
	if err != nil {
		return "", "", err
	}
	user, err := rec.World().SignIn(ctx, email)
	var session struct {
		ID string `json:"session_id"`
	}
	if err == nil && json.Unmarshal(user.Claims, &session) == nil && session.ID != "" && !platform.IsPlain(rec.World()) {
		// A user who is only in public.profiles gets no row.
		rec.session, err = session.ID, rec.asAuth(ctx, `insert into auth.sessions (id, user_id, created_at, updated_at, aal)
			select $1::uuid, id, now(), now(), 'aal1' from auth.users where id::text = $2`, session.ID, user.ID)
	}
	if err == nil {
		accessToken, err = keys.Sign(user.Claims)
	}
	if err != nil {
		return "", "", fmt.Errorf("signing in as %s: %w", email, err)
	}
	return user.ID, accessToken, nil
}

// Gap notes something that the agent asked for, which Supabase has and we lack.
func (rec *Recorder) Gap(what string) {
	rec.gapsMu.Lock()
	defer rec.gapsMu.Unlock()
	rec.gaps = WithGap(rec.gaps, what)
}

// WithGap adds to a list of gaps, which it keeps short.
func WithGap(gaps []string, what string) []string {
	const most = 50
	if what = table.Cut(what, 200); len(gaps) < most && !slices.Contains(gaps, what) {
		return append(gaps, what)
	}
	return gaps
}

// Gaps lists what Gap has noted.
func (rec *Recorder) Gaps() []string {
	rec.gapsMu.Lock()
	defer rec.gapsMu.Unlock()
	return slices.Clone(rec.gaps)
}
