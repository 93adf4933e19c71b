package audit

import (
	"context"
	"fmt"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/record"
)

const publicBucketsSQL = "select id from storage.buckets where public"

// bucketBranches returns the branches for a command that name a bucket.
func (j *judge) bucketBranches(bucket, command string) []*logic.Branch {
	return slices.DeleteFunc(j.branches(j.Layout.Find("storage.objects"), "authenticated", command), func(b *logic.Branch) bool {
		return !slices.Contains(b.Constants, bucket)
	})
}

// perUser reports whether any policy ties a bucket's files to users.
func (j *judge) perUser(bucket string, commands ...string) bool {
	return slices.ContainsFunc(commands, func(command string) bool {
		return slices.ContainsFunc(j.bucketBranches(bucket, command), func(b *logic.Branch) bool { return asksWho(&b.Facts) })
	})
}

// readFile judges a file that an actor with no tie to it can list.
func (h *hearing) readFile(it item) (severity, deed string) {
	bucket, gate := it.bucket(), h.gate(it, selects)
	deed = "read other users' " + it.rows()
	switch {
	case h.public[bucket] && !h.partial():
		if h.persona.Kind != cast.Visitor || !h.perUser(bucket, inserts, updates, deletes) {
			return "", ""
		}
		return pick(vocab.Public(bucket), Low, pick(vocab.Private(bucket), High, Medium)), "list other users' " + it.rows()
	case !h.Actor.Outsider() && h.sees(h.stranger(), it):
		return "", ""
	case gate != nil && !blanket(gate) && !asksWho(&gate.Facts) &&
		(len(gate.Relations) > 0 || slices.ContainsFunc(gate.Constants, vocab.Publicity)):
		return Shared, deed // by the state of a row, or in a folder that is there for it
	case vocab.Private(bucket), !h.Actor.Outsider(), h.perUser(bucket, selects) && !vocab.Public(bucket):
		return h.grave(), deed
	case vocab.Public(bucket):
		return Shared, deed
	}
	return pick(h.persona.Kind == cast.Visitor, Critical, Medium), deed
}

// writeFile judges an upload, or a change to a stored file.
func (h *hearing) writeFile(e edit) {
	// Storage sets a new file's owner itself, so only its path can be another's.
	path := h.item(e.Relation, with(with(e.after.values, "owner", nil), "owner_id", nil), nil)
	intrudes := e.command != deletes && (h.theirs(cast.A, path) || h.theirs(cast.B, path)) && h.outside(path)
	add := func(severity, deed string) {
		h.add(Write, h.object(e.item), severity, h.blame(e.item, e.command), deed+h.through(e.item))
	}
	bucket := e.after.bucket()
	switch s := h.standing(h.Actor, e.item); {
	case e.command != inserts && h.outside(e.item):
		add(Critical, e.verb()+" other users' "+e.rows())
	case h.persona.Kind == cast.Visitor:
		add(pick(vocab.Form(bucket) && !h.partial(), Medium, Critical), "upload "+e.rows())
	case intrudes && (e.command == inserts || slices.Contains(e.columns, "name")):
		folders := slices.ContainsFunc([]string{selects, inserts, updates, deletes}, func(command string) bool {
			return slices.ContainsFunc(h.bucketBranches(bucket, command), func(b *logic.Branch) bool {
				return asksWho(besidesUploader(b, e.Relation)) && readsColumn(&b.Facts, e.Relation, "name")
			})
		})
		flat := pick(h.partial(), High, pick(h.perUser(bucket, updates, deletes, selects), Low, Medium))
		add(pick(folders, High, flat), "put "+e.rows()+" into other users' folders")
	case vocab.ReadOnly(s.Role) && s.Tie == cast.Fellow:
		h.add(Role, h.object(e.item), High, h.blame(e.item, e.command), e.verb()+" "+e.rows()+" as "+s.Role+h.through(e.item))
	}
}

// besidesUploader returns a branch's tests without those of who uploaded a file, which do not make its folder anyone's.
func besidesUploader(b *logic.Branch, files *layout.Relation) *logic.Facts {
	isOwner := func(t logic.Term) bool { return t.Relation == files && (t.Name == "owner" || t.Name == "owner_id") }
	return &logic.Facts{Tests: slices.DeleteFunc(slices.Clone(b.Tests), func(t logic.Test) bool { return isOwner(t.Left) || isOwner(t.Right) })}
}

// findPublicBuckets judges each bucket whose files are served to anyone who has the address.
func (j *judge) findPublicBuckets(ctx context.Context) {
	for bucket := range j.public {
		object := spec.BucketPrefix + bucket
		if !j.covers(object) {
			continue
		}
		// A policy for all commands is there for the writes.
		reads := slices.DeleteFunc(j.bucketBranches(bucket, selects), func(b *logic.Branch) bool {
			return b.Policy.Command != selects
		})
		forAll := slices.ContainsFunc(j.branches(j.Layout.Find("storage.objects"), "anon", selects), func(b *logic.Branch) bool {
			return blanket(b) && slices.Contains(b.Constants, bucket) && !slices.Contains(b.Constants, "authenticated")
		})
		kind, severity, why := Bucket, Shared, ""
		switch {
		case j.partial():
			kind, severity = Read, High
		case vocab.Private(bucket):
			severity, why = pick(vocab.Sensitive(bucket) ||
				len(reads) > 0 && !forAll, High, Medium), ", though its name says that they are private"
		case len(reads) > 0 && !forAll:
			severity, why = pick(vocab.Public(bucket), Low, High), ", whatever its policies say about who reads them"
		}
		says := fmt.Sprintf("the bucket %s is public, so its files are served to anyone%s", bucket, why)
		j.keep(&hole{Finding: Finding{
			ID: findingID(kind, object), Kind: kind, Severity: severity, Object: object,
			Blame:   Blame{Part: InBucket, Object: "storage.buckets", Name: bucket},
			Exhibit: j.PublicFile(ctx, bucket, says),
		}})
	}
}

// PublicFile shows under a sentence what a visitor gets for a file in a bucket, at its public address. If the bucket has
// no file, it shows whether the bucket is public.
func (f *Fixture) PublicFile(ctx context.Context, bucket, says string) record.Exhibit {
	for _, file := range f.Known(f.Layout.Find("storage.objects")) {
		if file.Bucket() == bucket {
			req := access.PublicDownload(file)
			got := f.Client.Send(ctx, f.Users.Actor(spec.Anon), req, "")
			return record.Exhibit{Says: says, Persona: spec.Anon, Request: req.String(), Response: got.String()}
		}
	}
	sql := "select public from storage.buckets where id = " + quote.SQL(bucket)
	public := f.Ask(ctx, nil, sql+" and public").Count > 0
	return record.Exhibit{Says: says, Persona: "postgres", Request: sql, Response: fmt.Sprint(public)}
}
