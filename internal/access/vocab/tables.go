package vocab

var (
	people = words(`user profile person member customer client patient employee staff student contact lead subscriber
		applicant candidate attendee guest donor volunteer account driver tenant resident parent child player author teacher
		participant signup registration waitlist user_data user_info user_detail`)
	private = words(`message dm chat conversation inbox mail note journal diary todo task reminder document doc file
		attachment invoice order payment transaction receipt bill billing expense budget salary payroll payslip payout wallet
		ledger subscription purchase cart bank card statement tax contract medical health patient prescription diagnosis
		record appointment booking reservation ticket notification setting preference session secret credential key token
		private personal confidential internal audit log history address contact lead customer client deal application resume
		cv kyc passport identity verification grade submission draft backup export report mood symptom therapy location
		employee timesheet claim loan scan transcript recording upload integration connection webhook invitation invite`)
	public = words(`post article blog story tweet comment reply review rating like reaction vote upvote follow follower
		profile listing product catalog catalogue category tag topic thread forum question answer recipe event venue
		restaurant shop store menu course job photo video image gallery track album podcast episode page faq announcement
		news leaderboard score badge achievement poll option avatar logo banner cover thumbnail asset public portfolio
		template community testimonial changelog plan price country currency language genre hashtag repost feed caption
		release_note feature_request`)
	closed    = words(`private confidential internal secret`)
	sensitive = words(`message dm conversation inbox journal diary invoice order payment transaction receipt billing expense
		salary payroll payslip payout wallet ledger purchase bank statement tax contract medical health patient prescription
		diagnosis appointment booking reservation notification session credential token audit lead customer application resume
		cv kyc passport identity verification grade backup export therapy loan invitation invite`)
	forms = words(`waitlist wait_list waiting_list contact contact_message contact_request contact_form newsletter subscriber
		signup sign_up feedback inquiry enquiry lead submission response survey rsvp application registration request
		report analytics event page_view pageview visit click log error telemetry metric guestbook early_access beta`)
	invitations = words(`invitation invite share_link shared_link share_token magic_link join_link access_link join_code
		access_code voucher coupon gift_card promo_code reset_token password_reset`)
	memberships  = words(`member membership participant collaborator teammate user_role role_assignment staff seat`)
	entitlements = words(`enrollment enrolment purchase entitlement subscription license licence access_grant unlock`)
	reactions    = words(`comment reply review rating like reaction vote upvote follow follower bookmark favorite favourite
		view read receipt report flag rsvp star watcher subscription response answer feedback presence preference request`)
	notices = words(`notification activity feed audit log event history alert outbox queue inbox timeline mention stat`)
	chats   = words(`message chat conversation prompt completion turn`)
	// ownBooks are tables in which users keep figures of their own, that bind nobody else.
	ownBooks = words(`budget expense bill debt loan saving goal bank asset portfolio envelope contact crm lead client
		character game invoice note todo task habit meal workout trip job application experience resume`)
	paidFor = words(`order purchase subscription payment booking reservation enrollment enrolment ticket registration checkout`)
)

// Person reports whether a table's rows are people.
func Person(table string) bool { return people.ends(table) }

// Private reports whether a table or a bucket plainly holds what is not for strangers.
// The last word that says either way decides, so that profile_documents is private and order_reviews is not.
func Private(name string) bool {
	tokens := Tokens(name)
	return closed.in(name) || private.find(tokens) > public.find(tokens) && !Publicity(name)
}

// Sensitive reports whether a name is private in every product that has it, which a task or a document is not.
func Sensitive(name string) bool { return Private(name) && (closed.in(name) || sensitive.in(name)) }

// Public reports whether a table or a bucket holds what people usually publish.
func Public(name string) bool { return public.in(name) && !Private(name) }

// Form reports whether a table takes what anyone sends in, as a waiting list does.
func Form(table string) bool { return forms.in(table) }

// Invitation reports whether a table's rows let in whoever holds them.
func Invitation(table string) bool { return invitations.in(table) }

// Membership reports whether a table says who belongs to what.
func Membership(table string) bool { return memberships.ends(table) }

// Entitlement reports whether a table says who has bought, or been admitted to, some content.
func Entitlement(table string) bool { return entitlements.ends(table) }

// Reaction reports whether a table's rows are remarks on other rows, such as any reader may make.
func Reaction(table string) bool { return reactions.ends(table) }

// Notice reports whether a table's rows tell of what happened elsewhere.
func Notice(table string) bool { return notices.in(table) }

// Chat reports whether a table holds the turns of a conversation, whose role says who speaks.
func Chat(table string) bool { return chats.in(table) && !Membership(table) }

// OwnBooks reports whether a table holds figures that users keep for themselves, such as a budget.
func OwnBooks(table string) bool { return ownBooks.in(table) }

// PaidFor reports whether a table's rows are things that their user pays for.
func PaidFor(table string) bool { return paidFor.in(table) }

// Kinds of table, or of route, that a name alone tells.
var (
	// Publicity says that it is there for everyone.
	Publicity = words(`public leaderboard directory ranking scoreboard catalog catalogue explore trending`).in
	// Business is something that shows its address and its phone on purpose.
	Business = words(`shop store business company restaurant venue vendor merchant clinic salon agency brand storefront`).ends
	// Workplace is a tenant that people are let into, and do not just join.
	Workplace = words(`organization organisation org company workspace tenant account team household family business clinic`).ends
	// Account holds what the project keeps for a user or a tenant, such as a plan or credits.
	Account = words(`account wallet purse credit balance subscription billing customer usage quota limit entitlement license
		licence shop store company business organization org workspace team tenant membership user_plan`).ends
	// Budget is a sign that a project is for users' own bookkeeping.
	Budget = words(`budget expense envelope`).in
	// Ledger is filled by a server, from payments or from jobs.
	Ledger = words(`payment payout transaction ledger invoice receipt credit usage token secret key webhook job run result`).ends
	// Written is what users write themselves.
	Written = words(`note todo task post comment journal diary bookmark habit recipe review favorite favourite`).ends
	// Pay holds what people earn.
	Pay = words(`salary payroll payslip compensation`).in
	// Purchase stands for a payment in any product.
	Purchase = words(`purchase entitlement license licence unlock`).ends
	// Lesson is content that may be sold.
	Lesson = words(`lesson chapter lecture content video material episode download resource module section unit file asset
		ebook book product article course`).ends
	// Applause is a reaction that only public things get.
	Applause = words(`like upvote vote review rating follower repost favorite favourite`).ends
	// Submission is sent in by people who may have no account, to the owner of what it refers to.
	Submission = words(`response submission feedback inquiry enquiry lead rsvp application registration signup sign_up
		subscriber contact_message contact_request waitlist page_view pageview click visit guestbook`).ends
	// Reply is an answer to a question, which is public only where users ask each other.
	Reply = words(`answer response`).ends
	// Trail is a record that those whom it is about should not alter.
	Trail = words(`audit`).in
	// Follow says whom a user has chosen to hear from.
	Follow = words(`follow follower following subscriber subscription fan`).ends
	// Offer is a row that an outsider sends to the owner of what it refers to.
	Offer = words(`bid offer proposal quote appointment donation pledge tip entry attendee attempt conversation inquiry
		question cart_item wishlist check_in checkin`).ends
)
