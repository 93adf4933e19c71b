package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/diff"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/base/value"
	"pgtrial/internal/eval"
	"pgtrial/internal/plain"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/platform"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// DiffFlags say what to compare. Base and Head are each a folder or a git revision, and an empty Head is the working tree.
type DiffFlags struct {
	Flags
	Base, Head string
	Rows       string // a file of SQL
}

// Diff says what differs between two versions of the project.
func (m *Machine) Diff(ctx context.Context, flags DiffFlags) (*diff.Report, error) {
	if flags.Attach {
		return nil, usage.Errorf("diff applies migrations to a copy of the project, so it cannot go with --attach")
	}
	o := diff.Options{
		BaseName: flags.Base, HeadName: cmp.Or(flags.Head, "the working tree"), Timeout: time.Duration(m.Config.Limits.LoadTimeout),
		Audit:    audit.Options{Intended: m.Config.Access.Intended, SignUp: m.Config.Access.SignUp, Progress: m.Progress.Search},
		Accepted: m.Config.Access.Accepted,
	}
	grants, err := m.Grants(flags.Flags)
	if err != nil {
		return nil, err
	}
	var notes []string
	if o.Base, o.Head, notes, err = m.readVersions(ctx, flags); err != nil {
		return nil, usage.Mark(err)
	}
	o.Resettings = resettings(ctx, flags.Base, len(o.Base.Migrations) == 0)
	rows, err := m.ReadRows(flags.Rows)
	if err != nil {
		return nil, err
	}
	described := false
	o.Rows, o.Start = rows, func(ctx context.Context, p *project.Project) (*world.World, error) {
		options, err := m.Options(ctx, Database{Project: p, Grants: grants, Writable: true}, o.Head.Config.MajorVersion)
		if err != nil {
			return nil, err
		}
		w, err := world.Start(ctx, options)
		if err == nil && !described {
			described = true
			m.Say("Comparing %s with %s, on PostgreSQL %s", o.BaseName, o.HeadName, w.Info.Postgres)
		}
		return w, err
	}
	found, err := diff.Run(ctx, o)
	if m.Progress.Clear(); err != nil {
		return nil, err
	}
	found.Notes = append(found.Notes, notes...)
	m.Note(found.Notes...)
	return found, nil
}

var deciding = regexp.MustCompile(`(?m)^["']?(project|grants|token_hook)["']?\s*:[ \t]*([^#\n]*)`)

// resettings returns the keys that decide what is compared, if the revision base has other values for them than the working tree.
// A change could otherwise hide behind its own settings. Another project matters only if base then seems empty, and had one.
func resettings(ctx context.Context, base string, empty bool) (keys []string) {
	v, err := findSource(ctx, base, ".", false)
	if _, isRevision := v.fsys.(*revision); err != nil || !isRevision {
		return nil
	}
	read := func(fsys fs.FS, dir string) map[string]string {
		text, _ := fs.ReadFile(fsys, path.Join(dir, eval.ConfigFile)) // without the file, nothing is set
		values := map[string]string{}
		for _, m := range deciding.FindAllStringSubmatch(string(text), -1) {
			values[m[1]] = strings.Trim(m[2], "\"' \t\r")
		}
		if config, err := eval.ParseConfig(strings.TrimPrefix(string(text), "\ufeff")); err == nil && config.Plain != nil {
			values["plain"] = value.Text(config.Plain)
		}
		return values
	}
	was, now := read(v.fsys, v.dir), read(os.DirFS("."), ".")
	v.dir = path.Join(v.dir, was["project"])
	for _, key := range []string{"project", "grants", "token_hook", "plain"} {
		if was[key] != now[key] && v.exists() && (key != "project" || empty) {
			keys = append(keys, key)
		}
	}
	return keys
}

// source is where one side's project is, or would be.
type source struct {
	fsys       fs.FS
	dir, shown string // of the folder that holds the supabase folder, or of that itself
}

// exists reports whether there is a project of either kind.
func (v source) exists() bool {
	if v.hasSupabase() {
		return true
	}
	_, _, err := plain.Read(v.fsys, v.dir, v.shown, tenancy.Stated{})
	return !errors.Is(err, platform.ErrNone) && !errors.Is(err, fs.ErrNotExist)
}

// readLike reads the project as one of the same kind as head. It returns nil if there is none.
func (v source) readLike(head *project.Project) (*project.Project, error) {
	switch {
	case head.Root == "" && v.hasSupabase():
		return project.Find(v.fsys, v.dir, v.shown)
	case head.Root == "" || !v.exists():
		return nil, nil
	}
	p, err := platform.Find(v.fsys, v.dir, v.shown, head.Plain)
	if err == nil && p.Plain != nil && head.Plain == nil {
		err = errors.New("it is for plain PostgreSQL and HEAD is for Supabase, so they cannot be compared; run pgtrial access on HEAD")
	}
	return p, err
}

func (v source) hasSupabase() bool {
	return project.Sign(v.fsys, path.Join(v.dir, "supabase")) != "" || project.Sign(v.fsys, v.dir) != ""
}

func (m *Machine) readVersions(ctx context.Context, flags DiffFlags) (base, head *project.Project, notes []string, err error) {
	dir := m.ProjectDir(flags.Flags).Value
	if strings.HasPrefix(dir, eval.BuiltInPrefix) {
		return nil, nil, nil, fmt.Errorf("%s has only one version; --project names a folder of your own", dir)
	}
	if dir == "" && flags.Head == "" {
		if dir, err = m.projectHere(); err != nil {
			return nil, nil, nil, fmt.Errorf("HEAD (the working tree): %w", err)
		}
	}
	dir = cmp.Or(dir, ".")
	now, err := folderSource(dir)
	if flags.Head != "" {
		now, err = findSource(ctx, flags.Head, dir, false)
	}
	if err == nil {
		head, err = platform.Find(now.fsys, now.dir, now.shown, m.Config.Plain)
	}
	if err != nil {
		return nil, nil, nil, fmt.Errorf("HEAD (%s): %w", cmp.Or(flags.Head, "the working tree"), err)
	}
	was, err := findSource(ctx, flags.Base, dir, true)
	if err == nil {
		base, err = was.readLike(head)
	}
	if err == nil && base == nil {
		base, notes = &project.Project{Name: was.shown, Config: head.Config, Plain: head.Plain}, []string{"BASE has no project, so it counts as empty."}
		base.Config.Buckets, base.Config.Secrets = nil, nil
	}
	if err != nil {
		return nil, nil, nil, fmt.Errorf("BASE (%s): %w", flags.Base, err)
	}
	if len(base.Migrations)+len(head.Migrations) == 0 && head.Misnamed {
		return nil, nil, nil, head.Explain(errors.New("neither side has a migration that the Supabase CLI would apply, so there is nothing to compare"))
	}
	for _, note := range head.Notes {
		if !slices.Contains(base.Notes, note) { // a new file may have been skipped
			notes = append(notes, note)
		}
	}
	if head.Root == "" && was.hasSupabase() && sameSQL(base.Migrations, head.Migrations) && !head.Declarative() {
		a, errA := project.FindSchemas(was.fsys, was.dir, was.shown)
		b, errB := project.FindSchemas(now.fsys, now.dir, now.shown)
		if errA == nil && errB == nil && a.Declarative() && b.Declarative() && !sameSQL(a.Migrations, b.Migrations) {
			base, head = a, b
			notes = append(notes, "Only the declarative schemas differ, so a migration is still to be generated.")
		}
	}
	m.Config.ApplyTokenHook(base)
	m.Config.ApplyTokenHook(head)
	return base, head, notes, nil
}

func sameSQL(a, b []sqltext.File) bool {
	return slices.EqualFunc(a, b, func(f, g sqltext.File) bool {
		f.Shown = g.Shown
		return reflect.DeepEqual(f, g)
	})
}

func folderSource(dir string) (source, error) {
	abs, err := filepath.Abs(dir)
	if _, statErr := os.Stat(dir); statErr != nil {
		err = fmt.Errorf("there is no folder %s", dir)
	}
	return source{os.DirFS("/"), path.Join(".", abs), dir}, err
}

// findSource finds the project in a folder or a revision. dir is its place in the working tree.
func findSource(ctx context.Context, name, dir string, isBase bool) (source, error) {
	inFolder, folderErr := folderSource(name)
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		folderErr = fmt.Errorf("%s is a file; name the folder that holds the supabase folder", name)
	} else if within, err := folderSource(filepath.Join(name, dir)); err == nil && filepath.IsLocal(dir) && within.exists() {
		inFolder = within // another checkout of the repository
	}
	// The project's folder may be gone from the working tree.
	abs, err := filepath.Abs(dir)
	if err != nil {
		return source{}, err
	}
	near := abs
	for _, err := os.Stat(near); err != nil && near != filepath.Dir(near); _, err = os.Stat(near) {
		near = filepath.Dir(near)
	}
	top, gitErr := gitLine(ctx, near, "rev-parse", "--show-toplevel")
	commit := ""
	if gitErr == nil {
		commit, _ = gitLine(ctx, near, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}") // empty if it is none
	}
	switch {
	case commit != "" && folderErr == nil && inFolder.exists():
		return source{}, fmt.Errorf("it is both a folder and a revision; write ./%s for the folder, or %[1]s^0 for the revision", name)
	case commit == "" && folderErr == nil:
		return inFolder, inFolder.checkNotBelow()
	case commit == "":
		return source{}, unknownSource(ctx, near, name, folderErr, gitErr)
	}
	prefix, err := gitLine(ctx, near, "rev-parse", "--show-prefix")
	if err != nil {
		return source{}, err
	}
	files, err := openRevision(ctx, top, commit)
	if err != nil {
		return source{}, err
	}
	v := source{files, path.Join(".", prefix, strings.TrimPrefix(abs, near)), dir}
	for _, module := range files.submodules {
		if strings.HasPrefix(path.Join(v.dir, "supabase", "migrations")+"/", module+"/") {
			return v, fmt.Errorf("%s is a submodule, whose files are not in the commit; check it out, and name that folder", module)
		}
	}
	if isBase {
		v.shown = name + ":" + v.dir
	}
	if !isBase || v.exists() {
		return v, nil
	}
	// To take a project that has moved for a new one would hide all that is gained on its tables.
	var moved []string
	for file := range files.files {
		if folder, _, ok := strings.Cut("/"+file, "/supabase/migrations/"); ok && !slices.Contains(moved, folder) {
			if _, err := os.Stat(filepath.Join(top, folder, "supabase", "migrations")); err != nil {
				moved = append(moved, folder)
			}
		}
	}
	if len(moved) == 1 {
		v.dir = path.Join(".", moved[0])
		v.shown = name + ":" + v.dir
	}
	return v, nil
}

// checkNotBelow refuses a folder that has no project of its own, and one further down.
func (v source) checkNotBelow() error {
	for _, pattern := range []string{"*/supabase", "*/*/supabase"} {
		if found, _ := filepath.Glob(filepath.Join(v.shown, pattern)); !v.exists() && found != nil {
			return fmt.Errorf("there is no supabase folder in %s; try %s", v.shown, filepath.Dir(found[0]))
		}
	}
	return nil
}

func unknownSource(ctx context.Context, dir, name string, folderErr, gitErr error) error {
	if _, err := os.Stat(name); err == nil {
		return folderErr
	}
	switch shallow, _ := gitLine(ctx, dir, "rev-parse", "--is-shallow-repository"); {
	case gitErr != nil:
		return fmt.Errorf("%w, and it cannot be a revision: %w", folderErr, gitErr)
	case strings.Contains(name, "..") && !strings.Contains(name, "../"):
		return errors.New("that is a range; give BASE and HEAD apart, as in pgtrial diff $(git merge-base main HEAD) HEAD")
	case shallow == "true":
		return errors.New("there is no such folder, and this shallow clone has no such revision; " +
			"fetch it with git fetch --depth=1 origin REVISION and name FETCH_HEAD, or get all with git fetch --unshallow")
	}
	if _, err := git(ctx, dir, "rev-parse", "--verify", "--quiet", "--end-of-options", "origin/"+name+"^{commit}"); err == nil {
		return fmt.Errorf("there is no such folder or revision; try origin/%s", name)
	}
	return errors.New("there is no such folder or revision; git branch --all lists the branches, and git fetch gets new ones")
}
