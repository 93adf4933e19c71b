package leak

import (
	"slices"

	"pgtrial/internal/supabase"
	"pgtrial/internal/world"
)

// withContents gives storage.objects one more column, for the text of the files that the project's private buckets start with.
// Whoever can select a file's row can download it, so its text is hidden just when the row is.
func withContents(w *world.World, r relation) relation {
	p := supabase.ProjectOf(w.Platform())
	if p == nil || r.Name != "storage.objects" || !slices.ContainsFunc(r.Columns, func(c column) bool { return c.Name == "version" }) {
		return r
	}
	texts := map[string][]byte{}
	for _, b := range p.Config.Buckets {
		for _, f := range b.Files {
			if content := []byte(f.Content[:min(len(f.Content), longestValue)]); !b.Public && readable(content) {
				texts[f.Version] = content
			}
		}
	}
	for _, b := range p.Config.Buckets {
		for _, f := range b.Files {
			if b.Public { // the same bytes have the same version
				delete(texts, f.Version)
			}
		}
	}
	if len(texts) > 0 {
		r.Columns = append(r.Columns, column{Name: "contents", byVersion: texts})
	}
	return r
}
