package host

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/lint"
)

// leaveToFolder turns what waits in an active directory pool into a warning, where a restart would not bring it about.
// libvirt makes a folder, and sets its permissions, only when it builds a pool.
func (r *Result) leaveToFolder() {
	const path, permissions = "/pool/target/path", "/pool/target/permissions"
	warn := func(c diff.Change, message, remedy string) {
		r.Warnings = append(r.Warnings,
			lint.Finding{Rule: "pool-folder", Severity: lint.Warning, Line: 1, Path: c.Path, Message: message, Remedy: remedy})
	}
	r.Pending = slices.DeleteFunc(r.Pending, func(c diff.Change) bool {
		switch {
		case c.Path == path:
			warn(c, "the pool starts again only if its new folder exists", "make that, as virsh pool-build does for a stopped pool")
		case strings.HasPrefix(c.Path, permissions):
			warn(c, "the definition's "+c.Summary+", but no restart changes the pool's folder",
				"run chmod or chown on it, and then virsh pool-refresh")
			return true
		}
		return false
	})
}
