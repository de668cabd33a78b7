package main

import (
	"errors"
	"fmt"

	"libvirt.org/go/libvirt"

	"github.com/domkeep/domkeep/host"
)

// binding is a host.Binding, a host.MetadataSetter, a host.SnapshotLister, a host.Checker and a host.Hotplugger.
// A program that runs libvirt's event loop can also make it a host.EventSource.
type binding struct{ conn *libvirt.Connect }

// translated returns an error of libvirt's as a host.Binding has it.
func translated(err error) error {
	var answer libvirt.Error
	errors.As(err, &answer)
	switch answer.Code {
	case libvirt.ERR_NO_DOMAIN:
		return host.ErrNotFound
	case libvirt.ERR_OPERATION_DENIED:
		return fmt.Errorf("%w: %w", host.ErrReadOnly, err)
	case libvirt.ERR_NO_SUPPORT:
		return fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	}
	return err
}

// free releases one of libvirt's objects, which fails only for one that is not valid.
func free(object interface{ Free() error }) { _ = object.Free() }

// with calls do for the domain of a VM.
func (b binding) with(vm host.VM, do func(*libvirt.Domain) error) error {
	domain, err := b.conn.LookupDomainByUUID(vm.UUID[:])
	if err != nil {
		return translated(err)
	}
	defer free(domain)
	return translated(do(domain))
}

// identify needs no round trip.
func identify(domain *libvirt.Domain) (vm host.VM, err error) {
	uuid, err := domain.GetUUID()
	if err == nil {
		copy(vm.UUID[:], uuid)
		vm.Name, err = domain.GetName()
	}
	return vm, err
}

func (b binding) Version() (uint64, error) {
	version, err := b.conn.GetLibVersion()
	return uint64(version), translated(err)
}

func (b binding) list(flags libvirt.ConnectListAllDomainsFlags) (map[host.VM]bool, error) {
	domains, err := b.conn.ListAllDomains(flags)
	vms := map[host.VM]bool{}
	for i := range domains {
		vm, failure := identify(&domains[i])
		vms[vm], err = true, errors.Join(err, failure)
		free(&domains[i])
	}
	return vms, err
}

func (b binding) List() (vms []host.VM, _ error) {
	all, err := b.list(0)
	running, runningErr := b.list(libvirt.CONNECT_LIST_DOMAINS_ACTIVE)
	transient, transientErr := b.list(libvirt.CONNECT_LIST_DOMAINS_TRANSIENT)
	saved, savedErr := b.list(libvirt.CONNECT_LIST_DOMAINS_MANAGEDSAVE)
	for vm := range all {
		vms = append(vms, host.VM{Name: vm.Name, UUID: vm.UUID, Running: running[vm], Transient: transient[vm],
			Saved: saved[vm]})
	}
	return vms, translated(errors.Join(err, runningErr, transientErr, savedErr))
}

func (b binding) Lookup(name string) (host.VM, error) {
	domain, err := b.conn.LookupDomainByName(name)
	if err != nil {
		return host.VM{}, translated(err)
	}
	defer free(domain)
	vm, err := identify(domain)
	running, runningErr := domain.IsActive()
	persistent, persistentErr := domain.IsPersistent()
	saved, savedErr := domain.HasManagedSaveImage(0)
	vm.Running, vm.Transient, vm.Saved = running, !persistent, saved
	return vm, translated(errors.Join(err, runningErr, persistentErr, savedErr))
}

func (b binding) Dump(vm host.VM, state host.State, secure bool) (xml string, err error) {
	var flags libvirt.DomainXMLFlags
	if secure {
		flags = libvirt.DOMAIN_XML_SECURE
	}
	err = b.with(vm, func(domain *libvirt.Domain) (err error) {
		switch state {
		case host.Inactive:
			xml, err = domain.GetXMLDesc(flags | libvirt.DOMAIN_XML_INACTIVE)
		case host.Active:
			xml, err = domain.GetXMLDesc(flags)
		case host.Saved:
			xml, err = domain.ManagedSaveGetXMLDesc(libvirt.DomainSaveImageXMLFlags(flags))
		}
		return err
	})
	return xml, err
}

func (b binding) Define(xml string) error {
	domain, err := b.conn.DomainDefineXML(xml)
	if err == nil {
		free(domain)
	}
	return translated(err)
}

func (b binding) Undefine(vm host.VM) error {
	const keepTPM = 64 // This is DOMAIN_UNDEFINE_KEEP_TPM, which older bindings lack.
	return b.with(vm, func(domain *libvirt.Domain) error {
		return domain.UndefineFlags(libvirt.DOMAIN_UNDEFINE_KEEP_NVRAM | keepTPM)
	})
}

func (b binding) SetMetadata(vm host.VM, element, prefix, namespace string) error {
	return b.with(vm, func(domain *libvirt.Domain) error {
		return domain.SetMetadata(libvirt.DOMAIN_METADATA_ELEMENT, element, prefix, namespace, libvirt.DOMAIN_AFFECT_CONFIG)
	})
}

func (b binding) ExternalSnapshots(vm host.VM) (texts []string, err error) {
	err = b.with(vm, func(domain *libvirt.Domain) error {
		snapshots, err := domain.ListAllSnapshots(libvirt.DOMAIN_SNAPSHOT_LIST_EXTERNAL)
		for i := range snapshots {
			text, failure := snapshots[i].GetXMLDesc(0)
			texts, err = append(texts, text), errors.Join(err, failure)
			free(&snapshots[i])
		}
		return err
	})
	return texts, err
}

func (b binding) QEMUCommandLine(xml string) (string, error) {
	command, err := b.conn.DomainXMLToNative("qemu-argv", xml, 0)
	return command, translated(err)
}
