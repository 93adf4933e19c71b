package scaffold

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/check/catalog"
	"pgtrial/internal/eval"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// MatrixPrompt is the PROMPT.md of the matrix's eval. %s is the command that scores it.
const MatrixPrompt = `---
scoreProject: true
motivation: A migration, by a person or an agent, can open a table that was closed.
---
Nobody may do more than they could when "pgtrial init" wrote checks.yaml.

No agent is asked this. The eval scores the project as it stands, in a run or in CI:

    %s
`

// NoHookReason is the comment beside token_hook: false.
const NoHookReason = "# The project's settings name one that does not exist. Take this out once it does."

// Basis is what a survey's ground has worked out, for making the same again.
type Basis struct {
	Config      project.Config
	SignUp      map[string]any
	Markers     []*spec.Marker
	Seeded      []string // emails
	NoTokenHook bool
}

// statement is a rule, with what its reader should know.
type statement struct {
	spec.Rule
	marker *spec.Marker
	notes  []string
}

func (s *statement) set(action spec.Action, who spec.Who) {
	*map[spec.Action]*spec.Who{spec.Read: &s.Read, spec.Create: &s.Create, spec.Change: &s.Change, spec.Delete: &s.Delete}[action] = who
}

type matrix struct {
	*access.Lab
	markers    []*spec.Marker
	statements []*statement
	stocked    []*layout.Relation
	present    []string // the project's tables and buckets, as a findings check names them
}

// Matrix returns a checks.yaml that passes on w as it is, and fails if anyone is let do more.
// It is measured with the code that will score it. w must be writable and unused.
func Matrix(ctx context.Context, w *world.World, b Basis) (string, error) {
	rules, err := catalogChecks(ctx, w, b.Config)
	if err != nil {
		return "", err
	}
	present, err := audit.Unstated(ctx, w, b.Config.API, []string{audit.Accounts}, b.Markers)
	if err != nil {
		return "", err
	}
	personas, taken := []spec.Persona{{Name: audit.Owner}, {Name: audit.Other}}, map[string]bool{audit.Owner: true, audit.Other: true}
	for _, m := range b.Markers {
		taken[m.Name] = true
	}
	for _, name := range spec.Reserved {
		taken[name] = true
	}
	for _, email := range b.Seeded {
		name := strings.ReplaceAll(slug(email[:strings.Index(email+"@", "@")]), "-", "_")
		if name[0] <= '9' {
			name = "user_" + name
		}
		personas = append(personas, spec.Persona{Name: unique(taken, name, "_"), Email: email})
	}
	lab, err := access.Open(ctx, w, access.Options{Config: b.Config, Personas: personas, SignUp: b.SignUp})
	if err != nil {
		return "", err
	}
	defer lab.Close()
	m := &matrix{Lab: lab, stocked: stocked(ctx, lab), present: present}
	lab.SignIn(ctx)
	if i := slices.IndexFunc(lab.Unfit, func(o access.Obstacle) bool { return o.Marker == nil }); i >= 0 && lab.Err() == nil {
		return "", &NoUsersError{lab.Unfit[i].Says}
	}
	lab.Plant(ctx, b.Markers)

	for _, marker := range b.Markers {
		if !slices.ContainsFunc(lab.Unfit, func(o access.Obstacle) bool { return o.Marker == marker }) {
			m.markers = append(m.markers, marker)
		}
	}
	m.measure(ctx)
	text := m.write(ctx, b, rules)
	return text, lab.Err()
}

// NoUsersError is a project in which nobody can be signed up, so that no matrix can be measured.
type NoUsersError struct{ Cause string }

func (e *NoUsersError) Error() string { return e.Cause }

func (m *matrix) rules() (rules []*spec.Rule) {
	for _, s := range m.statements {
		rules = append(rules, &s.Rule)
	}
	return rules
}

// measure starts from what each persona can do directly, and widens that until nothing breaks it.
func (m *matrix) measure(ctx context.Context) {
	for _, marker := range m.markers {
		r := m.Layout.Find(marker.Table)
		if marker.Table == "storage.buckets" || marker.Owners == nil && !r.Exposed {
			continue
		}
		s := &statement{marker: marker, Rule: spec.Rule{Tables: []string{marker.Table}}}
		if r.Schema == "storage" {
			s.Tables, s.Rows = nil, []string{marker.Name}
		}
		for _, action := range spec.Actions {
			// This tries each owner's own row as the application would, and every other as an intruder.
			s.set(action, map[bool]spec.Who{true: {spec.Owner}, false: {spec.Nobody}}[marker.Owners != nil])
		}
		m.statements = append(m.statements, s)
	}
	m.Judge(ctx, m.rules())
	for _, s := range m.statements {
		for _, action := range spec.Actions {
			s.set(action, m.able(s.marker, action))
		}
	}

	const mostRounds = 8
	for round := 1; m.Err() == nil; round++ {
		breaches := m.Judge(ctx, m.rules()).Breaches
		if len(breaches) == 0 {
			return
		}
		for _, b := range breaches {
			s := m.statements[slices.IndexFunc(m.statements, func(s *statement) bool { return s.marker == b.Row.Marker })]
			if round >= mostRounds {
				b.Outcome = access.Unknown
			}
			s.yield(b)
		}
	}
}

// able lists who did the action to a marker's rows. Reading must go on working, as the control. Writing need not.
func (m *matrix) able(marker *spec.Marker, action spec.Action) (who spec.Who) {
	var names []string
	everyOwner, everyUser := marker.Owners != nil, true
	for _, a := range m.Actors {
		all := true
		for _, row := range m.Rows {
			if row.Marker == marker {
				did := m.Tried(a, action, row) == access.Done
				all, everyOwner = all && did, everyOwner && (did || row.Owner != a)
			}
		}
		if all {
			names = append(names, a.Name)
		}
		everyUser = everyUser && (all || a.Name == spec.Anon)
	}
	switch visitor := slices.Contains(names, spec.Anon); {
	case everyUser && visitor:
		names = []string{spec.Anyone}
	case everyUser:
		names = []string{spec.SignedIn}
	case everyOwner:
		names = append([]string{spec.Owner}, names...)
	case names == nil:
		return spec.Who{spec.Nobody}
	}
	for _, name := range names {
		who = append(who, map[bool]string{false: spec.Maybe}[action == spec.Read]+name)
	}
	return who
}

// yield loosens the rule as far as a breach requires.
func (s *statement) yield(b access.Breach) {
	who := slices.DeleteFunc(slices.Clone(s.Who(b.Action)), func(entry string) bool { return entry == spec.Nobody })
	switch {
	case s.Who(b.Action) == nil:
		return
	case b.Outcome == access.Unknown:
		who, s.notes = nil, append(s.notes, fmt.Sprintf("%s is not checked: %s.", b.Action, b.Says))
	case b.Outcome == access.Refused:
		for i, entry := range who {
			who[i] = spec.Maybe + strings.TrimPrefix(entry, spec.Maybe)
		}
	default:
		for _, a := range append([]*access.Actor{b.Actor}, b.Also...) {
			name := a.Name
			if a == b.Row.Owner && !b.Moves {
				name = spec.Owner
			} else if name == spec.Stranger || name == audit.Owner || name == audit.Other {
				name = spec.SignedIn
			}
			if who.Right(a.Name, map[bool]string{true: a.Name}[name == spec.Owner]) == spec.MustNot {
				who = append(who, spec.Maybe+name)
			}
		}
		if b.Actor != b.Row.Owner && len(s.notes) < 2 {
			s.notes = append(s.notes, "Today "+b.Says+".")
		}
	}
	s.set(b.Action, who)
}

func (m *matrix) write(ctx context.Context, b Basis, catalogRules []string) string {
	d := &document{}
	d.line("# Who can do what today, as \"pgtrial init\" measured it. Read it before you commit it: whatever is open now, it allows.")
	d.line("# \"owner\" is the user whose row it is. After \"maybe\" it is allowed, and need not work. Anyone not named must be refused.")
	var personas []string
	for _, p := range m.Personas {
		if personas = append(personas, p.Name); p.Email != "" {
			personas[len(personas)-1] = fmt.Sprintf("{name: %s, email: %s}", p.Name, flow(p.Email))
		}
	}
	d.line("\npersonas: [%s]", strings.Join(personas, ", "))
	if b.SignUp != nil {
		d.line("signup: %s", flow(b.SignUp))
	}

	if b.NoTokenHook {
		d.line("token_hook: false %s", NoHookReason)
	}

	d.line("\nchecks:")
	ids, controlled := map[string]bool{"marker-rows": true, "migrations": true, eval.FindingsCheck: true}, false
	unstated := slices.Clone(m.present)
	for _, s := range m.statements {
		subject, id := "table: "+flow(s.marker.Table), slug(s.marker.Table)
		if s.Rows != nil {
			subject, id = "rows: "+s.marker.Name, slug(s.marker.Name)
		}
		tries := false
		for _, action := range spec.Actions {
			if who := s.Who(action); who != nil {
				subject += fmt.Sprintf(", %s: %s", action, flow([]string(who)))
				tries = tries || who.Right(spec.Anon, "") != spec.May || who.Right(spec.Stranger, "") != spec.May
				controlled = controlled || slices.ContainsFunc(who, func(entry string) bool { return entry != spec.Nobody && !strings.HasPrefix(entry, spec.Maybe) })
			}
		}
		for _, note := range s.notes {
			d.line("  %s", comment(note))
		}
		if tries {
			d.line("  - id: %s\n    access: {%s}", unique(ids, "access-"+id, "-"), subject)
			unstated = slices.DeleteFunc(unstated, func(name string) bool { return spec.SameTable(name, s.marker.Place()) })
		}
	}
	for _, r := range m.Layout.Relations {
		if r.Own && r.Exposed && r.Table() && !r.Partition && !slices.ContainsFunc(m.markers, func(marker *spec.Marker) bool { return marker.Table == r.Short() }) {
			d.line("  %s", comment(r.Short()+" has no such check, since no row could be made for it. Give it a marker below, and then one."))
		}
	}
	if pins := m.pin(ctx, ids); pins != "" {
		d.line("\n  # What is closed today of the project's own rows, its columns and its buckets.\n%s", strings.TrimSuffix(pins, "\n"))
	}
	if !controlled {
		d.line("  # No client can read a table through the Data API today, so this is all that shows the personas to be signed in.")
		d.line("  - id: signs-in\n    sql: {as: %[1]s, query: \"select auth.uid() = $%[1]s\", expect: {equals: true}}", audit.Owner)
	}
	d.line("\n  # For the tables, views, functions and buckets that later migrations add. The first fails on any that has no access check")
	d.line("  # above and is open to a visitor or to another user, unless pgtrial.yaml marks the finding as intended.")
	if unstated = append(unstated, audit.EmailFindings(ctx, m.Lab)...); len(unstated) == 0 {
		d.line("  - {id: %s, findings: true}", eval.FindingsCheck)
	} else {
		d.line("  - {id: %s, findings: {except: %s}}", eval.FindingsCheck, flow(unstated))
	}
	for _, rule := range catalogRules {
		d.line("%s", rule)
	}

	d.line("\n# Rows that are written for each scoring, to try the above on.\nmarkers:")
	for _, marker := range m.markers {
		owner := ""
		if marker.Owners != nil {
			owner = ", owner: " + flow(marker.Owners)
		}
		d.line("  %s: {table: %s%s, values: %s}", flow(marker.Name), flow(marker.Table), owner, flow(marker.Values))
	}
	return d.String()
}

// catalogChecks are the rules that matter for new objects, each excepting what breaks it today.
func catalogChecks(ctx context.Context, w *world.World, config project.Config) (checks []string, err error) {
	db := world.Neutral{World: w}
	served, err := layout.ReadServed(ctx, db, config.API)
	tables := 0
	if err == nil {
		tables, err = catalog.Tables(ctx, db, served.Schemas)
	}
	for _, rule := range []string{"rls_disabled_in_public", "rls_policy_always_true", "rls_references_user_metadata", "security_definer_view", "materialized_view_in_api", "auth_users_exposed"} {
		if err != nil || tables == 0 { // a rule over no tables fails
			return nil, err
		}
		var result catalog.Result
		result, err = catalog.Check(ctx, db, rule, catalog.Scope{Exposed: served.Schemas})
		var except []string
		for _, v := range result.Violations {
			if !slices.Contains(except, v.Object) {
				except = append(except, v.Object)
			}
		}
		switch id := strings.ReplaceAll(rule, "_", "-"); {
		case except == nil:
			checks = append(checks, fmt.Sprintf("  - {id: %s, catalog: %s}", id, rule))
		case len(except) < result.Examined || result.Subject != "tables":
			checks = append(checks, fmt.Sprintf("  - {id: %s, catalog: {rule: %s, except: %s}}", id, rule, flow(except)))
		}
	}
	return checks, err
}
