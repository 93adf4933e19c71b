package auth

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"
)

type adminParams struct {
	ID           string         `json:"id"`
	Audience     string         `json:"aud"`
	Role         string         `json:"role"`
	Email        string         `json:"email"`
	Phone        string         `json:"phone"`
	Password     *string        `json:"password"`
	PasswordHash string         `json:"password_hash"`
	EmailConfirm bool           `json:"email_confirm"`
	PhoneConfirm bool           `json:"phone_confirm"`
	UserMetadata map[string]any `json:"user_metadata"`
	AppMetadata  map[string]any `json:"app_metadata"`
	BanDuration  string         `json:"ban_duration"`

	ban time.Duration
}

func (c *call) readAdminParams() (p adminParams, err error) {
	if err = c.read(&p); err != nil {
		return p, err
	}
	if p.Email, err = cleanEmail(p.Email); err == nil && p.Phone != "" {
		err = errPhone
	}
	return p, err
}

func (p *adminParams) parseBan() (err error) {
	if p.BanDuration == "" || p.BanDuration == "none" {
		return nil
	}
	if p.ban, err = time.ParseDuration(p.BanDuration); err != nil {
		return invalid("invalid format for ban duration: %v", err)
	}
	return nil
}

// hash returns a new user's password hash. An admin may choose a weak password.
func (p *adminParams) hash() (string, error) {
	switch {
	case p.Password != nil && p.PasswordHash != "":
		return "", invalid("Only a password or a password hash should be provided")
	case p.Password != nil && *p.Password != "":
		return hashPassword(*p.Password)
	case p.PasswordHash == "":
		return hashPassword(rand.Text())
	}
	err := checkHash(p.PasswordHash)
	if _, worded := errors.AsType[*apiError](err); err != nil && !worded {
		err = failure("Error creating user", err)
	}
	return p.PasswordHash, err
}

// newUser makes the user that p describes, if there can be one.
func (c *call) newUser(p *adminParams) (*account, error) {
	if p.Email == "" {
		return nil, invalid("Cannot create a user without either an email or phone")
	}
	audience := cmp.Or(p.Audience, c.audience())
	if err := c.requireFreeEmail(p.Email, audience, ""); err != nil {
		return nil, err
	}
	hash, err := p.hash()
	if err != nil {
		return nil, err
	}
	u := newAccount(audience, p.Email, hash, p.UserMetadata)
	if p.PasswordHash != "" && p.UserMetadata == nil {
		u.UserMetadata = nil // the real server stores a JSON null on this one path
	}
	if p.ID != "" {
		id, err := uuid.Parse(p.ID)
		if err != nil {
			return nil, invalid("ID must conform to the uuid v4 format")
		} else if id == uuid.Nil {
			return nil, invalid("ID cannot be a nil uuid")
		}
		u.ID = id.String()
	}
	return u, p.parseBan()
}

func (c *call) adminCreate() (any, error) {
	p, err := c.readAdminParams()
	if err != nil {
		return nil, err
	}
	u, err := c.newUser(&p)
	if err != nil {
		return nil, err
	}
	err = c.transact(func(s *store) {
		s.failAs("Database error creating new user").insertUser(u)
		s.addEmailIdentity(u, p.Email, false, nil)
		s.auditAdmin(u, signedUp, byEmail())
		s.setRole(u, cmp.Or(p.Role, defaultRole))
		if p.AppMetadata != nil {
			s.mergeAppMetadata(u, p.AppMetadata)
		}
		p.confirm(s, u)
		if p.BanDuration != "" {
			s.ban(u, p.ban)
		}
	})
	return u, err
}

func (p *adminParams) confirm(s *store, u *account) {
	if p.EmailConfirm {
		s.confirmEmail(u)
	}
	if p.PhoneConfirm {
		s.confirmPhone(u)
	}
}

func (c *call) findTarget(text string) error {
	id, err := uuid.Parse(text)
	if err != nil {
		return refuse(http.StatusNotFound, "validation_failed", "user_id must be an UUID")
	}
	s := c.store().failAs("Database error loading user")
	if c.target = s.userByID(id.String()); c.target == nil {
		return s.or(refuse(http.StatusNotFound, "user_not_found", "User not found"))
	}
	return nil
}

func (c *call) adminGet() (any, error) { return c.target, nil }

func (c *call) adminUpdate() (any, error) {
	p, err := c.readAdminParams()
	if err == nil {
		err = p.parseBan()
	}
	var hash string
	if err == nil && p.Password != nil {
		hash, err = c.acceptPassword(*p.Password)
	}
	if err != nil {
		return nil, err
	}
	u := c.target
	err = c.transact(func(s *store) {
		s.failAs("Error updating user")
		if p.Role != "" {
			s.setRole(u, p.Role)
		}
		p.confirm(s, u)
		if p.Password != nil {
			s.setPassword(u, hash, nil)
		}
		if p.Email != "" {
			s.setEmailIdentity(u, p.Email, p.EmailConfirm)
			if u.Anonymous && p.EmailConfirm {
				u.Anonymous = false
				s.save(u, "is_anonymous")
			}
			u.Email = optional(p.Email)
			s.save(u, "email")
		}
		if p.AppMetadata != nil {
			s.mergeAppMetadata(u, p.AppMetadata)
		}
		if p.UserMetadata != nil {
			s.mergeUserMetadata(u, p.UserMetadata)
		}
		if p.BanDuration != "" {
			s.ban(u, p.ban)
		}
		s.auditAdmin(u, userModified, nil)
	})
	return u, err
}

type deleteParams struct {
	Soft bool `json:"should_soft_delete"`
}

func (c *call) adminDelete() (any, error) {
	var p deleteParams
	body, err := c.body()
	if len(body) > 0 {
		err = decode(body, &p)
	}
	if err != nil {
		return nil, err
	}
	u := c.target
	err = c.transact(func(s *store) {
		s.failAs("Error recording audit log entry").auditAdmin(u, userDeleted, nil)
		if !p.Soft {
			s.failAs("Database error deleting user").exec("delete from auth.users where id = $1", u.ID)
		} else if u.DeletedAt == nil {
			s.softDelete(u)
		}
		s.failAs(unexplained)
	})
	return struct{}{}, err
}
