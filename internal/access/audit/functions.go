package audit

import (
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/locate"
	"pgtrial/internal/access/spec"
)

// UntriedID is the key under access.intended that accepts an Edge Function as not measured.
func UntriedID(name string) string { return "unmeasured:" + name }

// untriedFunctions lists the Edge Functions of which the search showed too little, but for those that are accepted so.
func (f *Fixture) untriedFunctions() []access.Untried {
	return Unaccepted(f.UntriedFunctions(), f.intended)
}

// Unaccepted leaves out the functions that intended accepts as not measured.
func Unaccepted(untried []access.Untried, intended map[string]spec.Intent) []access.Untried {
	return slices.DeleteFunc(untried, func(u access.Untried) bool {
		_, accepted := intended[UntriedID(u.Name)]
		return accepted
	})
}

// namesFunction reports whether id is the UntriedID of one of l's Edge Functions.
func namesFunction(l *layout.Layout, id string) bool {
	return slices.ContainsFunc(l.Functions, func(f *layout.Function) bool { return f.Edge != nil && id == UntriedID(f.String()) })
}

// inEdgeFunction reports whether what is to be mended is TypeScript, for which no SQL is a fix.
func (b Blame) inEdgeFunction() bool {
	return b.Part == InFunction && strings.HasPrefix(b.Object, layout.EdgePrefix)
}

func (b Blame) entrypoint(l *layout.Layout) locate.Place {
	for _, f := range l.Functions {
		if f.Edge != nil && f.Edge.File != "" && f.String() == b.Object {
			return locate.Place{File: f.Edge.File, Line: 1}
		}
	}
	return locate.Place{}
}

// givesKey finds an Edge Function that sends the service key to its caller.
func (h *hearing) givesKey() {
	if h.Response.ServiceKey {
		name := h.Route.String()
		h.add(Bypass, name, Critical, Blame{Part: InFunction, Object: name}, "read the service key, through "+name)
	}
}
