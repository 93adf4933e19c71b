package storage

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// bucket is a row of storage.buckets, as clients get it.
type bucket struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"`
	Owner     string   `json:"owner"`
	Public    bool     `json:"public"`
	Type      string   `json:"type,omitempty"`
	SizeLimit *int64   `json:"file_size_limit"`
	MIMETypes []string `json:"allowed_mime_types"`
	Created   *moment  `json:"created_at"`
	Updated   *moment  `json:"updated_at"`
}

func (c *call) findBucket(r rights, id string) (bucket, error) {
	return one[bucket](c, r, errNoBucket, "select to_json(b) from storage.buckets b where id = $1", id)
}

func (c *call) getBucket() (any, error) {
	b, err := c.findBucket(asCaller, c.bucket)
	b.Type = ""
	return b, err
}

func (c *call) listBuckets() (any, error) {
	q := c.request.URL.Query()
	column, order := q.Get("sortColumn"), q.Get("sortOrder")
	limit, limitErr := whole("querystring/limit", json.Number(q.Get("limit")), 1, 1<<31)
	offset, offsetErr := whole("querystring/offset", json.Number(q.Get("offset")), 0, 0)
	if err := cmp.Or(limitErr, offsetErr, among("querystring/sortColumn", column, "id", "name", "created_at", "updated_at"),
		among("querystring/sortOrder", order, "asc", "desc")); err != nil {
		return nil, err
	}
	sql := "select to_json(b) from storage.buckets b where strpos(lower(name), lower($1)) > 0"
	if column != "" {
		sql += " order by " + column + " " + order
	}
	buckets, _, err := query[bucket](c, asCaller, sql+" limit $2 offset $3", q.Get("search"), limit, offset)
	return buckets, err
}

// bucketSettings is the body of a request that makes or changes a bucket. It is sent on to SQL as a row.
type bucketSettings struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"`
	Public    bool     `json:"public"`
	Type      string   `json:"type,omitempty"`
	SizeLimit any      `json:"file_size_limit"`
	MIMETypes []string `json:"allowed_mime_types"`
}

var (
	sizeWithUnit = regexp.MustCompile(`(?i)^([0-9]+(?:\.[0-9]+)?)([gmk]?)b$`)
	mimePattern  = regexp.MustCompile(`^[a-zA-Z0-9+.-]+/[a-zA-Z0-9+.-]+(;\s*charset=[a-zA-Z0-9-]+)?$|\*$`)
)

// check also turns the size limit into bytes, and drops empty types.
func (b *bucketSettings) check(projectLimit int64) error {
	b.MIMETypes = slices.DeleteFunc(b.MIMETypes, func(mimeType string) bool { return mimeType == "" })
	for _, mimeType := range b.MIMETypes {
		if len(mimeType) > 1000 || !mimePattern.MatchString(mimeType) {
			return badType(mimeType)
		}
	}
	if b.SizeLimit == nil {
		return nil
	}
	size, isNumber := b.SizeLimit.(float64)
	text, _ := b.SizeLimit.(string)
	if match := sizeWithUnit.FindStringSubmatch(strings.ToLower(text)); match != nil {
		size, _ = strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
		size *= map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9}[match[2]]
	} else if digits, err := strconv.ParseUint(text, 10, 63); err == nil {
		size = float64(digits)
	} else if !isNumber || size < 0 {
		return refuse(http.StatusBadRequest, invalidRequest, "", "Invalid file size format, hint: use 20GB / 20MB / 30KB / 3B")
	}
	if b.SizeLimit = int64(size); size > float64(projectLimit) {
		return errTooLarge
	}
	return nil
}

func (c *call) createBucket() (any, error) {
	var b bucketSettings
	if _, err := c.read(&b, "name"); err != nil {
		return nil, err
	}
	if b.Type == "ANALYTICS" {
		return nil, notServed(leftOut["iceberg"])
	}
	if b.ID = cmp.Or(b.ID, b.Name); strings.TrimSpace(b.Name) != b.Name {
		return nil, errBucketName
	}
	if err := cmp.Or(among("body/type", b.Type, "STANDARD"), checkBucketName(b.Name), b.check(c.Config.Storage.Limit())); err != nil {
		return nil, err
	}
	owner, ownerID := ownerColumns(c.caller.ID)
	_, err := one[any](c, asCaller, errNoBucket, `
		insert into storage.buckets (id, name, public, file_size_limit, allowed_mime_types, owner, owner_id)
		select id, name, public, file_size_limit, allowed_mime_types, $2, $3 from json_populate_record(null::storage.buckets, $1)`,
		b, owner, ownerID)
	return map[string]string{"name": b.Name}, duplicateAs("BucketAlreadyExists", err)
}

func (c *call) updateBucket() (any, error) {
	var b bucketSettings
	given, err := c.read(&b)
	if err = cmp.Or(err, checkBucketName(c.bucket), b.check(c.Config.Storage.Limit())); err != nil {
		return nil, err
	}
	columns := strings.Join(slices.DeleteFunc([]string{"public", "file_size_limit", "allowed_mime_types"},
		func(column string) bool { return given[column] == nil }), ", ")
	if columns == "" {
		return nil, malformed("body must have required property 'public'")
	}
	b.Type = ""
	_, err = one[any](c, asCaller, errNoBucket, "update storage.buckets set ("+columns+") = (select "+columns+
		" from json_populate_record(null::storage.buckets, $2)) where id = $1", c.bucket, b)
	return message("Successfully updated"), err
}

func (c *call) deleteBucket() (any, error) {
	const holdsFiles = "select to_json(exists (select from storage.objects where bucket_id = $1)) from storage.buckets where id = $1 for update"
	if full, err := one[bool](c, asService, errNoBucket, holdsFiles, c.bucket); err != nil {
		return nil, err
	} else if full {
		return nil, refuse(http.StatusConflict, NotEmpty, "", "The bucket you tried to delete is not empty")
	}
	_, err := one[any](c, asCaller, errNoBucket, "delete from storage.buckets where id = $1", c.bucket)
	return message("Successfully deleted"), err
}

// emptyBucket does at once what the real service queues.
func (c *call) emptyBucket() (any, error) {
	if c.caller.Role != serviceRole {
		r := denied("Access denied: Invalid role")
		r.exact = true
		return nil, r
	}
	_, err := c.findBucket(asCaller, c.bucket)
	if err == nil {
		_, _, err = query[any](c, asService, "delete from storage.objects where bucket_id = $1", c.bucket)
	}
	return message("Empty bucket has been queued. Completion may take up to an hour."), err
}

// safeName admits the characters that are safe in S3's keys.
var safeName = regexp.MustCompile(`^[A-Za-z0-9_/!.*'() &$=@;:+,?-]+$`)

func checkBucketName(name string) error {
	if !safeName.MatchString(name) || strings.Contains(name, "/") || len(name) > 100 {
		return errBucketName
	}
	return nil
}

func checkName(name string) error {
	if !safeName.MatchString(name) {
		return refuse(http.StatusBadRequest, "InvalidKey", "", "Invalid key: "+name)
	}
	return nil
}
