package auth

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Each change below takes as many statements as the real server's, in its
// order, since a project's triggers see every one.

func (s *store) setRole(u *account, role string) {
	u.Role = strings.TrimSpace(role)
	s.save(u, "role")
}

func (s *store) mergeUserMetadata(u *account, changes object) {
	u.UserMetadata.merge(changes)
	s.save(u, "raw_user_meta_data")
}

func (s *store) mergeAppMetadata(u *account, changes object) {
	u.AppMetadata.merge(changes)
	s.save(u, "raw_app_meta_data")
}

func (s *store) confirmEmail(u *account) {
	u.tokens.confirmation, u.EmailConfirmedAt = "", new(now())
	s.save(u, "confirmation_token", "email_confirmed_at")
	s.mergeUserMetadata(u, object{"email_verified": true})
	s.dropOneTimeTokens(u)
}

func (s *store) confirmPhone(u *account) {
	u.tokens.confirmation, u.PhoneConfirmedAt = "", new(now())
	s.save(u, "confirmation_token", "phone_confirmed_at")
	s.dropOneTimeTokens(u)
}

// ban lifts a ban when its length is zero.
func (s *store) ban(u *account, length time.Duration) {
	u.BannedUntil = nil
	if length != 0 {
		u.BannedUntil = new(now().Add(length))
	}
	s.save(u, "banned_until")
}

// setPassword also invalidates every mailed link, and ends every session but keep.
func (s *store) setPassword(u *account, hash string, keep *session) {
	u.hash, u.tokens = &hash, account{}.tokens
	u.ConfirmationSentAt, u.RecoverySentAt, u.NewEmailSentAt, u.NewPhoneSentAt, u.ReauthSentAt = nil, nil, nil, nil, nil
	s.save(u, "encrypted_password", "confirmation_token", "confirmation_sent_at", "recovery_token", "recovery_sent_at",
		"email_change_token_current", "email_change_token_new", "email_change_sent_at",
		"phone_change_token", "phone_change_sent_at", "reauthentication_token", "reauthentication_sent_at")
	s.dropOneTimeTokens(u)
	s.endSessions(u, keep)
}

// requestConfirmation leaves the rows that a confirmation mail does. None is sent.
func (s *store) requestConfirmation(u *account) {
	u.tokens.confirmation, u.ConfirmationSentAt = linkToken(), new(now())
	s.save(u, "confirmation_token", "confirmation_sent_at")
	s.addOneTimeToken(u, "confirmation_token", u.tokens.confirmation, string(u.Email))
}

// requestEmailChange leaves the change waiting on both addresses, as a local
// Supabase does by default.
func (s *store) requestEmailChange(u *account, email string) {
	u.NewEmail, u.NewEmailSentAt, u.newEmailStatus, u.tokens.newEmail = email, new(now()), 0, linkToken()
	if u.Email != "" {
		u.tokens.oldEmail = linkToken()
	}
	s.save(u, "email_change_token_current", "email_change_token_new", "email_change", "email_change_sent_at",
		"email_change_confirm_status")
	if u.Email != "" {
		s.addOneTimeToken(u, "email_change_token_current", u.tokens.oldEmail, string(u.Email))
	}
	s.addOneTimeToken(u, "email_change_token_new", u.tokens.newEmail, email)
}

// makePermanent gives an anonymous user a confirmed address.
func (s *store) makePermanent(u *account, email string) {
	s.audit(u, userModified, nil)
	s.setEmailIdentity(u, email, true)
	u.Anonymous = false
	s.save(u, "is_anonymous")
	u.Identities = s.identities(u)

	s.failAs("Error confirm email")
	u.Email, u.NewEmail, u.newEmailStatus, u.tokens.oldEmail, u.tokens.newEmail = optional(email), "", 0, "", ""
	s.save(u, "email", "email_change", "email_change_token_current", "email_change_token_new", "email_change_confirm_status")
	s.dropOneTimeTokens(u)
	if !u.confirmed() {
		s.confirmEmail(u)
	}
	if id := s.emailIdentity(u); id != nil {
		s.exec("update auth.identities set identity_data = $2, updated_at = $3 where id = $1", id.ID, id.Data, now())
	}
}

// softDelete erases who the user was. It keeps the row, because other rows may refer to it.
func (s *store) softDelete(u *account) {
	const phoneLength = 15
	mask := func(text string) string {
		sum := sha256.Sum256([]byte(u.ID + text))
		return base64.RawURLEncoding.EncodeToString(sum[:])
	}
	s.failAs("Error soft deleting user")
	u.Email, u.NewEmail = optional(mask(string(u.Email))), mask(u.NewEmail)
	u.Phone, u.NewPhone = optional(mask(string(u.Phone))[:phoneLength]), mask(u.NewPhone)[:phoneLength]
	u.hash, u.tokens, u.DeletedAt = nil, account{}.tokens, new(now())
	s.save(u, "email", "phone", "encrypted_password", "email_change", "phone_change", "confirmation_token",
		"recovery_token", "email_change_token_current", "email_change_token_new", "phone_change_token", "deleted_at")
	s.dropOneTimeTokens(u)
	u.UserMetadata, u.AppMetadata = object{}, object{}
	s.save(u, "raw_user_meta_data")
	s.save(u, "raw_app_meta_data")
	s.endSessions(u, nil)

	s.failAs("Error soft deleting user identities")
	for _, id := range s.identities(u) {
		id.Data = object{}
		s.saveIdentityData(&id)
		s.exec("update auth.identities set provider_id = $2 where id = $1", id.ID, mask(id.Provider+":"+id.ProviderID))
	}
	s.failAs("Error deleting user's factors").exec("delete from auth.mfa_factors where user_id = $1", u.ID)
	s.failAs("Error deleting user's WebAuthn credentials").exec("delete from auth.webauthn_credentials where user_id = $1", u.ID)
}

func (s *store) addOneTimeToken(u *account, kind, token, email string) {
	s.exec("delete from auth.one_time_tokens where user_id = $1 and token_type = $2", u.ID, kind)
	s.exec(`insert into auth.one_time_tokens (id, user_id, token_type, token_hash, relates_to)
		values (gen_random_uuid(), $1, $2, $3, lower($4))`, u.ID, kind, token, email)
}

func (s *store) dropOneTimeTokens(u *account) {
	s.exec("delete from auth.one_time_tokens where user_id = $1", u.ID)
}

// linkToken looks like the token in a mailed link.
func linkToken() string { return fmt.Sprintf("%x", sha256.Sum224([]byte(rand.Text()))) }

// event is a kind of entry in auth.audit_log_entries.
type event struct{ action, logType string }

var (
	loggedIn              = event{"login", "account"}
	loggedOut             = event{"logout", "account"}
	signedUp              = event{"user_signedup", "team"}
	userDeleted           = event{"user_deleted", "team"}
	userModified          = event{"user_modified", "user"}
	passwordChanged       = event{"user_updated_password", "user"}
	confirmationRequested = event{"user_confirmation_requested", "user"}
	signedUpAgain         = event{"user_repeated_signup", "user"}
	tokenRefreshed        = event{"token_refreshed", "token"}
	tokenRevoked          = event{"token_revoked", "token"}
)

func byEmail() object { return object{"provider": "email"} }

func (s *store) audit(actor *account, e event, traits object) {
	payload := object{
		"action": e.action, "log_type": e.logType,
		"actor_id": actor.ID, "actor_username": cmp.Or(actor.Phone, actor.Email), "actor_via_sso": actor.sso,
	}
	if name, ok := actor.UserMetadata["full_name"]; ok {
		payload["actor_name"] = name
	}
	if traits != nil {
		payload["traits"] = traits
	}
	s.exec(`insert into auth.audit_log_entries (instance_id, id, payload, created_at)
		values (`+instance+`, gen_random_uuid(), $1, clock_timestamp())`, payload)
}

// auditAdmin records what the admin, who is no user, did to u.
func (s *store) auditAdmin(u *account, e event, traits object) {
	traits.merge(object{"user_id": u.ID, "user_email": u.Email, "user_phone": u.Phone})
	s.audit(&account{ID: uuid.Nil.String(), Email: adminRole}, e, traits)
}
