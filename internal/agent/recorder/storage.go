package recorder

import (
	"net/http"
	"path"
	"regexp"
	"strings"

	"pgtrial/internal/supabase/storage"
)

// storageTable names the table that a request to Storage is about. It is empty for any other request, and for vector and
// analytics buckets, which are read with POST too.
func storageTable(r *http.Request) string {
	switch {
	case under(r, storage.Prefix+"/bucket") && !strings.HasSuffix(r.URL.Path, "/empty"):
		return "storage.buckets"
	case under(r, storage.Prefix+"/") && !under(r, storage.Prefix+"/vector", storage.Prefix+"/iceberg"):
		return "storage.objects"
	}
	return ""
}

// folderOwner says whose a row of storage.objects is by its folders. The service key stores a file with no owner, or keeps the old one.
func (j *Journal) folderOwner(file row) (whose owner) {
	for folder := range strings.SplitSeq(path.Dir(file.text("name")), "/") {
		if id, isUser := j.Users[folder]; isUser && id == j.user.ID {
			return theUser
		} else if isUser {
			whose = another
		}
	}
	return whose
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
