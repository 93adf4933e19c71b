package database

import (
	"context"
	"net/http"
	"path"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/supabase/project"
)

const (
	upsertBucket = `insert into storage.buckets (id, name, public, file_size_limit, allowed_mime_types) values ($1, $1, $2, $3, $4)
		on conflict (id) do update set public = $2, file_size_limit = $3, allowed_mime_types = $4`
	upsertFile = `insert into storage.objects (bucket_id, name, version, metadata, user_metadata)
		values ($1, $2, $3, jsonb_build_object('mimetype', $4::text, 'size', $5::int, 'contentLength', $5::int), '{}')
		on conflict (bucket_id, name) do update set version = excluded.version, metadata = excluded.metadata`
)

// textTypes are the types that a file's first bytes do not tell.
var textTypes = map[string]string{
	".css": "text/css", ".csv": "text/csv", ".js": "text/javascript", ".json": "application/json", ".md": "text/markdown",
	".svg": "image/svg+xml",
}

// loadBucket writes the rows of a bucket of the config, and of its files. Storage finds their bytes by their versions.
func loadBucket(ctx context.Context, owner *pgx.Conn, b project.Bucket) error {
	var batch pgx.Batch
	batch.Queue(upsertBucket, b.Name, b.Public, b.SizeLimit, b.MIMETypes)
	for _, f := range b.Files {
		mimeType := textTypes[strings.ToLower(path.Ext(f.Name))]
		if mimeType == "" {
			mimeType = http.DetectContentType([]byte(f.Content[:min(512, len(f.Content))]))
		}
		batch.Queue(upsertFile, b.Name, f.Name, f.Version, mimeType, len(f.Content))
	}
	return owner.SendBatch(ctx, &batch).Close()
}
