package auth

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// identity is a row of auth.identities.
type identity struct {
	ID           string     `json:"identity_id"`
	ProviderID   string     `json:"id"`
	UserID       string     `json:"user_id"`
	Data         object     `json:"identity_data,omitempty"`
	Provider     string     `json:"provider"`
	LastSignInAt *time.Time `json:"last_sign_in_at,omitempty"`
	CreatedAt    time.Time  `json:"created_at"`
	UpdatedAt    time.Time  `json:"updated_at"`
	Email        optional   `json:"email,omitempty"`
}

func (s *store) identities(u *account) []identity {
	return collect(s, pgx.RowToStructByPos[identity], `select id, provider_id, user_id, identity_data, provider,
		last_sign_in_at, created_at, updated_at, email from auth.identities where user_id = $1`, u.ID)
}

// emailIdentity reads the identity that goes with u's password, or returns nil.
func (s *store) emailIdentity(u *account) *identity {
	all := s.identities(u)
	if i := slices.IndexFunc(all, func(id identity) bool { return id.Provider == "email" && id.ProviderID == u.ID }); i >= 0 {
		return &all[i]
	}
	return nil
}

// addEmailIdentity stores an email identity for u. Keys in extra cannot replace Auth's own.
func (s *store) addEmailIdentity(u *account, email string, verified bool, extra object) identity {
	data := object{}
	maps.Copy(data, extra)
	maps.Copy(data, object{"sub": u.ID, "email": email, "email_verified": verified, "phone_verified": false})
	at := now()
	id := identity{
		ID: uuid.NewString(), ProviderID: u.ID, UserID: u.ID, Data: data, Provider: "email",
		LastSignInAt: &at, CreatedAt: at, UpdatedAt: at, Email: optional(email),
	}
	s.exec(`insert into auth.identities
		(id, provider_id, user_id, identity_data, provider, last_sign_in_at, created_at, updated_at)
		values ($1, $2, $3, $4, 'email', $5, $5, $5)`, id.ID, id.ProviderID, id.UserID, data, at)
	u.Identities = append(u.Identities, id)
	return id
}

// setEmailIdentity gives u's email identity this address, and makes it if need be.
func (s *store) setEmailIdentity(u *account, email string, verified bool) {
	id := s.emailIdentity(u)
	if id == nil {
		s.addEmailIdentity(u, email, verified, nil)
		return
	}
	id.Data.merge(object{"email": email, "email_verified": verified})
	s.saveIdentityData(id)
}

func (s *store) saveIdentityData(id *identity) {
	s.exec("update auth.identities set identity_data = $2 where id = $1", id.ID, id.Data)
}
