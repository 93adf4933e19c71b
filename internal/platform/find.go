package platform

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"pgtrial/internal/plain"
	"pgtrial/internal/plain/migrations"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/sqltext"
)

// Open is Find on this computer's files.
func Open(dir string, stated *tenancy.Stated) (*project.Project, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// Rooted at "/", because a project's settings may name files above its folder.
	return Find(os.DirFS("/"), path.Join(".", abs), dir, stated)
}

// ErrNone is matched by Find's error for a folder that holds no project of either kind.
var ErrNone = migrations.ErrNone

// Find reads the project in dir, a folder or one file of fsys, which messages call name. It is on plain PostgreSQL if
// stated is not nil. Otherwise a supabase folder decides, and without one the SQL does.
func Find(fsys fs.FS, dir, name string, stated *tenancy.Stated) (*project.Project, error) {
	if stated != nil {
		p, _, err := plain.Read(fsys, dir, name, *stated)
		return unlessFailed(p, err)
	}
	if _, err := fs.Stat(fsys, dir); err != nil || isSupabaseFolder(fsys, dir) || project.Sign(fsys, path.Join(dir, "supabase")) != "" {
		return project.Find(fsys, dir, name)
	}
	p, tool, err := plain.Read(fsys, dir, name, tenancy.Stated{})
	sql := code(p.Migrations)
	onSupabase := usesSupabase.MatchString(sql) && (!makesAuth.MatchString(sql) || dumpsSupabase.MatchString(sql))
	if unapplied, ok := errors.AsType[*migrations.UnappliedError](err); ok && !onSupabase {
		return nil, err
	} else if ok { // the settings that would settle it are not for Supabase
		p.Notes, err = append(p.Notes, "Policies outside the migrations were not loaded: "+strings.Join(unapplied.Files, ", ")+"."), nil
	}
	if project.Sign(fsys, dir) != "" { // it is laid out as a supabase folder is, under another name
		theirs, theirErr := project.Find(fsys, dir, name)
		loaded := theirErr != nil || len(theirs.Migrations) > 0
		unmarked := tool == migrations.Folder && !looksPlain.MatchString(sql) && (theirErr != nil || len(theirs.Migrations) == len(p.Migrations))
		if errors.Is(err, ErrNone) || loaded && (err != nil || onSupabase && tool == migrations.Folder || unmarked) {
			return theirs, theirErr
		}
	}
	switch {
	case errors.Is(err, ErrNone):
		_, theirErr := project.Find(fsys, dir, name)
		return nil, fmt.Errorf("%w\nand no plain PostgreSQL project: %w", theirErr, err)
	case err == nil && onSupabase:
		return asSupabase(p)
	}
	return unlessFailed(p, err)
}

func unlessFailed(p *project.Project, err error) (*project.Project, error) {
	if err != nil {
		return nil, err
	}
	return p, nil
}

func isSupabaseFolder(fsys fs.FS, dir string) bool {
	config, _ := fs.ReadFile(fsys, path.Join(dir, "config.toml")) // other programs have a file of that name
	return strings.EqualFold(path.Base(dir), "supabase") || supabaseConfig.Match(config)
}

var (
	supabaseConfig = regexp.MustCompile(`(?m)^\W*project_id\b|^\s*\[(?:api|auth|db\.\w+|storage)\b|\bmajor_version\b`)
	usesSupabase   = regexp.MustCompile(`(?i)\bauth"?\."?(?:users\b|(?:uid|jwt|role)"?\s*\()|\bstorage"?\."?(?:objects|buckets)\b|` +
		`\bto\s+(?:"?\w+"?\s*,\s*)*"?(?:authenticated|service_role)\b`)
	makesAuth     = regexp.MustCompile(`(?i)\bcreate\s+(?:schema|role)\s+(?:if\s+not\s+exists\s+)?"?(?:auth|authenticated)\b`)
	dumpsSupabase = regexp.MustCompile(`\bsupabase_(?:auth_|storage_)?admin\b`)
	looksPlain    = regexp.MustCompile(`(?i)\bcurrent_setting\s*\(\s*'\w+\.|\bcreate\s+(?:role|user)\b|\bcurrent_user\b`)
)

func code(files []sqltext.File) string {
	var all strings.Builder
	for _, f := range files {
		all.WriteString(sqltext.WithoutComments(f.Text) + "\n")
	}
	return all.String()
}

// asSupabase takes the migrations of another tool, or a dump, for those of a Supabase project with the usual settings.
func asSupabase(from *project.Project) (*project.Project, error) {
	p, err := project.Read(fstest.MapFS{}, "supabase", from.Name)
	if err != nil {
		return nil, err
	}
	p.Root, p.Migrations = from.Root, from.Migrations
	p.Notes = append(slices.Clip(from.Notes), "The SQL uses Supabase's schemas or roles, so it is loaded as a Supabase project. "+
		"To load it as plain PostgreSQL, put plain: {} in pgtrial.yaml.")
	return p, nil
}
