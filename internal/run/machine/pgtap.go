package machine

import (
	"context"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/pgtap"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/world"
)

// Name is the project's folder, as the user named it.
func (a Audit) Name() string {
	if a.Database.Project == nil {
		return "an attached database"
	}
	return a.Database.Project.Name
}

// LastMigration returns the file that stands for the whole project in an annotation, or "" if there is none.
func (a Audit) LastMigration() string {
	if p := a.Database.Project; p != nil && len(p.Migrations) > 0 {
		return p.Migrations[len(p.Migrations)-1].Shown
	}
	return ""
}

// PgTAP returns a pgTAP suite that holds a project to the access that it gives today. found is its audit.
func (m *Machine) PgTAP(ctx context.Context, a Audit, found *audit.Report) (string, error) {
	if a.Database.Project.Plain != nil {
		return "", usage.Errorf("a pgTAP suite is written only for Supabase; pgtrial init writes an eval that holds this project to its access")
	}
	o, err := m.Options(ctx, a.Database, a.Database.Project.Config.MajorVersion)
	if err != nil {
		return "", err
	}
	o.Writable, o.Fresh, o.Progress = true, false, nil
	start := func() (*world.World, error) { return world.Start(ctx, o) }
	return pgtap.Suite(ctx, start, a.Options, a.Rows, found)
}
