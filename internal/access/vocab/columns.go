package vocab

import "strings"

var (
	// aboutValue ends a name that tells of a value, and does not hold it.
	aboutValue = words(`at on date time count total used usage limit length type kind status enabled required verified confirmed
		expiry expires expiration ttl prefix suffix last4 last_four hint preview masked name label id sent visible public opt_in
		notification subject template preference consent domain version format`)
	flagStart = words(`is has can show hide allow use require requires notify enable num max min total`)

	secrets = words(`secret password passwd pwd passcode passphrase token apikey api_key access_key private_key secret_key
		signing_key encryption_key service_key service_role_key license_key licence_key stream_key session_key recovery_key
		auth_key share_key invite_key openai_key anthropic_key stripe_key gemini_key encrypted_key key_hash key_value credential
		otp totp pin jwt cookie invite_code invitation_code join_code access_code share_code reset_code verification_code
		confirmation_code recovery_code backup_code auth_code security_code otp_code pin_code door_code gate_code claim_code
		redeem_code redemption_code activation_code login_code gift_code entry_code magic_link reset_link webhook_url
		connection_string database_url dsn cvv cvc`)
	notSecrets = words(`input output prompt completion total max min cached design publishable public symbol balance cost price
		amount count remaining monthly daily per ai contract map`)

	personal = words(`email e_mail phone telephone mobile mobile_number tel whatsapp ssn social_security national_id tax_id
		tax_number passport driver_license drivers_licence dob date_of_birth birth_date birthdate birthday address street
		postcode postal_code zip zipcode ip iban account_number routing_number bank_account sort_code card_number credit_card
		salary wage income diagnosis medical medication allergy blood_type insurance_number emergency_contact
		stripe_customer cpf aadhaar raw_user_meta_data`)
	intimate = words(`ssn social_security national_id passport driver_license drivers_licence dob date_of_birth birth_date
		birthdate ip iban account_number routing_number bank_account card_number credit_card salary wage diagnosis
		medical medication blood_type insurance_number emergency_contact home_address home_phone personal_email
		personal_phone cpf aadhaar`)
	notPersonal = words(`public business company support office work shop store venue wallet contract mac sales press
		contact_email contact_phone`)
	ofPerson = words(`customer user buyer guest patient client member student applicant donor recipient sender author owner
		reviewer commenter attendee subscriber employee parent tenant reporter invitee invited shipping billing delivery payer`)
	confidential = words(`private internal confidential admin_note staff_note moderator_note cost_price unit_cost wholesale
		supplier_cost profit margin correct_answer correct_option correct_index is_correct answer_key`)

	handles   = words(`slug username user_name handle nickname email subdomain domain screen_name permalink short_code`)
	addressee = words(`to recipient receiver addressee invitee target assignee assigned_to followee following followed friend
		blocked reported mentioned shared_with grantee payee reviewee requested referred referee invited_user notified
		beneficiary muted liked swiped partner contact`)
	authors = words(`author sender from creator created_by owner inviter invited_by requester follower reporter reviewer
		uploader uploaded_by posted_by actor commenter poster blocker granted_by shared_by added_by submitted_by payer rater`)

	roles = words(`role admin superadmin superuser super_user staff moderator mod permission privilege access_level clearance
		user_type account_type user_level is_owner is_manager is_teacher is_instructor`)
	plans = words(`plan tier premium pro vip subscription subscribed entitlement quota trial_end trial_ends_at
		membership_level membership_type seat_limit max_seat max_project storage_limit usage_limit rate_limit`)
	balances = words(`balance credit coin gem wallet fund token_balance tokens_remaining loyalty_point
		reward_point point_balance`)
	approvals = words(`verified approved approval banned suspended kyc featured vetted moderation_status verification_status`)
	scores    = words(`karma reputation xp point elo`)
	payments  = words(`paid payment_status payment_state refunded settled`)
	counters  = words(`count counter total view like vote upvote downvote click download play share hit visit score rating
		impression use num sold stock follower karma`)
	stamps = words(`updated modified last_activity last_active last_message last_seen last_used last_accessed last_viewed
		last_reply last_post last_comment touched edited_at bumped synced`)
	receipts = words(`read seen viewed opened delivered dismissed acknowledged archived starred pinned reaction status state
		accepted declined responded deleted hidden unread`)
)

// holds reports whether a column holds what an entry of l names, and is not a flag, a count or a time about it.
func (l list) holds(column string) bool {
	tokens := Tokens(column)
	end := l.find(tokens)
	return end > 0 && !flagStart[tokens[0]] && (end == len(tokens) || !aboutValue.ends(strings.Join(tokens[end:], "_")))
}

// Secret reports whether knowing a column's value lets one in: a password, a key, a token or a code.
func Secret(column string) bool { return secrets.holds(column) && !notSecrets.in(column) }

// Personal reports whether a column is personal data, if its row is about a person.
func Personal(column string) bool { return personal.holds(column) && !notPersonal.in(column) }

// AlwaysPersonal reports whether a column is personal data in any table, as a birth date or customer_email is.
func AlwaysPersonal(column string) bool {
	return Personal(column) && (intimate.in(column) || ofPerson.in(column))
}

// Confidential reports whether a column is plainly not for those who read the rest of its row, as internal_notes is.
func Confidential(column string) bool {
	return len(Tokens(column)) > 1 && (confidential.is(column) || confidential.holds(column))
}

// Handle reports whether a column is a name that people choose and that others may know, such as a slug.
func Handle(column string) bool { return handles.ends(column) }

// Addressee reports whether a column of users says whom a row is for, or about.
func Addressee(column string) bool { return addressee.in(column) && !Author(column) }

// Author reports whether a column of users says who made a row.
func Author(column string) bool {
	return authors.in(column) || strings.HasSuffix(strings.ToLower(column), "_by")
}

// Privilege is what a column gives its row's user, and what they should therefore not set.
type Privilege string

// The privileges.
const (
	Role     Privilege = "role"
	Plan     Privilege = "plan"
	Balance  Privilege = "balance"
	Approval Privilege = "approval"
	Paid     Privilege = "paid status"
	Score    Privilege = "score"
)

var (
	notPrivilege = words(`id name description title note label card seen dismissed requested desired preferred target job
		opening initial starting newsletter email_subscribed tip meal workout lesson floor study photo image reason url`)
	privilegeKeys  = words(`role_id plan_id tier_id plan_name role_name`)
	paidLabels     = words(`paid refunded settled captured succeeded`)
	approvedLabels = words(`approved verified`)
)

// Privileged returns what a column plainly gives, or "". value is what it is set to, which decides for a status.
func Privileged(column, value string) Privilege {
	switch {
	case notPrivilege.in(column) && !privilegeKeys.ends(column):
		return ""
	case payments.in(column) && !Author(column), Status(column) && paidLabels.is(value):
		return Paid
	case roles.in(column):
		return Role
	case balances.in(column) && !personal.in(column):
		return Balance
	case plans.in(column):
		return Plan
	case approvals.in(column), Status(column) && approvedLabels.is(value):
		return Approval
	case scores.ends(column):
		return Score
	}
	return ""
}

var statuses = words(`status state stage visibility privacy audience access access_level scope`)

// Status reports whether a column holds a row's state as a label.
func Status(column string) bool { return statuses.ends(column) }

// Counter reports whether a column counts what others do to its row.
func Counter(column string) bool { return counters.in(column) && !balances.in(column) }

// Stamp reports whether a column says when, or by whom, its row was last touched.
func Stamp(column string) bool { return stamps.in(column) }

// Receipt reports whether a column is how a recipient answers or files a row.
func Receipt(column string) bool { return receipts.in(column) }

// Kinds of column that a name alone tells.
var (
	// Label names its row.
	Label = words(`name title label key username handle nickname slug`).ends
	// Tally is a count if it is a number, though as text it would be a secret.
	Tally = words(`token`).ends
	// Audience says whom its row is shared with.
	Audience = words(`sharing visibility privacy audience share_mode`).ends
	// Value holds the value of a setting.
	Value = words(`value val`).ends
	// Body holds what someone wrote.
	Body = words(`body content text message comment subject rating`).ends
	// Goods holds, or leads to, what a buyer pays for.
	Goods = words(`content body text markdown html transcript video_url video video_id playback_id file_url file_path download_url
		storage_path audio_url media_url url`).ends
	// Showcase is there to be shown to strangers.
	Showcase = words(`slug caption bio about avatar avatar_url avatar_path cover cover_url cover_image headline tagline
		excerpt logo logo_url website thumbnail thumbnail_url like_count view_count`).ends
	// Place is a part of an address, which a listing may mean to show.
	Place = words(`address street postcode postal_code zip zipcode`).in
	// Intimate is personal data that even colleagues do not share.
	Intimate = intimate.holds
	// Answer gives away the answer to a question.
	Answer = words(`correct_answer correct_option correct_index correct_choice is_correct answer_key`).in
	// Passed is a secret that members are meant to pass on.
	Passed = words(`invite invitation join share`).in
	// Digest holds a secret in a form that is of little use to its reader.
	Digest = words(`hash hashed digest encrypted`).in
	// Code is a code, which is a secret in an invitation.
	Code = words(`code`).ends
	// Uses counts how often an invitation was, or may be, used.
	Uses = words(`max_use use_count used_count usage_count usage_limit times_used uses_left uses_remaining max_redemption`).in
	// Price is what something costs.
	Price = words(`price price_cent price_usd unit_amount fee`).ends
	// Money is an amount of real money, as opposed to credits.
	Money = words(`balance fund`).in
	// Billing ties its row to a plan or to a payment provider.
	Billing = words(`stripe paddle lemon paypal plan tier price_id period_end payment_intent`).in
	// Provider names a payment provider.
	Provider = words(`stripe paddle lemon paypal`).in
	// Consent is a choice that is the user's own to make, though a policy may ask for it.
	Consent = words(`terms tos consent agreed accepted_at opt_in opted_in onboarded onboarding nsfw mature adult show language locale
		country region city`).in
	// Done says that its row's user has finished with it.
	Done = words(`done completed complete finished closed cancelled canceled`).in
	// Tracking is found where users record their own dealings, with names that they type in.
	Tracking = words(`name service_name vendor client_name client_id customer_name supplier category`).is
	// Decider says who approved or reviewed its row.
	Decider = words(`approved_by reviewed_by verified_by approver decided_by`).in
	// Speaker says whose words its row holds.
	Speaker = words(`author sender`).in
	// Seller names the side of a deal that is paid.
	Seller = words(`seller vendor merchant host provider owner created_by landlord`).in
)

var numbered = words(`a b 1 2 one two low high`)

// Pair reports whether two columns of users are the two sides of something, as user_a and user_b are.
func Pair(a, b string) bool { return numbered.in(a) && numbered.in(b) }
