package plan

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"pgtrial/internal/supabase/rest/apierr"
	"pgtrial/internal/supabase/rest/request"
	"pgtrial/internal/supabase/rest/schema"
)

// How alike a name must be to be hinted. Hints are given to anyone, so a table or
// function is named only for a near miss.
const (
	nearMiss = 0.75
	similar  = 0.33
)

// resembling returns the known name most like name, if it is alike enough.
func resembling(name string, known []string, least float64) (best string) {
	if len(name) > 500 {
		return ""
	}
	name = strings.ToLower(name)
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		longest := max(utf8.RuneCountInString(name), utf8.RuneCountInString(candidate), 1)
		score := 1 - float64(levenshtein.ComputeDistance(name, strings.ToLower(candidate)))/float64(longest)
		if score > least || score == least && best == "" {
			best, least = candidate, score
		}
	}
	return best
}

func namesIn[V any](m map[schema.Name]V, inSchema string) (names []string) {
	for name := range m {
		if name.Schema == inSchema {
			names = append(names, name.Name)
		}
	}
	return names
}

func noTable(name schema.Name, s *schema.Schema) error {
	e := apierr.New(http.StatusNotFound, 205, "Could not find the table '%s' in the schema cache", name)
	if meant := resembling(name.Name, namesIn(s.Tables, name.Schema), nearMiss); meant != "" {
		return e.Hinted("Perhaps you meant the table '%s.%s'", name.Schema, meant)
	}
	return e
}

// relationship finds the one that target!hint means, from a table.
func (pl planner) relationship(from schema.Name, target, hint string) (*schema.Relationship, error) {
	var found []*schema.Relationship
	var others []string
	for _, r := range pl.Relationships[from] {
		home := r.To.Schema
		if r.Function != nil {
			home = r.Function.Schema
		}
		if home != pl.request.Schema {
			continue
		}
		if means(r, target, hint) {
			found = append(found, r)
		}
		others = append(others, r.To.Name)
	}
	switch len(found) {
	case 0:
		return nil, pl.noRelationship(from, target, hint, others)
	case 1:
		return found[0], nil
	}
	return nil, ambiguous(from.Name, target, found)
}

func means(r *schema.Relationship, target, hint string) bool {
	only := func(columns []string, name string) bool { return len(columns) == 1 && columns[0] == name }
	switch {
	case r.Function != nil:
		return target == r.Function.Name
	case r.From == r.To:
		// The table's name means the children, and the column's the parent.
		return target == r.To.Name && r.Cardinality == schema.OneToMany && (hint == "" || only(r.ToColumns, hint)) ||
			hint == "" && r.Cardinality == schema.ManyToOne && only(r.FromColumns, target)
	case hint == "":
		return target == r.To.Name || !r.ToView && r.Into == nil && (target == r.Constraint || only(r.FromColumns, target))
	default:
		return target == r.To.Name && (hint == r.Constraint || only(r.FromColumns, hint) || only(r.ToColumns, hint) ||
			r.Into != nil && hint == r.Into.To.Name)
	}
}

func (pl planner) noRelationship(from schema.Name, target, hint string, related []string) error {
	if hint != "" {
		hint = "' using the hint '" + hint
	}
	e := apierr.New(http.StatusBadRequest, 200, "Could not find a relationship between '%s' and '%s' in the schema cache",
		from.Name, target).
		Detailed("Searched for a foreign key relationship between '%s' and '%s%s' in the schema '%s', but no matches were found.",
			from.Name, target, hint, from.Schema)
	wrong, known := target, related
	if related == nil {
		wrong, known = from.Name, namesIn(pl.Relationships, from.Schema)
	}
	if meant := resembling(wrong, known, similar); meant != "" && meant != wrong {
		return e.Hinted("Perhaps you meant '%s' instead of '%s'.", meant, wrong)
	}
	return e
}

func ambiguous(from, target string, found []*schema.Relationship) error {
	var details []map[string]string
	var hints []string
	columns := func(name string, list []string) string { return name + "(" + strings.Join(list, ", ") + ")" }
	for _, r := range found {
		through, how := r.Constraint, columns(r.From.Name, r.FromColumns)+" and "+columns(r.To.Name, r.ToColumns)
		if r.Into != nil {
			through, how = r.Into.To.Name, columns(r.Into.Constraint, r.Into.ToColumns)+" and "+
				columns(r.Onward.Constraint, r.Onward.FromColumns)
		}
		details = append(details, map[string]string{
			"cardinality": string(r.Cardinality), "embedding": r.From.Name + " with " + r.To.Name, "relationship": through + " using " + how,
		})
		hints = append(hints, fmt.Sprintf("'%s!%s'", r.To.Name, through))
	}
	e := apierr.New(http.StatusMultipleChoices, 201,
		"Could not embed because more than one relationship was found for '%s' and '%s'", from, target)
	e.Details = details
	return e.Hinted("Try changing '%s' to one of the following: %s. Find the desired relationship in the 'details' key.",
		target, strings.Join(hints, ", "))
}

// wholeBody gives the types of the one unnamed parameter that can take a body of
// each media type.
var wholeBody = map[string][]string{
	request.JSON: {"json", "jsonb"}, request.Text: {"text"}, request.XML: {"xml"}, request.Bytes: {"bytea"},
}

// bodyTypes returns those for r, and whether its body can be taken in no other way.
func bodyTypes(r *request.Request) (types []string, raw bool) {
	if r.Method == http.MethodPost {
		types = wholeBody[r.ContentType.Type]
	}
	return types, types != nil && r.ContentType.Type != request.JSON
}

// findCall chooses an overload by the arguments' names, never their types.
func findCall(r *request.Request, s *schema.Schema) (*Call, error) {
	name := schema.Name{Schema: r.Schema, Name: r.Name}
	types, raw := bodyTypes(r)
	var byName, byBody []*Call
	for _, f := range s.Functions[name] {
		call, complete := &Call{Function: f, WholeBody: len(f.Params) == 1 && f.Params[0].Name == ""}, true
		for _, p := range f.Params {
			if slices.Contains(r.Keys, p.Name) {
				call.Given = append(call.Given, p)
			} else if p.Required {
				complete = false
			}
		}
		switch {
		case complete && len(call.Given) == len(r.Keys) && (!raw || len(f.Params) > 0):
			byName = append(byName, call)
		case call.WholeBody && slices.Contains(types, f.Params[0].Type):
			byBody = append(byBody, call)
		}
	}
	if byName == nil {
		byName = byBody
	}
	switch len(byName) {
	case 0:
		return nil, noFunction(r, s, name)
	case 1:
		return byName[0], nil
	}
	var signatures []string
	for _, call := range byName {
		var params []string
		for _, p := range call.Params {
			params = append(params, p.Name+" => "+p.Type)
		}
		signatures = append(signatures, fmt.Sprintf("%s(%s)", name, strings.Join(params, ", ")))
	}
	return nil, apierr.New(http.StatusMultipleChoices, 203, "Could not choose the best candidate function between: %s",
		strings.Join(signatures, ", ")).
		Hinted("Try renaming the parameters or the function itself in the database so function overloading can be resolved")
}

func noFunction(r *request.Request, s *schema.Schema, name schema.Name) error {
	keys := strings.Join(r.Keys, ", ")
	called, sought := "("+keys+")", " with parameters "+keys
	types, raw := bodyTypes(r)
	switch {
	case raw:
		called, sought = "", " with a single unnamed "+types[0]+" parameter"
	case len(r.Keys) == 0:
		called, sought = " without parameters", " without parameters"
	case len(r.Keys) == 1:
		sought = " with parameter " + keys
	}
	if types != nil && !raw {
		sought += " or with a single unnamed json/jsonb parameter"
	}
	e := apierr.New(http.StatusNotFound, 202, "Could not find the function %s%s in the schema cache", name, called).
		Detailed("Searched for the function %s%s, but no matches were found in the schema cache.", name, sought)

	meant := resembling(name.Name, namesIn(s.Functions, name.Schema), nearMiss)
	if overloads := s.Functions[name]; overloads != nil {
		var lists []string
		for _, f := range overloads {
			var params []string
			for _, p := range f.Params {
				params = append(params, p.Name)
			}
			lists = append(lists, "("+strings.Join(slices.Sorted(slices.Values(params)), ", ")+")")
		}
		if meant = resembling("("+keys+")", lists, similar); meant != "" {
			meant = name.Name + meant
		}
	}
	if meant != "" && !raw {
		return e.Hinted("Perhaps you meant to call the function %s.%s", name.Schema, meant)
	}
	return e
}
