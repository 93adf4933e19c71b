package audit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
)

// plan works out from the schema alone which tables have owners, and a marker for each table.
type plan struct {
	*layout.Layout
	tables  []*layout.Relation
	owned   map[*layout.Relation]bool
	markers map[*layout.Relation]*spec.Marker
	order   []*spec.Marker
}

func newPlan(l *layout.Layout) *plan {
	p := &plan{Layout: l, owned: map[*layout.Relation]bool{}, markers: map[*layout.Relation]*spec.Marker{}}
	for _, r := range l.Relations {
		if r.Own && r.Table() && !r.Partition && len(r.Columns) > 0 {
			p.tables = append(p.tables, r)
			p.owned[r] = p.userColumn(r) != nil
		}
	}
	for grew := true; grew; {
		grew = false
		for _, r := range p.tables {
			if !p.owned[r] && (slices.ContainsFunc(r.Foreign, func(k *layout.Constraint) bool { return p.owned[k.Target] }) ||
				p.isTenant(r)) {
				p.owned[r], grew = true, true
			}
		}
	}
	return p
}

var (
	ownerName = regexp.MustCompile(`(?i)user|owner|author|creat|profile|sender`)
	// A table that lists members, as opposed to likes or purchases.
	membershipName = regexp.MustCompile(`(?i)member|participant|staff|employee|_users?$|` +
		`^users?_(?:org|team|group|tenant|workspace|compan)|^profiles?$|^users$`)
	// Something that users belong to, as opposed to a country or a plan, which a profile only refers to.
	tenantName = regexp.MustCompile(`(?i)org|team|group|tenant|workspace|compan|account|household|clinic|school`)
)

// userColumn returns the column that names a row's user, or nil.
func (p *plan) userColumn(r *layout.Relation) *layout.Column {
	columns := slices.DeleteFunc(slices.Clone(r.Columns), func(c *layout.Column) bool { return c.Fixed || !p.NamesUser(r, c) })
	rank := func(c *layout.Column) (rank int) {
		for _, sign := range []bool{r.Guards().Mentions(c.Name), c.NotNull, ownerName.MatchString(c.Name)} {
			if rank *= 2; !sign {
				rank++
			}
		}
		return rank
	}
	if len(columns) == 0 {
		return nil
	}
	return slices.MinFunc(columns, func(a, b *layout.Column) int { return rank(a) - rank(b) })
}

// isTenant reports whether r is something that users belong to, such as an organization.
// Its rows have owners, although no foreign key leads from it to a user.
func (p *plan) isTenant(r *layout.Relation) bool {
	return slices.ContainsFunc(r.Children, func(k *layout.Constraint) bool {
		members := k.Table
		if members == r || !members.Own || p.userColumn(members) == nil {
			return false
		}
		asked := slices.ContainsFunc(r.Policies, func(policy *layout.Policy) bool {
			return (policy.Command == "r" || policy.Command == "*") && p.Reach(&policy.Code).Mentions(members.Name)
		})
		membership, tenant := membershipName.MatchString(members.Name), tenantName.MatchString(r.Name)
		return membership && tenant || asked && (membership || tenant)
	})
}

var addresseeName = regexp.MustCompile(`(?i)recipient|receiver|addressee|^to(_|$)|follow(ee|ed|ing)|` +
	`friend|invitee|assign|mentioned|blocked`)

// addressed reports whether the only other user that a row of r refers to is its addressee, as in a message or a follow.
// Anyone is meant to be able to write such a row.
func (p *plan) addressed(r *layout.Relation) (addressed bool) {
	user := p.userColumn(r)
	for _, c := range r.Columns {
		switch key, _ := r.Reference(c.Name); {
		case c == user:
		case p.NamesUser(r, c) && addresseeName.MatchString(c.Name):
			addressed = true
		case p.NamesUser(r, c) || key != nil && p.owned[key.Target]:
			return false
		}
	}
	return addressed
}

// The two unrelated users that rows are made for.
const (
	Owner = "user_a"
	Other = "user_b"
)

// spareBucket is made if the project has no bucket, so that storage.objects can have rows.
const spareBucket = "pgtrial"

var notInName = regexp.MustCompile(`\W+`)

// name returns a name for a table's marker that no other marker or persona has.
func (p *plan) name(table string) string {
	name := strings.Trim(notInName.ReplaceAllString(table, "_"), "_")
	if name == "" || name[0] <= '9' {
		name = "t_" + name
	}
	for slices.Contains(spec.Reserved, name) || name == Owner || name == Other ||
		slices.ContainsFunc(p.order, func(m *spec.Marker) bool { return m.Name == name }) {
		name += "_row"
	}
	return name
}

// all returns a marker for each table and bucket, each after those that it refers to.
func (p *plan) all(buckets []string) []*spec.Marker {
	// Memberships are written first, because another table's trigger may check them.
	for _, first := range []bool{true, false} {
		for _, r := range p.tables {
			if membershipName.MatchString(r.Name) == first {
				p.marker(r)
			}
		}
	}
	if buckets == nil {
		buckets = []string{spareBucket}
		p.order = append(p.order, &spec.Marker{
			Name: p.name("bucket"), Table: "storage.buckets", Values: map[string]any{"id": spareBucket, "name": spareBucket},
		})
	}
	for _, bucket := range buckets {
		// Policies look for the owner's id in the name of the folder or of the file.
		p.order = append(p.order, &spec.Marker{Name: p.name("file_in_" + bucket), Table: "storage.objects",
			Owners: []string{Owner, Other}, Spare: []string{"name"}, Values: map[string]any{
				"bucket_id": strings.ReplaceAll(bucket, "$", "$$"), "name": "${owner}/${owner}.png", "owner": "$owner", "owner_id": "$owner",
			}})
	}
	return p.order
}

var contentName = regexp.MustCompile(`(?i)name|title|body|content|text|desc|subject|message|note|label`)

// marker returns r's marker. It returns nil while that is being made, which breaks a cycle of foreign keys.
func (p *plan) marker(r *layout.Relation) *spec.Marker {
	if m, started := p.markers[r]; started || !slices.Contains(p.tables, r) {
		return m
	}
	p.markers[r] = nil
	m := &spec.Marker{Table: r.Short(), Values: map[string]any{}}
	if p.owned[r] {
		m.Owners = []string{Owner, Other}
	}
	user, content := p.userColumn(r), 0
	for _, c := range r.Columns {
		key, to := r.Reference(c.Name)
		var value any
		switch {
		case c.Fixed:
		case c == user:
			value = "$" + spec.Owner
		case key != nil && p.owned[key.Target] && !p.HoldsUser(r, c.Name):
			value = p.link(r, c, key.Target, to)
		case c.Required() && p.NamesUser(r, c) && key == nil:
			value = "$" + spec.Owner
		case highestRole(c) != "" && membershipName.MatchString(r.Name) && !slices.Equal(r.Key, []string{cmp.Or(user, c).Name}):
			value = highestRole(c)
		case key == nil && c.Type.Category == "S" && !c.Default && (content == 0 || content == 1 && !c.NotNull) &&
			contentName.MatchString(c.Name):
			value, content = "$"+spec.Any, content+1
		}
		if value == nil && c.Required() {
			value = "$" + spec.Any
		}
		if value != nil {
			m.Values[c.Name] = value
		}
		if value != nil && !c.NotNull && c != user && value != "$"+spec.Any {
			m.Spare = append(m.Spare, c.Name)
		}
	}
	m.Name = p.name(r.Short())
	p.markers[r], p.order = m, append(p.order, m)
	return m
}

// link returns a reference to the marker of target, or nil to leave the column to the engine.
func (p *plan) link(r *layout.Relation, c *layout.Column, target *layout.Relation, to string) any {
	// An optional reference is followed only if it cannot lead back here.
	if !c.NotNull && p.leadsTo(target, r, 0) {
		return nil
	}
	switch parent := p.marker(target); {
	case parent == nil:
		return nil
	case slices.Equal(target.Key, []string{to}):
		return "$" + parent.Name
	case notInName.MatchString(to): // a reference cannot name such a column
		return nil
	default:
		return "$" + parent.Name + "." + to
	}
}

func (p *plan) leadsTo(from, to *layout.Relation, depth int) bool {
	return from == to || depth < 4 && slices.ContainsFunc(from.Foreign, func(k *layout.Constraint) bool {
		return k.Target != from && from.Column(k.Columns[0]).NotNull && p.leadsTo(k.Target, to, depth+1)
	})
}

// highestRole returns the highest role that a column can hold, or "" if it holds no roles.
// The audit's users get that role in their own tenants, so that they can do all that any member can.
func highestRole(c *layout.Column) string {
	labels := slices.Concat(c.Type.Labels, layout.Constants(strings.Join(c.Checks, " ")))
	for _, role := range []string{"owner", "admin"} {
		if i := slices.IndexFunc(labels, func(label string) bool { return strings.EqualFold(label, role) }); i >= 0 {
			return labels[i]
		}
	}
	return ""
}
