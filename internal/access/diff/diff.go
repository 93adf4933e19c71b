// Package diff says what a change to a project opens, closes, breaks and destroys.
package diff
