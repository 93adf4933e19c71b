package postgres

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// openFolder can be entered by nobody, unlike t.TempDir.
func openFolder(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "find")
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// fakeInstall makes programs that only tell their version.
func fakeInstall(t *testing.T, dir, version string) string {
	t.Helper()
	bin := filepath.Join(dir, "bin")
	err := os.MkdirAll(bin, 0o755)
	for _, program := range []string{"postgres", "initdb"} {
		err = errors.Join(err,
			os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\necho 'postgres (PostgreSQL) "+version+" (fake)'\n"), 0o755))
	}
	if err != nil {
		t.Fatal(err)
	}
	return bin
}

func TestFindChoosesAVersion(t *testing.T) {
	root := openFolder(t)
	for _, version := range []string{"14.9", "15.1", "16.2", "18.0"} {
		fakeInstall(t, filepath.Join(root, "installed", version), version)
	}
	for _, tc := range []struct {
		name, setting, glob string
		preferred           int
		want, wantErr       string
	}{
		{name: "the project's", glob: "*", preferred: 16, want: "16.2"},
		{name: "else the next newer", glob: "*", preferred: 17, want: "18.0"},
		{name: "else the next older", glob: "1[56]*", preferred: 17, want: "16.2"},
		{name: "a project too old gets the oldest", glob: "*", preferred: 14, want: "15.1"},
		{name: "none usable, so a download", glob: "14*", preferred: 16, want: "16.99"},
		{name: "a download of the default", glob: "nothing", want: "17.99"},
		{name: "a version is insisted on", setting: "17", glob: "*", preferred: 15, want: "17.99"},
		{name: "a version that is there", setting: "15", glob: "*", preferred: 18, want: "15.1"},
		{name: "a folder", setting: filepath.Join(root, "installed", "15.1"), preferred: 18, want: "15.1"},
		{name: "a bin folder", setting: filepath.Join(root, "installed", "16.2", "bin"), want: "16.2"},
		{name: "a folder too old", setting: filepath.Join(root, "installed", "14.9"),
			wantErr: "is PostgreSQL 14.9; 15 to 18 are supported"},
		{name: "a folder with nothing", setting: root, wantErr: "there is no postgres program in " + root},
		{name: "a version too old", setting: "12", wantErr: "version 12 is not supported"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := Finder{
				Setting: tc.setting,
				Places:  []Place{{"test", filepath.Join(root, "installed", tc.glob, "bin")}},
				Download: func(_ context.Context, major int) (string, error) {
					return fakeInstall(t, openFolder(t), strconv.Itoa(major)+".99"), nil
				},
			}.Find(t.Context(), tc.preferred)
			if tc.wantErr != "" {
				if !errors.Is(err, ErrBadSetting) || !strings.Contains(err.Error(), tc.wantErr) {
					t.Fatalf("error = %v, want a bad setting with %q", err, tc.wantErr)
				}
			} else if err != nil || got.Version != tc.want {
				t.Fatalf("got %q, %v; want %s", got.Version, err, tc.want)
			}
		})
	}
}

func TestPlacesCoverPathCondaAndHomebrew(t *testing.T) {
	root := openFolder(t)
	env := map[string]string{
		"PATH": root + "/path/bin:relative", "CONDA_PREFIX": root + "/conda", "HOME": root + "/home", "HOMEBREW_PREFIX": root + "/brew",
	}
	want := map[string]string{}
	for dir, source := range map[string]string{
		"path": "PATH", "conda": "conda", "home/micromamba/envs/db": "conda", "brew/opt/postgresql@17": "Homebrew",
	} {
		want[fakeInstall(t, filepath.Join(root, dir), "17.0")] = source
	}
	usable, _ := Finder{Places: Places(root, func(name string) string { return env[name] })}.Survey(t.Context())
	for _, in := range usable {
		if want[in.Bin] == in.Source {
			delete(want, in.Bin)
		}
	}
	if len(want) > 0 {
		t.Errorf("not found: %v", want)
	}
}

func TestDownloadRefusesAWrongChecksum(t *testing.T) {
	const size = 300_000
	var asked string
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = r.URL.Path
		w.Header().Set("Content-Length", strconv.Itoa(size))
		_, _ = w.Write(make([]byte, size))
	}))
	defer mirror.Close()
	var done, total int64
	cache := openFolder(t)
	_, err := Downloader{
		Cache: cache, Mirror: mirror.URL, Progress: func(_ string, d, n int64) { done, total = d, n },
	}.Download(t.Context(), 17)
	if err == nil || !strings.Contains(err.Error(), "SHA-256 mismatch") {
		t.Errorf("error = %v, want a checksum mismatch", err)
	}
	if !strings.HasPrefix(asked, "/17.") || done != size || total != size {
		t.Errorf("asked for %s, and reported %d of %d bytes", asked, done, total)
	}
	if usable, _ := (Finder{Places: Places(cache, func(string) string { return "" })[:1]}).Survey(t.Context()); len(usable) > 0 {
		t.Errorf("the cache kept %v", usable)
	}
}

func TestADownloadIsFoundInTheCacheNextTime(t *testing.T) {
	cache, downloads := openFolder(t), 0
	// The layout and the private mode are the real provider's.
	provider := embedded.ProviderFunc(func(_ context.Context, r embedded.BinaryRequest) (*embedded.Installation, error) {
		downloads++
		name := "postgresql-" + string(r.Version)
		entry := filepath.Join(cache, "postgres", name+"-0123")
		fakeInstall(t, filepath.Join(entry, name), "16.15")
		return &embedded.Installation{Dir: filepath.Join(entry, name)}, os.Chmod(entry, 0o700)
	})
	finder := Finder{
		Places: Places(cache, func(string) string { return "" })[:1], Download: Downloader{Cache: cache, provider: provider}.Download,
	}
	for _, source := range []string{"download", "cache"} {
		if in, err := finder.Find(t.Context(), 16); err != nil || in.Source != source || downloads != 1 {
			t.Fatalf("got %+v, %v after %d downloads; want it from the %s", in, err, downloads, source)
		}
	}
}
