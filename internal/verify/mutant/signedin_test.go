package mutant

import "testing"

func TestAnySignedIn(t *testing.T) {
	t.Parallel()
	const yes, no = "auth.uid() is not null", "auth.uid() is null"
	for _, c := range [][2]string{
		{"(owner_id = auth.uid())", "(" + yes + ")"},
		{"(( SELECT auth.uid() AS uid) = n.owner_id)", "(" + yes + ")"},
		{`(("Owner")::text = (( SELECT auth.uid() AS uid))::text)`, "(" + yes + ")"},
		{"(owner = ( SELECT (auth.uid())::text AS uid))", "(" + yes + ")"},
		{"(owner = (auth.jwt() ->> 'sub'::text))", "(" + yes + ")"},
		{"((bucket_id = 'a'::text) AND ((storage.foldername(name))[1] = (auth.uid())::text))",
			"((bucket_id = 'a'::text) AND (" + yes + "))"},
		{"where m.org = $1 and m.user_id = (select auth.uid()) or a=AUTH.UID()", "where m.org = $1 and " + yes + " or " + yes},
		{"if old.owner is distinct from auth.uid() then", "if " + no + " then"},
		{"if auth.uid() <> owner then", "if " + no + " then"},
		{"if a is not distinct from auth.uid() then", "if " + yes + " then"},
		// These test no owner.
		{"update t set a = auth.uid(), b = auth.uid() where c = 1"},
		{"begin new.owner = auth.uid(); new.by := auth.uid(); end"},
		{"(auth.uid() IS NOT NULL)"},
		{"private.is_member(org_id)"},
	} {
		want := c[1]
		if want == "" {
			want = c[0]
		}
		if got := anySignedIn(c[0]); got != want {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, want)
		}
	}
}

func TestDiff(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"a", "b", "- a\n+ b\n"},
		{"", "a\nb", "+ a\n+ b\n"},
		{"a\nb", "a\nb\nc", "  a\n  b\n+ c\n"},
		{"1\n2\n3\n4\n5\n6\n7\n8\n", "1\n2\n3\n4\nfive\n6\n7\n8\n", "  1\n  3\n  4\n- 5\n+ five\n  6\n  7\n"},
	} {
		if got := diff(c[0], c[1]); got != c[2] {
			t.Errorf("diff(%q, %q) = %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
