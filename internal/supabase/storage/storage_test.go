package storage_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

const (
	ann = "00000000-0000-4000-8000-00000000000a"
	ben = "00000000-0000-4000-8000-00000000000b"
)

// Each bucket whose name is made of the letters s, i, u and d has the policies for select, insert, update and delete that its name gives.
const schema = `
insert into storage.buckets (id, name) select id, id from unnest('{-,s,i,u,d,si,su,sd,iu,siu,siud,own,listed,pictures}'::text[]) id;
insert into storage.buckets (id, name, public) values ('open', 'open', true);
insert into storage.buckets (id, name, file_size_limit, allowed_mime_types) values ('small', 'small', 3, '{image/*,text/csv}');
insert into storage.objects (bucket_id, name) select id, 'old' from storage.buckets;
create function has(bucket text, letter text) returns boolean immutable return bucket ~ '^[siud]+$' and bucket ~ letter;
create policy s on storage.objects for select to authenticated using (has(bucket_id, 's'));
create policy i on storage.objects for insert to authenticated with check (has(bucket_id, 'i') or bucket_id = 'small');
create policy u on storage.objects for update to authenticated using (has(bucket_id, 'u'));
create policy d on storage.objects for delete to authenticated using (has(bucket_id, 'd'));
create policy own on storage.objects to authenticated using (bucket_id = 'own' and owner_id = current_setting('request.jwt.claim.sub'));
create policy listed on storage.objects for select using (bucket_id = 'listed' and storage.allow_only_operation('object.list'));
create policy pictures on storage.objects for insert
  with check (bucket_id = 'pictures' and metadata ->> 'mimetype' = 'image/png' and metadata -> 'size' is null);
create policy buckets on storage.buckets to authenticated using (owner = auth.uid());`

const config = `
[storage]
file_size_limit = "1KiB"
[storage.buckets.seeded]
public = true
objects_path = "./start"`

type server struct {
	*supabase.API
	world *world.World
	t     *testing.T
}

// send makes a request such as "GET /bucket", and returns the status, the content type and the body. A header is "Name: value".
func (s server) send(who, request, body string, headers ...string) string {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, w := httptest.NewRequestWithContext(s.t.Context(), method, "/storage/v1"+path, strings.NewReader(body)), httptest.NewRecorder()
	token, known := map[string]string{"anon": s.Keys.Anon, "service": s.Keys.ServiceRole, "nobody": "", "forger": "a.b.c"}[who]
	if !known {
		expiry := map[bool]int{false: 4e9, true: 1}[who == "late"]
		token, _ = s.Keys.Sign(fmt.Appendf(nil, `{"role": "authenticated", "sub": %q, "exp": %d}`, who, expiry))
	}
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	s.Handler.ServeHTTP(w, r)
	return fmt.Sprintf("%d %s %s", w.Code, strings.TrimSuffix(w.Header().Get("Content-Type"), "application/json; charset=utf-8"), w.Body)
}

func (s server) expect(want, who, request, body string, headers ...string) string {
	s.t.Helper()
	got := s.send(who, request, body, headers...)
	if !regexp.MustCompile("(?s)" + want).MatchString(got) {
		s.t.Errorf("%s %s as %s:\n got %s\nwant %s", request, body, who, got, want)
	}
	return got
}

// link returns the path in a reply that signed one.
func (s server) link(reply string) string {
	s.t.Helper()
	var signed struct{ URL, SignedURL string }
	if err := json.Unmarshal([]byte(reply[max(0, strings.Index(reply, "{")):]), &signed); err != nil {
		s.t.Fatal(err)
	}
	return signed.URL + signed.SignedURL
}

func TestStorage(t *testing.T) {
	o := worldtest.Options(t, worldtest.Project(t, map[string]string{
		"migrations/1_test.sql": schema, "config.toml": config, "start/docs/a.json": `{"a": 1}`,
	}))
	o.Writable, o.Guarded = true, true
	w := worldtest.StartWith(t, o)
	api, err := supabase.Serve(t.Context(), w, supabase.APIOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if api.Handler.Pending("/storage/v1/bucket") == nil {
		t.Error("Storage started before its first request")
	}
	mark, err := w.Mark(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer mark.End()
	rewind := func(t *testing.T) {
		if err := mark.Rewind(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		name string
		run  func(server)
	}{
		{"policies", func(s server) { testPolicies(s, func() { rewind(s.t) }) }},
		{"what a policy sees", testWhatAPolicySees}, {"tokens", testTokens}, {"limits", testLimits}, {"links", testLinks},
		{"listing", testListing}, {"buckets", testBuckets}, {"contents", testContents}, {"files follow the world", testRewind},
	} {
		t.Run(test.name, func(t *testing.T) {
			rewind(t)
			test.run(server{api, w, t})
		})
	}
}

// testPolicies tries each request in each bucket. It must work in just those that have all the policies that it needs.
func testPolicies(s server, rewind func()) {
	transfer := `{"bucketId": "@", "sourceKey": "old", "destinationKey": "new"}`
	for _, tc := range []struct{ needs, request, body, header, works string }{
		{needs: "s", request: "GET /object/@/old"},
		{needs: "s", request: "GET /object/authenticated/@/old"},
		{needs: "s", request: "HEAD /object/@/old"},
		{needs: "s", request: "GET /object/info/@/old"},
		{needs: "s", request: "POST /object/sign/@/old", body: `{"expiresIn": 60}`},
		{needs: "s", request: "POST /object/sign/@", body: `{"expiresIn": 60, "paths": ["old"]}`, works: "token="},
		{needs: "s", request: "POST /object/list/@", body: `{"prefix": ""}`, works: `"old"`},
		{needs: "s", request: "POST /object/list-v2/@", body: `{}`, works: `"old"`},
		{needs: "i", request: "POST /object/@/new"},
		{needs: "i", request: "POST /object/upload/sign/@/new"},
		{needs: "si", request: "POST /object/@/new", header: "X-Upsert: true"},
		{needs: "si", request: "POST /object/copy", body: transfer},
		{needs: "siu", request: "POST /object/@/old", header: "X-Upsert: true"},
		{needs: "siu", request: "PUT /object/@/old"},
		{needs: "siu", request: "POST /object/upload/sign/@/old", header: "X-Upsert: true"},
		{needs: "su", request: "POST /object/move", body: transfer},
		{needs: "sd", request: "DELETE /object/@/old"},
		{needs: "sd", request: "DELETE /object/@", body: `{"prefixes": ["old"]}`, works: `"old"`},
	} {
		for bucket := range strings.FieldsSeq("- s i u d si su sd iu siu siud") {
			in := strings.NewReplacer("@", bucket).Replace
			got := s.send(ann, in(tc.request), in(tc.body), tc.header)
			worked, should := strings.HasPrefix(got, "200") && strings.Contains(got, tc.works), strings.Trim(tc.needs, bucket) == ""
			if worked != should || !worked && !strings.HasPrefix(got, "400") && tc.works == "" {
				s.t.Errorf("%s %s, which needs %s: %s", in(tc.request), tc.header, tc.needs, got)
			}
		}
		if tc.needs != "s" {
			rewind()
		}
	}
	s.expect(`^400 .*"403".*row-level security`, ann, "POST /object/s/new", "")
	s.expect(`^400 .*"409","code":"KeyAlreadyExists"`, ann, "POST /object/i/old", "")
	s.expect(`^400 .*"404".*Object not found`, ann, "GET /object/i/old", "")
	s.expect(`^400 .*"403".*Access denied`, ann, "DELETE /object/s/old", "")
	// A move to another bucket needs no insert policy there.
	s.expect(`^200`, ann, "POST /object/move", `{"bucketId": "siu", "sourceKey": "old", "destinationBucket": "su", "destinationKey": "a"}`)
	s.expect(`^400`, ann, "POST /object/move", `{"bucketId": "su", "sourceKey": "old", "destinationBucket": "si", "destinationKey": "a"}`)
	// A public bucket opens downloads, and nothing else.
	s.expect(`^200 .*open/old`, "nobody", "GET /object/public/open/old", "")
	s.expect(`^200 .*open/old`, "forger", "GET /object/open/old", "")
	s.expect(`^200  \[\]`, ann, "POST /object/list/open", `{"prefix": ""}`)
	s.expect(`Object not found`, ann, "POST /object/sign/open/old", `{"expiresIn": 60}`)
	s.expect(`Bucket not found`, "service", "GET /object/public/s/old", "")
	s.expect(`Bucket not found`, "nobody", "GET /object/info/public/s/old", "")
}

func testWhatAPolicySees(s server) {
	s.expect(`^200`, ann, "POST /object/own/a", "mine")
	s.expect(`mine$`, ann, "GET /object/own/a", "")
	s.expect(`not found`, ben, "GET /object/own/a", "")
	s.expect(`row-level`, ben, "PUT /object/own/a", "stolen")
	s.expect(`^200`, "service", "PUT /object/own/a", "kept") // the service key is no user, so the owner stays
	s.expect(`"owner":"`+ann+`","owner_id":"`+ann, ann, "DELETE /object/own", `{"prefixes": ["a"]}`)
	s.expect(`^200`, "user_1", "POST /object/own/b", "")
	s.expect(`"owner":"","owner_id":"user_1"`, "user_1", "DELETE /object/own", `{"prefixes": ["b"]}`)

	s.expect(`"old"`, "anon", "POST /object/list/listed", `{"prefix": ""}`)
	s.expect(`not found`, "anon", "GET /object/listed/old", "")
	s.expect(`^200`, "anon", "POST /object/pictures/a", "x", "Content-Type: image/png")
	s.expect(`row-level`, "anon", "POST /object/pictures/b", "x", "Content-Type: image/gif")
}

func testTokens(s server) {
	s.expect(`^400 .*Invalid Compact JWS`, "nobody", "GET /bucket", "")
	s.expect(`^400 .*"403".*Invalid Compact JWS`, "forger", "GET /bucket", "")
	s.expect(`^400 .*exp.* claim`, "late", "GET /object/authenticated/s/old", "")
	s.expect(`Bucket not found`, "late", "GET /object/s/old", "")
	s.expect(`^404 .*Route GET:/nothing not found`, ann, "GET /nothing", "")
	for _, request := range []string{"POST /upload/resumable", "GET /s3/s", "GET /render/image/public/open/old", "POST /vector/ListIndexes"} {
		s.expect(`^501 .*does not serve`, "service", request, "")
	}
}

func testLimits(s server) {
	for _, tc := range []struct{ want, path, body, mimeType string }{
		{`^200`, "small/a", "123", "image/png"},
		{`^200`, "small/b", "", "text/csv"},
		{`^400 .*"413"`, "small/c", "1234", "image/png"},
		{`^400 .*"415".*text/plain is not`, "small/c", "1", "text/plain"},
		{`^200`, "small/f/.emptyFolderPlaceholder", "", "text/plain"},
		{`"413"`, "small/g/.emptyFolderPlaceholder", "1", "image/png"},
		{`^200`, "i/c", strings.Repeat("x", 1024), ""},
		{`"413"`, "i/d", strings.Repeat("x", 1025), ""},
		{`InvalidKey`, "i/caf%C3%A9", "", ""},
		{`InvalidKey`, "i/a%00", "", ""},
		{`^200 .*i/it's a \(1\)\?`, "i/it's%20a%20(1)%3F", "", ""},
		{`Bucket not found`, "none/a", "", ""},
		{`No content provided`, "i/e", "", "multipart/form-data; boundary=b"},
	} {
		s.expect(tc.want, ann, "POST /object/"+tc.path, tc.body, "Content-Type: "+tc.mimeType)
	}
	s.expect(`^400 .*required property 'prefix'`, ann, "POST /object/list/s", `{}`)
	s.expect(`^400 .*body/limit must be >= 1`, ann, "POST /object/list/s", `{"prefix": "", "limit": 0}`)
	s.expect(`^400 .*must be object`, ann, "POST /object/move", `[`)
}

func testLinks(s server) {
	link := s.link(s.expect(`^200`, ann, "POST /object/sign/s/old", `{"expiresIn": 60}`))
	s.expect(`^200 .*s/old`, "nobody", "GET "+link, "")
	s.expect(`Invalid signature`, "nobody", "GET "+strings.Replace(link, "/s/", "/i/", 1), "")
	s.expect(`InvalidJWT`, "nobody", "GET "+link+"x", "")
	s.expect(`not scoped for upload`, "nobody", "PUT "+strings.Replace(link, "/sign/", "/upload/sign/", 1), "")
	s.expect(`not scoped for download`, "nobody", "GET /object/sign/s/old?token="+s.Keys.ServiceRole, "")

	_, since, _ := s.world.Commits(s.t.Context(), 0)
	link = s.link(s.expect(`^200`, ann, "POST /object/upload/sign/own/a", ""))
	if wrote, _, err := s.world.Commits(s.t.Context(), since); wrote || err != nil {
		s.t.Errorf("signing an upload committed a write, or %v", err)
	}
	s.expect(`^200`, "nobody", "PUT "+link, "sent")
	s.expect(`already exists`, "nobody", "PUT "+link, "again", "X-Upsert: true")
	s.expect(`sent$`, ann, "GET /object/own/a", "")
}

func testListing(s server) {
	for _, name := range []string{"f/b", "f/A", "f/c/1", "f/c/2", "f/a_", "fx"} {
		s.expect(`^200`, ann, "POST /object/si/"+name, "")
	}
	names := regexp.MustCompile(`"name":"([^"]*)"`)
	list := func(route, body string) (found, reply string) {
		reply = s.expect(`^200`, ann, "POST /object/"+route+"/si", body)
		for _, match := range names.FindAllStringSubmatch(reply, -1) {
			found += " " + match[1]
		}
		return strings.TrimSpace(found), reply
	}
	for _, tc := range []struct{ route, body, want string }{
		{"list", `{"prefix": ""}`, "f fx old"},
		{"list", `{"prefix": "F"}`, "A a_ b c"},
		{"list", `{"prefix": "f/", "search": "a_"}`, "a_"},
		{"list", `{"prefix": "f", "limit": "2", "offset": 1, "sortBy": {"column": "name", "order": "desc"}}`, "b a_"},
		{"list", `{"prefix": "f", "sortBy": {"column": "created_at", "order": "desc"}}`, "c a_ A b"},
		{"list", `{"prefix": "f", "offset": 9}`, ""},
		{"list-v2", `{"prefix": "f"}`, "f/A f/a_ f/b f/c/1 f/c/2 fx"},
		{"list-v2", `{"prefix": "f/", "with_delimiter": true}`, "f/c/ f/A f/a_ f/b"},
	} {
		if got, _ := list(tc.route, tc.body); got != tc.want {
			s.t.Errorf("%s %s gave %q, want %q", tc.route, tc.body, got, tc.want)
		}
	}
	first, reply := list("list-v2", `{"prefix": "f/", "limit": 3, "sortBy": {"column": "created_at"}}`)
	rest, _ := list("list-v2", `{"prefix": "f/", "cursor": `+regexp.MustCompile(`"nextCursor":("[^"]*")`).FindStringSubmatch(reply)[1]+`}`)
	if got := first + ", " + rest; got != "f/b f/A f/c/1, f/c/2 f/a_" {
		s.t.Errorf("the pages are %s", got)
	}
}

func testBuckets(s server) {
	s.expect(`row-level`, "anon", "POST /bucket", `{"name": "new"}`)
	s.expect(`"413"`, ann, "POST /bucket", `{"name": "new", "file_size_limit": "2KB"}`)
	s.expect(`name invalid`, ann, "POST /bucket", `{"name": "a/b"}`)
	s.expect(`^200`, ann, "POST /bucket", `{"name": "new", "file_size_limit": "1KB", "allowed_mime_types": ["text/*"]}`)
	s.expect(`BucketAlreadyExists`, ann, "POST /bucket", `{"name": "new"}`)
	s.expect(`Bucket not found`, ben, "PUT /bucket/new", `{"public": true}`)
	s.expect(`^200`, ann, "PUT /bucket/new", `{"public": true}`)
	s.expect(`"public":true,"file_size_limit":1000,"allowed_mime_types":\["text/\*"\]`, ann, "GET /bucket/new", "")
	s.expect(`^200  \[\]`, ben, "GET /bucket", "")
	s.expect(`^200  \[{"id":"siud"[^}]*}\]`, "service", "GET /bucket?search=IU&sortColumn=id&sortOrder=desc&limit=1", "")
	s.expect(`^200`, "service", "POST /object/new/a", "", "Content-Type: text/csv")
	s.expect(`not empty`, ann, "DELETE /bucket/new", "")
	s.expect(`^403`, ann, "POST /bucket/new/empty", "")
	s.expect(`^200`, "service", "POST /bucket/new/empty", "")
	s.expect(`Bucket not found`, ben, "DELETE /bucket/new", "")
	s.expect(`^200`, ann, "DELETE /bucket/new", "")
}

func testContents(s server) {
	form := strings.ReplaceAll(`--b
Content-Disposition: form-data; name="metadata"

{"by": "ann"}
--b
Content-Disposition: form-data; name=""; filename="blob"
Content-Type: text/html

<p>hello
--b--
`, "\n", "\r\n")
	s.expect(`^200`, ann, "POST /object/siu/a", form, "Content-Type: multipart/form-data; boundary=b")
	s.expect(`^200`, ben, "POST /object/copy", `{"bucketId": "siu", "sourceKey": "a", "destinationKey": "b"}`)
	s.expect(`^200`, ben, "POST /object/move", `{"bucketId": "siu", "sourceKey": "b", "destinationKey": "c"}`)
	s.expect(`^200 text/plain <p>hello$`, ann, "GET /object/siu/c", "")
	s.expect(`^206 text/plain hel$`, ann, "GET /object/siu/c", "", "Range: bytes=3-5")
	s.expect(`"content_type":"text/html".*"metadata":{"by":"ann"}.*"size":8`, ann, "GET /object/info/siu/c", "")
	// A row that SQL wrote has a line for its bytes, which stays as it is when the file moves.
	s.expect(`^200`, ann, "POST /object/move", `{"bucketId": "siu", "sourceKey": "old", "destinationKey": "d"}`)
	s.expect(`^200 application/octet-stream Contents of siu/old\n$`, ann, "GET /object/siu/d", "")
	s.expect(`^200 application/json {"a": 1}$`, "nobody", "GET /object/public/seeded/docs/a.json", "")
}

func testRewind(s server) {
	ctx := s.t.Context()
	s.expect(`^200`, ann, "POST /object/siud/a", "first")
	s.expect(`^200`, ann, "POST /object/siud/b", "second")
	mark, err := s.world.Mark(ctx)
	if err != nil {
		s.t.Fatal(err)
	}
	defer mark.End()
	s.expect(`^200`, ann, "PUT /object/siud/a", "changed")
	s.expect(`^200`, ann, "DELETE /object/siud/b", "")
	s.expect(`^200`, ann, "POST /object/siud/c", "added")
	if err := mark.Rewind(ctx); err != nil {
		s.t.Fatal(err)
	}
	if s.API, err = supabase.Serve(ctx, s.world, supabase.APIOptions{}); err != nil {
		s.t.Fatal(err)
	}
	s.expect(`first$`, ann, "GET /object/siud/a", "")
	s.expect(`second$`, ann, "GET /object/siud/b", "")
	s.expect(`not found`, ann, "GET /object/siud/c", "")
}
