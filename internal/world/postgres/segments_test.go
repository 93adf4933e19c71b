package postgres

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRunningOutOfSharedMemorySegmentsIsExplained(t *testing.T) {
	bin, err := os.MkdirTemp("/tmp", "bin") // where the user nobody can reach it
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(bin) })
	if err := os.Chmod(bin, 0o755); err != nil {
		t.Fatal(err)
	}
	for says, wantHint := range map[string]bool{"could not create shared memory segment": true, "could not write to file": false} {
		script := "#!/bin/sh\necho 'FATAL:  " + says + ": No space left on device' >&2\nexit 1\n"
		if err := os.WriteFile(filepath.Join(bin, "initdb"), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
		_, err := Create(t.Context(), Install{Bin: bin}, "boss")
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "Lower --jobs") != wantHint {
			t.Errorf("%s: error = %v", says, err)
		}
	}
}
