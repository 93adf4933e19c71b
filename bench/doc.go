// Package bench measures the built command. docs/performance.md has the figures
// and the method.
package bench
