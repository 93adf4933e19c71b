package access

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"pgtrial/internal/base/value"
	"pgtrial/internal/supabase/storage"
)

// upload stores a new file with the bucket and the name of values. Storage sets its owner, whatever values says.
func (s *storageAttempt) upload(values object) *result {
	return s.first(s.waysToUpload(values, false)...)
}

// waysToUpload returns the requests that store a file, or with replace those that put it in place of one.
func (s *storageAttempt) waysToUpload(file object, replace bool) []func() *result {
	bucket, name := bucketOf(file), nameOf(file)
	if bucket == "" || name == "" { // no request can say that
		return []func() *result{s.none}
	}
	header := map[string]string{"Content-Type": s.typeOf(file)}
	if custom, _ := file["user_metadata"].(object); len(custom) > 0 {
		header["X-Metadata"] = base64.StdEncoding.EncodeToString([]byte(value.Text(custom)))
	}
	with := func(req Request, upsert bool) Request {
		if req.Header = header; upsert {
			req.Header = maps.Clone(header)
			req.Header["X-Upsert"] = "true"
		}
		return req
	}
	content := "x"
	if s.buckets[bucket]["file_size_limit"] == json.Number("0") || strings.HasSuffix(name, storage.Placeholder) {
		content = ""
	}
	ways := []func() *result{s.way(with(toStorage(http.MethodPost, "object", content, bucket, name), replace))}
	if !s.byOperation {
		return ways
	}
	// PUT replaces any file of that name, and so would not show a new one.
	if replace || !s.exists(bucket, name) {
		ways = append(ways, s.way(with(toStorage(http.MethodPut, "object", content, bucket, name), false)))
	}
	return append(ways, func() *result {
		signed := s.send(with(toStorage(http.MethodPost, "object/upload/sign", nil, bucket, name), replace), false)
		var link struct{ Token string }
		if !signed.OK() || decode(signed.Response.Body, &link) != nil {
			return signed
		}
		req := with(toStorage(http.MethodPut, "object/upload/sign", content, bucket, name), false)
		req.Sent = signed.Sent + ", then " + req.with("token=TOKEN").String()
		return s.send(req.with("token="+link.Token), true)
	})
}

func (s *storageAttempt) exists(bucket, name string) bool {
	removed := slices.ContainsFunc(s.at.without, func(r *Row) bool { return bucketOf(r.stored) == bucket && nameOf(r.stored) == name })
	sql := "select from storage.objects t where " + where(object{"bucket_id": bucket, "name": name}, true)
	return !removed && s.ask(s.ctx, nil, sql).Count > 0
}

// usualTypes are by extension.
var usualTypes = map[string]string{
	".csv": "text/csv", ".gif": "image/gif", ".jpeg": "image/jpeg", ".jpg": "image/jpeg", ".json": "application/json",
	".mp3": "audio/mpeg", ".mp4": "video/mp4", ".pdf": "application/pdf", ".png": "image/png", ".txt": "text/plain", ".webp": "image/webp",
}

// typeOf returns a content type for a file that its bucket takes. A client can claim any, so a bucket's types keep nobody out.
func (s *storageAttempt) typeOf(file object) string {
	metadata, _ := file["metadata"].(object)
	listed, _ := s.buckets[bucketOf(file)]["allowed_mime_types"].([]any)
	allowed := each(listed, value.Text)
	usual := cmp.Or(usualTypes[strings.ToLower(path.Ext(nameOf(file)))], "application/octet-stream")
	for _, mimeType := range append([]string{textIn(metadata, "mimetype"), usual}, allowed...) {
		if mimeType != "" && storage.Allows(allowed, mimeType) {
			return mimeType
		}
	}
	return usual
}

// change moves a file if values give it another bucket or name, and otherwise replaces it. A client can set nothing else,
// and either way becomes the owner.
func (s *storageAttempt) change(file, values object) *result {
	move := func(bucket, name string) func() *result {
		body := object{"bucketId": bucketOf(file), "sourceKey": nameOf(file), "destinationKey": name}
		if bucket != bucketOf(file) {
			body["destinationBucket"] = bucket
		}
		return s.way(toStorage(http.MethodPost, "object/move", body))
	}
	bucket, name := cmp.Or(bucketOf(values), bucketOf(file)), cmp.Or(nameOf(values), nameOf(file))
	if bucket != bucketOf(file) || name != nameOf(file) {
		return move(bucket, name)()
	}
	replaced := s.first(s.waysToUpload(merged(file, pick(values, []string{"metadata", "user_metadata"})), true)...)
	if replaced.Total > 0 || s.at.exact {
		return replaced
	}
	// Replacing a file needs the insert policy too, and renaming it does not.
	folder, base := path.Split(name)
	renamed := move(bucket, folder+"moved-"+base)()
	if renamed.OK() && renamed.Total == 0 { // the file is out of reach, which the first request shows more plainly
		renamed.Sent, renamed.Got = replaced.Sent, replaced.Got
	}
	return renamed
}

func (s *storageAttempt) delete(file object) *result {
	ways := []func() *result{s.way(toStorage(http.MethodDelete, "object", object{"prefixes": []string{nameOf(file)}}, bucketOf(file)))}
	if s.byOperation { // first, since the other succeeds even if it deletes nothing
		ways = slices.Insert(ways, 0, s.way(toStorage(http.MethodDelete, "object", nil, bucketOf(file), nameOf(file))))
	}
	return s.first(ways...)
}
