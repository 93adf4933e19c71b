package cast

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
)

// SpareBucket is made if the project has no bucket, so that storage.objects can have rows.
const SpareBucket = "pgtrial"

// folder says that a part of a file's name is a value of a row, which the file then belongs to.
type folder struct {
	place  int // from 1; 0 for the whole name
	table  *Table
	column string
}

func isFileName(t logic.Term) bool {
	return t.Kind == logic.Column && t.Relation.String() == "storage.objects" && (t.Name == "name" || t.Name == "path_tokens")
}

// addFiles adds a marker for each way in which a bucket's policies expect a file to be named.
func (b *builder) addFiles() {
	if b.Application != nil {
		return
	}
	const mostSchemes = 3
	buckets := b.Buckets
	if buckets == nil {
		buckets = []string{SpareBucket}
		b.Markers = append(b.Markers, &spec.Marker{
			Name: b.name("bucket", "_row"), Table: "storage.buckets",
			Values: map[string]any{"id": SpareBucket, "name": SpareBucket},
		})
	}
	for _, bucket := range buckets {
		var names []string
		for _, g := range b.guards {
			if g.on.String() == "storage.objects" && concerns(g, bucket) {
				names = add(names, b.fileName(g, bucket))
			}
		}
		// A name that says whose the file is comes first.
		slices.SortStableFunc(names, func(x, y string) int { return strings.Count(y, "${") - strings.Count(x, "${") })
		if names == nil {
			names = []string{"${owner}/${any}.png"}
		}
		for i, name := range names[:min(len(names), mostSchemes)] {
			m := &spec.Marker{
				Name: b.name("file_in_"+bucket, "_2"), Table: "storage.objects", Owners: []string{A, B}, Spare: []string{"name"},
				Values: map[string]any{"bucket_id": literal(bucket), "name": name, "owner": "$owner", "owner_id": "$owner"},
			}
			if b.OnlyClaims {
				delete(m.Values, "owner") // a uuid, which Storage leaves empty for any other id
			}
			b.Markers, b.essential[m] = append(b.Markers, m), i == 0
		}
	}
}

// concerns reports whether a guard can hold for a bucket's files.
func concerns(g guard, bucket string) bool {
	var named []string
	for _, t := range g.Tests {
		if t.Left.Name == "bucket_id" && t.Right.Kind == logic.Constant && t.Op == "=" && !t.Negated {
			named = append(named, t.Right.Text)
		}
	}
	return named == nil || slices.Contains(named, bucket)
}

// fileName returns a marker's value for the name of a file that a guard would accept, or "" if it accepts any.
func (b *builder) fileName(g guard, bucket string) string {
	const deepest = 8
	var folders []string
	var prefix, file, extension string
	for _, test := range tests(g.Facts) {
		if !isFileName(test.Left) || test.Negated || test.Left.Length {
			continue
		}
		part, path, place := b.filePart(test.Right), test.Left.Path, 0
		if len(path) > 0 {
			place, _ = strconv.Atoi(path[len(path)-1])
		}
		if t := b.Table(test.Right.Relation); t != nil && part != "" && !t.isUser(test.Right.Name) {
			f := folder{place, t, test.Right.Name}
			if k := t.link(f.column); k != nil && len(k.Columns) == 1 {
				f.table, f.column = k.Target, k.To[0]
			}
			b.folders[bucket] = add(b.folders[bucket], f)
		}
		switch {
		case part == "":
		case 0 < place && place <= deepest:
			folders = append(folders, make([]string, max(0, place-len(folders)))...)
			folders[place-1] = cmp.Or(folders[place-1], part)
		case slices.Equal(path, []string{"extension"}):
			extension = cmp.Or(extension, part)
		case slices.Equal(path, []string{"filename"}):
			file = cmp.Or(file, strings.TrimSuffix(part, "%"))
		case test.Op == "like" && test.Right.Kind == logic.Constant:
			prefix, _, _ = strings.Cut(part, "%")
		case test.Op == "=" && test.Right.Kind == logic.Column:
			return part
		case test.Right.Kind != logic.Constant:
			folders = append(folders, part)
		}
	}
	if folders == nil && prefix+file+extension == "" {
		return ""
	}
	for i := range folders {
		folders[i] = cmp.Or(folders[i], "files")
	}
	if folders == nil {
		folders = []string{"${owner}"}
	}
	return prefix + strings.Join(folders, "/") + "/" + cmp.Or(file, "${any}") + "." + cmp.Or(extension, "png")
}

// filePart returns the text in a marker's value that stands for a term, or "".
func (b *builder) filePart(term logic.Term) string {
	t := b.Table(term.Relation)
	switch {
	case term.Kind == logic.Constant:
		return literal(term.Text)
	case isClaim(term, "email"):
		return "${owner.email}"
	case isClaim(term, "sub") || t != nil && t.isUser(term.Name):
		return "${owner}"
	case term.Kind == logic.Claim && slices.ContainsFunc(b.claims, func(c *claim) bool {
		return c.tenant != nil && slices.Equal(c.path, term.Path)
	}):
		return "${" + strings.Join(append([]string{spec.Owner, spec.Token}, term.Path...), ".") + "}"
	case t != nil && plain(term) && t.Owned && b.first[t] != nil && referable(term.Name):
		return "${" + b.first[t].Name + "." + term.Name + "}"
	}
	return ""
}
