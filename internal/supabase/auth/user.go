package auth

import "net/http"

func (c *call) getUser() (any, error) {
	if len(c.bearer.Audience) == 0 || c.bearer.Audience[0] != c.audience() {
		return nil, invalid("Token audience doesn't match request audience")
	}
	return c.user, nil
}

type userParams struct {
	Email       string         `json:"email"`
	Phone       string         `json:"phone"`
	Password    *string        `json:"password"`
	Data        map[string]any `json:"data"`
	AppMetadata map[string]any `json:"app_metadata"`
	Nonce       string         `json:"nonce"`
}

func (c *call) updateUser() (any, error) {
	var p userParams
	err := c.read(&p)
	if err != nil {
		return nil, err
	}
	if p.Email, err = cleanEmail(p.Email); err != nil {
		return nil, err
	}
	u := c.user
	if p.Email == string(u.Email) {
		p.Email = ""
	}
	if p.Phone != "" && p.Phone != string(u.Phone) {
		return nil, errPhone
	}
	var hash string
	if p.Password != nil {
		if hash, err = c.acceptPassword(*p.Password); err != nil {
			return nil, err
		}
	}
	if err := c.mayUpdate(p); err != nil {
		return nil, err
	}

	err = c.transact(func(s *store) {
		if p.Password != nil {
			s.failAs("Error during password storage").setPassword(u, hash, c.session)
			s.failAs(unexplained).audit(u, passwordChanged, nil)
		}
		s.failAs("Error updating user")
		if p.Data != nil {
			s.mergeUserMetadata(u, p.Data)
		}
		if p.AppMetadata != nil {
			s.mergeAppMetadata(u, p.AppMetadata)
		}
		if p.Email != "" && u.Anonymous && !c.Config.ConfirmEmail {
			s.failAs(unexplained).makePermanent(u, p.Email)
		} else if p.Email != "" {
			s.failAs("Error sending email change email").requestEmailChange(u, p.Email)
		}
		s.failAs("Error recording audit log entry").audit(u, userModified, nil)
		s.failAs(unexplained)
	})
	return u, err
}

// mayUpdate refuses what the user may not change. p.Email is a new address, or empty.
func (c *call) mayUpdate(p userParams) error {
	u, credentials := c.user, p.Password != nil || p.Email != ""
	switch {
	case p.AppMetadata != nil && (u.Role != "admin" || u.Audience != defaultAudience):
		return refuse(http.StatusForbidden, "not_admin", "Updating app_metadata requires admin privileges")
	case credentials && u.hasSecondFactor() && (c.session == nil || c.session.aal != "aal2"):
		return refuse(http.StatusUnauthorized, "insufficient_aal",
			"AAL2 session is required to update email or password when MFA is enabled.")
	case u.Anonymous && p.Password != nil && p.Email == "":
		return refuse(http.StatusUnprocessableEntity, "validation_failed",
			"Updating password of an anonymous user without an email or phone is not allowed")
	case u.sso && (credentials || p.Nonce != ""):
		return refuse(http.StatusUnprocessableEntity, "user_sso_managed",
			"Updating email, phone, password of a SSO account only possible via SSO")
	}
	if p.Email != "" {
		if err := c.requireFreeEmail(p.Email, c.audience(), u.ID); err != nil {
			return err
		}
	}
	if p.Password == nil {
		return nil
	}
	same, err := u.passwordIs(*p.Password)
	if same {
		return refuse(http.StatusUnprocessableEntity, "same_password", "New password should be different from the old password.")
	}
	return err
}

func (c *call) requireFreeEmail(email, audience, exceptID string) error {
	s := c.store().failAs("Database error checking email")
	if s.emailOwner(email, audience, exceptID) != nil {
		return errEmailExists
	}
	return s.err
}
