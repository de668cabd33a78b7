package schema

import (
	"slices"
	"sync"
)

// group is some rows (see row) with one cause.
type group struct{ rows, why, remedy string }

func lazyGroups(kind DiscardKind, groups []group) func() rows {
	return sync.OnceValue(func() rows {
		all := rows{}
		for _, g := range groups {
			all.parse(g.rows, &Discard{kind, g.why, g.remedy})
		}
		return all
	})
}

// Causes returns every reason for which libvirt drops, changes or refuses a setting that its schema allows.
func Causes() (all []string) {
	for _, g := range slices.Concat(discards, refusals) {
		all = append(all, g.why)
	}
	return append(all, powerOfTwo.Why, wholeMebibytes.Why, fromCells.Why, cutToMemory.Why)
}

var discarded = lazyGroups(Dropped, discards)

// discards are what libvirt reads, and then drops or changes without a word.
var discards = []group{
	{`interface/target@dev=vnet*|macvtap*|macvlan* if @managed!=no`,
		"it takes such a name for one of its own, and picks a new one at each start", "choose a name that does not begin with vnet, macvtap or macvlan, or remove it"},
	{`interface/mac@address=00:00:00:00:00:00 if $libvirt!=9.0`,
		"it generates an address in place of this one", "give a real address, or remove it"},
	{`cputune/vcpupin if $no-such-vcpu`,
		"the domain has no such vCPU", "count vCPUs from 0, or raise <vcpu>"},
	{`vcpusched,iothreadsched,emulatorsched@priority if @scheduler=batch|idle`,
		"only the schedulers fifo and rr have a priority", "choose one of those, or remove it"},
	{`hyperv/*@value,retries if @state=off
	  kvm/dirty-ring@size if @state=off
	  os/bootmenu@timeout if @enable!=yes
	  source/reconnect@timeout if @enabled=no
	  smm/tseg,stimer/direct,tlbflush/* if ../@state=off`,
		"the feature is off", "turn the feature on, or remove the setting"},
	{`numatune/memory@nodeset if @placement=auto
	  domain/vcpu@cpuset if @placement=auto
	  domain/vcpu@placement=static -> auto if /numatune/memory/@placement=auto !@cpuset !/cputune/vcpupin !/cputune/emulatorpin`,
		"the placement is auto", "make the placement static, or remove the setting"},
	{`cpu/model if . ../@mode=host-passthrough|maximum`,
		"this CPU mode takes no model", "use mode='custom', or remove it"},
	{`interface/driver if ../@type=hostdev !@name=vfio|kvm|xen !@model !@iommufd
	  interface/backend@vhost if ../@type=hostdev
	  interface/filterref if ../@type ../@type!=network|bridge|ethernet
	  interface/source@macTableManager
	  interface/source@dev if ../@type=user ../backend/@type!=passt`,
		"this type of interface does not use it", "remove it"},
	{`interface/driver if ../model/@type ../model/@type!=virtio* ../@type!=hostdev
	  interface/driver if !../model ../@type!=hostdev|network|vdpa|vhostuser $machine=q35|i440fx
	  interface/backend@vhost if ../model/@type ../model/@type!=virtio*`,
		"it applies to virtio NICs only", "add <model type='virtio'/>, or remove it"},
	{`bandwidth/outbound if @average=0`,
		"an average of 0 means no limit", "give an average, or remove it"},
	{`graphics@port,tlsPort,websocket,listen if listen/@type=none|socket
	  graphics@port,websocket,listen if @socket
	  graphics/listen@type=address -> socket if ../@socket
	  graphics/listen@address if ../@socket
	  graphics/listen@address if @type=network`,
		"the display listens in another way", "keep one way to listen"},
	{`graphics@listen if @type=spice !@autoport=yes !@port !@tlsPort
	  graphics/listen@type=address -> none if ../listen/@type!=socket|none ../@type=spice !../@autoport=yes !../@port !../@tlsPort
	  graphics/listen@address if ../listen/@type!=socket|none ../@type=spice !../@autoport=yes !../@port !../@tlsPort`,
		"a spice display without a port does not listen", "add autoport='yes'"},
	{`graphics@autoport=no -> yes if @type=spice @port=-1 @tlsPort=-1`,
		"ports of -1 mean that it chooses them", "give the ports, or write autoport='yes'"},
	{`graphics,graphics/listen@socket=*/qemu/domain-*/*.sock
	  graphics/listen@type=socket -> address if @socket=*/qemu/domain-*/*.sock`,
		"it takes the socket for one of its own from an earlier start, and listens on TCP", "write <listen type='socket'/> without a path"},
	{`source/address@multifunction`,
		"this address is the host's", "put it on the <address> beside <source>, which is the guest's"},
	{`graphics@passwdValidTo,connected if !@passwd`,
		"the display has no password", "add passwd, or remove it"},
	{`video/model@vram,heads,primary,ram,vgamem if @type=none
	  video/address,video/driver if ../model/@type=none
	  controller/address,controller/master if ../@model=none
	  controller/address if ../@type=usb !../@model $machine=s390 $libvirt!=9.*|10.*|11.*`,
		"there is no such device in the guest", "remove it, or choose a model"},
	{`sound/codec if ../@model!=ich6|ich9
	  sound@multichannel=yes if @model!=usb
	  sound@streams if @model!=virtio
	  sound/driver if ../@model!=virtio
	  memory/source/nodemask,memory/source/pagesize if ../../@model=nvdimm|virtio-pmem
	  memory/source/path if ../../@model=dimm|virtio-mem
	  memory/source/alignsize,memory/source/pmem,memory/target/label,memory/target/readonly if ../../@model!=nvdimm
	  memory/target/block,memory/target/requested if ../../@model!=virtio-mem
	  memory/target@dynamicMemslots if ../@model!=virtio-mem`,
		"this model has no such setting", "choose another model, or remove it"},
	{`disk/target@removable if @bus!=usb $libvirt!=12.*
	  disk/source/readahead,disk/source/timeout if ../@protocol!=http*|ftp*
	  disk/geometry if !@cyls
	  disk/geometry if !@heads
	  disk/geometry if !@secs`,
		"it does not apply to this disk as it is written", "remove it"},
	{`os/nvram@ if @type`, "an <nvram> with a type has its path in <source>", "keep one of the two ways"},
	{`backingStore/* if !../@type`,
		"a <backingStore> without a type ends the chain", "add type='file'"},
	{`filesystem/binary,filesystem/idmap if ../driver/@type!=virtiofs
	  filesystem/driver@format,wrpolicy if !@type`,
		"it belongs to another file system driver", "give the <driver> its type, or remove it"},
	{`hostdev/readonly,hostdev/shareable if ../@type!=scsi
	  hostdev@display,ramfb if @type=pci $libvirt=9.0`,
		"this type of host device has no such setting", "remove it"},
	{chardevSources + `@host,service if ../@type!=tcp|udp
	  ` + chardevSources + `@tls if ../@type!=tcp
	  ` + chardevSources + `@mode if ../@type!=tcp|udp|unix|external
	  ` + chardevSources + `@path if ../@type=tcp|udp|null|stdio|vc|spicevmc|spiceport|qemu-vdagent|dbus
	  ` + chardevSources + `@append if ../@type!=file
	  ` + chardevSources + `@channel if ../@type!=spiceport|dbus
	  ` + chardevSources + `@master,slave if ../@type!=nmdm
	  source/clipboard,source/mouse if ../../@type!=qemu-vdagent
	  protocol@type=telnet|telnets|tls if ../@type!=tcp`,
		"it belongs to another type of character device", "correct the type, or remove it"},
	{`devices/console if $overridden-console`,
		"the first console only shows the first serial port, which says otherwise", "make the change in <serial>"},
	{`tpm/backend@version if @type=passthrough`,
		"the host's TPM has its own version", "remove it"},
	{`domain/seclabel@type=dynamic -> none if @model=none
	  domain/seclabel@relabel=yes if @model=none`,
		"there is no security model to label with", "name a model, or write type='none' alone"},
}

// beyondSchema is what libvirt reads though its schema does not have it there.
var beyondSchema = lazyRows(`
	console/* if !../@type
	smartcard/alias
	source@protocol=ssh
	interface/vlan@trunk=no
	hyperv/* if $libvirt=9.0 ../@mode=passthrough
`)
