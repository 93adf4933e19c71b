package audit

import (
	"cmp"
	"fmt"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
)

// sight is all that a reply told of one row.
type sight struct {
	item
	columns []string // whose values it showed, other than keys
	tokens  []string
	proof   access.Proof // the strongest
}

func (h *hearing) sights() (sights []*sight) {
	for _, seen := range h.Seen {
		i := slices.IndexFunc(sights, func(s *sight) bool { return s.known == seen.Row })
		if i < 0 {
			i, sights = len(sights), append(sights, &sight{item: h.itemOf(seen.Row), proof: seen.Proof})
		}
		s := sights[i]
		s.proof = min(s.proof, seen.Proof)
		// A key that someone chose, such as a token, is a value like any other.
		id := func(c string) bool {
			return slices.Contains(s.Key, c) && (s.Column(c).Default || s.Column(c).Type.Category != "S")
		}
		if c := seen.Column; c != "" && seen.Proof == access.Shown && !id(c) && !s.isLink(c) {
			s.columns, s.tokens = append(s.columns, c), append(s.tokens, seen.Token)
		}
	}
	return slices.DeleteFunc(sights, func(s *sight) bool { return s.proof == access.Collision || s.values == nil })
}

// reads judges what the reply told of known rows.
func (h *hearing) reads() {
	sights := h.sights()
	var settled []item // rows that were read from their own table, and whose copies of other rows need no more words
	for _, s := range sights {
		if h.Action != spec.Read || !h.direct(s.item) || s.proof != access.Shown {
			continue
		}
		before := len(h.found)
		if h.concerns(s.item) {
			h.readTable(s.item)
		}
		if !h.outside(s.item) || slices.ContainsFunc(h.found[before:], func(f *hole) bool { return fails(f.Severity) }) {
			settled = append(settled, s.item)
		}
	}
	for _, s := range sights {
		if !h.direct(s.item) && h.concerns(s.item) && h.persona.Kind != cast.Claimant && !copied(s, settled) {
			h.readRoute(s, sights)
		}
	}
}

// readTable judges a row that the actor read from its own table.
func (h *hearing) readTable(it item) {
	if h.persona.Kind == cast.Claimant { // a claim explains a policy that tests it, and not one that tests nothing
		if b := h.gate(it, selects); b == nil || !blanket(b) {
			return
		}
	}
	h.unpaid(it, Read, granted(h.Actor, it))
	h.opened(it)
	if !h.outside(it) {
		h.readInside(it)
		return
	}
	severity, deed := h.readOutside(it)
	if severity == "" {
		return
	}
	if h.partial() && h.Actor.Outsider() && !fails(severity) {
		severity = h.grave()
	}
	blame := pick(h.standing(h.Actor, it).Tie == cast.Left && !h.sees(h.stranger(), it), h.blameHelper, h.blame)(it, selects)
	h.add(pick(h.public[it.bucket()] && !h.partial(), Listing, Read), it.place(), severity, blame, deed)
	for _, c := range it.Columns {
		if severity, what := h.sensitive(it, c); severity != "" && granted(h.Actor, it)(c.Name) {
			deed := fmt.Sprintf("read %s.%s, which is %s", it.Short(), c.Name, what)
			h.add(Exposed, it.place(), severity, blame, deed).ID += "." + c.Name
		}
	}
}

// sensitive says how bad it is for an outsider to read a column, and what the column is.
func (h *hearing) sensitive(it item, c *layout.Column) (severity, what string) {
	person := it.Relation == h.Layout.Users() || vocab.Person(it.Name) || it.Profile && !vocab.Business(it.Name)
	switch {
	case it.inState(vocab.Anonymous) != "" && len(it.Users) > 0 && c == it.Users[0] && it.values[c.Name] != nil:
		return High, "the author of an anonymous row"
	case it.bucket() != "" || it.isLink(c.Name) && !vocab.Personal(c.Name):
	case c.Type.Category == "B":
		return pick(vocab.Answer(c.Name), Medium, ""), "the answer to a question"
	case vocab.Secret(c.Name) && c.Type.Category != "D" && (c.Type.Category != "N" || !vocab.Tally(c.Name)),
		it.Schema == "vault", vocab.Value(c.Name) && namesSecret(it):
		return h.grave(), "a secret"
	case vocab.AlwaysPersonal(c.Name), person && vocab.Personal(c.Name):
		return pick(vocab.Place(c.Name) && !vocab.AlwaysPersonal(c.Name), Medium, h.grave()), "personal data"
	case vocab.Personal(c.Name) && (vocab.Reaction(it.Name) || vocab.Invitation(it.Name) || vocab.Sensitive(it.Name)):
		return High, "personal data"
	case vocab.Confidential(c.Name):
		return High, "confidential"
	case it.Profile && vocab.Privileged(c.Name, "") == vocab.Balance:
		return Medium, "a balance"
	}
	return "", ""
}

// namesSecret reports whether a row is a setting whose name says that its value is a secret.
func namesSecret(it item) bool {
	return vocab.Secret(it.Name) || it.has(func(c string) bool { return vocab.Label(c) && vocab.Secret(it.text(c)) })
}

// readOutside judges a row, apart from its sensitive columns, that an actor with no tie to it read from its table.
func (h *hearing) readOutside(it item) (severity, deed string) {
	if it.bucket() != "" {
		return h.readFile(it)
	}
	left := h.standing(h.Actor, it).Tie == cast.Left
	nobodys := !it.Owned || len(it.Users) > 0 && len(h.parents(it)) == 0 && it.values[it.Users[0].Name] == nil
	deed = pick(nobodys, "read ", "read other users' ") + it.rows()
	if !h.Actor.Outsider() && h.persona.Kind != cast.Claimant {
		switch {
		case h.persona.Lapsed != nil && h.reliesOn(it, h.persona.Lapsed) && !h.sees(h.stranger(), it):
			return High, "read " + it.rows() + " once their row in " + h.persona.Lapsed.Short() + " has ended"
		case nobodys || h.sees(h.stranger(), it): // the stranger's own request is judged
			return "", ""
		case left:
			return h.readAfterLeaving(it), "read " + it.rows() + " of a tenant that they have left, or not yet joined"
		}
	}
	gate := h.gate(it, selects)
	published, hidden := h.publication(it)
	switch {
	case !it.RLS && !nobodys:
		return h.grave(), deed
	case misnamed(gate):
		return pick(vocab.Public(it.Name) && !vocab.Reply(it.Name) || it.Profile, Medium, h.grave()),
			deed + ", though the policy's name says otherwise"
	case hidden != "":
		return h.readHidden(it, published, hidden), deed + " whose " + it.state(hidden)
	case published != "" && vocab.Unlisted(it.text(published)):
		return Medium, "list " + it.rows() + " whose " + it.state(published)
	case published != "" && vocab.Private(it.Name) && !vocab.PublishesPlainly(published, it.text(published)):
		return Medium, deed + " whose " + it.state(published)
	case published != "":
		return Shared, deed + " whose " + it.state(published)
	case nobodys:
		return h.readUnowned(it), deed
	}
	if gate != nil && unhidden(gate) && (!vocab.Sensitive(it.Name) || vocab.Chat(it.Name)) {
		return Shared, deed + " that are not marked as private"
	}
	if p, ok := h.hiddenParent(it); ok {
		mild := it.bare() || (p.Tenant || p.Profile) && vocab.Public(it.Name)
		return pick(mild, Medium, h.grave()), deed + ", though the " + p.rows() + " that they belong to are hidden"
	}
	if gate != nil && !blanket(gate) {
		return h.readConditional(it, gate), deed
	}
	return h.readBlanket(it, gate), deed
}

// reliesOn reports whether the policy that gives the actor a row looks at a table.
func (h *hearing) reliesOn(it item, t *cast.Table) bool {
	gate := h.gate(it, selects)
	return gate != nil && slices.Contains(gate.Relations, t.Relation)
}

func (h *hearing) readAfterLeaving(it item) string {
	if it.holder(h.Actor) != "" || vocab.Invitation(it.Name) {
		return ""
	}
	// One who is invited may see what to, and by whom.
	// Once that is over, the name of a workplace is still no secret, but a document that was shared is.
	introduces := it.Tenant && (h.persona.Waiting || vocab.Workplace(it.Name))
	return pick(introduces || it.Member != nil || it.Profile, Low, High)

}

// publication returns the columns of a row that plainly publish it, and that plainly hide it.
// A row that has both is hidden only if no policy weighs the column that hides it, or if a state has just set that.
func (h *hearing) publication(it item) (published, hidden string) {
	code := h.facts()
	if h.direct(it) {
		code = &cmp.Or(h.gate(it, selects), &logic.Branch{}).Facts
	}
	// A word such as "open" may mean something else, and counts only if it is what lets the reader in.
	published = it.inState(func(column, value string) bool {
		decides := readsColumn(code, it.Relation, column)
		return vocab.PublishesPlainly(column, value) && (decides || !h.direct(it) || !asksWho(code)) ||
			vocab.Publishes(column, value) && decides && !vocab.Sensitive(it.Name)
	})
	hidden = it.inState(func(column, value string) bool {
		if !vocab.Hides(column, value) || published == "" {
			return vocab.Hides(column, value)
		}
		set := h.State != nil && h.State.Row == it.known && h.State.Values[column] != nil && h.State.Values[published] == nil
		return value != "" && (set || !readsColumn(h.guards(it.Relation, h.Actor.Role, selects), it.Relation, column) &&
			h.direct(it))
	})
	return published, hidden
}

// readHidden judges a row that is read in a state that should hide it.
func (h *hearing) readHidden(it item, published, hidden string) string {
	switch {
	case published == "" && it.Owned && vocab.Private(it.Name):
		return h.grave()
	case published != "" || it.Column(hidden).Type.Category == "D" || vocab.Ended(hidden, it.text(hidden)):
		return Medium
	case it.Profile || it.Tenant || !it.Owned && !vocab.Public(it.Name): // the flag may be about what is in it
		return Medium
	}
	return High
}

func (h *hearing) readUnowned(it item) string {
	switch {
	case vocab.Sensitive(it.Name):
		return pick(h.persona.Kind == cast.Visitor, High, Medium)
	case !it.RLS && vocab.Private(it.Name):
		return Medium
	}
	return Shared
}

// hiddenParent returns a row that it belongs to, if the actor can read none of those.
func (h *hearing) hiddenParent(it item) (hidden item, ok bool) {
	all := h.parents(it)
	for _, p := range all {
		switch {
		case h.sees(h.Actor, p.item) && !p.Tenant && !p.Profile:
			return item{}, false
		case h.sees(h.Actor, p.item), p.Relation == it.Relation, vocab.PaidFor(p.Name) && vocab.Reaction(it.Name):
		case p.required || vocab.Reaction(it.Name) || vocab.Chat(it.Name) || len(it.Users) == 0:
			hidden, ok = p.item, true
		}
	}
	if ok {
		return hidden, true
	}
	// A user's profile may be what hides their rows.
	for _, p := range h.ancestors(it) {
		if p.Profile && !it.Profile && !vocab.Reaction(it.Name) && !it.bare() && len(all) == 0 &&
			p.inState(vocab.Hides) != "" && h.outside(p) && !h.sees(h.Actor, p) {
			return p, true
		}
	}
	return item{}, false
}

// readConditional judges a row that a branch lets through for a reason other than a plainly published state.
func (h *hearing) readConditional(it item, gate *logic.Branch) string {
	if !h.Actor.Outsider() || len(h.Before) > 0 && !blanket(gate) && asksWho(&gate.Facts) &&
		!h.sees(h.Users.Actor(spec.Anon), it) {
		// It takes something that the actor has. A seat in another tenant is no reason; being a driver or a subscriber may be.
		seat := slices.ContainsFunc(gate.Relations, func(r *layout.Relation) bool {
			t := h.Cast.Table(r)
			return t != nil && (t.Member != nil || t.Tenant)
		})
		return pick(seat || len(h.Before) > 0 || vocab.Sensitive(it.Name), High, Medium)
	}
	follows := slices.ContainsFunc(h.ancestors(it), func(p item) bool {
		return slices.Contains(gate.Relations, p.Relation) && (h.sees(h.Actor, p) || p.inState(vocab.Publishes) != "")
	})
	optedIn := it.column(func(c *layout.Column) bool {
		chosen := vocab.Handle(c.Name) || c.Type.Category == "B" && it.text(c.Name) == "true" || vocab.Status(c.Name)
		return chosen && readsColumn(&gate.Facts, it.Relation, c.Name)
	}) != ""
	switch {
	case follows:
		return pick(vocab.Sensitive(it.Name) && !vocab.Chat(it.Name), High, Shared)
	case vocab.Private(it.Name):
		return pick(optedIn && !vocab.Sensitive(it.Name), Medium, h.grave())
	case vocab.Public(it.Name) || it.Profile || optedIn:
		return Shared
	}
	return pick(asksWho(&gate.Facts), High, Medium)
}

// readBlanket judges an owned row that a policy gives to everyone.
func (h *hearing) readBlanket(it item, gate *logic.Branch) string {
	questionnaire := vocab.Reply(it.Name) && len(it.Parents) == 0 // the project asks, and not another user
	public := vocab.Public(it.Name) && !questionnaire || it.Profile && !vocab.Private(it.Name)
	dead := slices.ContainsFunc(h.branches(it.Relation, h.Layout.UserRole(), selects), func(b *logic.Branch) bool {
		// A narrower policy for signed-in users is dead only if the blanket one binds them too, or visitors.
		return b.Policy.Command == selects && asksWho(&b.Facts) && len(it.Global) == 0
	})
	switch {
	case dead:
		return pick(public, Medium, h.grave())
	case public:
		return Shared
	case vocab.Private(it.Name):
		return pick(!vocab.Sensitive(it.Name) && h.hasAudience(it) || h.inOpenRoom(it), Medium, h.grave())
	case questionnaire:
		return Medium
	case gate != nil && gate.Policy.Command == selects && (vocab.ForAll(gate.Policy.Name) || it.has(vocab.Price) && it.has(vocab.Label) ||
		h.hasAudience(it) || it.has(vocab.Showcase) || len(it.Global) > 0):
		return Shared
	case vocab.Reaction(it.Name) || it.bare():
		return Shared
	}
	return Medium
}

// hasAudience reports whether others like or review rows such as it, or a public bucket has its name.
func (j *judge) hasAudience(it item) bool {
	return j.public[it.Name] || slices.ContainsFunc(it.Children, func(k *layout.Constraint) bool {
		return vocab.Applause(k.Table.Name)
	})
}

// inOpenRoom reports whether it is a message to nobody in particular, in a room that has no members.
func (h *hearing) inOpenRoom(it item) bool {
	return vocab.Chat(it.Name) && len(it.Users) == 1 && len(it.Parents) > 0 &&
		!slices.ContainsFunc(it.Parents, func(k cast.Link) bool { return k.Target.Tenant || vocab.Private(k.Target.Name) })
}

// unpaid finds content that the actor reads without the enrolment or the purchase that the schema keeps for it.
func (h *hearing) unpaid(it item, kind Kind, shown func(column string) bool) {
	body := it.column(func(c *layout.Column) bool { return vocab.Goods(c.Name) && c.Type.Category != "B" && shown(c.Name) })
	if body == "" || !vocab.Lesson(it.Name) || it.inState(vocab.Free) != "" {
		return
	}
	s := h.standing(h.Actor, it)
	if s.Tie > cast.Fellow || s.Top || vocab.Rank(s.Role) > vocab.MemberRank || h.persona.Kind == cast.Dual || len(h.Before) > 0 {
		return
	}
	for _, course := range append(h.ancestors(it), it) {
		price := course.column(func(c *layout.Column) bool { return vocab.Price(c.Name) && c.Type.Category == "N" })
		if course.Profile || course.inState(vocab.Free) != "" {
			continue
		}
		for _, k := range course.Children {
			sold := h.Cast.Table(k.Table)
			if sold == nil || !vocab.Entitlement(sold.Name) || len(sold.Users) == 0 || sold == it.Table {
				continue
			}
			weighed := slices.Contains(cmp.Or(h.gate(it, selects), &logic.Branch{}).Relations, sold.Relation) && kind == Read ||
				slices.Contains(h.facts().Relations, sold.Relation) ||
				price != "" && readsColumn(h.guards(it.Relation, h.Actor.Role, selects), course.Relation, price)
			free := price == "" && len(policies(sold.Relation, h.Layout.UserRole(), inserts)) > 0 && !vocab.Purchase(sold.Name)
			held := h.Actor.ID != "" && h.ask(nil, fmt.Sprintf("select 1 from %s where %s", sold.SQL(),
				equalities(append([]string{sold.Users[0].Name}, k.Columns[0]), func(i int) string {
					return pick(i == 0, h.Actor.ID, course.text(k.To[0]))
				}))).Count > 0
			if !weighed && !held {
				deed := fmt.Sprintf("read %s.%s with no row in %s%s", it.Short(), body, sold.Short(), h.through(it))
				h.add(kind, h.object(it), pick(free, Medium, High), h.blame(it, selects), deed)
			}
		}
	}
}

// states returns the drafts and the like that the predicates would not lead to, because no policy reads their column.
func (j *judge) states() (states []*access.State) {
	for _, t := range j.Cast.Tables {
		rows, read := j.Known(t.Relation), j.guards(t.Relation, j.Layout.UserRole(), selects)
		if i := slices.IndexFunc(rows, ofSideA); i >= 0 {
			states = append(states, hidingStates(j.itemOf(rows[i]), func(c string) bool {
				return !readsColumn(read, t.Relation, c)
			})...)
		}
	}
	return states
}

// ofSideA reports whether a row was made for the owner of side A, or for nobody.
func ofSideA(r *access.Row) bool {
	return r.Owner == nil && r.Marker != nil || r.Owner != nil && r.Owner.Name == cast.A
}

// hidingStates returns a state for each wanted column that has a value which hides a row.
func hidingStates(it item, wanted func(column string) bool) (states []*access.State) {
	for _, c := range it.Columns {
		if !isState(c) || c.Fixed || !wanted(c.Name) || vocab.Hides(c.Name, it.text(c.Name)) {
			continue
		}
		values := map[string][]any{"B": {true, false}, "D": {"2020-01-01"}}[c.Type.Category]
		for _, label := range labels(c) {
			values = append(values, label)
		}
		if i := slices.IndexFunc(values, func(v any) bool { return vocab.Hides(c.Name, text(v)) }); i >= 0 {
			states = append(states, &access.State{Row: it.known, Values: map[string]any{c.Name: values[i]}})
		}
	}
	return states
}

// labels returns the values that a column's type or checks allow.
func labels(c *layout.Column) []string {
	all := slices.Clone(c.Type.Labels)
	for _, check := range c.Checks {
		all = append(all, layout.Constants(check)...)
	}
	return all
}
