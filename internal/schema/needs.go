package schema

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// needs lists, after ->, the paths without which libvirt refuses an element. Its schema requires
// more than its parser does, so each row comes from taking that part out of domains that libvirt defines.
var needs = lazyRows(`
	domain -> @type|name/.|os/type/.
	domain -> memory/. if !cpu/numa/cell
	domain/vcpu -> .
	os/boot -> @dev
	firmware/feature -> @enabled|@name
	domain/sysinfo -> @type
	domain/clock -> @timezone if @offset=timezone
	domain/clock -> @start if @offset=absolute
	clock/timer,cpu/feature -> @name
	cpu/cache -> @mode
	cpu/maxphysaddr -> @mode
	cpu/topology -> @sockets|@cores|@threads
	cpu/numa -> cell
	numa/cell -> @memory
	cell/cache -> @level|size/@value|line/@value
	distances/sibling -> @id|@value
	interconnects/latency,interconnects/bandwidth -> @initiator|@target|@type|@value
	cputune/emulatorpin -> @cpuset
	cputune/vcpupin -> @vcpu|@cpuset
	cputune/iothreadpin -> @iothread|@cpuset
	cputune/vcpusched -> @vcpus|@scheduler
	cputune/iothreadsched -> @iothreads|@scheduler
	cputune/vcpusched,cputune/iothreadsched,cputune/emulatorsched -> @priority if @scheduler=fifo|rr
	iothreadids/iothread,vlan/tag,graphics/audio,sound/audio -> @id
	vcpus/vcpu -> @id|@enabled
	blkiotune/device -> path/.
	hugepages/page -> @size
	numatune/memnode -> @cellid|@nodeset
	numatune/memory -> @nodeset if @placement=static
	idmap/uid,idmap/gid -> @start|@target|@count
	keywrap/cipher -> @name|@state
	hyperv/*,features/kvm/*,stimer/direct -> @state
	hyperv/spinlocks -> @retries if @state=on
	hyperv/vendor_id -> @value if @state=on
	kvm/dirty-ring -> @size if @state=on
	domain/seclabel -> label/. if @type=static @model!=none

	devices/*/address -> @type if ../@model!=none
	devices/*/address -> @cssid|@ssid|@devno if @type=ccw @devno
	devices/*/address -> @devno if @type=ccw @ssid
	devices/*/boot -> @order
	devices/disk -> target/@dev
	devices/disk -> source if @device!=cdrom|floppy
	devices/disk/source -> @file if ../@device!=cdrom|floppy ../@type=file
	devices/disk/source -> @dev if ../@device!=cdrom|floppy ../@type=block|vhostvdpa
	devices/disk/source -> @pool|@volume if ../@device!=cdrom|floppy ../@type=volume
	disk/source,backingStore/source,nvram/source -> @protocol if ../@type=network
	disk/source,backingStore/source,nvram/source -> @name if ../@type=network @protocol @protocol!=nbd
	devices/disk/source -> @type|@namespace|address if ../@type=nvme
	devices/disk/source -> @type|@path if ../@type=vhostuser
	source/host -> @name if @transport!=unix
	source/host -> @socket if @transport=unix
	disk/backingStore,backingStore/backingStore -> format/@type|source if @type
	disk/auth,source/auth -> @username|secret
	auth/secret,encryption/secret -> @usage if !@uuid
	encryption/secret -> @type
	disk/encryption,source/encryption -> @format
	cookies/cookie -> @name|.
	source/reservations -> @managed
	source/reconnect -> @timeout if @enabled=yes
	devices/graphics,devices/hostdev,devices/hub,devices/input,devices/redirdev,sound/codec -> @type
	devices/filesystem -> target/@dir if !source/@socket
	devices/filesystem -> source/@dir if @type=mount !source/@socket
	devices/hostdev -> source
	devices/hostdev -> @model|source/address/@uuid if @type=mdev
	devices/hostdev -> source/adapter/@name|source/address/@bus|source/address/@target|source/address/@unit if @type=scsi source/@protocol!=iscsi
	hostdev/source -> @name|host if @protocol=iscsi
	hostdev/source -> @protocol|@wwpn if ../@type=scsi_host
	hostdev/source -> product if ../@type=usb vendor
	hostdev/source -> vendor if ../@type=usb product
	hostdev/source/address -> @bus|@device if ../../@type=usb
	source/vendor,source/product -> @id

	devices/interface -> source/@network if @type=network
	devices/interface -> source/@bridge if @type=bridge
	devices/interface -> source/@dev if @type=direct|vdpa
	devices/interface -> source/@port if @type=client|server|mcast|udp
	devices/interface -> source/@address if @type=client|mcast|udp
	devices/interface -> source/local/@address|source/local/@port if @type=udp
	devices/interface -> source/@path if @type=vhostuser backend/@type!=passt
	devices/interface -> source/address if @type=hostdev
	interface/ip -> @address
	interface/portForward -> @proto
	interface/vlan -> tag
	bandwidth/inbound -> @average if !@floor
	bandwidth/outbound -> @average

	serial,parallel,redirdev,smartcard,rng/backend -> source/@path if @type=dev|file|pipe|unix
	devices/channel -> source/@path if @type=dev|file|pipe
	serial,parallel,channel,redirdev,smartcard,rng/backend -> source/@host|source/@service if @type=tcp
	serial,parallel,channel,redirdev,smartcard,rng/backend -> source/@channel if @type=spiceport
	devices/channel -> target/@type
	channel/target -> @address|@port if @type=guestfwd
	source/clipboard,graphics/clipboard -> @copypaste
	source/mouse,graphics/mouse,graphics/streaming -> @mode
	graphics/channel -> @name|@mode
	graphics/listen -> @type
	graphics/listen -> @network if @type=network
	graphics/filetransfer -> @enable
	graphics/gl -> @enable if ../@type=spice|sdl
	graphics/image,graphics/playback -> @compression

	devices/audio -> @id|@type
	devices/input -> source/@evdev if @type=passthrough source
	devices/input -> source/@dev if @type=evdev source
	devices/iommu,devices/memballoon,devices/sound,devices/watchdog -> @model
	devices/lease -> key/.|target/@path
	devices/memory -> @model|target/size/.
	devices/memory -> source/path/. if @model=nvdimm|virtio-pmem
	devices/rng -> @model|backend/@model
	rng/backend -> @type if @model=egd
	devices/shmem -> @name
	devices/smartcard -> @mode
	devices/smartcard -> @type if @mode=passthrough
	devices/tpm -> backend/@type
	redirfilter/usbdev -> @allow
`)

// Missing returns the paths below n, such as target/@dev, that libvirt needs and n lacks. A final . is an element's text.
func (r *Reader) Missing(n *syntax.Node) (paths []string) {
	for _, row := range slices.Concat(needs()[tagOf(n)], needs()["*"]) {
		if !row.covers(&r.facts, elementAt(n)) {
			continue
		}
		for _, path := range row.becomes {
			if !r.holds(condition{path: path}, n) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// ValueType is a kind of value that libvirt's parser insists on.
type ValueType struct {
	// Wanted describes such a value to a person.
	Wanted string
	takes  func(value string) bool
}

func matching(pattern string) func(string) bool {
	return regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString
}

// integer takes a sign too, since libvirt reads -1 as "none" or as the largest number in many places.
func integer(s Spelling) func(string) bool {
	return func(value string) bool {
		_, ok := s.Number(strings.TrimPrefix(syntax.Trim(value), "-"))
		return ok
	}
}

func upTo(limit uint64) func(string) bool {
	return func(value string) bool {
		number, ok := CNumber.Number(value)
		return ok && number <= limit
	}
}

var spellingTypes = map[Spelling]ValueType{
	Decimal: {"a whole number", integer(Decimal)},
	CNumber: {"a whole number", func(value string) bool { return integer(CNumber)(value) || integer(Decimal)(value) }},
	Hex:     {"a hexadecimal number", integer(Hex)},
	MAC:     {"a unicast MAC address, such as 52:54:00:12:34:56", matching(`[[:xdigit:]]?[02468aceACE](:[[:xdigit:]]{1,2}){5}`)},
	UUID:    {"a UUID of 32 hexadecimal digits", matching(`\s*([-\s]*[[:xdigit:]]{2}){16}\s*`)},
	CPUSet: {"a list such as 0-3,^2,8", func(value string) bool {
		_, ok := parseCPUSet(strings.TrimSuffix(syntax.Trim(value), ","))
		return ok
	}},
	IP: {"an IP address", func(value string) bool {
		_, err := netip.ParseAddr(value)
		return err == nil || matching(`[0-9a-fx.]+`)(value) // libvirt also takes 10.1 and 0x0a000001
	}},
}

// namedTypes holds the schema's types that say more than their spelling does.
var namedTypes = map[string]ValueType{
	"pciSlot":       {"a number up to 0x1f", upTo(0x1f)},
	"pciFunc":       {"a number up to 7", upTo(7)},
	"wwn":           {"16 hexadecimal digits", matching(`(naa\.|0x)?[[:xdigit:]]{16}`)},
	"usbPort":       {"up to four port numbers with dots between them", matching(`\s*\d+(\.\d+){0,3}`)},
	"diskTargetDev": {"a name such as vda, sdb or hdc", matching(`(ioemu:)?((fd|hd|sd|vd|xvd|ubd)[a-z]+|nvme\d+n\d+)\d*`)},
	"dateTime":      {"a time such as 2030-01-31T23:59:00", matching(`\d+-\d+-\d+T\d+:\d+:\d+`)},
}

// unparsed are the values that have a type in the schema, and that libvirt takes as any text or does not read at a define.
var unparsed = lazyRows(runtimeState + `
	blkiotune/weight@
	clock@adjustment
	controller/address@* if ../@model=none
	interface/source,source/local@address
`)

// Mistyped returns the type that libvirt insists on for an attribute of n (or its text, if attr is ""), if the value is not of it.
func (r *Reader) Mistyped(n *syntax.Node, attr, value string) (_ ValueType, mistyped bool) {
	rule := RuleOf(n)
	term := rule.Content().Attr(attr)
	if term == nil || value == "" || rule.Size != nil && rule.Size.Attr == attr || unparsed().find(&r.facts, valueAt(n, attr, value), nil) != nil {
		return ValueType{}, false
	}
	if _, listed := term.Value(value); listed {
		return ValueType{}, false
	}
	if rule.Values[attr] == CNumber && integer(CNumber)(value) && !slices.ContainsFunc(term.Types, func(name string) bool { return namedTypes[name].takes != nil }) {
		return ValueType{}, false // the schema says decimal of some that libvirt also reads in hexadecimal
	}
	var wanted ValueType
	for _, name := range term.Types {
		t, known := namedTypes[name]
		for spelling, names := range typeSpellings {
			if !known && slices.Contains(strings.Fields(names), name) {
				t, known = spellingTypes[spelling]
			}
		}
		if !known || t.takes(value) {
			return ValueType{}, false
		}
		wanted = t
	}
	return wanted, term.Types != nil
}
