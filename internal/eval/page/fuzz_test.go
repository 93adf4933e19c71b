package page

import (
	"strings"
	"testing"
)

func FuzzWithout(f *testing.F) {
	const url = "https://docs.test/a"
	f.Add("Build it. Read " + url + ".md first, e.g. today.\n\n- one\n- see (" + url + ")\n# Then\nStop")
	f.Fuzz(func(t *testing.T, prompt string) {
		names := func(text string) bool {
			for _, address := range Addresses(text) {
				if Same(address, url) {
					return true
				}
			}
			return false
		}
		bare := func(text string) string { return strings.Join(strings.Fields(text), "") }
		if left := Without(prompt, url); names(left) || !names(prompt) && bare(left) != bare(prompt) {
			t.Fatalf("%q is left", left)
		}
	})
}
