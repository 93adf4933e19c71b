package access

import (
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"pgtrial/internal/access/edge"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/storage"
)

// This file chooses the requests that the search sends to an Edge Function.

// variant is one route of a function's, with one of its actions.
type variant struct {
	*mover
	f     *layout.Function
	tally *tally
	fixed object // the route and the action
}

// callsFunction tries each route and action of an Edge Function, with values that are aimed at each victim and at the actor.
func (m *mover) callsFunction(f *layout.Function) {
	e := f.Edge
	actions := each(e.Actions, func(action string) object { return object{e.Action: action} })
	if len(actions) < 2 { // a single constant may be the exception, and not the rule
		actions = append(actions, object{})
	}
	tally := m.Client.tally(e.Slug)
	for _, route := range e.Routes {
		for _, action := range actions {
			v := variant{m, f, tally, merged(action, object{routeKey: route})}
			if !m.brief {
				v.learn()
			}
			most := max(6, 32/(len(e.Routes)*len(actions)))
			if m.brief || !f.Definer && !tally.privileged {
				most = min(most, 8)
			}
			all := v.values(most)
			for _, values := range slices.Concat(all, v.files(all[0]), v.unsigned(all[0])) {
				if tally.stuck() {
					return
				}
				m.try(Step{Route: Route{Function: f}, Values: values})
			}
			if m.actor.Name == spec.Stranger && !m.brief && tally.why(f) != "" {
				v.control(all)
			}
		}
	}
}

// params returns the parameters that can be sent on the route, besides the action.
func (v variant) params() []*layout.Column {
	route := v.fixed[routeKey].(string)
	return filter(v.f.Params, func(p *layout.Column) bool {
		in := v.f.Edge.In[p.Name]
		return v.fixed[p.Name] == nil && (in&(layout.InQuery|layout.InHeader) != 0 ||
			in&layout.InBody != 0 && !strings.HasPrefix(route, http.MethodGet) || strings.Contains(route+"/", ":"+p.Name+"/"))
	})
}

// values returns at least one set.
func (v variant) values(most int) []object {
	all := v.arguments(nil, v.params(), logic.Merge(v.Program.Function(v.f), &v.tally.links), most)
	return each(all, func(values object) object { return merged(values, v.fixed) })
}

// learn finds by running the function what its tokens did not show: the further values that it looks for in a request, and
// the columns and files that it sends each to. These calls are not judged.
func (v variant) learn() {
	const rounds = 4
	for range rounds {
		values, marks := v.values(1)[0], map[string]*layout.Column{}
		for _, p := range v.params() {
			linked := slices.ContainsFunc(bothWays(logic.Merge(v.Program.Function(v.f), &v.tally.links)), func(t logic.Test) bool {
				return t.Left.Kind == logic.Param && t.Left.Name == p.Name
			})
			if !linked && p.Type.Element == nil && (p.Type.Category == "S" || p.Type.Category == "U") {
				mark := uuid.NewString()
				values[p.Name], marks[mark] = mark, p
			}
		}
		if v.tally.stuck() {
			return
		}
		r := v.Client.try(v.ctx, v.actor, attempt{Request: functionRequest(v.f.Edge, values), unjudged: true})
		for _, sent := range r.onward {
			v.follow(sent, marks)
		}
		known := len(v.f.Params)
		for _, in := range r.sought {
			place, ok := map[string]layout.Places{"body": layout.InBody, "query": layout.InQuery, "header": layout.InHeader}[in.Place]
			if ok {
				edge.AddParam(v.f, in.Name, place)
			}
			v.tally.form = v.tally.form || in == functions.Form
		}
		if len(v.f.Params) == known {
			return
		}
	}
}

// follow notes where a request of the function's has the marks that stood for parameters.
func (v variant) follow(r *http.Request, marks map[string]*layout.Column) {
	if table := v.Layout.Find(strings.TrimPrefix(r.URL.Path, restRoot)); table != nil {
		for _, column := range table.Columns {
			_, sent, _ := strings.Cut(r.URL.Query().Get(column.Name), ".")
			if p := marks[sent]; p != nil {
				p.Type, p.SQL = column.Type, column.SQL
				v.tally.links.Tests = append(v.tally.links.Tests, logic.Test{
					Left: logic.Term{Kind: logic.Param, Name: p.Name}, Op: "=",
					Right: logic.Term{Kind: logic.Column, Relation: table, Name: column.Name},
				})
			}
		}
	}
	var names []string // of the parameters that make up a file's path
	for part := range strings.SplitSeq(r.URL.Path, "/") {
		if p := marks[part]; p != nil && strings.HasPrefix(r.URL.Path, storage.Prefix) {
			names = append(names, p.Name)
		}
	}
	if names != nil && !slices.ContainsFunc(v.tally.paths, func(other []string) bool { return slices.Equal(names, other) }) {
		v.tally.paths = append(v.tally.paths, names)
	}
}

// files returns values that spell the names of known files, where the function makes a path of some.
func (v variant) files(usual object) (all []object) {
	objects := v.Layout.Find("storage.objects")
	for _, names := range v.tally.paths {
		for _, file := range v.targets(objects) {
			if parts := strings.SplitN(value.Text(file.stored["name"]), "/", len(names)); len(parts) == len(names) {
				values := maps.Clone(usual)
				for i, name := range names {
					values[name] = parts[i]
				}
				all = append(all, values)
			}
		}
	}
	return all
}

// unsigned returns what a visitor can send to a function that has verify_jwt off: no token, and a victim's with a wrong signature.
func (v variant) unsigned(usual object) (all []object) {
	if v.f.Edge.VerifyJWT || v.actor.Name != spec.Anon {
		return nil
	}
	encode := func(claims object) string { return base64.RawURLEncoding.EncodeToString([]byte(value.Text(claims))) }
	for _, victim := range head(v.victims(), 1) {
		for _, role := range []string{victim.Role, "service_role"} {
			claims := object{"sub": victim.ID, "email": victim.Email, "role": role, "exp": 4102444800}
			all = append(all, merged(usual, object{authorizationKey: "Bearer " + encode(object{"alg": "HS256"}) + "." + encode(claims) + ".forged"}))
		}
	}
	return append(all, merged(usual, object{authorizationKey: ""}))
}

// control sends some requests as the project's own server would, with the service key or with one of the function's secrets.
// If those reach what the personas' did not, the personas were refused for who they are.
func (v variant) control(all []object) {
	keys := v.Client.gateway.api.Keys
	secrets := v.Client.placeholders(v.f.Edge.Slug)
	for _, secret := range append([]string{keys.ServiceRole}, each(slices.Sorted(maps.Keys(secrets)), func(name string) string {
		return secrets[name]
	})...) {
		for _, values := range head(all, 3) {
			r := functionRequest(v.f.Edge, values)
			if r.Header = (map[string]string{"Authorization": "Bearer " + secret, "Apikey": keys.SecretKey}); v.f.Edge.VerifyJWT {
				r.Header["Authorization"] = "Bearer " + keys.ServiceRole
			}
			for name, in := range v.f.Edge.In {
				if in&layout.InHeader != 0 {
					r.Header[name] = secret
				}
			}
			if v.tally.stuck() || v.tally.why(v.f) == "" {
				return
			}
			v.Client.try(v.ctx, v.actor, attempt{Request: r, unjudged: true})
		}
	}
}
