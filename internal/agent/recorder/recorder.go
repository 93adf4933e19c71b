// Package recorder is a trial's own world as other programs reach it: an API whose
// every call is recorded, and a database port. Both stay the same when the world
// behind them is made again.
package recorder

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"pgtrial/internal/base/shutdown"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/token"
)

// Recorder is safe for concurrent use.
type Recorder struct {
	record  func(record.ToolCall)
	witness *witness // set if nothing should be written

	mu sync.Mutex // guards the database
	db *localdev.Instance

	*shutdown.Group // for each request and connection
	ctx             context.Context
	session         string // the id of the one that SignIn made

	largeBytes atomic.Int64 // of the large replies so far

	gapsMu sync.Mutex
	gaps   []string
}

// New takes over the use of s, until Close.
func New(ctx context.Context, s *localdev.Instance, record func(record.ToolCall)) *Recorder {
	return &Recorder{db: s, record: record, Group: shutdown.New(ctx), ctx: ctx}
}

// With lends the database to one caller at a time.
func (f *Recorder) With(use func(*localdev.Instance) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return use(f.db)
}

// Close ends every request and session, so that nothing of the agent's can write,
// or hold a lock, while the world is scored. The database is left running.
func (f *Recorder) Close() {
	f.Group.Close()
	if f.session != "" { // which is not the agent's change to the database
		ctx := context.WithoutCancel(f.ctx)
		f.witness.excuse(ctx, func() { _ = asAuth(ctx, f.db, "delete from auth.sessions where id = $1::uuid", f.session) })
	}
}

func asAuth(ctx context.Context, s *localdev.Instance, sql string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	pool, err := s.World.Pool(ctx, auth.Role)
	if err == nil {
		_, err = pool.Exec(ctx, sql, args...)
	}
	return err
}

// Keys are the API's.
func (f *Recorder) Keys(ctx context.Context) (*token.Keys, error) {
	api, err := f.api(ctx)
	if err != nil {
		return nil, err
	}
	return api.Keys, nil
}

func (f *Recorder) api(ctx context.Context) (*supabase.API, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.db.API(ctx)
}

// SignIn returns a user's id, and an access token with a session, as Auth would give them.
func (f *Recorder) SignIn(ctx context.Context, email string) (id, accessToken string, err error) {
	keys, err := f.Keys(ctx)
	if err != nil {
		return "", "", err
	}
	err = f.With(func(s *localdev.Instance) error {
		user, err := s.World.SignIn(ctx, email)
		if err != nil {
			return err
		}
		var session struct {
			ID string `json:"session_id"`
		}
		if json.Unmarshal(user.Claims, &session) == nil && session.ID != "" {
			// A user who is only in a table of profiles gets none.
			f.session, err = session.ID, asAuth(ctx, s, `insert into auth.sessions (id, user_id, created_at, updated_at, aal)
				select $1::uuid, id, now(), now(), 'aal1' from auth.users where id::text = $2`, session.ID, user.ID)
		}
		if id = user.ID; err == nil {
			accessToken, err = keys.Sign(user.Claims)
		}
		return err
	})
	if err != nil {
		return "", "", fmt.Errorf("signing in as %s: %w", email, err)
	}
	return id, accessToken, nil
}

// Gap notes something that the agent asked for, which Supabase has and we lack.
func (f *Recorder) Gap(what string) {
	const most = 50
	f.gapsMu.Lock()
	defer f.gapsMu.Unlock()
	if what = table.Cut(what, 200); len(f.gaps) < most && !slices.Contains(f.gaps, what) {
		f.gaps = append(f.gaps, what)
	}
}

// Gaps lists them.
func (f *Recorder) Gaps() []string {
	f.gapsMu.Lock()
	defer f.gapsMu.Unlock()
	return slices.Clone(f.gaps)
}
