package eval

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/world/sqlgate"
)

var goodName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// name validates that of a persona, a group or a marker.
func (v *Validator) name(line int, what, name string) {
	switch {
	case !goodName.MatchString(name):
		v.Mistake(line, "the %s %q needs a name of letters, digits and underscores", what, name)
	case slices.Contains(spec.Reserved, name):
		v.Mistake(line, "a %s cannot be named %s, which has a meaning already", what, name)
	case slices.Contains(v.personaNames(), name):
		v.Mistake(line, "%s is already the name of a persona", name)
	}
}

func (v *Validator) personas(file checksFile) {
	for _, p := range file.Personas {
		line := cmp.Or(p.Lines.Of(""), file.Lines.Of("personas"))
		v.name(line, "persona", p.Name)
		if p.Email != "" && len(p.UserMetadata)+len(p.AppMetadata) > 0 {
			v.Mistake(line, "a persona with an email is a user that the project has, so it cannot be given metadata")
		}
		if len(p.Then) > 0 {
			v.then(line, p, file.Personas)
		}
		v.Personas = append(v.Personas, p)
	}
	if _, err := (spec.Scope{}).Expand(file.SignUp, func(spec.Ref) (any, error) { return "", nil }); err != nil {
		v.Mistake(file.Lines.Of("signup"), "%v", err)
	}
	v.SignUp, v.NoTokenHook = file.SignUp, file.TokenHook != nil && !*file.TokenHook
}

// then validates the events, such as a ban, that happen to a persona after it has signed in.
func (v *Validator) then(line int, p spec.Persona, all []spec.Persona) {
	control := func(other spec.Persona) bool {
		return len(other.Then) == 0 && other.Email == "" &&
			reflect.DeepEqual(other.AppMetadata, p.AppMetadata) && reflect.DeepEqual(other.UserMetadata, p.UserMetadata)
	}
	for _, name := range p.Then {
		if _, known := spec.ParseEvent(name); !known {
			v.Mistake(line, "%s Or name a function with no arguments, as in POST /rpc/leave", suggest.Unknown("event", name, spec.Events()))
		}
	}
	switch {
	case p.Email != "":
		v.Mistake(line, "then is for a persona that is made for the trial, and not for a user that the project has")
	case !slices.ContainsFunc(all, control):
		v.Mistake(line, "%s has no control: add a persona with the same metadata and no then, to show what %[1]s could do before", p.Name)
	}
}

// histories validates the steps that personas have behind them. It needs the markers.
func (v *Validator) histories() {
	for _, p := range v.Personas {
		for _, step := range p.After {
			v.OneOf(cmp.Or(step.Lines.Of("as"), step.Lines.Of("")), "persona", v.personaNames(), step.As)
			sql, err := v.Scope(step.As).SQL(step.Query, func(spec.Ref) (any, error) { return "", nil })
			if line := cmp.Or(step.Lines.Of("query"), step.Lines.Of("")); step.Query == "" {
				v.Mistake(line, "a step needs a query")
			} else if err = cmp.Or(err, sqlgate.Undoable(sql)); err != nil {
				v.Mistake(line, "%v", err)
			}
		}
	}
}

func (v *Validator) groups(file checksFile) {
	v.Groups = file.Groups
	line := file.Lines.Of("groups")
	for _, name := range slices.Sorted(maps.Keys(v.Groups)) {
		v.name(line, "group", name)
		for _, owner := range slices.Sorted(maps.Keys(v.Groups[name])) {
			v.OneOf(line, "persona", v.personaNames(), append([]string{owner}, v.Groups[name][owner]...)...)
		}
	}
}
