package eval

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/world/sqlgate"
	"pgtrial/internal/world/sqltext"
)

// note records what a check says of someone's rights.
func (v *checksValidator) note(c *Check, line int, refuses, allows bool) {
	if refuses {
		v.refusal = cmp.Or(v.refusal, line)
	}
	v.success = v.success || allows && !c.Advisory
}

func (v *checksValidator) needsAPI(line int) {
	if slices.ContainsFunc(servedServices, func(name string) bool { return !slices.Contains(v.Services(), name) }) {
		v.mistake(line, "this check needs the services %s, which the front matter of %s leaves out", strings.Join(servedServices, ", "), PromptFile)
	}
}

func (v *checksValidator) access(c *Check) (affirms bool) {
	v.needsAPI(c.Lines.Of("access"))
	if len(c.Access) == 0 {
		v.mistake(c.Lines.Of("access"), "access needs a rule")
	}
	everyone := append(slices.Clone(v.signedIn), spec.Anon)
	for _, rule := range c.Access {
		at, mistakes := rule.Lines.Of, len(v.errs)
		v.subject(rule)
		v.columns(rule)
		v.oneOf(at("as"), "persona", everyone, rule.As...)
		if rule.Send != nil && rule.Create == nil {
			v.mistake(at("send"), "send is for a rule with create")
		}
		tried := everyone
		if rule.As != nil {
			tried = rule.As
		}
		refuses, allows := false, false
		for _, action := range spec.Actions {
			who := rule.Who(action)
			if rule.Lines.Has(string(action)) && len(who) == 0 {
				v.mistake(at(string(action)), "%s is empty; write %s if nobody may", action, spec.Nobody)
			}
			v.who(at(string(action)), who, everyone, rule)
			who = v.ungrouped(at(string(action)), who, rule)
			rule.Set(action, who)
			for _, m := range v.Markers {
				for _, owner := range append(m.Owners, "")[:max(1, len(m.Owners))] {
					for _, name := range tried {
						if who != nil && rule.Covers(m) {
							refuses, allows = refuses || who.Right(name, owner) == spec.MustNot, allows || who.Right(name, owner) == spec.Must
						}
					}
				}
			}
		}
		if !refuses && !allows && mistakes == len(v.errs) {
			v.mistake(at(""), "this rule tries nothing; say who may read, create, change or delete")
		}
		v.note(c, at(""), refuses, allows)
		affirms = affirms || allows
	}
	return affirms
}

// subject checks that there are rows to try a rule on. They are the control of its refusals.
func (v *checksValidator) subject(rule *spec.Rule) {
	var names, tables []string
	for _, m := range v.Markers {
		names, tables = append(names, m.Name), append(tables, m.Table)
	}
	if (len(rule.Tables) == 0) == (len(rule.Rows) == 0) {
		v.mistake(rule.Lines.Of(""), "a rule needs either table, or rows with the names of markers")
	}
	v.oneOf(rule.Lines.Of("rows"), "marker", names, rule.Rows...)
	for _, table := range rule.Tables {
		if slices.ContainsFunc(tables, func(other string) bool { return spec.SameTable(table, other) }) {
			continue
		}
		hint := "add one under markers"
		if len(tables) > 0 {
			hint += ", or did you mean " + suggest.Nearest(table, tables) + "?"
		}
		v.mistake(rule.Lines.Of("table"), "this rule has no control: no marker is in %s, and an empty table would refuse everyone; %s", table, hint)
	}
}

func (v *checksValidator) who(line int, who spec.Who, everyone []string, rule *spec.Rule) {
	for _, entry := range who {
		name := strings.TrimPrefix(entry, spec.Maybe)
		v.oneOf(line, "persona or group", slices.Concat(spec.Groups, everyone, slices.Sorted(maps.Keys(v.groups))), name)
		if name == spec.Nobody && (len(who) > 1 || name != entry) {
			v.mistake(line, "%s stands alone", spec.Nobody)
		}
		if i := slices.IndexFunc(v.Markers, func(m *spec.Marker) bool { return rule.Covers(m) && len(m.Owners) == 0 }); name == spec.Owner && i >= 0 {
			v.mistake(line, "the marker %s has no owner", v.Markers[i].Name)
		}
	}
}

// scope is what references mean in a check that acts as self. used is set if one is looked up.
func (v *checksValidator) scope(self string, used *bool) (spec.Scope, spec.Lookup) {
	return spec.Scope{Personas: v.signedIn, Markers: v.Markers, Self: self}, func(ref spec.Ref) (any, error) {
		*used = *used || ref.Builtin == ""
		return "", nil
	}
}

func (v *checksValidator) api(c *Check) (affirms bool) {
	api, line := c.API, c.Lines.Of("api")
	at := func(key string) int { return cmp.Or(api.Lines.Of(key), line) }
	v.needsAPI(line)
	everyone := append(slices.Clone(v.signedIn), spec.Anon, spec.Service)
	if api.As == "" {
		v.mistake(at("as"), "api needs as: a persona, or %s", spec.Anon)
	} else {
		v.oneOf(at("as"), "persona", everyone, api.As)
	}
	method, path := api.Line()
	if !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodPut, http.MethodDelete}, method) || !strings.HasPrefix(path, "/") ||
		strings.HasPrefix(path, "/auth/v1") || strings.HasPrefix(path, "/storage/v1") {
		v.mistake(at("request"), "request is a method and a path of the Data API, such as GET /notes?select=id")
	}
	scope, lookup := v.scope(api.As, new(bool))
	refers := func(key string, value any) {
		if _, err := scope.Expand(value, lookup); err != nil {
			v.mistake(at(key), "%v", err)
		}
	}
	refers("request", path)
	refers("body", api.Body)
	asksBack := false
	for _, name := range slices.Sorted(maps.Keys(api.Headers)) {
		refers("headers", api.Headers[name])
		asksBack = asksBack || strings.EqualFold(name, "prefer") && strings.Contains(api.Headers[name], "return=representation")
		if strings.EqualFold(name, "authorization") || strings.EqualFold(name, "apikey") {
			v.mistake(at("headers"), "%s is sent for you; as says who asks", name)
		}
	}
	if _, err := url.Parse(strings.ReplaceAll(path, " ", "%20")); err != nil || strings.Contains(path, "#") {
		v.mistake(at("request"), "in a path, write %%25 for a percent sign and %%23 for #")
	}

	x, isCall := api.Expect, strings.Contains(path, "/rpc/")
	writes := method != http.MethodGet && !isCall
	switch {
	case writes && asksBack && (x.isRefusal() || x.Never != ""):
		v.mistake(at("headers"), "%s", readBack)
		return false
	case x.Kept != "":
		v.mistake(at("expect"), "kept is for a sql check")
	case x.Never != "":
		v.never(c, at, everyone)
		return false
	case x.Stored != "" || x.isRefusal():
	case writes && (!x.looks() || !x.Affirms()):
		v.mistake(at("expect"), "a write that is refused can answer as one that worked does; say under expect what must be stored, or refused: true")
	case !x.looks() && (!isCall || x.Status == 0):
		v.mistake(at("expect"), "a read that is refused answers 200 with no rows; say under expect what it must give, such as {shows: MARKER} or {min_rows: 1}")
	}
	return v.expect(c, x, api.As, api.Control, at, everyone)
}

const readBack = "a write that asks for its row back can be refused by the read policy alone, while a plain one is stored; ask for nothing back"

func (x Expect) isRefusal() bool { return x.Refused || x.Status >= 400 }

// looks reports whether anything is asked of the rows that come back.
func (x Expect) looks() bool {
	return x.Rows != nil || x.MinRows != 0 || x.Lines.Has("equals") || len(x.Shows)+len(x.Hides)+len(x.Contains)+len(x.Omits) > 0
}

// undoable expands a check's SQL, and sees that it can be run and rolled back.
func undoable(scope spec.Scope, sql string, lookup spec.Lookup) error {
	sql, err := scope.SQL(sql, lookup)
	if err != nil || sql == "" {
		return err
	}
	return sqlgate.Undoable(sql)
}

func (v *checksValidator) sql(c *Check) (affirms bool) {
	sql, line := &c.SQL, c.Lines.Of("sql")
	at := func(key string) int { return cmp.Or(sql.Lines.Of(key), line) }
	for _, name := range []*string{&sql.As, &sql.Control} {
		if *name == Superuser {
			*name = Postgres
		}
	}
	sql.As = cmp.Or(sql.As, Postgres)
	everyone := append(slices.Clone(v.signedIn), spec.Anon, spec.Service, Postgres)
	v.oneOf(at("as"), "persona", everyone, sql.As)
	if sql.Expect.Kept != "" && sql.Query != "" {
		return v.kept(c, at)
	}
	used := false
	scope, lookup := v.scope(sql.As, &used)
	if err := undoable(scope, sql.Query, lookup); err != nil || sql.Query == "" {
		v.mistake(at("query"), "%v", cmp.Or(err, errors.New("sql needs a query")))
	}
	x := sql.Expect
	if x.Status != 0 || x.Stored != "" || x.Never != "" {
		v.mistake(at("expect"), "status, stored and never are for an api check")
	}
	if !x.Refused && !x.looks() {
		v.mistake(at("expect"), "sql needs expect, such as {equals: true} or {min_rows: 1}")
	}
	if x.Refused && sql.As != Postgres && slices.Contains(slices.Collect(sqltext.Tokens(strings.ToLower(sql.Query))), "returning") {
		v.mistake(at("query"), "%s", readBack)
	}
	_, _ = scope.Expand(x.texts(), lookup) // expect reports its mistakes
	sql.Early = sql.As == Postgres && sql.Control == "" && !used && len(x.Shows)+len(x.Hides) == 0
	return v.expect(c, x, sql.As, sql.Control, at, everyone)
}

// texts are the values in which references are expanded.
func (x Expect) texts() (values []any) {
	for _, text := range slices.Concat(x.Contains, x.Omits) {
		values = append(values, text)
	}
	return append(values, x.Equals)
}

// tablesOf finds the table of each marker that shows or hides names.
func (v *checksValidator) tablesOf(line int, scope spec.Scope, names []string) (tables []string) {
	for _, name := range names {
		if ref, err := scope.Parse(strings.TrimPrefix(name, "$")); err != nil {
			v.mistake(line, "%v", err)
		} else if ref.Marker == "" || ref.Field != "" {
			v.mistake(line, "%s is not a marker", name)
		} else {
			tables = append(tables, v.Markers[slices.IndexFunc(v.Markers, func(m *spec.Marker) bool { return m.Name == ref.Marker })].Table)
		}
	}
	return tables
}

func (v *checksValidator) expect(c *Check, x Expect, as, control string, at func(string) int, everyone []string) (affirms bool) {
	line := at("expect")
	scope, lookup := v.scope(as, new(bool))
	_, textErr := scope.Expand(x.texts(), lookup)
	if err := cmp.Or(textErr, undoable(scope, x.Stored, lookup)); err != nil {
		v.mistake(line, "%v", err)
	}
	shown, hidden := v.tablesOf(line, scope, x.Shows), v.tablesOf(line, scope, x.Hides)
	// A marker that is shown is the control of a hidden one in the same table.
	alike := len(hidden) > 0 && len(x.Omits) == 0 && !slices.ContainsFunc(hidden, func(table string) bool {
		return !slices.ContainsFunc(shown, func(other string) bool { return spec.SameTable(table, other) })
	})
	switch {
	case x.Refused && x.Affirms():
		v.mistake(line, "what is refused has no rows to expect anything of")
	case x.MinRows < 0 || x.Rows != nil && *x.Rows < 0 || slices.Contains(slices.Concat(x.Contains, x.Omits), ""):
		v.mistake(line, "a count cannot be negative, nor a phrase empty")
	case x.Lines.Has("max_read") && (x.MaxRead < 1 || !x.Affirms()):
		v.mistake(line, "max_read is a number above 0, beside something that must be returned or stored: to give nothing takes no work")
	case control == as:
		v.mistake(at("control"), "the control must be another persona than %s", as)
	case control != "":
		v.oneOf(at("control"), "persona", everyone, control)
	case !x.Denies():
	case alike:
	case as == Postgres && (len(c.Needs) > 0 || x.Affirms()):
	case as == Postgres:
		v.mistake(line, "this has no control: an empty table would pass it. Name under needs a check that there is something to find")
	default:
		v.mistake(line, "this refusal has no control: a mistake in it, or an empty table, would pass it. Name under control a persona for whom the same must work")
	}
	v.note(c, line, x.Denies() && as != Postgres, x.Affirms() && as != Postgres && as != spec.Service || control != "" && control != Postgres && control != spec.Service)
	return x.Affirms()
}
