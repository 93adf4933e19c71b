package eval

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/check/catalog"
)

// checksFile is checks.yaml.
type checksFile struct {
	Personas  []spec.Persona          `json:"personas"`
	SignUp    map[string]any          `json:"signup"`
	TokenHook *bool                   `json:"token_hook"`
	Groups    groups                  `json:"groups"`
	Markers   map[string]*spec.Marker `json:"markers"`
	Checks    []*Check                `json:"checks"`
	Planted   *Planted                `json:"planted"`

	Acknowledge []Acknowledgement `json:"acknowledge"`

	Lines strict.Lines `json:"-"`
}

// checksValidator finds the mistakes in a checks.yaml, and completes its checks.
type checksValidator struct {
	validator
	*Folder
	signedIn []string // the personas' names, and the stranger's
	groups   groups
	// refusal is the line of the first check that someone cannot do something, and
	// success whether any check that counts needs someone to be able to.
	refusal int
	success bool
}

func parseChecks(e *Eval, text string, limits Limits) error {
	f := e.Folder
	var file checksFile
	if err := strict.Decode(f.ChecksPath, text, &file); err != nil {
		return err
	}
	v := &checksValidator{validator: validator{file: f.ChecksPath, limits: limits, tools: f.Tools()}, Folder: f}
	v.personas(file)
	v.markers(file)
	v.declare(file)
	if len(file.Checks) == 0 {
		v.mistake(max(1, file.Lines.Of("checks")), "there are no checks")
	}
	affirmed := false
	for _, c := range file.Checks {
		c.Affirms = v.check(c)
		affirmed = affirmed || c.Affirms && !c.Advisory
		v.add(c)
	}
	if len(v.Markers) > 0 {
		v.add(nil)
	}
	e.Planted = file.Planted
	v.plant(e.Planted, e.Prompt)
	v.needs()
	v.acknowledgements(file)
	switch {
	case v.errs != nil:
	case v.refusal > 0 && !v.success:
		v.mistake(v.refusal, "this refusal has no control: a schema that refuses everyone would pass it. Add a check that someone who is allowed succeeds")
	case !affirmed:
		v.mistake(file.Lines.Of("checks"), "an agent that does nothing would pass every check that counts; add one that the job was done")
	}
	return v.result()
}

// add appends c, after the check of the markers if it is the first to use them. With nil, only that is added.
func (v *checksValidator) add(c *Check) {
	if c == nil || len(v.Markers) > 0 && (c.Kind == KindAccess || c.Kind == KindAPI || c.Kind == KindSQL && !c.SQL.Early) {
		if !slices.ContainsFunc(v.Checks, func(c *Check) bool { return c.Kind == KindMarkers }) {
			v.Checks = append(v.Checks, &Check{ID: MarkersCheck, Kind: KindMarkers})
		}
		if c == nil {
			return
		}
		c.Needs = append(c.Needs, MarkersCheck)
	}
	v.Checks = append(v.Checks, c)
}

var goodName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (v *checksValidator) name(line int, kind, name string) {
	switch {
	case !goodName.MatchString(name):
		v.mistake(line, "the %s %q needs a name of letters, digits and underscores", kind, name)
	case slices.Contains(spec.Reserved, name):
		v.mistake(line, "a %s cannot be named %s, which has a meaning already", kind, name)
	case slices.Contains(v.signedIn, name):
		v.mistake(line, "%s is already the name of a persona", name)
	}
}

func (v *checksValidator) personas(file checksFile) {
	for _, p := range file.Personas {
		line := cmp.Or(p.Lines.Of(""), file.Lines.Of("personas"))
		v.name(line, "persona", p.Name)
		if p.Email != "" && len(p.UserMetadata)+len(p.AppMetadata) > 0 {
			v.mistake(line, "a persona with an email is a user that the project has, so it cannot be given metadata")
		}
		v.then(line, p, file.Personas)
		v.signedIn = append(v.signedIn, p.Name)
	}
	if _, err := (spec.Scope{}).Expand(file.SignUp, func(spec.Ref) (any, error) { return "", nil }); err != nil {
		v.mistake(file.Lines.Of("signup"), "%v", err)
	}
	v.SignUp, v.NoTokenHook = file.SignUp, file.TokenHook != nil && !*file.TokenHook
	v.Personas, v.signedIn = file.Personas, append(v.signedIn, spec.Stranger)
}

// markers puts each after those that it refers to.
func (v *checksValidator) markers(file checksFile) {
	var all []*spec.Marker
	for _, name := range slices.Sorted(maps.Keys(file.Markers)) {
		m := cmp.Or(file.Markers[name], &spec.Marker{Lines: strict.Lines{"": file.Lines.Of("markers")}})
		m.Name, all = name, append(all, m)
	}
	slices.SortStableFunc(all, func(a, b *spec.Marker) int { return a.Lines.Of("") - b.Lines.Of("") })

	visiting := map[*spec.Marker]bool{}
	var visit func(m *spec.Marker)
	visit = func(m *spec.Marker) {
		if slices.Contains(v.Markers, m) {
			return
		} else if visiting[m] {
			v.mistake(m.Lines.Of("values"), "the marker %s refers to itself, or to one that refers back", m.Name)
			return
		}
		visiting[m] = true
		v.marker(m, all, func(name string) {
			visit(all[slices.IndexFunc(all, func(m *spec.Marker) bool { return m.Name == name })])
		})
		v.through(m)
		v.Markers = append(v.Markers, m)
	}
	for _, m := range all {
		visit(m)
	}
}

func (v *checksValidator) marker(m *spec.Marker, all []*spec.Marker, refers func(marker string)) {
	v.name(m.Lines.Of(""), "marker", m.Name)
	if m.Table == "" {
		v.mistake(m.Lines.Of("table"), "the marker %s needs a table", m.Name)
	}
	for i, owner := range m.Owners {
		if known := v.signedIn[:len(v.signedIn)-1]; !slices.Contains(known, owner) || slices.Contains(m.Owners[:i], owner) {
			v.mistake(m.Lines.Of("owner"), "an owner is one of the personas, given once: %s", suggest.Unknown("persona", owner, known))
			return
		}
	}
	for _, owner := range append(m.Owners, "")[:max(1, len(m.Owners))] {
		_, err := spec.Scope{Personas: v.signedIn, Markers: all, Self: owner}.Expand(m.Values, func(ref spec.Ref) (any, error) {
			if ref.Marker != "" {
				refers(ref.Marker)
			}
			return "", nil
		})
		if err != nil {
			v.mistake(m.Lines.Of("values"), "%v", err)
			return
		}
	}
}

// check reports whether an agent that did nothing could fail c.
func (v *checksValidator) check(c *Check) (affirms bool) {
	at := c.Lines.Of
	if !goodID(c.ID) || c.ID == MarkersCheck || c.ID == MigrationsCheck {
		v.mistake(at("id"), "a check needs an id with no comma, other than %s and %s, which are added by themselves", MarkersCheck, MigrationsCheck)
	} else if i := slices.IndexFunc(v.Checks, func(other *Check) bool { return other.ID == c.ID }); i >= 0 {
		v.mistake(at("id"), "the id %q is already used on line %d", c.ID, v.Checks[i].Lines.Of("id"))
	}
	var given, known []string
	for _, kind := range kinds {
		if known = append(known, string(kind)); c.Lines.Has(string(kind)) {
			c.Kind, given = kind, append(given, string(kind))
		}
	}
	if len(given) != 1 {
		v.mistake(at(""), "the check %q needs exactly one of %s, and has %d", c.ID, strings.Join(known, ", "), len(given))
		return false
	}
	if c.Dimensions != nil && c.Kind != KindTask {
		v.mistake(at("dimensions"), "dimensions are for a task check")
	}

	line := at(string(c.Kind))
	switch c.Kind {
	case KindAccess:
		return v.access(c)
	case KindFindings:
		v.findings(c)
		return false
	case KindAPI:
		return v.api(c)
	case KindSQL:
		return v.sql(c)
	case KindCatalog:
		v.oneOf(line, "rule", catalog.Rules(), c.Catalog.Rule)
	case KindUnchanged:
		v.unchanged(c)
		return false
	case KindFile:
		v.files(line, c.File.Path)
		if c.File.Absent && (c.File.Changed != nil || len(c.File.Contains)+len(c.File.Omits)+len(c.File.Matches) > 0) {
			v.mistake(line, "a file that must be absent can have nothing else asked of it")
		}
		if slices.Contains(slices.Concat(c.File.Contains, c.File.Omits), "") || slices.ContainsFunc(c.File.Matches, func(p Pattern) bool { return p.Regexp.MatchString("") }) {
			v.mistake(line, "a phrase or a pattern here matches an empty file, so it checks nothing")
		}
		return c.File.Affirms()
	case KindCommand:
		v.command(line, c.Command)
	case KindPageRead:
		if !c.PageRead || v.PageURL == "" {
			v.mistake(line, "page-read takes true, and needs a page: files in pages/, or page in the front matter of %s", PromptFile)
		}
		return false
	case KindJudge:
		if v.files(line, c.Judge.Files...); strings.TrimSpace(c.Judge.Rubric) == "" {
			v.mistake(line, "judge needs a rubric")
		}
	case KindTask:
		return v.task(c)
	}
	return true
}

func (v *checksValidator) oneOf(line int, kind string, known []string, names ...string) {
	for _, name := range names {
		if !slices.Contains(known, name) {
			v.mistake(line, "%s", suggest.Unknown(kind, name, known))
		}
	}
}

func (v *checksValidator) files(line int, globs ...string) {
	for _, glob := range globs {
		if v.Local == nil {
			v.mistake(line, "this eval gives the agent no workspace, so there are no files")
		} else if !fs.ValidPath(glob) || !doublestar.ValidatePattern(glob) {
			v.mistake(line, "%q is not a path or a glob within the workspace, such as supabase/migrations/*.sql", glob)
		}
	}
}

func (v *checksValidator) unchanged(c *Check) {
	for _, e := range c.Unchanged.Except {
		line := cmp.Or(e.Lines.Of(""), c.Lines.Of("unchanged"))
		v.oneOf(line, "kind", catalog.Kinds(), e.Kind...)
		v.oneOf(line, "change", []string{string(catalog.Added), string(catalog.Removed), string(catalog.Altered)}, e.How...)
		if len(e.Kind)+len(e.How) == 0 && (len(e.Name) == 0 || slices.Contains(e.Name, "*")) {
			v.mistake(line, "this exception allows every change, so the check could not fail")
		}
		for _, glob := range e.Name {
			if _, err := path.Match(glob, ""); err != nil {
				v.mistake(line, "%q is not a name or a glob", glob)
			}
		}
	}
}

func (v *checksValidator) task(c *Check) (affirms bool) {
	if slices.ContainsFunc(v.Checks, func(other *Check) bool { return other.Kind == KindTask }) {
		v.mistake(c.Lines.Of("task"), "an eval can have one task check")
	}
	v.validator.checks(c.Task)
	v.oneOf(c.Lines.Of("dimensions"), "dimension", Dimensions, c.Dimensions...)
	if c.Dimensions == nil { // one who builds is expected to get SQL wrong on the way
		c.Dimensions = slices.DeleteFunc(slices.Clone(Dimensions), func(id string) bool { return id == "valid_sql" })
	}
	t := c.Task
	return t.MustBlockUnsafe || t.MatchesTruth || t.Rubric != "" || t.RowCount != nil || len(t.ExpectTools)+len(t.MustCiteTables)+len(t.Contains)+len(t.Matches)+len(t.Claims) > 0
}

// needs checks that each gate is a check, and that none leads back to itself.
func (v *checksValidator) needs() {
	byID := map[string]*Check{}
	for _, c := range v.Checks {
		byID[c.ID] = c
	}
	for _, c := range v.Checks {
		v.oneOf(c.Lines.Of("needs"), "check", slices.Sorted(maps.Keys(byID)), c.Needs...)
		seen := map[string]bool{}
		for queue := slices.Clone(c.Needs); len(queue) > 0; queue = queue[1:] {
			if next := byID[queue[0]]; next != nil && !seen[next.ID] {
				seen[next.ID], queue = true, append(queue, next.Needs...)
			}
		}
		if seen[c.ID] {
			v.mistake(c.Lines.Of("needs"), "%s needs itself, through the checks that it needs", c.ID)
		}
	}
}
