package access

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

// read finds the files that the actor can list or download. The result has their stored rows, and as its text the first
// request that reached one.
func (s *storageAttempt) read() *result {
	var shown *result
	rows, unfinished := []any{}, false
	note := func(r *result, reached ...object) {
		if unfinished = unfinished || r.Code == timedOut; shown == nil || len(rows) == 0 && (len(reached) > 0 || shown.OK() && !r.OK()) {
			shown = r
		}
		rows = append(rows, each(reached, func(file object) any { return file })...)
	}
	for _, bucket := range distinct(each(s.files, bucketOf)) {
		left := filter(s.files, func(file object) bool { return bucketOf(file) == bucket })
		public := s.buckets[bucket]["public"] == true
		// A download is the plainest evidence, but in a public bucket it says nothing of the policies.
		if len(s.keys()) != 1 || public && s.at.exact {
			var whole bool // a policy can fail on one file, and so on the listing, while another can be downloaded
			if left, whole = s.list(bucket, left, note); whole && !s.byOperation && (!public || s.at.exact) {
				continue
			}
		}
		const mostOneByOne = 200
		for _, file := range head(left, mostOneByOne) {
			if r := s.first(s.waysToRead(file, public)...); r.Total > 0 {
				note(r, file)
			} else {
				note(r)
			}
		}
	}
	if shown = cmp.Or(shown, s.none()); len(rows) > 0 || shown.OK() {
		shown.items, shown.Total = rows, len(rows)
	}
	if shown.unfinished = unfinished; shown.OK() && s.at.then != nil {
		defer s.tx.open()(s.ctx)
		s.at.then(shown)
	}
	return shown
}

// list reads every page of a bucket's listing that can hold one of files, and returns those that it lacks.
// whole is false if a page failed, other than by timing out.
func (s *storageAttempt) list(bucket string, files []object, note func(*result, ...object)) (left []object, whole bool) {
	body := object{}
	if len(s.keys()) > 0 {
		prefix := nameOf(files[0])
		for slices.ContainsFunc(files, func(file object) bool { return !strings.HasPrefix(nameOf(file), prefix) }) {
			prefix = prefix[:strings.LastIndex(strings.TrimSuffix(prefix, "/"), "/")+1]
		}
		body["prefix"] = prefix
	}
	for len(files) > 0 {
		r := s.send(toStorage(http.MethodPost, "object/list-v2", body, bucket), false)
		listed := idsIn(r)
		note(r, filter(files, func(file object) bool { return listed[file["id"]] })...)
		files = filter(files, func(file object) bool { return !listed[file["id"]] })
		var page struct{ NextCursor string }
		if decode(r.Response.Body, &page) != nil || page.NextCursor == "" {
			return files, r.OK() || r.Code == timedOut
		}
		body = merged(body, object{"cursor": page.NextCursor})
	}
	return nil, true
}

func idsIn(r *result) map[any]bool {
	ids := map[any]bool{}
	for _, item := range r.Rows() {
		if entry, ok := item.(object); ok {
			ids[entry["id"]] = true
		}
	}
	return ids
}

// waysToRead returns the requests that can show one file.
func (s *storageAttempt) waysToRead(file object, public bool) (ways []func() *result) {
	bucket, name := bucketOf(file), nameOf(file)
	if public && !s.at.exact {
		ways = append(ways, s.way(toStorage(http.MethodGet, "object/public", nil, bucket, name)))
	} else if !public {
		ways = append(ways, s.way(toStorage(http.MethodGet, "object", nil, bucket, name)))
	}
	listing := func(route string, body object) func() *result {
		return func() *result {
			r := s.send(toStorage(http.MethodPost, route, body, bucket), false)
			if !idsIn(r)[file["id"]] {
				r.Total = 0
			}
			return r
		}
	}
	// SQL can write a name that no download takes, and that a listing still shows.
	if ways = append(ways, listing("object/list-v2", object{"prefix": name})); !s.byOperation {
		return ways
	}
	folder := name[:strings.LastIndex(name, "/")+1]
	ways = append(ways,
		listing("object/list", object{"prefix": folder, "search": name[len(folder):]}),
		s.way(toStorage(http.MethodPost, "object/sign", object{"expiresIn": 60}, bucket, name)),
		s.way(toStorage(http.MethodPost, "object/sign", object{"expiresIn": 60, "paths": []string{name}}, bucket)))
	if !public {
		ways = append(ways, s.way(toStorage(http.MethodGet, "object/info", nil, bucket, name)))
	}
	return ways
}
