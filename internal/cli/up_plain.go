package cli

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/plain"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/run/machine"
	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
)

// hostPlain serves only the database, since a project on plain PostgreSQL has no API.
func (c *hosting) hostPlain(ctx context.Context, db machine.Database) error {
	if c.spec.Given["port"] || c.log || c.services != "" {
		return usage.Errorf("--port, --log and --services are for Supabase's API, and %s is on plain PostgreSQL", db.Project.Name)
	}
	const usualPort = 54322
	db.Writable, db.Listen = true, c.listenAt("db-port", usualPort)
	w, err := c.Start(ctx, db)
	if err != nil {
		return err
	}
	defer w.Close()
	values, err := databaseURLs(ctx, w)
	if err != nil {
		return err
	}
	c.noteIfMoved("database", db.Listen.Port, values[0][1])
	if err := c.print(values, map[string]any{}); err != nil {
		return err
	}
	c.Say("Ready. Press Ctrl-C to stop, and to discard the data.")
	select {
	case <-ctx.Done():
		return nil
	case <-w.Lost():
		return errors.New("PostgreSQL stopped unexpectedly")
	}
}

// databaseURLs gives the application's connection string, and then that of the role that ran the migrations.
func databaseURLs(ctx context.Context, w *world.World) ([][2]string, error) {
	app, err := tenancy.Read(ctx, w)
	if err != nil {
		return nil, err
	}
	role, settings := plain.LoginOf(app)
	asApp, errApp := w.Pool(ctx, role)
	asOwner, errOwner := w.Pool(ctx, "postgres")
	if err := errors.Join(errApp, errOwner); err != nil {
		return nil, err
	}
	address := postgres.URL(asApp.Config().ConnConfig)
	if taken := settings["role"]; taken != "" {
		address += "?options=" + strings.ReplaceAll(url.QueryEscape("-c role="+strings.ReplaceAll(taken, " ", `\ `)), "+", "%20")
	}
	return [][2]string{{"DATABASE_URL", address}, {"DB_URL", postgres.URL(asOwner.Config().ConnConfig)}}, nil
}
