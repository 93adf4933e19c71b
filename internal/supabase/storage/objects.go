package storage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"
)

// object is a row of storage.objects, as clients get it.
type object struct {
	Name         string          `json:"name"`
	Bucket       string          `json:"bucket_id"`
	Owner        string          `json:"owner"`
	OwnerID      string          `json:"owner_id"`
	Version      string          `json:"version"`
	ID           string          `json:"id"`
	Updated      *moment         `json:"updated_at"`
	Created      *moment         `json:"created_at"`
	Accessed     *moment         `json:"last_accessed_at"`
	Metadata     json.RawMessage `json:"metadata"`
	UserMetadata json.RawMessage `json:"user_metadata"`
}

// moment is a time that is written as JavaScript does.
type moment struct{ time.Time }

func (m moment) MarshalJSON() ([]byte, error) {
	return json.Marshal(m.UTC().Format("2006-01-02T15:04:05.000Z"))
}

// facts returns what Storage noted of a file's bytes. It is empty if SQL wrote something else there.
func (o object) facts() (facts map[string]any) {
	if json.Unmarshal(o.Metadata, &facts) != nil || facts == nil {
		return map[string]any{}
	}
	return facts
}

func (o object) fact(name, fallback string) string {
	text, _ := o.facts()[name].(string)
	return cmp.Or(text, fallback)
}

// ownerColumns returns the values of owner and owner_id. Both are nil without a user, and the first unless the id is a UUID.
func ownerColumns(id string) (owner, ownerID any) {
	if id != "" {
		ownerID = id
	}
	if len(id) == len(uuid.Nil.String()) && uuid.Validate(id) == nil {
		owner = id
	}
	return owner, ownerID
}

func (c *call) findObject(r rights, bucket, name string) (object, error) {
	return one[object](c, r, errNoObject, "select to_json(o) from storage.objects o where bucket_id = $1 and name = $2", bucket, name)
}

// readable finds the file of the path, for a download. No policy guards that in a public bucket.
func (c *call) readable() (object, error) {
	if err := cmp.Or(checkBucketName(c.bucket), checkName(c.name)); err != nil {
		return object{}, err
	}
	switch b, err := c.findBucket(asService, c.bucket); {
	case err != nil:
		return object{}, err
	case b.Public:
		return c.findObject(asService, c.bucket, c.name)
	case c.caller.token == "":
		return object{}, errNoBucket
	}
	return c.findObject(asCaller, c.bucket, c.name)
}

func (c *call) download() (any, error) {
	o, err := c.readable()
	return c.sender(o, "Cache-Control", o.fact("cacheControl", "no-cache")), err
}

// sender returns the reply that is a file, with one more header.
func (c *call) sender(o object, name, value string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, header, mimeType := c.content(o), w.Header(), o.fact("mimetype", anyType)
		if strings.Contains(mimeType, "text/html") { // or a browser would run it
			mimeType = "text/plain"
		}
		header.Set(name, value)
		header.Set("Content-Type", mimeType)
		header.Set("Etag", o.fact("eTag", etag(content)))
		header.Set("X-Robots-Tag", o.fact("xRobotsTag", "none"))
		if query := r.URL.Query(); query.Get("download") != "" {
			saveAs := strings.ReplaceAll(url.QueryEscape(query.Get("download")), "+", "%20")
			header.Set("Content-Disposition", "attachment; filename="+saveAs+"; filename*=UTF-8''"+saveAs)
		} else if query.Has("download") {
			header.Set("Content-Disposition", "attachment;")
		}
		http.ServeContent(w, r, "", cmp.Or(o.Updated, &moment{}).Time, bytes.NewReader(content))
	})
}

func (c *call) info() (any, error) {
	o, err := c.readable()
	facts := o.facts()
	return map[string]any{
		"id": o.ID, "name": o.Name, "version": o.Version, "bucket_id": o.Bucket, "size": facts["size"], "content_type": facts["mimetype"],
		"cache_control": facts["cacheControl"], "etag": facts["eTag"], "metadata": o.UserMetadata,
		"last_modified": o.Updated, "created_at": o.Created,
	}, err
}

// transfer is the body of a move or a copy.
type transfer struct {
	Bucket       string         `json:"bucketId"`
	Name         string         `json:"sourceKey"`
	ToBucket     string         `json:"destinationBucket"`
	ToName       string         `json:"destinationKey"`
	CopyMetadata *bool          `json:"copyMetadata"`
	Metadata     map[string]any `json:"metadata"`
}

func (c *call) readTransfer() (t transfer, err error) {
	_, err = c.read(&t, "bucketId", "sourceKey", "destinationKey")
	t.ToBucket = cmp.Or(t.ToBucket, t.Bucket)
	return t, cmp.Or(err, checkBucketName(t.Bucket), checkName(t.ToName))
}

// move needs the policies for select and update, even to another bucket. Neither bucket's limits apply.
// Whoever moves a file becomes its owner.
func (c *call) move() (any, error) {
	t, err := c.readTransfer()
	if err != nil {
		return nil, err
	}
	owner, ownerID := ownerColumns(c.caller.ID)
	var file object
	update := func(r rights, version string) error {
		_, err := one[object](c, r, errNoObject, `
			update storage.objects o set bucket_id = $3, name = $4, version = $5, owner = coalesce($6, owner),
				owner_id = coalesce($7, owner_id), updated_at = now()
			where bucket_id = $1 and name = $2 returning to_json(o)`, t.Bucket, t.Name, t.ToBucket, t.ToName, version, owner, ownerID)
		return err
	}
	err = c.permitted(asCaller, func() (err error) {
		if file, err = c.findObject(asCaller, t.Bucket, t.Name); err != nil {
			return err
		}
		return update(asCaller, uuid.NewString())
	})
	if c.tx.dryRun = t.Bucket == t.ToBucket && t.Name == t.ToName; err == nil && !c.tx.dryRun {
		if file.Version, err = c.files.put(c.content(file)); err == nil {
			err = update(asService, file.Version)
		}
	}
	return message("Successfully moved"), err
}

// copy needs the policy for select, even in a public bucket, and then those of an upload. Neither bucket's limits apply.
func (c *call) copy() (any, error) {
	t, err := c.readTransfer()
	if err != nil {
		return nil, err
	}
	source, err := c.findObject(asCaller, t.Bucket, t.Name)
	if err != nil {
		return nil, err
	}
	facts := source.facts()
	u := newFile{
		bucket: t.ToBucket, name: t.ToName, owner: c.caller.ID, upsert: c.upserts(), userMetadata: source.UserMetadata,
		content: c.content(source),
	}
	if t.CopyMetadata != nil && !*t.CopyMetadata {
		maps.DeleteFunc(t.Metadata, func(name string, _ any) bool { return name != "cacheControl" && name != "mimetype" })
		maps.Copy(facts, t.Metadata)
		u.userMetadata = c.userMetadata()
	}
	if err := c.mayUpload(asCaller, u, facts); err != nil {
		return nil, err
	}
	facts["eTag"], facts["lastModified"] = etag(u.content), moment{time.Now()}
	made, err := c.store(u, facts)
	return struct {
		OldID string `json:"Id"`
		Key   string
		object
	}{made.ID, t.ToBucket + "/" + t.ToName, made}, err
}

const deleteSQL = `delete from storage.objects o where bucket_id = $1 and name = any (array(select json_array_elements_text($2)))
	returning to_json(o)`

func (c *call) delete() (any, error) {
	err := checkBucketName(c.bucket)
	if err == nil {
		_, err = c.findObject(asService, c.bucket, c.name)
	}
	if err == nil {
		_, err = one[object](c, asCaller, denied("Access denied"), deleteSQL, c.bucket, []string{c.name})
	}
	return message("Successfully deleted"), err
}

// deleteMany answers with the files that it deleted. It passes over the others in silence.
func (c *call) deleteMany() (any, error) {
	var body struct {
		Names []string `json:"prefixes"` // whole names, despite the key
	}
	_, err := c.read(&body, "prefixes")
	if err = cmp.Or(err, checkBucketName(c.bucket)); err != nil {
		return nil, err
	} else if len(body.Names) == 0 {
		return nil, malformed("body/prefixes must NOT have fewer than 1 items")
	}
	deleted, _, err := query[object](c, asCaller, deleteSQL, c.bucket, body.Names)
	return deleted, err
}
