package vocab

import "strings"

var (
	publishing = words(`public published publish shared share sharing listed live visible discoverable searchable featured
		approved released open everyone anyone world global unlisted template preview free`)
	hiding = words(`private draft hidden secret confidential internal unpublished deleted removed trashed only_me
		friends followers members_only invite_only restricted`)
	ended = words(`left removed revoked suspended banned blocked inactive disabled deactivated expired cancelled canceled
		deleted ended terminated kicked former archived rejected declined denied pending invited requested unpaid refunded`)
	lasting = words(`active enabled accepted approved confirmed joined current valid`)
	spent   = words(`used accepted redeemed consumed claimed revoked cancelled canceled expired declined disabled`)
	expiry  = words(`expires expire expiry expiration valid_until valid_to expired_at`)
)

var (
	sharing     = words(`share shared sharing`)
	sharingOn   = words(`share_enabled is_shared sharing_enabled`)
	times       = words(`at`)
	shown       = words(`public published visible listed shared`)
	publishedAt = words(`published_at`)
	asked       = words(`invited requested`)
	working     = words(`active enabled valid`)
	guests      = words(`guest visitor`)
	plainly     = words(`public published everyone anyone shared`)
	free        = words(`free preview sample`)
	kept        = words(`private confidential personal only_me`)
	internal    = words(`internal staff_only`)
	used        = words(`used accepted redeemed consumed claimed`)
)

func unset(value string) bool {
	return value == "" || value == "false" || strings.EqualFold(value, "null")
}

// Publishes reports whether a value plainly opens its row to others. A null is "", and a boolean "true" or "false".
func Publishes(column, value string) bool {
	if Status(column) && value != "true" {
		return publishing.in(value) && !hiding.in(value)
	}
	if hiding.in(column) {
		return value == "false" && !ended.in(column)
	}
	return publishing.in(column) && !unset(value) && !Secret(column) && !Counter(column) && !addressee.in(column) ||
		sharing.is(column) && value == "true" ||
		value == "true" && sharingOn.in(column)
}

// Hides reports whether a value plainly keeps its row from others, as a draft's does. See Publishes for value.
func Hides(column, value string) bool {
	if Status(column) && value != "true" {
		return hiding.in(value)
	}
	if hiding.in(column) {
		return value == "true" || !unset(value) && times.ends(column)
	}
	return shown.ends(column) && value == "false" ||
		publishedAt.is(column) && value == ""
}

// Ended reports whether a value says that a membership is over, or has not begun. See Publishes for value.
func Ended(column, value string) bool {
	if Status(column) {
		return ended.in(value)
	}
	return ended.in(column) && !unset(value) && !asked.in(column) && !Author(column) ||
		lasting.in(column) && value == "false"
}

// Spent reports whether a value says that an invitation or a link was used or withdrawn. See Publishes for value.
func Spent(column, value string) bool {
	if Status(column) {
		return spent.in(value)
	}
	return spent.in(column) && !unset(value) && !Counter(column) || working.ends(column) && value == "false"
}

// Expiry reports whether a column is the time at which its row stops working.
func Expiry(column string) bool { return expiry.in(column) }

// ranks are lowest first.
var ranks = []list{
	words(`viewer reader read readonly read_only view view_only guest observer spectator auditor watcher visitor`),
	words(`commenter comment client customer student patient subscriber free`),
	words(`member user participant employee basic regular standard player`),
	words(`editor edit write writer contributor author collaborator developer agent staff billing accountant`),
	words(`manager moderator mod maintainer lead teacher instructor supervisor coach`),
	words(`admin administrator`),
	words(`owner superadmin super_admin superuser creator founder root`),
}

// Ranks of roles that others are measured against.
const (
	MemberRank  = 2
	ManagerRank = 4
	AdminRank   = 5
)

// Rank orders roles, from 0 for one that only reads. A role that it does not know ranks as a member.
func Rank(role string) int {
	for i := len(ranks) - 1; i >= 0; i-- {
		if ranks[i].ends(role) {
			return i
		}
	}
	return MemberRank
}

// ReadOnly reports whether a role's name says that it does not write.
func ReadOnly(role string) bool { return Rank(role) == 0 && !guests.in(role) }

// PublishesPlainly is Publishes without the words that may mean something else, as an open ticket's status does.
func PublishesPlainly(column, value string) bool {
	return Publishes(column, value) && (plainly.in(column) || plainly.in(value))
}

// Free reports whether a value says that its row is not to be paid for. See Publishes for value.
func Free(column, value string) bool {
	return free.in(column) && value == "true" || Status(column) && free.is(value) ||
		(plans.in(column) || payments.in(column)) && value == "false"
}

// Keeps reports whether a flag keeps its row from the other members of a tenant, or at least from its clients.
func Keeps(column, value string, client bool) bool {
	return kept.in(column) && value == "true" ||
		client && (internal.in(column) && value == "true" || Status(column) && internal.is(value))
}

// Used reports whether a column, or a label in it, says that an invitation has done its work.
func Used(column, label string) bool { return used.in(column) || used.in(label) }

var anonymous = words(`anonymous anon`)

// Anonymous reports whether a flag says that its row's author is not to be known.
func Anonymous(column, value string) bool { return value == "true" && anonymous.ends(column) }

// Kinds of label that a name alone tells.
var (
	// Ordinary is what a role, a plan or a status is until someone grants more.
	Ordinary = words(`user member customer basic free starter none standard default regular guest trial trialing pending unpaid
		unverified inactive new draft submitted failed cancelled canceled rejected`).is
	// Tier is a level of a paid plan.
	Tier = words(`free basic starter standard trial pro premium plus paid business team enterprise gold silver vip unlimited`).in
	// Commands is a role, or a list of users, that nobody picks for themselves.
	Commands = words(`admin administrator superadmin superuser moderator staff root`).in
	// Accepts is the answer that the other side of a request gives.
	Accepts = words(`accepted approved confirmed`).is
	// Invited is the state of one who may let themselves in.
	Invited = words(`invited`).is
	// Waiting is the state of one who was invited, or who has asked to join.
	Waiting = words(`pending`).is
	// Unlisted is the state of a row that is for those who have its address.
	Unlisted = words(`unlisted`).is
)
