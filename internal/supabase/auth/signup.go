package auth

import (
	"errors"
	"net/http"
	"regexp"
)

type signupParams struct {
	Email           string         `json:"email"`
	Phone           string         `json:"phone"`
	Password        string         `json:"password"`
	Data            map[string]any `json:"data"`
	Challenge       string         `json:"code_challenge"`
	ChallengeMethod string         `json:"code_challenge_method"`
}

func (c *call) signUp() (any, error) {
	var p signupParams
	if err := c.read(&p); err != nil {
		return nil, err
	}
	switch anonymous := p.Email == "" && p.Phone == ""; {
	case anonymous && !c.Config.AnonymousSignIn:
		return nil, refuse(http.StatusUnprocessableEntity, "anonymous_provider_disabled", "Anonymous sign-ins are disabled")
	case !c.Config.Signup:
		return nil, refuse(http.StatusUnprocessableEntity, "signup_disabled", "Signups not allowed for this instance")
	case anonymous:
		return c.signUpAnonymously(p.Data)
	case p.Password == "":
		return nil, invalid("Signup requires a valid password")
	}
	hash, err := c.acceptPassword(p.Password)
	switch {
	case err != nil:
		return nil, err
	case p.Email != "" && p.Phone != "":
		return nil, invalid("Only an email address or phone number should be provided on signup.")
	case p.Phone != "":
		return nil, errPhone
	}
	if err := p.checkChallenge(); err != nil {
		return nil, err
	}
	if !c.Config.EmailSignup {
		return nil, refuse(http.StatusBadRequest, "email_provider_disabled", "Email signups are disabled")
	}
	email, err := cleanEmail(p.Email)
	if err != nil {
		return nil, err
	}
	return c.signUpByEmail(email, hash, p.Data)
}

var challengePattern = regexp.MustCompile(`^[\w.~-]+$`)

// checkChallenge is all that is done with a PKCE challenge. Server-side clients
// send one with every sign-up, but only a mailed link would redeem it.
func (p signupParams) checkChallenge() error {
	switch n := len(p.Challenge); {
	case n == 0 && p.ChallengeMethod == "":
		return nil
	case n == 0 || p.ChallengeMethod == "":
		return invalid("PKCE flow requires code_challenge_method and code_challenge")
	case n < 43 || n > 128:
		return invalid("code challenge has to be between 43 and 128 characters")
	case !challengePattern.MatchString(p.Challenge):
		return invalid("code challenge can only contain alphanumeric characters, hyphens, periods, underscores and tildes")
	}
	return nil
}

func (c *call) signUpByEmail(email, hash string, data object) (any, error) {
	s := c.store().failAs("Database error finding user")
	u := s.emailOwner(email, c.audience(), "")
	if s.err != nil {
		return nil, s.err
	}
	if u != nil && u.confirmed() {
		s.failAs(unexplained).audit(u, signedUpAgain, byEmail())
		return nil, s.or(refuse(http.StatusUnprocessableEntity, "user_already_exists", "User already registered"))
	}

	err := c.transact(func(s *store) {
		// An unconfirmed user keeps the first password: the second caller has proved nothing.
		if u == nil {
			u = newAccount(c.audience(), email, hash, data)
			s.register(u)
			data = u.UserMetadata
		}
		s.failAs(unexplained).keepEmailIdentity(u, data)
		if c.Config.ConfirmEmail {
			s.audit(u, confirmationRequested, byEmail())
			s.failAs("Error sending confirmation email").requestConfirmation(u)
		} else {
			s.audit(u, signedUp, byEmail())
			s.failAs("Database error updating user").confirmEmail(u)
		}
		s.failAs(unexplained)
	})
	switch {
	case err != nil:
		return nil, err
	case u.confirmed():
		// This is a second transaction, so the user remains if the token hook fails.
		return c.signIn(u)
	case u.InvitedAt != nil:
		u.UserMetadata, u.Identities = object{}, []identity{}
	}
	return u, nil
}

func (c *call) signUpAnonymously(data object) (any, error) {
	u := newAccount(c.audience(), "", "", data)
	u.Anonymous = true
	var session *sessionReply
	err := c.transact(func(s *store) {
		s.register(u)
		session = c.startSession(s, u, "anonymous")
	})
	if err != nil {
		// Only the cause's text is kept, for the log. The real server does not show this error to a client in either format.
		return nil, failure("Database error creating anonymous user", errors.New(err.Error()))
	}
	return session, nil
}

// register stores a user who signs up, and reads back what triggers have made of the row.
func (s *store) register(u *account) {
	s.failAs("Database error saving new user").insertUser(u)
	s.failAs("Database error updating user").setRole(u, defaultRole)
	s.failAs("Database error loading user after sign-up")
	if !s.row(u.fields(userColumns), selectUsers+"id = $1", u.ID) {
		s.check(errors.New("a trigger removed the row"))
	}
}

// keepEmailIdentity makes sure that u has an email identity. A new one replaces the
// user's other identities, and its data becomes the user's metadata.
func (s *store) keepEmailIdentity(u *account, data object) {
	id := s.emailIdentity(u)
	if id == nil {
		id = new(s.addEmailIdentity(u, string(u.Email), false, data))
		// The map is shared on purpose: the real reply shows later changes in both.
		u.UserMetadata = id.Data
		s.mergeUserMetadata(u, id.Data)
		if len(u.Identities) > 1 {
			s.exec("delete from auth.identities where user_id = $1 and id <> $2", u.ID, id.ID)
		}
		s.mergeAppMetadata(u, object{"provider": "email", "providers": []string{"email"}})
	}
	u.Identities = []identity{*id}
}
