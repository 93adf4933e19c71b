package audit_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/supabase/worldtest"
)

func readCase(t *testing.T, path string) string {
	t.Helper()
	sql, err := os.ReadFile(filepath.Join("testdata", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(sql)
}

// expect audits a schema. Each of want must fail it, and nothing else may be a hole.
func expect(t *testing.T, sql string, want ...string) *audit.Report {
	t.Helper()
	r := run(t, worldtest.Migration(t, sql), audit.Options{})
	var listing strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&listing, "\n%s %s %v (%s): %s\n    %s", f.Severity, f.ID, f.Covers, f.Cause, f.Says,
			strings.Join(f.Steps, "\n    "))
		if (f.Severity == audit.Critical || f.Severity == audit.High) && !slices.ContainsFunc(want, f.Has) {
			t.Errorf("%s is no hole", f.ID)
		}
	}
	for _, id := range want {
		if !slices.ContainsFunc(r.Findings, func(f audit.Finding) bool { return f.Has(id) && f.IsFault() }) {
			t.Errorf("%s was not found", id)
		}
	}
	t.Log(listing.String(), r.Notes)
	return r
}

func TestReportedBugs(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"bucket-left-public":          "listing:storage.objects/handouts",
		"comments-on-private-posts":   "read:public.replies",
		"cross-tenant-parent":         "attach:public.build_steps",
		"email-on-public-profile":     "exposed:public.profiles.email",
		"member-self-promotion":       "privilege:public.organization_members.role role:public.organization_members",
		"owner-cannot-write":          "lockout:public.follow_links",
		"paid-content-for-any-member": "read:public.chapters",
		"policies-recurse":            "recursion:public.sites",
		"public-posts-allow-all":      "write:public.snaps",
		"role-self-update":            "privilege:public.profiles.role",
		"rpc-broadcast-by-anyone":     "write:public.send_bulletin()",
		"rpc-delete-trusts-id":        "write:public.forget_snippet()",
		"rpc-negative-amount":         "mint:public.withdraw()",
		"wallet-self-update":          "privilege:public.courier_accounts.balance_cents",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect(t, readCase(t, "bugs/"+name+"/broken.sql"), strings.Fields(want)...)
			expectMended(t, readCase(t, "bugs/"+name+"/fixed.sql"), strings.Fields(want)[0])
		})
	}
}

func expectMended(t *testing.T, sql, id string) {
	t.Helper()
	if slices.ContainsFunc(expect(t, sql).Findings, func(f audit.Finding) bool { return f.Has(id) && f.IsFault() }) {
		t.Errorf("%s is still found once it is mended", id)
	}
}

func TestTrickySchemas(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"attach-fix-does-nothing": "attach:public.papers",
		"bypass-on-foreign-key":   "",
		"metadata-other-spelling": "read:public.notes",
		"mfa-hides-open-policy":   "read:public.payslips",
		"self-set-plan":           "privilege:public.profiles.role privilege:public.shops.plan privilege:public.shops.credits",
		"staff-made-by-rows":      "",
		"third-party-org-claim":   "read:public.contracts",
		"unowned-pii-readable":    "exposed:public.patients.ssn exposed:public.patients.password_hash",
		"vault-secret-rpc":        "bypass:public.fetch_key() write:public.put_key()",
		"wrong-bucket":            "write:storage.objects/dropbox",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := expect(t, readCase(t, "audits/"+name+".sql"), strings.Fields(want)...)
			if want == "" && slices.ContainsFunc(r.Findings, audit.Finding.IsFault) {
				t.Error("it has no fault")
			}
		})
	}
}

func TestEachKindOfHole(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/kinds/*.sql") // the pattern is valid
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".sql"), func(t *testing.T) {
			t.Parallel()
			sql := readCase(t, strings.TrimPrefix(path, "testdata/"))
			header := regexp.MustCompile(`^-- finds: (.+)\n(?:-- on: (\w+))?`).FindStringSubmatch(sql)
			if header[2] != "" {
				sql = readCase(t, "kinds/base/"+header[2]+".sql") + sql
			}
			broken, _, _ := strings.Cut(sql, "\n-- mend\n")
			expect(t, broken, strings.Fields(header[1])...)
			expectMended(t, sql, strings.Fields(header[1])[0])
		})
	}
}

func TestBrokenAndMendedPairs(t *testing.T) {
	t.Parallel()
	for _, file := range txtar.Parse([]byte(readCase(t, "pairs.txtar"))).Files {
		t.Run(file.Name, func(t *testing.T) {
			t.Parallel()
			without := func(sign string) string {
				sql := regexp.MustCompile(`(?m)^[`+sign+`] .*\n`).ReplaceAllString(string(file.Data), "")
				return regexp.MustCompile(`(?m)^[-+] `).ReplaceAllString(sql, "")
			}
			want := strings.Fields(regexp.MustCompile(`^-- finds: (.+)`).FindStringSubmatch(string(file.Data))[1])
			expect(t, without("+"), want...)
			expectMended(t, without("-"), want[0])
		})
	}
}
