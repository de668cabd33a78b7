package restore_test

import (
	"testing"

	"github.com/domkeep/domkeep/internal/plan/restore"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestWhatComesBack(t *testing.T) {
	const a, b = "<a xmlns='urn:a'/>", "<b xmlns='urn:b'/>"
	for _, c := range []struct {
		name                    string
		strict                  bool
		original, damaged, want string
	}{
		{"a block", false, Args("-S"), "", Args("-S")},
		{"an option, in its place", false, Args("-S", "-cpu", "host", "-s"), Args("-S", "-s"), Args("-S", "-cpu", "host", "-s")},
		{"metadata, beside the rewrite's", false, "<metadata>" + a + "</metadata>", "<metadata>" + b + "</metadata>", "<metadata>" + a + b + "</metadata>"},
		{"no ordinary setting", false, "<on_crash>restart</on_crash>", "", ""},
		{"an ordinary setting, if strict", true, "<on_crash>restart</on_crash>", "", "<on_crash>restart</on_crash>"},
		{"no changed value", true, "<vcpu>2</vcpu>", "<vcpu>4</vcpu>", "<vcpu>4</vcpu>"},
	} {
		t.Run(c.name, func(t *testing.T) {
			damaged := Root(t, c.damaged)
			Must(t, restore.Scope{Strict: c.strict}.Run(damaged, Root(t, c.original)))
			Same(t, damaged.String(), Root(t, c.want).String())
		})
	}
}
