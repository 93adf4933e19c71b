package environ

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAProgramWithTheServiceKeyGetsItUnderItsOwnNames(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		".env.example": "SUPABASE_KEY=\nPG_DSN=\n",
		".env.local":   "SUPABASE_KEY=sb_secret_real\nSTORE=postgresql+asyncpg://u:p@db.real.test/postgres\nDB_PASSWORD=real\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r := NewRedirect(User{Files: Read(FilesIn(dir))})
	for trial, want := range map[Trial][]string{
		{AnonKey: "anon"}: {"SUPABASE_KEY=anon", "STORE=", "PG_DSN=", "DATABASE_URL="},
		{AnonKey: "anon", ServiceKey: "service", DBURL: "postgresql://trial"}: {
			"SUPABASE_KEY=service", "STORE=postgresql+asyncpg://trial", "PG_DSN=postgresql://trial", "DATABASE_URL=postgresql://trial",
			"DB_PASSWORD=",
		},
	} {
		for _, pair := range want {
			if got := r.Environment(trial); !slices.Contains(got, pair) {
				t.Errorf("want %s in %q", pair, got)
			}
		}
	}
}
