// Package bench measures domkeep against its peers, and against its own size.
// docs/performance.md has the commands and the figures.
package bench
