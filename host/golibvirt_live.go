package host

import (
	"errors"
	"fmt"

	"github.com/digitalocean/go-libvirt"

	"github.com/domkeep/domkeep/reconcile"
)

func (g goLibvirt) Hotplug(vm VM, step reconcile.Step) error {
	return translated(g.hotplug(handle(vm), step))
}

func (g goLibvirt) hotplug(d libvirt.Domain, step reconcile.Step) error {
	const live = uint32(libvirt.DomainAffectLive)
	setMetadata := func(kind libvirt.DomainMetadataType, text, prefix, namespace string) error {
		return g.rpc.DomainSetMetadata(d, int32(kind), optional(text), optional(prefix), optional(namespace),
			libvirt.DomainAffectLive)
	}
	switch step.Call {
	case reconcile.Attach:
		return g.rpc.DomainAttachDeviceFlags(d, step.XML, live)
	case reconcile.Detach:
		return g.rpc.DomainDetachDeviceAlias(d, step.Device, live)
	case reconcile.UpdateDevice:
		return g.rpc.DomainUpdateDeviceFlags(d, step.XML, libvirt.DomainDeviceModifyLive)
	case reconcile.SetIOTune:
		return g.rpc.DomainSetBlockIOTune(d, step.Device, limitsOf(step), live)
	case reconcile.SetVCPUs:
		return g.rpc.DomainSetVcpusFlags(d, uint32(step.Number), live)
	case reconcile.PinVCPU:
		return g.rpc.DomainPinVcpuFlags(d, uint32(step.Number), cpuMap(step.CPUs), live)
	case reconcile.SetBalloon:
		return g.rpc.DomainSetMemoryFlags(d, step.Number, live)
	case reconcile.SetTitle:
		return setMetadata(libvirt.DomainMetadataTitle, step.Text, "", "")
	case reconcile.SetDescription:
		return setMetadata(libvirt.DomainMetadataDescription, step.Text, "", "")
	case reconcile.SetMetadata:
		return setMetadata(libvirt.DomainMetadataElement, step.XML, step.Prefix, step.Namespace)
	}
	return fmt.Errorf("%w: the call %q", errors.ErrUnsupported, step.Call)
}

// optional returns a text as the RPC has it, where "" is NULL.
func optional(text string) libvirt.OptString {
	if text == "" {
		return nil
	}
	return libvirt.OptString{text}
}

func limitsOf(step reconcile.Step) (params []libvirt.TypedParam) {
	for name, limit := range step.Limits {
		params = append(params, libvirt.TypedParam{Field: name, Value: *libvirt.NewTypedParamValueUllong(limit)})
	}
	if step.Text != "" {
		params = append(params, libvirt.TypedParam{Field: "group_name", Value: *libvirt.NewTypedParamValueString(step.Text)})
	}
	return params
}

// cpuMap returns a bit for each of the host's CPUs, with the first in the lowest bit of the first byte.
func cpuMap(cpus []int) (bits []byte) {
	for _, cpu := range cpus {
		for len(bits) <= cpu/8 {
			bits = append(bits, 0)
		}
		bits[cpu/8] |= 1 << (cpu % 8)
	}
	return bits
}
