// Package sidecar turns one function into a KubeVirt onDefineDomain hook.
//
// KubeVirt's sidecar-shim runs /usr/bin/onDefineDomain --vmi JSON --domain XML.
// Standard output becomes the domain, standard error is logged, and a non-zero
// exit fails the VM's start. The hook runs on every define, often on its own
// earlier output, so it must be idempotent; the setters of this module are.
package sidecar

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/planning"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// VMI is the VirtualMachineInstance for which a domain is defined.
type VMI struct {
	Name, Namespace     string
	Labels, Annotations map[string]string
	// Raw is the whole object, to decode whatever else the hook needs.
	Raw json.RawMessage
}

// Bindings returns the names of the VMI's network binding plugins, such as passt, in lower case.
func (vmi VMI) Bindings() (names []string) {
	var object struct {
		Spec struct {
			Domain struct {
				Devices struct {
					Interfaces []struct {
						Binding *struct{ Name string }
						Slirp   *struct{}
					}
				}
			}
		}
	}
	_ = json.Unmarshal(vmi.Raw, &object) // A VMI of another shape has no bindings.
	for _, nic := range object.Spec.Domain.Devices.Interfaces {
		if nic.Binding != nil {
			names = append(names, strings.ToLower(nic.Binding.Name))
		} else if nic.Slirp != nil {
			names = append(names, "slirp")
		}
	}
	return names
}

// Hook edits the domain of a VMI in place.
type Hook func(vmi VMI, d *domainxml.Document) error

// Options change how a hook is run. A nil *Options is valid.
type Options struct {
	// Allow accepts a loss that the hook means to cause, such as an argument that
	// it removes or replaces.
	Allow func(diff.Change) bool
}

// Main is the whole of a hook's main function. It runs hook on the program's
// arguments, prints the domain and returns. On an error it prints nothing to
// standard output, logs the error, and exits with status 1.
func Main(hook Hook, o *Options) {
	// A stray print in the hook would become part of the domain.
	stdout := os.Stdout
	os.Stdout = os.Stderr
	domain, err := Run(os.Args[1:], hook, o)
	os.Stdout = stdout
	if err == nil {
		_, err = stdout.Write(domain)
	}
	if err != nil {
		for _, line := range strings.Split(err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, syntax.Printable(line))
		}
		os.Exit(1)
	}
}

// Run is [Main] for tests: it takes the arguments --vmi JSON --domain XML and returns
// the domain. If the hook dropped, altered or reordered content of the qemu
// namespace or a fw_cfg entry, and o does not allow that, the error wraps a [*diff.LossError].
// Content that stays and only loses its effect, as to an option that the hook appends, is logged with [slog].
func Run(args []string, hook Hook, o *Options) ([]byte, error) {
	vmi, d, err := readArgs(args)
	if err != nil {
		return nil, fmt.Errorf("sidecar: %w", err)
	}
	if hook == nil {
		return nil, errors.New("sidecar: the hook is nil")
	}
	original := d.Clone()
	if err := hook(vmi, d); err != nil {
		return nil, fmt.Errorf("sidecar: VMI %s/%s: %w", vmi.Namespace, vmi.Name, err)
	}
	if lost := o.losses(original, d); lost != nil {
		return nil, fmt.Errorf("sidecar: VMI %s/%s: if this is meant, accept it with Options.Allow: %w",
			vmi.Namespace, vmi.Name, &diff.LossError{Lost: lost})
	}
	return d.Bytes(), nil
}

// losses returns what the hook must not lose, and logs what it has only overridden.
func (o *Options) losses(before, after *domainxml.Document) diff.Report {
	findings := slices.DeleteFunc(compare.All(tree.Root(before), tree.Root(after)).Changes, func(f change.Change) bool {
		return f.Loss != change.LossQEMU && f.Loss != change.LossFwCfg
	})
	refused := func(keep func(change.Change) bool) diff.Report {
		chosen := slices.DeleteFunc(slices.Clone(findings), func(f change.Change) bool { return !keep(f) })
		return planning.Report(report.Options{}.Describe(chosen, func(w report.Worded) bool {
			return o != nil && o.Allow != nil && o.Allow(diff.Change(w))
		}))
	}
	for _, c := range refused(func(f change.Change) bool { return f.Topic == change.Effect }) {
		slog.Warn("after the hook, content that is still there has no effect", "path", syntax.Printable(c.Path), "cause",
			c.Summary)
	}
	return refused(func(f change.Change) bool { return f.Topic != change.Effect })
}

// readArgs passes over flags that it does not know: a later shim may add some.
func readArgs(args []string) (VMI, *domainxml.Document, error) {
	values := map[string]string{}
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		name := strings.TrimLeft(flag, "-")
		if name == flag || name != "vmi" && name != "domain" {
			continue
		}
		if !joined && i+1 < len(args) {
			i++
			value = args[i]
		}
		values[name] = value
	}
	for _, name := range []string{"vmi", "domain"} {
		if values[name] == "" {
			return VMI{}, nil, fmt.Errorf("--%s is missing; KubeVirt's sidecar-shim runs this program as onDefineDomain --vmi JSON --domain XML", name)
		}
	}
	var object *struct {
		Metadata struct {
			Name, Namespace     string
			Labels, Annotations map[string]string
		}
	}
	raw := json.RawMessage(values["vmi"])
	if err := json.Unmarshal(raw, &object); err != nil || object == nil {
		return VMI{}, nil, errors.Join(errors.New("--vmi must be a VirtualMachineInstance as a JSON object"), err)
	}
	d, err := domainxml.Parse([]byte(values["domain"]))
	if err != nil {
		return VMI{}, nil, fmt.Errorf("--domain: %w", err)
	}
	m := object.Metadata
	return VMI{m.Name, m.Namespace, m.Labels, m.Annotations, raw}, d, nil
}
