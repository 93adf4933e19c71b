package auth

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// account is a row of auth.users, and a user as replies show one. A field that
// cannot hold NULL makes such a row unreadable, as it is to the real server: a
// seed that leaves confirmation_token NULL must fail here too.
type account struct {
	ID                 string     `json:"id"`
	Audience           string     `json:"aud"`
	Role               string     `json:"role"`
	Email              optional   `json:"email"`
	EmailConfirmedAt   *time.Time `json:"email_confirmed_at,omitempty"`
	InvitedAt          *time.Time `json:"invited_at,omitempty"`
	Phone              optional   `json:"phone"`
	PhoneConfirmedAt   *time.Time `json:"phone_confirmed_at,omitempty"`
	ConfirmationSentAt *time.Time `json:"confirmation_sent_at,omitempty"`
	ConfirmedAt        *time.Time `json:"confirmed_at,omitempty"`
	RecoverySentAt     *time.Time `json:"recovery_sent_at,omitempty"`
	NewEmail           string     `json:"new_email,omitempty"`
	NewEmailSentAt     *time.Time `json:"email_change_sent_at,omitempty"`
	NewPhone           string     `json:"new_phone,omitempty"`
	NewPhoneSentAt     *time.Time `json:"phone_change_sent_at,omitempty"`
	ReauthSentAt       *time.Time `json:"reauthentication_sent_at,omitempty"`
	LastSignInAt       *time.Time `json:"last_sign_in_at,omitempty"`
	AppMetadata        object     `json:"app_metadata"`
	UserMetadata       object     `json:"user_metadata"`
	Factors            []factor   `json:"factors,omitempty"`
	Identities         []identity `json:"identities"`
	CreatedAt          time.Time  `json:"created_at"`
	UpdatedAt          time.Time  `json:"updated_at"`
	BannedUntil        *time.Time `json:"banned_until,omitempty"`
	DeletedAt          *time.Time `json:"deleted_at,omitempty"`
	Anonymous          bool       `json:"is_anonymous"`

	hash           *string
	sso            bool
	newEmailStatus int
	tokens         struct{ confirmation, recovery, oldEmail, newEmail, newPhone, reauth string }
}

// fields points to the fields for the named columns.
func (u *account) fields(columns []string) []any {
	all := u.columns()
	fields := make([]any, len(columns))
	for i, name := range columns {
		fields[i] = all[name]
	}
	return fields
}

func (u *account) columns() map[string]any {
	return map[string]any{
		"id": &u.ID, "aud": &u.Audience, "role": &u.Role, "encrypted_password": &u.hash,
		"is_sso_user": &u.sso, "is_anonymous": &u.Anonymous,
		"raw_app_meta_data": &u.AppMetadata, "raw_user_meta_data": &u.UserMetadata,
		"created_at": &u.CreatedAt, "updated_at": &u.UpdatedAt, "deleted_at": &u.DeletedAt, "invited_at": &u.InvitedAt,
		"confirmed_at": &u.ConfirmedAt, "last_sign_in_at": &u.LastSignInAt, "banned_until": &u.BannedUntil,
		"email": &u.Email, "email_confirmed_at": &u.EmailConfirmedAt,
		"phone": &u.Phone, "phone_confirmed_at": &u.PhoneConfirmedAt,
		"confirmation_token": &u.tokens.confirmation, "confirmation_sent_at": &u.ConfirmationSentAt,
		"recovery_token": &u.tokens.recovery, "recovery_sent_at": &u.RecoverySentAt,
		"reauthentication_token": &u.tokens.reauth, "reauthentication_sent_at": &u.ReauthSentAt,
		"email_change": &u.NewEmail, "email_change_sent_at": &u.NewEmailSentAt, "email_change_confirm_status": &u.newEmailStatus,
		"email_change_token_current": &u.tokens.oldEmail, "email_change_token_new": &u.tokens.newEmail,
		"phone_change": &u.NewPhone, "phone_change_sent_at": &u.NewPhoneSentAt, "phone_change_token": &u.tokens.newPhone,
	}
}

// Auth sees only the rows of its own instance, whose id is all zeros.
const (
	instance  = "'00000000-0000-0000-0000-000000000000'"
	fromUsers = " from auth.users where instance_id = " + instance + " and "
)

var (
	userColumns = slices.Sorted(maps.Keys(new(account).columns()))
	selectUsers = "select " + strings.Join(userColumns, ", ") + fromUsers
)

// newAccount returns a user who is not stored yet. It has no role, because the
// real server's INSERT has none.
func newAccount(audience, email, hash string, data object) *account {
	u := &account{ID: uuid.NewString(), Audience: audience, Email: optional(email), hash: &hash}
	u.AppMetadata, u.UserMetadata, u.Identities = object{}, object{}, []identity{}
	maps.Copy(u.UserMetadata, data)
	if email != "" {
		u.AppMetadata = object{"provider": "email", "providers": []string{"email"}}
	}
	return u
}

func (u *account) banned() bool      { return u.BannedUntil != nil && time.Now().Before(*u.BannedUntil) }
func (u *account) confirmed() bool   { return u.EmailConfirmedAt != nil }
func (u *account) hasPassword() bool { return u.hash != nil && *u.hash != "" }

// factor is a row of auth.mfa_factors, which only a project's own SQL can make.
type factor struct {
	ID               string     `json:"id"`
	CreatedAt        time.Time  `json:"created_at"`
	UpdatedAt        time.Time  `json:"updated_at"`
	Status           string     `json:"status"`
	Name             string     `json:"friendly_name,omitempty"`
	Type             string     `json:"factor_type"`
	Phone            optional   `json:"phone"`
	LastChallengedAt *time.Time `json:"last_challenged_at"`
}

func (u *account) hasSecondFactor() bool {
	return slices.ContainsFunc(u.Factors, func(f factor) bool { return f.Status == "verified" })
}

func scanAccount(row pgx.CollectableRow) (*account, error) {
	u := new(account)
	return u, row.Scan(u.fields(userColumns)...)
}

// findUser returns the whole of the first user that meets condition, or nil.
func (s *store) findUser(condition string, args ...any) *account {
	u := new(account)
	if !s.row(u.fields(userColumns), selectUsers+condition, args...) {
		return nil
	}
	u.Identities = s.identities(u)
	u.Factors = collect(s, pgx.RowToStructByPos[factor], `select id, created_at, updated_at, status::text, friendly_name,
		factor_type::text, phone, last_challenged_at from auth.mfa_factors where user_id = $1`, u.ID)
	if s.err != nil {
		return nil
	}
	return u
}

func (s *store) userByID(id string) *account { return s.findUser("id = $1", id) }

func (s *store) userByEmail(email, audience string) *account {
	return s.findUser("lower(email) = $1 and aud = $2 and not is_sso_user", strings.ToLower(email), audience)
}

// emailOwner finds who has an address, as their own or in an identity. The
// identities of the user exceptID do not count.
func (s *store) emailOwner(email, audience, exceptID string) *account {
	// Single sign-on keeps its own addresses, which may repeat anyone else's.
	const owners = `select distinct user_id::text from auth.identities
		where email = $1 and provider not like 'sso:%' and user_id::text <> $2`
	for _, id := range collect(s, pgx.RowTo[string], owners, email, exceptID) {
		if u := s.userByID(id); u == nil {
			s.check(fmt.Errorf("the user %s has an identity, but is of another instance", id))
		} else if u.Audience == audience {
			return u
		}
	}
	return s.userByEmail(email, audience)
}

func (s *store) insertUser(u *account) {
	u.CreatedAt = now()
	u.UpdatedAt = u.CreatedAt
	columns := slices.DeleteFunc(slices.Clone(userColumns), func(name string) bool { return name == "confirmed_at" })
	values := instance
	for i := range columns {
		values += fmt.Sprintf(", $%d", i+1)
	}
	s.exec("insert into auth.users (instance_id, "+strings.Join(columns, ", ")+") values ("+values+")", u.fields(columns)...)
}

// save writes these columns and updated_at, and names no other: a trigger may
// be declared for UPDATE OF a column.
func (s *store) save(u *account, columns ...string) {
	u.UpdatedAt = now()
	set := "updated_at = $2"
	for i, name := range columns {
		set += fmt.Sprintf(", %s = $%d", name, i+3)
	}
	s.exec("update auth.users set "+set+" where id = $1", append([]any{u.ID, u.UpdatedAt}, u.fields(columns)...)...)
}
