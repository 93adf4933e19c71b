package audit

import (
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/locate"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/world/sqltext"
)

// place gives each finding the file and line of its cause.
func (f *Fixture) place(findings []Finding, files []sqltext.File) {
	index := locate.New(files)
	for i, finding := range findings {
		if finding.Blame.Part != "" {
			at := finding.Blame.place(index, f.Layout, f.Program)
			findings[i].File, findings[i].Line = at.File, at.Line
		}
	}
}

// place returns where what b blames was written.
func (b Blame) place(x *locate.Index, l *layout.Layout, p *logic.Program) locate.Place {
	switch r := l.Find(b.Object); {
	case b.inEdgeFunction():
		return b.entrypoint(l)
	case b.Part == InPolicy:
		return x.Policy(b.Object, b.Name)
	case b.Part == InRLS:
		return x.RLS(b.Object)
	case b.Part == InRole:
		if i := slices.IndexFunc(l.Relations, func(r *layout.Relation) bool { return r.Unbound }); i >= 0 {
			return x.RLS(l.Relations[i].String())
		}
	case b.Part == InColumn:
		return x.Column(b.Object, b.Name)
	case b.Part == InFunction:
		return x.Function(b.Object)
	case b.Part == InBucket:
		return x.Bucket(b.Name)
	case b.Part == InTrigger && r != nil && len(r.Triggers) == 1:
		return x.Trigger(b.Object, r.Triggers[0].Name)
	case b.Part == InMetadata || b.Part == InHeader:
		if code := b.trusters(l, p); len(code) > 0 {
			return code[0].place(x, l, p)
		}
		return locate.Place{}
	}
	return x.Relation(b.Object)
}

// trusters returns the functions, policies and views whose own text reads the metadata or the headers that b blames.
func (b Blame) trusters(l *layout.Layout, p *logic.Program) (all []Blame) {
	keys := strings.Split(strings.ToLower(b.Name), ", ")
	isKey := func(key string) bool { return slices.Contains(keys, strings.ToLower(key)) }
	trusts := func(source string, facts *logic.Facts) bool {
		if b.Part == InHeader {
			return strings.Contains(source, "request.header") &&
				slices.ContainsFunc(facts.Reads, func(t logic.Term) bool { return t.Kind == logic.Header && (isKey(t.Name) || t.Name == "*") })
		}
		return toAppMetadata.Replace(source) != source && slices.ContainsFunc(facts.Reads, func(t logic.Term) bool {
			return slices.ContainsFunc(t.Path, isKey) || slices.Contains(t.Path, "*")
		})
	}
	for _, f := range l.Functions {
		// Apart from its table, a trigger's function has no facts about NEW.
		copies := f.Result == "trigger" && b.Part == InMetadata && strings.Contains(f.Source, "raw_user_meta_data") &&
			slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(f.Source, "'"+key+"'") })
		if copies || trusts(f.Source, p.Function(f)) {
			all = append(all, Blame{Part: InFunction, Object: f.String()})
		}
	}
	for _, r := range l.Relations {
		if trusts(r.Source, p.View(r)) {
			all = append(all, Blame{Part: InView, Object: r.String()})
		}
		for _, policy := range r.Policies {
			if trusts(policy.Source, p.Policy(r, policy)) {
				all = append(all, Blame{Part: InPolicy, Object: r.String(), Name: policy.Name})
			}
		}
	}
	return all
}

var toAppMetadata = strings.NewReplacer("user_metadata", "app_metadata", "raw_user_meta_data", "raw_app_meta_data",
	"unsafe_metadata", "public_metadata", "unsafeMetadata", "publicMetadata")
