package migrations

import "path"

const prismaLock = "migration_lock.toml"

// prisma reads the migration.sql of each folder, in the order of the folders' names as text.
// Prisma sends a file as one query, which makes it a transaction.
func (r *reader) prisma(dir string) error {
	files, folders, err := r.list(dir)
	if err != nil {
		return err
	}
	r.skipSQL(files, "each migration is a folder with a migration.sql")
	for _, folder := range folders {
		f, err := r.file(path.Join(folder, "migration.sql"))
		if err != nil {
			return err
		}
		f.Transaction = true
		r.add(named(f, path.Base(folder)))
		others, _, err := r.list(folder)
		if err != nil {
			return err
		}
		r.skipSQL(others, "only a folder's migration.sql is applied")
	}
	return nil
}
