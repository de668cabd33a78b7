package schema

// These tables come from defining and starting domains in libvirt 9.0. The rows on
// virtual networks, security labels and cgroups follow libvirt's documentation:
// a private, unprivileged driver has none of them.

const chardevSources = "serial/source,console/source,channel/source,parallel/source,redirdev/source,smartcard/source,backend/source"

// added is what libvirt fills in when a domain is defined.
var added = lazyPatterns(`
	domain/uuid domain/uuid@ domain/genid@ domain/currentMemory domain/memory domain/memory@,unit domain/currentMemory@unit
	domain/vcpu domain/vcpu@=1 domain/vcpu@placement=static|auto iothreadids/iothread iothreadids/iothread@id
	domain/numatune numatune/memory numatune/memory@mode=strict numatune/memory@placement=auto
	os/type@arch,machine os/boot os/boot@dev=hd os/loader@type=rom os/nvram os/nvram@,template
	firmware/feature firmware/feature@name=secure-boot|enrolled-keys firmware/feature@enabled
	domain/clock domain/clock@offset=utc
	domain/on_poweroff,domain/on_reboot,domain/on_crash domain/on_poweroff,domain/on_crash@=destroy domain/on_reboot@=restart
	domain/cpu domain/cpu@mode=custom domain/cpu@match=exact domain/cpu@check=none|partial domain/cpu@migratable
	cpu/model cpu/model@=qemu64|qemu32|486|cortex-a15|cortex-a9|POWER8|POWER9|qemu cpu/model@fallback cpu/topology@dies,clusters=1
	cpu/feature cpu/feature@name=sve cpu/feature@policy=require
	numa/cell@id,unit cell/distances distances/sibling distances/sibling@id,value
	domain/features features/gic features/gic@version features/hyperv@mode=custom features/pmu,features/smm@state=on
	*/seclabel@model,relabel

	domain/devices devices/emulator devices/audio devices/memballoon */alias
	*/address */address@type,domain,bus,slot,function,multifunction,controller,target,unit,port,cssid,ssid,devno,reg,base,iobase
	address/zpci address/zpci@uid,fid devices/vsock@model=virtio
	devices/controller@index,model controller/model controller/model@name controller/master controller/master@startport
	controller/target controller/target@chassis,chassisNr,port,busNr,index
	devices/disk@type=file devices/disk@device=disk devices/disk@snapshot=no disk/target@bus
	disk/driver disk/driver@name=qemu disk/driver@type=raw */encryption@engine=qemu source/host@port
	devices/filesystem@type=mount devices/filesystem@accessmode=passthrough devices/hostdev@managed=no devices/hostdev@mode=subsystem
	interface/mac interface/mac@address interface/model interface/model@type=rtl8139|virtio|spapr-vlan
	serial/target,console/target,parallel/target serial/target,console/target,parallel/target@type,port target/model target/model@name
	*/protocol */protocol@type=raw ` + chardevSources + `@mode=connect redirdev/source redirdev/source@channel
	devices/input@bus devices/panic@model rng/backend@=/dev/random devices/tpm@model tpm/backend@version
	devices/graphics@autoport,listen,socket devices/graphics@port=-1 graphics/listen graphics/listen@type,address,socket
	video/model video/model@type,vram,ram,vgamem,primary video/model@heads=1
	shmem/model shmem/model@type shmem/msi shmem/msi@ioeventfd=on shmem/size shmem/size@=4 shmem/size@unit=M devices/watchdog@action=reset
`)

// runtimeState is in a running domain's dump only, and differs from start to start.
const runtimeState = `
	/domain@id */source,*/backingStore@index channel/target@state interface/source@portid devices/console@tty
	seclabel/imagelabel seclabel/imagelabel@ source/seclabel@labelskip
`

// addedAtStart is what a running domain's dump has besides.
var addedAtStart = lazyPatterns(runtimeState + `
	domain/resource resource/partition resource/partition@=/machine domain/iothreadids
	domain/seclabel */seclabel@type=dynamic|none seclabel/label seclabel/label@
	domain/cpu@check=full cpu/model@ cpu/vendor cpu/vendor@ cpu/feature@name,policy
	os/loader os/loader@,readonly,type,secure features/smm
	*/backingStore */backingStore@type backingStore/format backingStore/format@type backingStore/source backingStore/source@file,dev
	interface/target interface/target@dev interface/source@bridge
	` + chardevSources + ` ` + chardevSources + `@path,mode
	devices/graphics@port,tlsPort,websocket vsock/cid@address rng/backend@
`)

// omitted is what libvirt does not write out: defaults, secrets, empty elements and state.
var omitted = lazyPatterns(runtimeState + `
	domain/description domain/title domain/cpu cpu/model cpu/model@fallback */alias
	sysinfo/bios,sysinfo/system,sysinfo/baseBoard,sysinfo/chassis bios/entry,system/entry,baseBoard/entry,chassis/entry
	bios/entry,system/entry,baseBoard/entry,chassis/entry@name cell/cache@associativity,policy=none
	memtune/hard_limit,memtune/soft_limit,memtune/swap_hard_limit memtune/hard_limit,memtune/soft_limit,memtune/swap_hard_limit@unit
	memtune/hard_limit,memtune/soft_limit,memtune/swap_hard_limit@=9007199254740991
	devices/disk@snapshot=no disk/target@tray=closed disk/driver@cache=default disk/source
	interface/source interface/driver interface/driver@queues=1 interface/coalesce coalesce/rx rx/frames rx/frames@max=0
	channel/source channel/source@mode */protocol */protocol@type=raw
	devices/graphics@passwd devices/graphics@port,tlsPort=-1 devices/graphics@autoport=no video/model@primary=no
	redirfilter/usbdev@class,vendor,product,version=-1
`)

// replaced is a declared value that leaves the choice to libvirt.
var replaced = lazyPatterns(runtimeState + `
	console/target@port devices/controller@model=auto
`)

// replacedAtStart is a declared value that libvirt resolves when the domain starts.
var replacedAtStart = lazyPatterns(`
	domain/cpu@mode=host-model domain/cpu@check,match cpu/model@fallback features/gic@version=host
	devices/graphics@port,tlsPort,websocket=-1
`)
