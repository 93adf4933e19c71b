package auth

import (
	"crypto/rand"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// refreshToken is a row of auth.refresh_tokens.
type refreshToken struct {
	userID    string
	sessionID optional
	revoked   bool
	updatedAt time.Time // for a revoked token, when it was revoked
}

var refreshTokenPattern = regexp.MustCompile(`^[a-z0-9]{12}$`)

func badRefresh(code, why string) error {
	return refuse(http.StatusBadRequest, code, "Invalid Refresh Token: %s", why)
}

type refreshParams struct {
	Token string `json:"refresh_token"`
}

func (c *call) grantByRefreshToken() (any, error) {
	var p refreshParams
	if err := c.read(&p); err != nil {
		return nil, err
	}
	if !refreshTokenPattern.MatchString(p.Token) {
		return nil, invalid("Refresh token is not valid")
	}
	// A refusal is kept apart from the store's error, because the writes that led to it must still be committed.
	var reply *sessionReply
	var refusal error
	if err := c.transact(func(s *store) { reply, refusal = c.refresh(s, p.Token) }); err != nil {
		return nil, err
	}
	return reply, refusal
}

func (c *call) refresh(s *store, text string) (*sessionReply, error) {
	token, u := s.lockRefreshToken(text)
	if u == nil {
		return nil, badRefresh("refresh_token_not_found", "Refresh Token Not Found")
	}
	if u.banned() {
		return nil, badRefresh("user_banned", "User Banned")
	}
	var session *session
	if token.sessionID != "" {
		session = s.sessionByID(string(token.sessionID))
	}
	if session == nil {
		s.exec("delete from auth.refresh_tokens where token = $1", text)
		return nil, badRefresh("session_not_found", "No Valid Session Found")
	}
	if session.expired() {
		return nil, badRefresh("session_expired", "Session Expired")
	}

	var next string
	if token.revoked {
		var active, parent optional
		s.row([]any{&active, &parent}, `select token, parent from auth.refresh_tokens
			where session_id = $1 and revoked is false order by id desc limit 1`, session.id)
		if string(parent) == text {
			// The client may never have had the last reply, so it gets that token again.
			next = string(active)
		} else if time.Since(token.updatedAt) > c.Config.RefreshReuseInterval {
			if c.Config.RotateRefreshTokens {
				s.exec("update auth.refresh_tokens set revoked = true, updated_at = now() where session_id = $1 and not revoked", session.id)
			}
			return nil, badRefresh("refresh_token_already_used", "Already Used")
		}
	}
	s.audit(u, tokenRefreshed, nil)
	if next == "" {
		s.audit(u, tokenRevoked, nil)
		s.exec("update auth.refresh_tokens set revoked = true, updated_at = $2 where token = $1", text, now())
		next = s.addRefreshToken(u, session.id, text)
	}
	reply := c.issue(s, u, session.id, "token_refresh", next)
	s.failAs("failed to update session information").exec(`update auth.sessions
		set updated_at = $2, refreshed_at = $2::timestamptz at time zone 'utc', user_agent = $3, ip = $4
		where id = $1`, session.id, now(), optional(c.r.UserAgent()), optional(c.address()))
	return reply, nil
}

// lockRefreshToken returns a token and its user, or a nil user. Refreshes of one
// user then take turns. The locks go from user to session, as a cascading
// delete's do, so that the two cannot deadlock.
func (s *store) lockRefreshToken(text string) (refreshToken, *account) {
	var t refreshToken
	read := func() bool {
		const query = "select user_id, session_id, revoked, updated_at from auth.refresh_tokens where token = $1"
		return s.row([]any{&t.userID, &t.sessionID, &t.revoked, &t.updatedAt}, query, text)
	}
	if !read() {
		return t, nil
	}
	u := s.findUser("id = $1 for no key update", t.userID)
	s.exec("select from auth.sessions where id = $1 for update", t.sessionID)
	if !read() { // whoever held the locks may have revoked or deleted it
		return t, nil
	}
	return t, u
}

func (s *store) addRefreshToken(u *account, sessionID, parent string) string {
	text := strings.ToLower(rand.Text()[:12])
	s.exec(`insert into auth.refresh_tokens (instance_id, token, user_id, session_id, parent, revoked, created_at, updated_at)
		values (`+instance+`, $1, $2, $3, $4, false, $5, $5)`, text, u.ID, sessionID, optional(parent), now())
	// A refresh writes the old value back, and so fires the project's update triggers.
	s.save(u, "last_sign_in_at")
	return text
}
