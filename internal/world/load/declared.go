package load

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// piece is a part of a declarative schema file that is applied whole or not at all, and so can be tried again.
type piece struct {
	file    sqltext.File
	steps   []step
	alone   bool                // it is one statement, of a file that was divided
	skip    func(world.Skipped) // the Loader's
	failure *world.LoadError    // of its last try; nil if it has had none
}

// keepsTogether matches a statement whose effect depends on the rest of its file running with it.
var keepsTogether = regexp.MustCompile(`^(?:set|reset|lock|insert|alter default privileges|select .*set_config|create temp(?:orary)?) `)

// pieces divides a file into its statements, unless they must run together.
func (l Loader) pieces(f sqltext.File) ([]*piece, error) {
	steps, err := l.steps(f)
	together := func(s step) bool { return s.controlsTransaction() || keepsTogether.MatchString(s.head) }
	if slices.ContainsFunc(steps, together) {
		return []*piece{{file: f, steps: steps, skip: l.Skip}}, err
	}
	var pieces []*piece
	for _, one := range oneByOne(steps) {
		pieces = append(pieces, &piece{file: f, steps: one, alone: true, skip: l.Skip})
	}
	return pieces, err
}

// Declared applies schema files in rounds, as the Supabase CLI's diff engine does: a file that fails
// may need something from a later one, and is taken up again in the next round.
func (l Loader) Declared(ctx context.Context, files []sqltext.File) error {
	var all []*piece
	for _, f := range files {
		pieces, err := l.pieces(f)
		if err != nil {
			return err
		}
		all = append(all, pieces...)
	}
	strict := l
	strict.Skip = nil
	// A file's statements keep their order for as long as that gets anywhere.
	for pending, inOrder := all, true; len(pending) > 0; {
		left, err := strict.round(ctx, pending, inOrder)
		progress := len(left) < len(pending)
		switch {
		case err != nil:
			return err
		case !progress && !inOrder && l.Skip == nil:
			return explain(left)
		case !progress && !inOrder:
			// What can be applied of the one that the others wait for may let them through.
			first := rootCause(left)
			if err := l.try(ctx, left[first]); err != nil {
				return err
			} else if left[first].failure != nil {
				return left[first].failure
			}
			left[first].alone = false // there is no body to check
			left, progress = slices.Delete(left, first, first+1), true
		}
		pending, inOrder = left, progress
	}
	if err := l.Reset(ctx); err != nil {
		return err
	}
	return l.checkBodies(ctx, all)
}

// round tries the pieces, and returns those that are left. With inOrder, one that
// fails holds back the rest of its file. Without, the round ends at the first success.
func (l Loader) round(ctx context.Context, pending []*piece, inOrder bool) (left []*piece, err error) {
	for i, p := range pending {
		if inOrder && len(left) > 0 && left[len(left)-1].file.Path == p.file.Path {
			left = append(left, p)
			continue
		}
		switch err := l.try(ctx, p); {
		case err != nil:
			return nil, err
		case p.failure != nil:
			left = append(left, p)
		case !inOrder:
			return append(left, pending[i+1:]...), nil
		}
	}
	return left, nil
}

// try applies a piece, and sets its failure. It returns only an error that another try cannot mend.
func (l Loader) try(ctx context.Context, p *piece) error {
	settings := "reset all"
	if p.alone {
		// A table's default may call a function that reads the table. checkBodies looks at the function later.
		settings += "; set check_function_bodies = off"
	}
	if _, err := l.Owner.Exec(ctx, settings); err != nil {
		return err
	}
	sent := batches(p.file, Transaction, p.steps)
	if len(sent) > 1 && l.Skip == nil {
		l.Skip = p.skip // it cannot be undone, so this is its only try
	}
	err := l.run(ctx, p.file, sent)
	p.failure, _ = errors.AsType[*world.LoadError](err)
	if p.failure != nil && p.failure.Cause != nil && len(sent) == 1 {
		return nil
	}
	return err
}

var createRoutine = regexp.MustCompile(`(?i)^create\s+(?:or\s+replace\s+)?((?:function|procedure)\b)`)

// checkBodies has the server check each function now that all it may use exists, by making it again and rolling back.
func (l Loader) checkBodies(ctx context.Context, pieces []*piece) error {
	strict := l.Target
	strict.Skip = nil
	for _, p := range pieces {
		s := p.steps[0]
		if !p.alone || !createRoutine.MatchString(s.SQL) {
			continue
		}
		s.SQL = createRoutine.ReplaceAllString(s.SQL, "create or replace $1")
		err := Loader{Target: strict}.run(ctx, p.file, [][]step{{ownStep("begin"), s, ownStep("rollback")}})
		fault, _ := errors.AsType[*world.LoadError](err)
		switch {
		case fault == nil || fault.Cause == nil:
		// These two come from making it again, after a later statement gave it another owner or signature.
		case fault.Cause.Code == "42501" || fault.Cause.Code == "42P13":
			_, err = l.Owner.Exec(ctx, "rollback")
		case l.Skip != nil:
			l.skip(p.file, p.steps[0], fault)
			_, err = l.Owner.Exec(ctx, "rollback")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// missingName finds the name, less its schema, in a message such as `relation "app.notes" does not exist`.
var missingName = regexp.MustCompile(`([^\s".(]+)"?(?:\(.*\))? does not exist$`)

// rootCause picks one of the pieces that cannot be applied. One mistake makes all that depends on it
// fail too, so it is a piece that is not waiting for something that another would create.
func rootCause(left []*piece) int {
	waits := func(p *piece) bool {
		missing := missingName.FindStringSubmatch(summary(p.failure))
		if missing == nil {
			return false
		}
		creates := regexp.MustCompile(`(?i)^create (?:\w+ )+(?:\S+ \. )?"?` + regexp.QuoteMeta(missing[1]) + `"? `)
		return slices.ContainsFunc(left, func(other *piece) bool {
			return other != p && slices.ContainsFunc(other.steps, func(s step) bool {
				name, _, _ := strings.Cut(s.head, " on ") // what follows is the table of an index or a policy
				return creates.MatchString(name + " ")
			})
		})
	}
	return max(0, slices.IndexFunc(left, func(p *piece) bool { return !waits(p) }))
}

// explain reports the pieces that cannot be applied, with the root cause first.
func explain(left []*piece) error {
	first := rootCause(left)
	fault := left[first].failure
	var others []string
	for _, p := range slices.Concat(left[:first], left[first+1:]) {
		f := p.failure
		others = append(others, fmt.Sprintf("also not applied: %s:%d: %s", f.File, f.Line, summary(f)))
	}
	fault.Message = strings.Join(append([]string{fault.Message}, wording.First(others, 5)...), "\n  ")
	return fault
}
