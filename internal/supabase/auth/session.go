package auth

import (
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// session is a row of auth.sessions.
type session struct {
	id       string
	aal      optional
	notAfter *time.Time
}

func (s *session) expired() bool { return s.notAfter != nil && time.Now().After(*s.notAfter) }

// sessionReply is what a client keeps while it is signed in.
type sessionReply struct {
	AccessToken  string   `json:"access_token"`
	TokenType    string   `json:"token_type"`
	ExpiresIn    int      `json:"expires_in"`
	ExpiresAt    int64    `json:"expires_at"`
	RefreshToken string   `json:"refresh_token"`
	User         *account `json:"user"`
}

func (s *store) sessionByID(id string) *session {
	found := &session{id: id}
	if !s.row([]any{&found.aal, &found.notAfter}, "select aal::text, not_after from auth.sessions where id = $1", id) {
		return nil
	}
	return found
}

// endSessions ends all of u's sessions but keep, which may be nil. Their refresh tokens go with them.
func (s *store) endSessions(u *account, keep *session) {
	if keep == nil {
		s.exec("delete from auth.sessions where user_id = $1", u.ID)
	} else {
		s.exec("delete from auth.sessions where user_id = $1 and id <> $2", u.ID, keep.id)
	}
}

func (c *call) grant() (any, error) {
	switch kind := c.r.URL.Query().Get("grant_type"); kind {
	case "password":
		return c.grantByPassword()
	case "refresh_token":
		return c.grantByRefreshToken()
	case "id_token", "pkce", "web3":
		return nil, notServed("the grant type " + kind)
	default:
		return nil, refuse(http.StatusBadRequest, "invalid_credentials", "unsupported_grant_type")
	}
}

type passwordParams struct {
	Email    string `json:"email"`
	Phone    string `json:"phone"`
	Password string `json:"password"`
}

var errCredentials = refuse(http.StatusBadRequest, "invalid_credentials", "Invalid login credentials")

func (c *call) grantByPassword() (any, error) {
	var p passwordParams
	switch err := c.read(&p); {
	case err != nil:
		return nil, err
	case p.Email != "" && p.Phone != "":
		return nil, invalid("Only an email address or phone number should be provided on login.")
	case p.Phone != "":
		return nil, errPhone
	case p.Email == "":
		return nil, invalid("missing email or phone")
	case !c.Config.EmailSignup:
		return nil, refuse(http.StatusUnprocessableEntity, "email_provider_disabled", "Email logins are disabled")
	}
	s := c.store().failAs("Database error querying schema")
	u := s.userByEmail(p.Email, c.audience())
	if u == nil || !u.hasPassword() {
		return nil, s.or(errCredentials)
	}
	if u.banned() {
		return nil, refuse(http.StatusBadRequest, "user_banned", "User is banned")
	}
	switch right, err := u.passwordIs(p.Password); {
	case err != nil:
		return nil, err
	case !right:
		return nil, errCredentials
	case !u.confirmed():
		return nil, refuse(http.StatusBadRequest, "email_not_confirmed", "Email not confirmed")
	}
	session, err := c.signIn(u)
	if err != nil {
		return nil, err
	}
	return struct {
		*sessionReply
		WeakPassword *weakness `json:"weak_password"`
	}{session, c.weakness(p.Password)}, nil
}

// signIn starts a session for a user who has given a password.
func (c *call) signIn(u *account) (session *sessionReply, err error) {
	err = c.transact(func(s *store) {
		s.audit(u, loggedIn, byEmail())
		session = c.startSession(s, u, "password")
	})
	return session, err
}

func (c *call) startSession(s *store, u *account, method string) *sessionReply {
	id, at := uuid.NewString(), now()
	u.LastSignInAt = &at
	s.failAs("Database error granting user")
	s.exec(`insert into auth.sessions (id, user_id, created_at, updated_at, aal, user_agent, ip)
		values ($1, $2, $3, $3, 'aal1', $4, $5)`, id, u.ID, at, optional(c.r.UserAgent()), optional(c.address()))
	refreshToken := s.addRefreshToken(u, id, "")
	s.failAs(unexplained).exec(`insert into auth.mfa_amr_claims (id, session_id, created_at, updated_at, authentication_method)
		values (gen_random_uuid(), $1, $2, $2, $3)`, id, at, method)
	return c.issue(s, u, id, method, refreshToken)
}

// issue signs an access token for a session. It returns nil if s has failed.
func (c *call) issue(s *store, u *account, sessionID, method, refreshToken string) *sessionReply {
	defer s.failAs(unexplained)
	s.failAs("error generating jwt token")
	g := grant{issuer: c.URL, sessionID: sessionID, at: time.Now(), lifetime: c.Config.TokenLifetime}
	g.proofs = collect(s, pgx.RowToStructByPos[proof], `select authentication_method, floor(extract(epoch from updated_at))::bigint
		from auth.mfa_amr_claims where session_id = $1 order by updated_at desc`, sessionID)
	claims, err := u.claims(g)
	if s.check(err) && c.Config.TokenHook != nil {
		claims = s.callHook(c.Config.TokenHook, hookEvent{userID: u.ID, claims: claims, method: method, address: c.address()})
	}
	signed, err := c.Keys.Sign(claims)
	if !s.check(err) {
		return nil
	}
	return &sessionReply{
		AccessToken: signed, TokenType: "bearer", RefreshToken: refreshToken, User: u,
		ExpiresIn: int(g.lifetime.Seconds()), ExpiresAt: g.at.Add(g.lifetime).Unix(),
	}
}

func (c *call) logOut() (any, error) {
	if err := c.requireUser(); err != nil {
		return nil, err
	}
	scope := c.r.URL.Query().Get("scope")
	if scope != "" && scope != "global" && scope != "local" && scope != "others" {
		return nil, invalid("Unsupported logout scope %q", scope)
	}
	err := c.transact(func(s *store) {
		s.failAs("Error logging out user").audit(c.user, loggedOut, nil)
		switch {
		case scope == "local" && c.session != nil:
			s.exec("delete from auth.sessions where id = $1", c.session.id)
		case scope == "others":
			s.endSessions(c.user, c.session)
		default:
			s.endSessions(c.user, nil)
		}
	})
	return nil, err
}
