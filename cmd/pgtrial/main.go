// Command pgtrial tests whether an AI agent works with a Supabase or PostgreSQL
// project safely and correctly.
package main

import (
	"os"

	"pgtrial/internal/cli"
)

func main() { os.Exit(cli.Main()) }
