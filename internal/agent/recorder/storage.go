package recorder

import (
	"net/http"
	"regexp"
	"strings"

	"pgtrial/internal/supabase/storage"
)

// storageTable names the table that a request to Storage writes to. It is empty for a part that is not served.
func storageTable(r *http.Request) string {
	switch {
	case under(r, storage.Prefix+"/object/"):
		return "storage.objects"
	case under(r, storage.Prefix+"/bucket") && !strings.HasSuffix(r.URL.Path, "/empty"):
		return "storage.buckets"
	}
	return ""
}

// linkToken matches the token of a signed link.
var linkToken = regexp.MustCompile(`("token":"|\?token=)[\w-]+\.[\w-]+\.[\w-]+`)

// storageText has what a reply of Storage's tells of the data. A file is told by its ETag, which a HEAD request gets too.
// A link's token is left out, because it holds the time at which it was signed.
func storageText(header http.Header, body []byte) []byte {
	if tag := header.Get("Etag"); tag != "" {
		return []byte(tag)
	}
	return linkToken.ReplaceAll(body, []byte("$1"))
}
