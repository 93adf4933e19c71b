package auth

import (
	"cmp"
	_ "embed"

	"github.com/google/uuid"
)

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

//go:embed sql/insert_audit_entry.sql
var insertAuditEntrySQL string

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
	s.exec(insertAuditEntrySQL, payload)
}

// auditAdmin records what the admin, who is no user, did to u.
func (s *store) auditAdmin(u *account, e event, traits object) {
	traits.merge(object{"user_id": u.ID, "user_email": u.Email, "user_phone": u.Phone})
	s.audit(&account{ID: uuid.Nil.String(), Email: adminRole}, e, traits)
}
