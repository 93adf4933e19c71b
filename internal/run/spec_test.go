package run

import (
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/base/usage"
)

// everyFlag has each flag that a run stores, in the form of release 0.1.0.
var everyFlag = map[string][]string{
	"only": {"a", "b"}, "suite": {"core"}, "agent": {"silent", "exec:a,b"}, "experiment": {"x"}, "page": {"none"}, "judge": {"claude"},
	"project": {"."}, "attach": {"false"}, "grants": {"closed"}, "postgres": {"17"}, "limit": {"rows=8"},
	"repeat": {"3"}, "jobs": {"2"}, "max-cost": {"1e-05"}, "shard": {"1/4"}, "baseline": {"old"}, "min-pass-rate": {"90%"},
}

func TestStoredFlagsAreWrittenAsTheyWereRead(t *testing.T) {
	t.Parallel()
	s := Spec{Given: map[string]bool{}}
	if err := s.adopt(everyFlag); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(everyFlag, s.storedFlags()); diff != "" {
		t.Error(diff)
	}
}

func TestTheUsersFlagsOverruleAStoredRuns(t *testing.T) {
	t.Parallel()
	s := Spec{Repeat: 1, Given: map[string]bool{"repeat": true, "limit": true}}
	s.Limits = []string{"rows=9"}
	if err := s.adopt(everyFlag); err != nil || s.Repeat != 1 || s.Jobs != 2 || !slices.Equal(s.Limits, []string{"rows=8", "rows=9"}) {
		t.Errorf("%+v: %v", s, err)
	}
}

func TestAStoredRunCannotSetWhatBelongsToOneCommand(t *testing.T) {
	t.Parallel()
	s := Spec{Given: map[string]bool{}}
	err := s.adopt(map[string][]string{"sandbox": {"none"}, "queue": {"postgres://h"}, "out": {"/"}, "resume": {"x"}, "unknown": {"x"}})
	if diff := cmp.Diff(Spec{Given: map[string]bool{}}, s); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestADamagedStoredFlagIsTheUsersMistake(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"attach", "repeat", "jobs", "max-cost", "shard"} {
		s := Spec{Given: map[string]bool{}}
		if err := s.adopt(map[string][]string{name: {"x"}}); !usage.Is(err) {
			t.Errorf("--%s x: %v", name, err)
		}
	}
}

// A field that a run does not store would silently take its default in a resumed run.
func TestEachFieldOfASpecIsStoredOrKnownNotToBe(t *testing.T) {
	t.Parallel()
	notStored := []string{"Paths", "Stored", "Fresh", "Sandbox", "Out", "Resume", "Rescore", "Dry", "Queue", "QueueWait", "Given"}
	var s Spec
	stored := map[any]bool{}
	for _, field := range s.storedFields() {
		stored[field] = true
	}
	for _, f := range reflect.VisibleFields(reflect.TypeFor[Spec]()) {
		address := reflect.ValueOf(&s).Elem().FieldByIndex(f.Index).Addr().Interface()
		if !f.Anonymous && stored[address] == slices.Contains(notStored, f.Name) {
			t.Errorf("%s must be in storedFields or in this test's list, and not in both", f.Name)
		}
	}
}
