package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
)

// A survey of a whole project lets anyone read a table that seems to be nobody's, or a public bucket: most are meant to be
// read. A gate cannot, since ownership is guessed and a wrong guess would pass. This file has what RunOn finds besides.

// Accounts stands, among the names to try, for what functions hand out of that table.
const Accounts = "auth.users"

const publicBucketsSQL = "select id from storage.buckets where public"

func isOutsider(a *access.Actor) bool { return a.Name == spec.Anon || a.Name == spec.Stranger }

func (s *surveyor) findStrictly(ctx context.Context) {
	for _, r := range s.shown {
		for _, a := range s.Actors {
			if isOutsider(a) && !s.report.has(Read, r.String()) && s.countedOthers(a, r) {
				e := s.tallies[a][r][0].Exhibit
				e.Says = fmt.Sprintf("%s can read rows of %s that are not theirs", a, r.Short())
				s.report.add(Read, r.String(), e, "")
			}
		}
	}
	for _, bucket := range s.buckets(ctx) {
		if s.public(ctx, bucket) {
			says := fmt.Sprintf("the bucket %s is public, so its files are served to anyone, whatever the policies say", bucket)
			s.report.add(Read, spec.BucketPrefix+bucket, record.Exhibit{Says: says, Persona: "postgres", Request: publicBucketsSQL, Response: bucket}, "")
		}
	}
	if slices.Contains(s.only, Accounts) {
		for _, b := range s.EmailLeaks(ctx) {
			s.report.add(Bypass, qualified(b.Via), b.Exhibit, "")
		}
	}
}

// countedOthers reports whether the census shows a reading a row that cannot be theirs. It needs no key to know the row by.
func (s *surveyor) countedOthers(a *access.Actor, r *layout.Relation) bool {
	result := s.tallies[a][r][0].Result
	return result == access.All || result == access.Some && (a.Name == spec.Anon || s.asSeeded[r])
}

// EmailFindings are the ids of what RunOn would find of auth.users in lab.
func EmailFindings(ctx context.Context, lab *access.Lab) (ids []string) {
	for _, b := range lab.EmailLeaks(ctx) {
		ids = append(ids, findingID(Bypass, qualified(b.Via)))
	}
	return ids
}

// strictOnly reports whether id is one that RunOn could find where Run does not.
func (p *plan) strictOnly(id string) bool {
	kind, object, _ := strings.Cut(id, ":")
	if Kind(kind) == Read {
		r := p.Find(object)
		return strings.HasPrefix(object, spec.BucketPrefix) || slices.Contains(p.tables, r) && !p.owned[r]
	}
	var code *layout.Code
	if r := p.Find(object); r != nil {
		code = &r.Code
	} else if i := slices.IndexFunc(p.Functions, func(f *layout.Function) bool { return f.Schema+"."+f.Name+"()" == object }); i >= 0 {
		code = &p.Functions[i].Code
	}
	return Kind(kind) == Bypass && code != nil &&
		(p.Reach(code).Mentions("users") || slices.ContainsFunc(p.tables, func(r *layout.Relation) bool { return !p.owned[r] && p.Reach(code).Mentions(r.Name) }))
}
