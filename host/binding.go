package host

import (
	"context"

	"github.com/domkeep/domkeep/reconcile"
)

// Binding is a connection to libvirt that a program holds. [GoLibvirt] makes one of go-libvirt's, examples/cgo has
// one for libvirt's own Go bindings, and package hosttest has a fake. It must be safe for concurrent use.
//
// An error wraps [ErrNotFound] if the VM is missing, [ErrReadOnly] if the connection may not make the call, and
// [errors.ErrUnsupported] if the driver lacks it. After any other error, Version shows whether the connection works.
//
// A Binding may also be an [EventSource], a [MetadataSetter], a [SnapshotLister], a [VolumeResolver],
// a [Checker], a [Hotplugger], an [Autostarter] and an [Infrastructure]. Each of these says what is lost without it.
type Binding interface {
	// Version returns libvirt's, as virConnectGetLibVersion does: 11003000 is 11.3.0. It must ask the daemon each time.
	Version() (uint64, error)
	// List returns all VMs, in any order.
	List() ([]VM, error)
	// Lookup returns the VM of a name.
	Lookup(name string) (VM, error)
	// Dump returns the XML of the VM with vm's UUID. With secure it has the passwords.
	Dump(vm VM, state State, secure bool) (string, error)
	// Define is virDomainDefineXML.
	Define(xml string) error
	// Undefine removes a definition, and keeps the VM's NVRAM and its TPM's state.
	// It is called only for a new VM that libvirt did not keep whole.
	Undefine(vm VM) error
}

// VM is what a list of VMs says of one, or such a list of networks or of pools.
type VM struct {
	Name string
	UUID [16]byte
	// Running says that the VM is active, and Transient that it has no definition besides.
	Running, Transient bool
	// Saved says that the VM's next start resumes a managed save.
	Saved bool
}

// State says which of a VM's domains is meant.
type State int

// The values of State.
const (
	Inactive State = iota // the definition: virDomainGetXMLDesc with VIR_DOMAIN_XML_INACTIVE
	Active                // the running domain: virDomainGetXMLDesc
	Saved                 // that of the managed save: virDomainManagedSaveGetXMLDesc
)

// EventSource is a [Binding] that has libvirt's events. Without them, [Conn.Watch] reverts a change only at its next
// interval, and a write of another's in the round trip before a define is overwritten without an [ErrRace].
type EventSource interface {
	// Subscribe has hear called for each event of any VM, until ctx ends. hear does not block, and may be called
	// concurrently. ended is closed when the connection has ended. There may be many subscriptions at once.
	Subscribe(ctx context.Context, hear func(Event)) (ended <-chan struct{}, _ error)
}

// Event says that something has happened to a VM.
type Event struct {
	VM   string
	Kind EventKind
	// Namespace is the URI of the metadata that has changed.
	Namespace string
}

// EventKind says what an [Event] may have changed.
type EventKind int

// The values of EventKind.
const (
	StateChanged       EventKind = iota // the definition is as it was, and the VM has started, stopped or been changed live
	DefinitionChanged                   // the VM was defined or undefined, or one of its block jobs has completed
	TitleChanged                        // virDomainSetMetadata has set the title
	DescriptionChanged                  // virDomainSetMetadata has set the description
	MetadataChanged                     // virDomainSetMetadata has set one application's metadata
)

// MetadataSetter is a [Binding] that can change one application's metadata.
// Without that, Sync writes its record by a define, which can race other writers.
type MetadataSetter interface {
	// SetMetadata is virDomainSetMetadata for an element of the definition.
	SetMetadata(vm VM, element, prefix, namespace string) error
}

// SnapshotLister is a [Binding] that knows snapshots. Without that, Sync knows an overlay only by its
// <backingStore>, holds the change back from any other, and does not see a snapshot race its define.
type SnapshotLister interface {
	// ExternalSnapshots returns the XML of each external snapshot of a VM.
	ExternalSnapshots(vm VM) ([]string, error)
}

// VolumeResolver is a [Binding] that knows storage pools. Without that, Sync does not
// see that two VMs share an image if one names it by its volume and one by its path.
type VolumeResolver interface {
	// VolumePath is virStorageVolGetPath.
	VolumePath(pool, volume string) (string, error)
}

// Checker is a [Binding] that can have libvirt check a domain. Without that, a dry run warns that it could not.
type Checker interface {
	// QEMUCommandLine is virConnectDomainXMLToNative for the format qemu-argv.
	QEMUCommandLine(xml string) (string, error)
}

// Hotplugger is a [Binding] that can change a running VM. Without that, the option Live fails for
// a VM that needs a change.
type Hotplugger interface {
	// Hotplug makes the step's call for the running VM alone. It need not wait for the guest.
	Hotplug(vm VM, step reconcile.Step) error
}

// Autostarter is a [Binding] that knows what starts with the host. Without that, dk:autostart is an error.
type Autostarter interface {
	Autostart(vm VM) (bool, error)
	SetAutostart(vm VM, on bool) error
}

// Infrastructure is a [Binding] that also has networks and storage pools. Without that, a desired one is an error.
//
// Each of the two is a Binding in which a [VM] stands for a network or a pool, and Running for an active one. They may
// be an [Autostarter] and a [Starter], the networks a [Hotplugger], and the pools a [FolderMaker].
type Infrastructure interface {
	Networks() Binding
	Pools() Binding
}

// Starter is a [Binding] that can start a network or a pool. It is never asked to start a VM.
type Starter interface {
	Start(vm VM) error
}

// FolderMaker is a [Binding] of pools that can make a directory pool's folder.
type FolderMaker interface {
	// MakeFolder is virStoragePoolBuild. It is called only for a new pool of the type dir.
	MakeFolder(pool VM) error
}
