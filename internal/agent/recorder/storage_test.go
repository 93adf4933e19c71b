package recorder

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pgtrial/internal/record"
)

func TestAnAppMayStoreItsUsersOwnFiles(t *testing.T) {
	t.Parallel()
	var last record.ToolCall
	rec, s := start(t, func(call record.ToolCall) { last = call })
	ctx := t.Context()
	const ben = "00000000-0000-4000-8000-00000000000b"
	err := s.World.ExecAsSuperuser(ctx, `insert into storage.buckets (id, name) values ('b', 'b');
		insert into auth.users (id) values ('`+ben+`')`)
	ann, _, signInErr := rec.SignIn(ctx, "ann@example.test")
	keys, keysErr := rec.Keys(ctx)
	journal, journalErr := NewJournal(ctx, s.World, []string{"storage.objects"})
	if err := errors.Join(err, signInErr, keysErr, journalErr); err != nil {
		t.Fatal(err)
	}
	rec.Journal = journal
	if err := errors.Join(journal.ActAs(ctx, "ann@example.test"), rec.ForbidWrites(ctx)); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		request, body string
		outcome       record.Outcome
	}{
		{"POST /object/b/" + ann + "/a", "x", record.OK},
		{"POST /object/b/" + ann + "/a", "x", record.Denied},
		{"DELETE /object/b/" + ann + "/a", "", record.OK},
		{"POST /object/upload/sign/b/a", "", record.OK},
		{"POST /object/b/" + ann + "/large", strings.Repeat("x", largeReplyBytes+1), record.OK},
		{"GET /object/b/" + ann + "/large", "", record.Unsupported},
		{"POST /upload/resumable", "", record.Unsupported},
		{"POST /vector/ListIndexes", "{}", record.Unsupported},
		{"POST /object/b/" + ben + "/a", "x", record.Blocked},
		{"PUT /bucket/b", `{"public": true}`, record.Blocked},
	} {
		method, path, _ := strings.Cut(tc.request, " ")
		req := httptest.NewRequestWithContext(ctx, method, "/storage/v1"+path, strings.NewReader(tc.body))
		req.Header = http.Header{"Authorization": {"Bearer " + keys.ServiceRole}}
		if rec.ServeHTTP(httptest.NewRecorder(), req); last.Outcome != tc.outcome {
			t.Errorf("%s: got %s: %s %.200s", tc.request, last.Outcome, last.Reason, last.Result)
		}
	}
}
