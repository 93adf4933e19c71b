package infer

import (
	"crypto/sha256"
	"embed"
	"fmt"
)

//go:embed roles.go roles.sql settings.go users.go
var source embed.FS

// Hash identifies how inferences are made, since a cached world holds their results.
func Hash() string {
	h := sha256.New()
	entries, _ := source.ReadDir(".") // it is embedded
	for _, entry := range entries {
		text, _ := source.ReadFile(entry.Name())
		h.Write(text)
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}
