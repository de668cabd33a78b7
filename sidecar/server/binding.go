package server

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/qemuns"
	"github.com/domkeep/domkeep/sidecar"
)

// needOrder fails if a network binding's sidecar runs after this one, and would drop QEMU
// arguments that the hook is there to add.
func (s *service) needOrder(vmi sidecar.VMI, d *domainxml.Document) error {
	ahead, bindings := s.gate.found(), vmi.Bindings()
	var behind []string
	for name := range s.gate.look() {
		if !slices.Contains(ahead, name) {
			behind = append(behind, name)
		}
	}
	late := ""
	for _, socket := range bindingSockets {
		kind := strings.TrimSuffix(socket, ".sock")
		// A cluster names its bindings as it likes, and a build of its own may give the socket another name.
		named := slices.ContainsFunc(bindings, func(name string) bool { return strings.Contains(name, kind) })
		underOtherName := slices.ContainsFunc(ahead, func(name string) bool {
			return matches(s.After, name) && !matches(bindingSockets, name) && !matches(shimSockets, name)
		})
		if named && !slices.Contains(ahead, socket) && !underOtherName || bindings != nil && slices.Contains(behind, socket) {
			late = kind
		}
	}
	if late != "" && s.addsArguments(vmi, d) {
		return fmt.Errorf("the sidecar of the %s binding runs after this hook, and would drop its QEMU arguments, Ignition among them; "+
			`have this hook wait for it: add "--wait","2m" to the args of ignition-hook, or set server.Options.Wait`, late)
	}
	if behind != nil {
		slog.Warn("another sidecar runs after this hook, and may undo it; name its socket, and wait longer",
			"sockets", behind)
	}
	return nil
}

// addsArguments reports whether the hook gives QEMU arguments to the domain as a binding leaves it: with none.
func (s *service) addsArguments(vmi sidecar.VMI, d *domainxml.Document) bool {
	stripped := d.Clone()
	return qemuns.SetArgs(stripped, nil) == nil && s.hook(vmi, stripped) == nil && len(qemuns.Args(stripped)) > 0
}
