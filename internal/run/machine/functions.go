package machine

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"pgtrial/internal/base/environ"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/project"
)

// Functions returns how Edge Functions are run here. It looks for nothing.
func (m *Machine) Functions() *functions.Runtime {
	noting.Lock()
	defer noting.Unlock()
	if m.runtime == nil {
		cache, _ := m.Cache() // without one there are no packages, which each import reports
		m.runtime = &functions.Runtime{
			Deno: m.Env("PGTRIAL_DENO"), Bubblewrap: m.bubblewrap(), NoSandbox: m.flags.Sandbox == "none",
			NodeModules: cmp.Or(m.Env("PGTRIAL_NODE_MODULES"), filepath.Join(cache, "functions", "node_modules")),
		}
	}
	return m.runtime
}

// protectFunctions keeps the secrets of a project's functions out of all that is written, since a function can send one back.
func (m *Machine) protectFunctions(p *project.Project) {
	if p == nil {
		return
	}
	var user environ.User
	for name, value := range p.Edge.Secrets {
		user.Shell = append(user.Shell, environ.Variable{Name: name, Value: value})
	}
	for _, v := range user.Secrets() {
		m.Secrets.AddVariable(v.Name, v.Value)
	}
}

// functions reports on Deno, and on the packages that the project's functions import. p may be nil.
func (tell doctor) functions(r *functions.Runtime, p *project.Project) {
	switch in, err := r.Find(); {
	case err != nil:
		tell.say("missing", "deno", err.Error()+", so Edge Functions are not run, and are unmeasured", functions.GetDeno+".")
	case in.Bubblewrap == "":
		tell.say("note", "deno", fmt.Sprintf("%s in %s. There is no sandbox, so only Deno's permissions confine a function",
			in.Version, in.Deno), "")
	default:
		tell.say("ok", "deno", in.Version+" in "+in.Deno, "")
	}
	all := []project.Function{functions.Usual()}
	if p != nil {
		all = append(all, p.Edge.Functions...)
	}
	missing, unserved := r.Lacks(all)
	if len(missing) > 0 {
		tell.say("missing", "packages", "A function that imports one of these is unmeasured: "+strings.Trim(fmt.Sprint(missing), "[]"),
			"To get them:\n  "+r.InstallCommand(missing))
	} else {
		tell.say("ok", "packages", "those for functions are in "+r.NodeModules, "")
	}
	for _, name := range unserved {
		tell.say("note", "packages", "Nothing stands in for "+name+", so a function that imports it is unmeasured", "")
	}
	for _, f := range all {
		if why := cmp.Or(f.Fault, f.Unread); why != "" {
			tell.say("note", "project", fmt.Sprintf("The function %s cannot be run: %s", f.Slug, why), "")
		}
	}
}
