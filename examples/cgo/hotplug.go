package main

import (
	"errors"
	"fmt"
	"slices"

	"libvirt.org/go/libvirt"

	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/reconcile"
)

// Hotplug makes binding a host.Hotplugger. A launcher can carry out the steps of reconcile.Hotplug in the same way.
func (b binding) Hotplug(vm host.VM, step reconcile.Step) error {
	return b.with(vm, func(domain *libvirt.Domain) error {
		const live = libvirt.DOMAIN_AFFECT_LIVE
		switch step.Call {
		case reconcile.Attach:
			return domain.AttachDeviceFlags(step.XML, libvirt.DOMAIN_DEVICE_MODIFY_LIVE)
		case reconcile.Detach:
			return domain.DetachDeviceAlias(step.Device, libvirt.DOMAIN_DEVICE_MODIFY_LIVE)
		case reconcile.UpdateDevice:
			return domain.UpdateDeviceFlags(step.XML, libvirt.DOMAIN_DEVICE_MODIFY_LIVE)
		case reconcile.SetIOTune:
			return domain.SetBlockIoTune(step.Device, limitsOf(step), live)
		case reconcile.SetVCPUs:
			return domain.SetVcpusFlags(uint(step.Number), libvirt.DOMAIN_VCPU_LIVE)
		case reconcile.PinVCPU:
			return domain.PinVcpuFlags(uint(step.Number), cpuMap(step.CPUs), live)
		case reconcile.SetBalloon:
			return domain.SetMemoryFlags(step.Number, libvirt.DOMAIN_MEM_LIVE)
		case reconcile.SetTitle:
			return domain.SetMetadata(libvirt.DOMAIN_METADATA_TITLE, step.Text, "", "", live)
		case reconcile.SetDescription:
			return domain.SetMetadata(libvirt.DOMAIN_METADATA_DESCRIPTION, step.Text, "", "", live)
		case reconcile.SetMetadata:
			return domain.SetMetadata(libvirt.DOMAIN_METADATA_ELEMENT, step.XML, step.Prefix, step.Namespace, live)
		}
		return fmt.Errorf("%w: the call %q", errors.ErrUnsupported, step.Call)
	})
}

func cpuMap(cpus []int) []bool {
	allowed := make([]bool, slices.Max(append(cpus, 0))+1)
	for _, cpu := range cpus {
		allowed[cpu] = true
	}
	return allowed
}

func limitsOf(step reconcile.Step) *libvirt.DomainBlockIoTuneParameters {
	p := &libvirt.DomainBlockIoTuneParameters{GroupName: step.Text, GroupNameSet: step.Text != ""}
	p.TotalBytesSec, p.TotalBytesSecSet = step.Limits["total_bytes_sec"]
	p.ReadBytesSec, p.ReadBytesSecSet = step.Limits["read_bytes_sec"]
	p.WriteBytesSec, p.WriteBytesSecSet = step.Limits["write_bytes_sec"]
	p.TotalIopsSec, p.TotalIopsSecSet = step.Limits["total_iops_sec"]
	p.ReadIopsSec, p.ReadIopsSecSet = step.Limits["read_iops_sec"]
	p.WriteIopsSec, p.WriteIopsSecSet = step.Limits["write_iops_sec"]
	p.TotalBytesSecMax, p.TotalBytesSecMaxSet = step.Limits["total_bytes_sec_max"]
	p.ReadBytesSecMax, p.ReadBytesSecMaxSet = step.Limits["read_bytes_sec_max"]
	p.WriteBytesSecMax, p.WriteBytesSecMaxSet = step.Limits["write_bytes_sec_max"]
	p.TotalIopsSecMax, p.TotalIopsSecMaxSet = step.Limits["total_iops_sec_max"]
	p.ReadIopsSecMax, p.ReadIopsSecMaxSet = step.Limits["read_iops_sec_max"]
	p.WriteIopsSecMax, p.WriteIopsSecMaxSet = step.Limits["write_iops_sec_max"]
	p.TotalBytesSecMaxLength, p.TotalBytesSecMaxLengthSet = step.Limits["total_bytes_sec_max_length"]
	p.ReadBytesSecMaxLength, p.ReadBytesSecMaxLengthSet = step.Limits["read_bytes_sec_max_length"]
	p.WriteBytesSecMaxLength, p.WriteBytesSecMaxLengthSet = step.Limits["write_bytes_sec_max_length"]
	p.TotalIopsSecMaxLength, p.TotalIopsSecMaxLengthSet = step.Limits["total_iops_sec_max_length"]
	p.ReadIopsSecMaxLength, p.ReadIopsSecMaxLengthSet = step.Limits["read_iops_sec_max_length"]
	p.WriteIopsSecMaxLength, p.WriteIopsSecMaxLengthSet = step.Limits["write_iops_sec_max_length"]
	p.SizeIopsSec, p.SizeIopsSecSet = step.Limits["size_iops_sec"]
	return p
}
