package schema

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/syntax"
)

// A guest sees all of a domain that is not listed here as the host's side, so a setting
// of a newer libvirt counts. The rows (see row) are judged by virDomainDefCheckABIStability, and by
// the devices on the command line that libvirt builds.

const backedDevices = "disk,filesystem,interface,input,serial,parallel,console,channel,redirdev,smartcard"

// hostSide is what may change under a running guest: what backs a device, limits, placement and policies.
var hostSide = lazyRows(`
	domain/title,domain/description,domain/metadata,domain/seclabel,domain/resource,domain/idmap,domain/perf,domain/iommufd
	domain/cputune,domain/memtune,domain/blkiotune,domain/numatune,domain/throttlegroups
	domain/iothreads,domain/iothreadids,domain/defaultiothread
	on_poweroff,on_reboot,on_crash,on_lockfailure,bootloader,bootloader_args
	domain/memory@dumpCore
	domain/currentMemory # a migration keeps the balloon as it is
	memoryBacking/hugepages,memoryBacking/nosharepages,memoryBacking/locked,memoryBacking/access,memoryBacking/allocation,memoryBacking/discard
	domain/vcpu@placement,cpuset
	cpu@match=exact|strict
	cpu/model@fallback
	numa/cell@memAccess,discard
	clock@*
	timer@track,tickpolicy
	timer/catchup
	features/msrs,features/tcg,features/async-teardown,features/capabilities/*
	os/init,os/initarg,os/initenv,os/initdir,os/inituser,os/initgroup
	os/initrd,os/cmdline,os/shim,os/dtb,os/root,os/nvram,os/bootmenu,os/bios
	os/varstore@*
	os/varstore/source
	os/firmware if ../loader/. # else its features choose the loader
	os/loader@format
	os/loader@stateless,secure=no
	os/loader@readonly=no if @type!=pflash
	os/loader@stateless,readonly if @type=rom
	boot

	devices/emulator,devices/lease,devices/audio,sound/audio,graphics/*
	graphics@*
	devices/graphics if /devices/video $machine!=pseries
	alias if !../@model=dimm|nvdimm|virtio-pmem|virtio-mem|sgx-epc ../target/@bus!=scsi
	disk/alias if @name!=ua-* # A SCSI disk without a serial shows the guest its alias, in the device_id.
	disk/alias if ../serial/.
	disk/alias if ../@device=lun
	` + strings.ReplaceAll(backedDevices, ",", "/source,") + `/source
	hostdev/source if !vendor
	hostdev/source@*
	hostdev/source/address
	protocol,log,privateData
	filesystem,serial,parallel,console,smartcard@type
	disk@type if @type!=vhostuser
	channel@type if @type!=spicevmc
	channel@type if target/@name
	interface@type if @type!=hostdev

	disk@snapshot,rawio,sgio
	disk/backingStore,disk/auth,disk/encryption,disk/iotune,disk/throttlefilters,disk/shareable,backenddomain
	disk/transient if @shareBacking!=yes # else libvirt plugs the disk in after the start
	disk/target@tray
	driver@cache,error_policy,rerror_policy,io,ioeventfd,copy_on_read,discard,detect_zeroes,discard_no_unref,iothread,txmode,format,wrpolicy,iommufd
	disk/driver,interface/driver,hostdev/driver@name,type,model
	filesystem/driver@name
	filesystem/driver@type=path|handle|default # all three are 9p
	driver/metadata_cache,driver/iothreads,driver/statistics
	filesystem@accessmode,multidevs,fmode,dmode
	filesystem/binary,filesystem/idmap,space_hard_limit,space_soft_limit

	interface@managed,trustGuestRxFilters
	interface/mac@type,check
	interface/target,interface/guest,interface/virtualport,interface/link,interface/coalesce,interface/ip,interface/route,interface/portForward
	interface/script,interface/downscript,interface/backend,interface/filterref,interface/tune,interface/bandwidth,interface/vlan,interface/port
	hostdev@managed,sgio,rawio
	hostdev@model if @model=vfio-pci
	hostdev/shareable,hostdev/ip,hostdev/route

	smartcard/certificate,smartcard/database,rng/backend,rng/rate,memballoon/stats,pstore/path
	crypto/backend@model
	vsock/cid if @auto=yes
	vsock/cid@auto
	watchdog@action
	devices/watchdog if @model=itco $machine=q35 @action!=none|shutdown|poweroff|pause|dump|inject-nmi
	acceleration@rendernode
	tpm/backend/device,tpm/backend/encryption,tpm/backend/source,tpm/backend/profile
	tpm/backend@persistent_state,debug
	shmem@name
	shmem/server@path
	devices/memory@access,discard
	memory/source/pagesize,memory/source/nodemask,memory/source/path
	devices/*/address@multifunction=off
	controller/model,controller/target@name,chassis,chassisNr,port if $redundant
`)

// uncompared is what the guest sees, or QEMU refuses to load a saved state under, though
// some or all versions of libvirt let it pass.
var uncompared = lazyRows(`
	domain/pm,domain/hwuuid,domain/keywrap,domain/launchSecurity,os/loader,os/acpi
	os@firmware
	os/firmware,os/kernel,os/varstore
	devices/*/address@multifunction
	disk@type
	filesystem/driver@type
	hostdev/source,vsock/cid
	cpu@match,migratable,deprecated_features
	maxphysaddr@limit
	cell/cache,numa/interconnects
	numa/cell@cpus if @id=0
	vcpus/vcpu@hotpluggable
	timer@frequency,mode if @name!=tsc
	hyperv/tlbflush/*
	sysinfo/oemStrings,sysinfo/entry

	rom,teaming,zpci,devices/crypto,devices/pstore,devices/nvram
	acpi@nodeset
	devices/*/address if @type=usb|spapr-vio|ccw
	devices/*/address@target if @type=drive
	driver@event_idx,cmd_per_lun,max_sectors,queue,vgaconf,rx_queue_size,tx_queue_size,rss,rss_hash_report
	interface/driver,controller/driver@queues
	interface/driver/host,interface/driver/guest
	disk/alias,disk/geometry,disk/blockio,disk/vendor,disk/product
	disk/target@removable,dpofua
	controller/model,controller/target,controller/master,controller/pcihole64,controller/serial
	hostdev@display,ramfb,model
	hostdev/readonly
	devices/input if !@bus @type=mouse|keyboard
	sound/codec,sound/driver,memory/driver
	sound@streams
	video/driver@name
	video/model@blob,edid,device
	video/model/resolution
	smartcard@mode
	memory/target/address if ../../@model=dimm|nvdimm
	iommu/driver@xtsup,passthrough,pciBus,accel,ats,ril,ssidsize,oas,cmdqv
	iommu/driver/granule
`)

// guestDefaults are the values that libvirt gives in every version to what a guest sees. Each line has the element,
// the path from there with its value, and conditions as in a row. Of two for one path the first that holds counts.
const guestDefaults = `
	domain vcpu/.=1
	domain cpu/@mode=custom
	domain/cpu @check=partial if @mode=host-model
	domain/cpu @check=none
	domain/cpu model/.=qemu64 if @mode=custom $machine=q35|i440fx /os/type/@arch=x86_64
	cpu/topology @dies=1
	cpu/topology @clusters=1
	cpu/feature @policy=require
	features/hyperv @mode=custom
	features/hap,features/pmu,features/smm,features/pvspinlock,features/vmport,features/vmcoreinfo @state=on
	os/loader @type=rom if !../@firmware
	devices/disk @device=disk
	devices/disk readonly if @device=cdrom
	devices/interface model/@type=virtio if @type=vdpa|vhostuser
	devices/interface model/@type=rtl8139 if @type!=hostdev $machine=q35|i440fx
	devices/input @bus=usb if @type=tablet
	devices/hostdev @mode=subsystem
	devices/redirdev @bus=usb
	devices/video model/@type=cirrus if $machine=q35|i440fx
	video/model @heads=1 if @type!=none
	video/model @vram=65536 if @type=qxl
	video/model @ram=65536 if @type=qxl
	video/model @vgamem=16384 if @type=qxl
	video/model @vram=16384 if @type=vga|cirrus|vmvga|bochs
	devices/serial target/@type=isa-serial if $machine=q35|i440fx
	devices/serial target/@type=system-serial if $machine=arm-virt|riscv-virt
	devices/serial target/@type=spapr-vio-serial if $machine=pseries
	devices/serial target/@type=sclp-serial if $machine=s390
	serial/target model/@name=pl011 if @type=system-serial $machine=arm-virt
	serial/target model/@name=16550a if @type=system-serial $machine=riscv-virt
	serial/target model/@name=spapr-vty if @type=spapr-vio-serial
	serial/target model/@name=sclpconsole if @type=sclp-serial
	serial/target model/@name=isa-serial if @type=isa-serial
	serial/target model/@name=usb-serial if @type=usb-serial
	serial/target model/@name=pci-serial if @type=pci-serial
	devices/tpm @model=tpm-tis if $machine=q35|i440fx
	devices/panic @model=isa if $machine=q35|i440fx
	devices/vsock @model=virtio
	devices/shmem model/@type=ivshmem
	shmem/msi @ioeventfd=on
`

// SpellOutForGuest writes into a domain the defaults that a guest can see, so that
// leaving one out is no difference. It is for a copy that nobody will print.
func SpellOutForGuest(domain *syntax.Node) error {
	if err := cmp.Or(spellOutStrings(domain), Normalize(domain)); err != nil {
		return err
	}
	if kernel := domain.Child("os").Child("kernel"); kernel.HasText() {
		// Any kernel brings the same option ROM, without which a saved state does not load.
		if err := kernel.SetText("any"); err != nil {
			return err
		}
	}
	r := ReaderOf(domain, 0)
	if err := spellOutDevices(domain, r.machine); err != nil {
		return err
	}
	return cmp.Or(r.spellOutDefaults(domain), spellOutMemory(domain))
}

// guestDefault is a line of guestDefaults.
type guestDefault struct {
	where       *row
	path, value string
}

var guestDefaultsByName = sync.OnceValue(func() map[string][]guestDefault {
	byName := map[string][]guestDefault{}
	for _, line := range strings.Split(strings.TrimSpace(guestDefaults), "\n") {
		fields := strings.Fields(line)
		path, value, _ := strings.Cut(fields[1], "=")
		where := parseRow(slices.Delete(fields, 1, 2))
		for _, place := range where.places {
			name := place[len(place)-1]
			byName[name] = append(byName[name], guestDefault{where, path, value})
		}
	}
	return byName
})

// spellOutDefaults goes from the top down, so that an element which is a default gets its own defaults.
func (r *Reader) spellOutDefaults(n *syntax.Node) (err error) {
	for _, d := range guestDefaultsByName()[tagOf(n)] {
		if d.where.covers(&r.facts, elementAt(n)) && !r.holds(condition{path: d.path}, n) {
			err = cmp.Or(err, setPath(n, d.path, d.value))
		}
	}
	for child := range n.Children() {
		err = cmp.Or(err, r.spellOutDefaults(child))
	}
	return err
}

// setPath makes the elements of a path, and gives the value to its last step if that is an attribute or the text.
func setPath(n *syntax.Node, path, value string) (err error) {
	for _, step := range strings.Split(path, "/") {
		switch {
		case step == ".":
			return n.SetText(value)
		case step[0] == '@':
			return n.Set(step[1:], value)
		}
		if n, err = Ensure(n, syntax.Plain(step)); err != nil {
			return err
		}
	}
	return nil
}

// HiddenFromGuest returns the parts of a domain that a guest cannot see, or that libvirt drops.
func HiddenFromGuest(domain *syntax.Node) (parts []Part) {
	h := HabitsFor(domain, domain, 0)
	hidden := func(s setting, known bool) bool {
		dropped := known && (s.isValue && h.OmitsValue(s.node, nil, s.attr, s.value) || !s.isValue && h.Omits(s.node, nil))
		return dropped || hostSide().find(&h.facts, s, nil) != nil
	}
	// visit lists what is hidden of n, and reports whether that is all of it.
	var visit func(n *syntax.Node) bool
	visit = func(n *syntax.Node) bool {
		rule, first := RuleOf(n), len(parts)
		whole := hidden(elementAt(n),
			rule.Term != nil && n.First() == nil && !n.HasAttrs() || omitted().find(&h.facts, elementAt(n), nil) != nil)
		if !whole {
			whole = !speaksWhenEmpty(n) && (!holdsVirtioOptions(n) || h.Omits(n, nil))
			for child := range n.Children() {
				whole = visit(child) && whole
			}
			for _, p := range partsOf(n)[1:] {
				if hidden(p.setting(), rule.Content().Attr(p.Attr) != nil) || p.Attr == "primary" {
					parts = append(parts, p)
				} else {
					whole = false
				}
			}
		}
		if whole {
			parts = append(parts[:first], Part{Node: n})
		}
		return whole
	}
	for n := range domain.Children() {
		if n.Name().Space == "" {
			visit(n)
		}
	}
	return append(parts, Part{domain, true, "id"})
}

// Uncompared reports whether libvirt's own check of a guest's ABI passes over a part and all that is in it.
func Uncompared(p Part) bool {
	f := &facts{declared: p.Node.Root()}
	for s := p.setting(); s.node != nil; s = elementAt(s.node.Parent()) {
		if uncompared().find(f, s, nil) != nil || uncompared().find(f, elementAt(s.node), nil) != nil || s.node.Name().Space != "" {
			return true
		}
	}
	if p.IsValue || speaksWhenEmpty(p.Node) || holdsVirtioOptions(p.Node) {
		return false
	}
	return !slices.ContainsFunc(partsOf(p.Node)[1:], func(v Part) bool { return !Uncompared(v) }) &&
		allChildren(p.Node, func(child *syntax.Node) bool { return Uncompared(Part{Node: child}) })
}

// holdsVirtioOptions reports whether n is a <driver> that libvirt tells from none, even if
// it is empty. A disk always has the options.
func holdsVirtioOptions(n *syntax.Node) bool {
	return n.Is("driver") && IsDevice(n.Parent()) && !n.Parent().Is("disk") && !n.Parent().Is("hostdev")
}

// MayChoose reports whether libvirt may give a part to a domain that leaves it out.
func MayChoose(p Part) bool {
	root := p.Node.Root()
	return (&Habits{Reader: &Reader{facts{declared: root, machine: MachineOf(root, 0)}}}).addsPart(p)
}
