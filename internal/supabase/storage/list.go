package storage

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// entry is a file in a listing, or a folder, which has no ID. A folder is listed if the caller can see a file in it.
type entry struct {
	Key      string          `json:"key,omitempty"`
	Name     string          `json:"name"`
	ID       *string         `json:"id"`
	Updated  *moment         `json:"updated_at"`
	Created  *moment         `json:"created_at"`
	Accessed *moment         `json:"last_accessed_at"`
	Metadata json.RawMessage `json:"metadata"`
}

// time returns the entry's value in a column that listings can be sorted by. It is zero for name.
func (e entry) time(column string) time.Time {
	at := map[string]*moment{"updated_at": e.Updated, "created_at": e.Created, "last_accessed_at": e.Accessed}[column]
	return cmp.Or(at, &moment{}).Time
}

type sortBy struct{ Column, Order string }

func (s sortBy) check(columns ...string) error {
	return cmp.Or(among("body/sortBy/column", s.Column, columns...), among("body/sortBy/order", s.Order, "asc", "desc"))
}

// directed turns the result of an ascending comparison into one in s's order.
func (s sortBy) directed(comparison int) int {
	if s.Order == "desc" {
		return -comparison
	}
	return comparison
}

// entries returns the files that the caller can see and that meet a condition on the prefix, $2, oldest first.
func (c *call) entries(condition, prefix string) ([]entry, error) {
	found, _, err := query[entry](c, asCaller, `select to_json(e) from (
		select name, id, updated_at, created_at, last_accessed_at, metadata from storage.objects
		where bucket_id = $1 and `+condition+` order by created_at) e`, c.bucket, prefix)
	return found, err
}

// folded replaces the files that lie in a folder below the prefix by that folder, whose name then ends in a slash.
// It also gives the folder the time of its oldest file. Folders with the same key are one.
func folded(files []entry, prefix string, key func(string) string) []entry {
	entries, seen := []entry{}, map[string]bool{}
	for _, e := range files {
		start := min(len(prefix), len(e.Name))
		if i := strings.Index(e.Name[start:], "/"); i < 0 {
			entries = append(entries, e)
		} else if name := e.Name[:start+i+1]; !seen[key(name)] {
			seen[key(name)], entries = true, append(entries, entry{Name: name, Created: e.Created, Updated: e.Created})
		}
	}
	return entries
}

// list gives the entries of one folder, with names that are relative to it. It ignores case.
func (c *call) list() (any, error) {
	var body struct {
		Prefix, Search string
		Limit, Offset  json.Number
		SortBy         sortBy
	}
	_, readErr := c.read(&body, "prefix")
	limit, limitErr := whole("body/limit", body.Limit, 1, 100)
	offset, offsetErr := whole("body/offset", body.Offset, 0, 0)
	by := body.SortBy
	if err := cmp.Or(readErr, limitErr, offsetErr, by.check("name", "updated_at", "created_at", "last_accessed_at"),
		checkBucketName(c.bucket)); err != nil {
		return nil, err
	}
	if body.Prefix != "" && !strings.HasSuffix(body.Prefix, "/") {
		body.Prefix += "/"
	}
	files, err := c.entries("starts_with(lower(name), lower($2))", body.Prefix+body.Search)
	entries := folded(files, body.Prefix+body.Search, strings.ToLower)
	for i, e := range entries {
		if e.ID == nil {
			entries[i] = entry{Name: e.Name}
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		if byTime := cmp.Or(by.Column, "name") != "name"; byTime && (a.ID == nil) != (b.ID == nil) { // folders come first
			return map[bool]int{true: -1, false: 1}[a.ID == nil]
		}
		return by.directed(cmp.Or(a.time(by.Column).Compare(b.time(by.Column)), cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))))
	})
	entries = entries[min(offset, len(entries)):]
	entries = entries[:min(limit, 1500, len(entries))]
	for i, e := range entries {
		if entries[i].Name = e.Name[min(len(body.Prefix), len(e.Name)):]; e.ID == nil {
			entries[i].Name = strings.TrimSuffix(entries[i].Name, "/")
		}
	}
	return entries, err
}

// cursor is where a page of listV2 ended.
type cursor struct {
	By   sortBy
	Name string
	Time time.Time
}

// page is listV2's reply.
type page struct {
	HasNext bool    `json:"hasNext"`
	Cursor  string  `json:"nextCursor,omitempty"`
	LastKey string  `json:"nextCursorKey,omitempty"`
	Folders []entry `json:"folders"`
	Objects []entry `json:"objects"`
}

// listV2 gives a page of the files whose names start with a prefix, by their whole names.
func (c *call) listV2() (any, error) {
	var body struct {
		Prefix, Cursor string
		Limit          json.Number
		InFolders      bool `json:"with_delimiter"`
		SortBy         sortBy
	}
	_, readErr := c.read(&body)
	limit, err := whole("body/limit", body.Limit, 1, 1000)
	if err = cmp.Or(readErr, err, body.SortBy.check("name", "updated_at", "created_at"), checkBucketName(c.bucket)); err != nil {
		return nil, err
	}
	from := cursor{By: body.SortBy}
	if text, _ := base64.StdEncoding.DecodeString(body.Cursor); body.Cursor != "" && json.Unmarshal(text, &from) != nil {
		return nil, refuse(http.StatusBadRequest, "InvalidParameter", "", "Invalid Parameter continuation token")
	}
	entries, err := c.entries("starts_with(name, $2)", body.Prefix)
	if body.InFolders {
		entries = folded(entries, body.Prefix, strings.Clone)
	}
	at := func(e entry) cursor { return cursor{from.By, e.Name, e.time(from.By.Column)} }
	compare := func(a, b cursor) int {
		return from.By.directed(cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Name, b.Name)))
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return body.Cursor != "" && compare(at(e), from) <= 0 })
	slices.SortFunc(entries, func(a, b entry) int { return compare(at(a), at(b)) })

	p := page{Folders: []entry{}, Objects: []entry{}}
	if limit = min(limit, 1000); len(entries) > limit {
		entries = entries[:limit]
		p.HasNext, p.LastKey = true, entries[limit-1].Name
		p.Cursor = base64.StdEncoding.EncodeToString(encode(at(entries[limit-1])))
	}
	for _, e := range entries {
		if body.InFolders {
			e.Key = strings.Split(e.Name, "/")[strings.Count(body.Prefix, "/")]
		}
		switch {
		case e.ID != nil:
			p.Objects = append(p.Objects, e)
		case cmp.Or(from.By.Column, "name") == "name":
			p.Folders = append(p.Folders, entry{Key: e.Key, Name: e.Name})
		default:
			p.Folders = append(p.Folders, e)
		}
	}
	return p, err
}
