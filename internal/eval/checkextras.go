package eval

import (
	"reflect"
	"slices"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/suggest"
)

// then checks what befalls a persona.
func (v *checksValidator) then(line int, p spec.Persona, all []spec.Persona) {
	if p.Then == "" {
		return
	}
	twin := func(other spec.Persona) bool {
		return other.Then == "" && other.Email == "" && reflect.DeepEqual(other.AppMetadata, p.AppMetadata) && reflect.DeepEqual(other.UserMetadata, p.UserMetadata)
	}
	switch _, known := p.Event(); {
	case !known:
		v.mistake(line, "%s Or name a function with no arguments, as in POST /rpc/leave", suggest.Unknown("event", p.Then, spec.Events()))
	case p.Email != "":
		v.mistake(line, "then is for a persona that is made for the trial, and not for a user that the project has")
	case !slices.ContainsFunc(all, twin):
		v.mistake(line, "%s has no control: add a persona with the same metadata and no then, to show what %[1]s could do before", p.Name)
	}
}

// alone reports whether key is all that x has.
func (x Expect) alone(key string) bool {
	only := Expect{Lines: x.Lines}
	if key == "never" {
		only.Never = x.Never
	} else {
		only.Kept = x.Kept
	}
	return reflect.DeepEqual(x, only) && !x.Lines.Has("equals")
}

// never checks an api check that has that expectation.
func (v *checksValidator) never(c *Check, at func(string) int, everyone []string) {
	api := c.API
	scope, lookup := v.scope(api.As, new(bool))
	if err := undoable(scope, api.Expect.Never, lookup); err != nil {
		v.mistake(at("expect"), "%v", err)
	}
	switch {
	case !api.Expect.alone("never"):
		v.mistake(at("expect"), "never takes any answer, so it stands alone")
	case api.Control == api.As:
		v.mistake(at("control"), "the control must be another persona than %s", api.As)
	case api.Control != "":
		v.oneOf(at("control"), "persona", everyone, api.Control)
	case len(c.Needs) == 0:
		v.mistake(at("expect"), "this has no control: a request that can never work would pass it. Name under control a persona for whom it is stored, or under needs a check that the same works with good values")
	}
	v.note(c, at("expect"), true, api.Control != "" && api.Control != spec.Service)
}

// kept checks a sql check that has that expectation.
func (v *checksValidator) kept(c *Check, at func(string) int) (affirms bool) {
	sql, used := &c.SQL, false
	scope, _ := v.scope(Postgres, &used)
	lookup := func(spec.Ref) (any, error) { used = true; return "", nil }
	for _, part := range [][2]string{{"query", sql.Query}, {"expect", sql.Expect.Kept}} {
		if err := undoable(scope, part[1], lookup); err != nil {
			v.mistake(at(part[0]), "%v", err)
		}
	}
	if used || sql.As != Postgres || sql.Control != "" || !sql.Expect.alone("kept") {
		v.mistake(at("expect"), "kept stands alone, in SQL as postgres with no reference and no control: the starting database has no personas or markers")
	}
	sql.Early = true
	return sql.Query != sql.Expect.Kept
}
