// Package version says which build of pgtrial this is.
package version

import (
	"runtime/debug"
	"sync"
)

// release is the version of the source. A release build may set it with
// -ldflags "-X pgtrial/internal/base/version.release=...".
var release = "0.1.0"

// String returns the release, with the commit if the build recorded one.
var String = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				return release + "+" + s.Value[:min(len(s.Value), 12)]
			}
		}
	}
	return release
})
