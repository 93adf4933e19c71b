// Package e2e tests the built command through other people's clients. Its tests
// need Node, and run with: npm ci --prefix e2e && go test -tags e2e ./e2e
package e2e
