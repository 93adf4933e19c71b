package storage

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"
)

const anyType = "application/octet-stream"

// Placeholder ends the name of a file that must be empty. The dashboard makes a folder by uploading one.
const Placeholder = ".emptyFolderPlaceholder"

// newFile is a file that is to be stored.
type newFile struct {
	bucket, name string
	owner        string // empty for none
	upsert       bool
	userMetadata json.RawMessage

	content                []byte
	mimeType, cacheControl string
}

func (c *call) upserts() bool { return c.request.Header.Get("X-Upsert") == "true" }

// userMetadata returns that of the request's header, or nil if it has none that can be read.
func (c *call) userMetadata() json.RawMessage {
	text, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(c.request.Header.Get("X-Metadata"), "="))
	return validJSON(text)
}

func validJSON(text []byte) json.RawMessage {
	if !json.Valid(text) {
		return nil
	}
	return text
}

func (c *call) upload() (any, error) {
	made, err := c.receive(asCaller, c.caller.ID, c.upserts() || c.method == http.MethodPut)
	return map[string]string{"Id": made.ID, "Key": c.bucket + "/" + c.name}, err
}

// receive stores the request's body as the file of its path, if the bucket's limits and the policies for r allow it.
func (c *call) receive(r rights, owner string, upsert bool) (object, error) {
	u := newFile{bucket: c.bucket, name: c.name, owner: owner, upsert: upsert}
	limit := c.Config.Storage.Limit()
	if err := cmp.Or(checkBucketName(c.bucket), c.readFile(&u, min(limit, capacity)+1)); err != nil {
		return object{}, err
	}
	b, err := c.findBucket(asService, c.bucket)
	if err != nil {
		return object{}, err
	}
	placeholder := strings.HasSuffix(u.name, Placeholder)
	if placeholder {
		limit = 0
	} else if b.SizeLimit != nil {
		limit = min(limit, *b.SizeLimit)
	}
	switch size := len(u.content); {
	case !placeholder && !Allows(b.MIMETypes, u.mimeType):
		return object{}, badType(u.mimeType)
	case int64(size) > limit:
		return object{}, errTooLarge
	case size > capacity:
		return object{}, errFull
	}
	if err := checkName(u.name); err != nil {
		return object{}, err
	}
	if err := c.mayUpload(r, u, c.declared(u.mimeType)); err != nil {
		return object{}, err
	}
	facts := map[string]any{
		"eTag": etag(u.content), "size": len(u.content), "contentLength": len(u.content), "mimetype": u.mimeType,
		"cacheControl": u.cacheControl, "lastModified": moment{time.Now()}, "httpStatusCode": http.StatusOK,
	}
	if tag := c.request.Header.Get("X-Robots-Tag"); tag != "" {
		facts["xRobotsTag"] = tag
	}
	if u.userMetadata == nil {
		u.userMetadata = json.RawMessage("{}")
	}
	return c.store(u, facts)
}

// Allows reports whether a bucket with these allowed_mime_types takes a type. As on Supabase, */* is no wildcard.
func Allows(allowed []string, mimeType string) bool {
	kind, _, _ := strings.Cut(mimeType, "/")
	return len(allowed) == 0 || strings.Contains(mimeType, "/") && (slices.Contains(allowed, mimeType) || slices.Contains(allowed, kind+"/*"))
}

// declared is all the metadata that a policy sees of an upload. It has no size: Storage asks before the bytes have come.
func (c *call) declared(mimeType string) map[string]any {
	facts := map[string]any{}
	if mimeType != "" {
		facts["mimetype"] = mimeType
	}
	if c.request.ContentLength >= 0 {
		facts["contentLength"] = c.request.ContentLength
	}
	return facts
}

// readFile reads up to most bytes of a raw body, or of the first file in a form.
func (c *call) readFile(u *newFile, most int64) (err error) {
	header, body := c.request.Header, io.Reader(c.request.Body)
	u.mimeType, u.cacheControl = cmp.Or(header.Get("Content-Type"), anyType), cmp.Or(header.Get("Cache-Control"), "no-cache")
	if u.userMetadata = c.userMetadata(); strings.HasPrefix(u.mimeType, "multipart/form-data") {
		if body, err = c.readForm(u); err != nil {
			return errNoContent
		}
	}
	if u.content, err = io.ReadAll(io.LimitReader(body, most)); err != nil {
		return errNoContent
	}
	return nil
}

// readForm reads the fields that come before a form's file, and returns the file.
func (c *call) readForm(u *newFile) (io.Reader, error) {
	const mostFields, largestField = 10, 1 << 20
	form, err := c.request.MultipartReader()
	if err != nil {
		return nil, err
	}
	fields := map[string]string{}
	for range mostFields + 1 {
		part, err := form.NextPart()
		if err != nil {
			return nil, err
		}
		mimeType, _, _ := mime.ParseMediaType(part.Header.Get("Content-Type")) // it is empty if there is none
		if strings.Contains(part.Header.Get("Content-Disposition"), "filename") || mimeType == anyType {
			u.mimeType, u.cacheControl = cmp.Or(fields["contentType"], mimeType, "text/plain"), "no-cache"
			if seconds := fields["cacheControl"]; seconds != "" {
				u.cacheControl = "max-age=" + seconds
			}
			u.userMetadata = validJSON([]byte(cmp.Or(fields["metadata"], fields["userMetadata"])))
			return part, nil
		}
		text, err := io.ReadAll(io.LimitReader(part, largestField))
		if err != nil {
			return nil, err
		}
		fields[part.FormName()] = string(text)
	}
	return nil, errNoContent
}

const (
	// insertSQL returns nothing, so an upload needs no policy for select.
	insertSQL = `insert into storage.objects as o (bucket_id, name, version, owner, owner_id, metadata, user_metadata)
		values ($1, $2, $3, $4, $5, $6, $7)`
	upsertSQL = insertSQL + `
		on conflict (bucket_id, name) do update set version = excluded.version, metadata = excluded.metadata, updated_at = now(),
			user_metadata = coalesce(excluded.user_metadata, o.user_metadata), owner = coalesce(excluded.owner, o.owner),
			owner_id = coalesce(excluded.owner_id, o.owner_id)
		returning to_json(o)`
)

func (c *call) write(r rights, sql string, u newFile, version string, facts map[string]any) (o object, err error) {
	owner, ownerID := ownerColumns(u.owner)
	rows, _, err := query[object](c, r, sql, u.bucket, u.name, version, owner, ownerID, facts, u.userMetadata)
	if len(rows) > 0 {
		o = rows[0]
	}
	return o, err
}

// mayUpload asks the policies. An upload needs the one for insert. An upsert also needs the one for select, and the one for
// update if the file is there already.
func (c *call) mayUpload(r rights, u newFile, facts map[string]any) error {
	sql := insertSQL
	if u.upsert {
		sql = upsertSQL
	}
	return duplicateAs("KeyAlreadyExists", c.permitted(r, func() error {
		_, err := c.write(r, sql, u, "1", facts)
		return err
	}))
}

func (c *call) store(u newFile, facts map[string]any) (object, error) {
	version, err := c.files.put(u.content)
	if err != nil {
		return object{}, err
	}
	return c.write(asService, upsertSQL, u, version, facts)
}
