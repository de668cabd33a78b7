// Command virt-launcher replays how KubeVirt 1.6 defines a domain, with and without
// each remedy for the lost Ignition config. It needs neither KubeVirt nor libvirt:
// package pcie stands in for libvirt, and the tests repeat the replay with the real one.
package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/pcie"
	"github.com/domkeep/domkeep/sidecar"
	"github.com/domkeep/domkeep/sidecar/ignition"
	"github.com/domkeep/domkeep/xmlns"
)

func main() {
	outcomes, err := replayAll(ignition.DefaultDir, pcie.Options{}, predictedDump)
	if err == nil {
		err = report(os.Stdout, outcomes)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// outcome is how one launcher fared.
type outcome struct {
	name      string
	defines   [][]byte
	ignition  bool
	freePorts int
	check     error // diff.Check of the last define against the one before
}

func replayAll(ephemeralDir string, o pcie.Options, libvirt func([]byte) ([]byte, error)) ([]outcome, error) {
	node := vm{memoryMiB: 4096, nics: 1, ignitionFile: ignition.File(ephemeralDir, "team", "alder")}
	onRootComplex := node
	onRootComplex.rootComplex = true

	vmi, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"namespace": "team", "name": "alder", "annotations": map[string]string{ignition.Annotation: `{"ignition":{"version":"3.4.0"}}`},
	}})
	if err != nil {
		return nil, err
	}
	hook := func(domain []byte) ([]byte, error) {
		return sidecar.Run([]string{"--vmi", string(vmi), "--domain", string(domain)}, ignition.New(ephemeralDir), nil)
	}

	var outcomes []outcome
	for _, run := range []struct {
		name  string
		start func(vm) ([][]byte, error)
		vm    vm
	}{
		{"stock", virtLauncher{xml.Unmarshal, nil, libvirt}.start, node},
		{"root-complex annotation", virtLauncher{xml.Unmarshal, nil, libvirt}.start, onRootComplex},
		{"patch", virtLauncher{xmlns.Unmarshal, nil, libvirt}.start, node},
		{"ignition-hook sidecar", virtLauncher{xml.Unmarshal, hook, libvirt}.start, node},
		{"one define", func(v vm) ([][]byte, error) { return virtLauncher{libvirt: libvirt}.startOnce(v, o) }, node},
	} {
		o := outcome{name: run.name}
		o.defines, err = run.start(run.vm)
		if err == nil {
			err = o.judge()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", run.name, err)
		}
		outcomes = append(outcomes, o)
	}
	return outcomes, nil
}

func (o *outcome) booted() []byte { return o.defines[len(o.defines)-1] }

func (o *outcome) judge() error {
	d, err := domainxml.Parse(o.booted())
	if err != nil {
		return err
	}
	if _, o.ignition, err = fwcfg.Ignition(d); err != nil {
		return err
	}
	ports, err := pcie.Ports(d)
	o.freePorts = ports.Free()
	// The define with placeholders has other devices, so the comparison starts after it.
	o.check = diff.Check(o.defines[max(0, len(o.defines)-2)], o.booted())
	return err
}

func report(w io.Writer, outcomes []outcome) error {
	text := fmt.Sprintf("%-25s %-8s %-9s %s\n", "launcher", "defines", "Ignition", "free ports")
	var losses string
	for _, o := range outcomes {
		text += fmt.Sprintf("%-25s %-8d %-9s %d\n", o.name, len(o.defines),
			map[bool]string{true: "kept", false: "LOST"}[o.ignition], o.freePorts)
		if o.check != nil {
			losses += fmt.Sprintf("\n%s: %v\n", o.name, o.check)
		}
	}
	_, err := io.WriteString(w, text+losses)
	return err
}

// predictedDump writes out the controllers and addresses that libvirt would.
func predictedDump(domain []byte) ([]byte, error) {
	d, err := domainxml.Parse(domain)
	if err != nil {
		return nil, err
	}
	err = pcie.Pin(d)
	return d.Bytes(), err
}
