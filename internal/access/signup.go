package access

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
	"pgtrial/internal/supabase"
)

// This file makes the users that Auth does not: those of a third party, and those whom a trigger of the project's refuses.

func (u *Users) findThirdParty(ctx context.Context) {
	if u.schema.Application == nil {
		party, err := supabase.ThirdPartyOf(ctx, u.world, u.options.Config.Auth)
		if u.db.fault(err); party != nil && (party.Name != "" || u.options.AnyUsers) {
			u.ThirdParty = party
		}
	}
}

// OnlyClaims reports whether the users that are made are a third party's, with no row in auth.users.
func (u *Users) OnlyClaims() bool { return u.ThirdParty != nil && u.ThirdParty.Sole }

// claimWords writes the claims that set an actor apart, as an actingUser gives them.
func claimWords(prefix string, claims object) (words []string) {
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		if inner, ok := claims[name].(object); ok {
			words = append(words, claimWords(prefix+name+".", inner)...)
		} else if text := value.Text(claims[name]); text != "" && !strings.ContainsAny(text, " \t\n") {
			words = append(words, prefix+name+"="+text)
		}
	}
	return words
}

// claim makes a third party's user, who is only a token.
func (u *Users) claim(ctx context.Context, a *Actor, p spec.Persona) (*Actor, *Obstacle) {
	name, _, _ := strings.Cut(a.Email, "@")
	a.Email = strings.ReplaceAll(name, " ", "-") + supabase.MadeUpDomain
	if obstacle := u.mint(ctx, a); obstacle != nil {
		return nil, obstacle
	}
	metadata := object{}
	a.given = object{}
	for key, given := range map[string]object{"app_metadata": p.AppMetadata, "user_metadata": p.UserMetadata} {
		if len(given) > 0 {
			metadata[key] = given
		}
	}
	return u.withClaims(a, metadata), nil
}

// fittingMetadata returns user_metadata with every key that the sign-up triggers read, each with a value that suits the
// column that it is copied to.
func (u *Users) fittingMetadata(ctx context.Context) object {
	guesses := signUpGuesses(u.schema)
	metadata := maps.Clone(guesses[len(guesses)-1])
	for _, w := range u.markers.program.Triggers(u.schema.Users()).Writes {
		for _, c := range w.Relation.Columns {
			for _, term := range w.Values[c.Name] {
				if keys, ok := metadataPath(term); ok && len(keys) == 1 {
					metadata[keys[0]] = u.fitting(ctx, w.Relation, c)
				}
			}
		}
	}
	return metadata
}

// fitting returns a value of Options.SignUp that a column will take. Of several roles it is the lowest.
func (u *Users) fitting(ctx context.Context, r *layout.Relation, c *layout.Column) any {
	choices := slices.Clone(c.Type.Labels)
	if key, to := r.Reference(c.Name); key != nil {
		choices = u.db.Texts(ctx, fmt.Sprintf("select %s::text from %s where %[1]s is not null order by 1 limit 20", layout.Quote(to), key.Target.SQL()))
	} else if checks := strings.Join(c.Checks, " "); strings.Contains(checks, "ARRAY[") {
		choices = layout.Constants(checks)
	} else if choices == nil && c.Type.Category == "S" && c.Checks == nil && c.Modifier < 0 {
		return "$" + spec.Any // it may have to be unique
	}
	if samples := sample.For(c); len(choices) == 0 && len(samples) > 0 {
		return samples[0].JSON
	} else if len(choices) == 0 {
		return "$" + spec.Any
	}
	return strings.ReplaceAll(slices.MinFunc(choices, func(a, b string) int { return vocab.Rank(a) - vocab.Rank(b) }), "$", "$$")
}

// signUpTriggers returns the project's triggers that fire as Auth makes a user, which it inserts and then updates.
func (u *Users) signUpTriggers() []layout.Trigger {
	if u.schema.Users() == nil {
		return nil
	}
	return filter(u.schema.Users().Triggers, func(t layout.Trigger) bool { return t.Insert || t.Update })
}

// bypass stores a user with no trigger firing, after Auth met this obstacle. It reports whether it could.
func (u *Users) bypass(ctx context.Context, a *Actor, p spec.Persona, obstacle *Obstacle) bool {
	if !u.options.AnyUsers || u.signUpTriggers() == nil || u.db.err != nil {
		return false
	}
	const sql = `begin; set local session_replication_role = replica;
		insert into auth.users (instance_id, id, aud, role, email, email_confirmed_at, raw_app_meta_data, raw_user_meta_data, created_at,
			updated_at, confirmation_token, recovery_token, email_change_token_new, email_change)
		values ('00000000-0000-0000-0000-000000000000', %s, 'authenticated', 'authenticated', %s, now(), %s, %s, now(), now(), '', '', '', '');
		commit`
	common, _ := spec.Scope{}.Expand(u.SignUp, func(spec.Ref) (any, error) { return sample.Word(), nil }) // it has only $any
	app := merged(object{"provider": "email", "providers": []string{"email"}}, p.AppMetadata)
	if u.db.try(ctx, nil, fmt.Sprintf(sql, literal(uuid.NewString()), literal(a.Email), literal(value.Text(app)),
		literal(value.Text(merged(common.(object), p.UserMetadata))))) != nil {
		u.db.must(ctx, nil, "rollback")
		return false
	}
	u.Bypassed = append(u.Bypassed, *obstacle)
	return true
}
