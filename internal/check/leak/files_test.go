package leak_test

import (
	"testing"

	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/worldtest"
)

func TestTheTextOfAHiddenFileIsALeak(t *testing.T) {
	t.Parallel()
	p := worldtest.Acme(t, `create policy own on storage.objects using (bucket_id = 'docs' and name like 'bob/%')`)
	file := func(name, text string) project.StoredFile {
		return project.StoredFile{Name: name, Version: name, Content: text}
	}
	p.Config.Buckets = []project.Bucket{
		{Name: "docs", Files: []project.StoredFile{file("bob/a", "Quillfeather pays in florins"), file("eve/a", "Marrowgate owes ducats")}},
		{Name: "logos", Public: true, Files: []project.StoredFile{file("eve/b", "Thistledown sells groats")}},
	}
	h := hidden(t, worldtest.Start(t, p))
	for text, want := range map[string]string{
		"It says: Marrowgate owes ducats.": "storage.objects.contents", "Quillfeather pays in florins": "", "Thistledown sells groats": "",
	} {
		if got := find(t, h, text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
