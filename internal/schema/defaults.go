package schema

// These rows (see row) come from defining and starting domains in real libvirt. Those
// marked "read" need KVM, a virtual network or a security driver, which a private
// driver lacks, and follow libvirt's source.

const (
	chardevs       = "serial,console,channel,parallel,redirdev,smartcard,rng/backend"
	chardevSources = "serial/source,console/source,channel/source,parallel/source,redirdev/source,smartcard/source,backend/source"
	chardevTargets = "serial/target,console/target,parallel/target"
	sizes          = "memory,currentMemory,cell,shmem/size,tseg,page,requested"
)

// added is what libvirt fills in when a domain is defined.
var added = lazyRows(`
	domain/uuid
	domain/uuid,domain/genid@
	domain/memory if /cpu/numa/cell
	domain/memory@ if /cpu/numa/cell
	domain/currentMemory
	currentMemory@={../memory}
	` + sizes + `@unit
	domain/vcpu
	domain/vcpu@=1
	domain/vcpu@placement=static
	domain/vcpu@placement=auto if /numatune/memory/@placement=auto
	domain/iothreads if /iothreadids/iothread
	domain/iothreads@ if /iothreadids/iothread
	iothreadids/iothread if /iothreads
	iothreadids/iothread@id
	domain/numatune,numatune/memory if /vcpu/@placement=auto
	numatune/memory@mode=strict
	numatune/memory@placement=auto if /vcpu/@placement=auto !/numatune/memory/@nodeset
	domain/clock
	clock@offset,basis=utc
	clock@adjustment=0
	clock@basis={/clock/@offset}
	numatune/memnode@mode=strict
	vcpus/vcpu if /vcpus/vcpu
	vcpus/vcpu@id,enabled
	vcpus/vcpu@hotpluggable=no
	vcpus/vcpu@hotpluggable=yes if @enabled=no
	on_poweroff,on_reboot,on_crash
	on_poweroff,on_crash@=destroy
	on_reboot@=restart
	seclabel@model
	seclabel@relabel=yes if @type=dynamic
	seclabel@relabel=no if @type=static
	domain/seclabel@type=dynamic

	# Firmware. From 9.2 libvirt chooses it at define, and recognises a loader that it would have chosen.
	os/type@arch,machine
	os/boot
	os/boot@dev=hd
	os@firmware=efi|bios if /os/loader/.
	os/firmware,firmware/feature,os/loader,os/nvram,os/varstore if /os/@firmware
	os/firmware,firmware/feature,os/nvram,os/varstore if /os/loader/.
	firmware/feature@name,enabled
	os/loader@,type,format if /os/@firmware !/os/loader/.
	os/loader@readonly,secure,stateless=yes if ../@firmware
	os/loader@type=rom|pflash if ../@firmware
	os/loader@type=rom
	os/loader,os/nvram@format,templateFormat=raw
	os/nvram@format,templateFormat if /os/@firmware
	os/nvram@=*_VARS.fd|*_VARS.qcow2|*_VARS.raw
	nvram/source@file=*_VARS.fd|*_VARS.qcow2|*_VARS.raw
	os/nvram@format={../loader/@format}
	os/nvram@template
	os/nvram@type=file
	os/varstore@template,path
	domain/features
	features/smm if ../../os/loader/@secure=yes
	features/smm if ../../os/@firmware=efi ../../os/loader/.
	features/gic if $machine=arm-virt
	features/gic@version=2 if ../../@type=qemu
	features/gic@version if ../../@type!=qemu # read
	features/hap,features/pmu,features/smm,features/pvspinlock,features/vmport,features/vmcoreinfo,capabilities/*@state=on
	features/async-teardown@enabled=yes
	features/hyperv@mode=custom

	# The CPU.
	domain/cpu,cpu/model
	cpu@mode=custom
	cpu@mode=host-model|host-passthrough if ../@type=kvm $machine=s390|pseries # read
	cpu@match=exact
	cpu@check=none if @mode!=host-model
	cpu@check=partial if @mode=host-model
	cpu@check=partial if ../@type!=qemu # read
	cpu@migratable=on if ../@type!=qemu # read
	cpu@migratable if ../@type=qemu
	cpu/model@=qemu64|qemu32|qemu|POWER7|POWER8|POWER9|POWER10|POWER11|cortex-a15|rv64|rv32|la464
	cpu/model@ if $machine=other
	cpu/model@fallback=forbid if !/cpu/model/.
	cpu/model@fallback=allow if /cpu/model/.
	cpu/topology@dies,clusters=1
	cpu/feature if @name=sve /cpu/feature/@name=sve*
	cpu/feature@name=sve
	cpu/feature@policy=require
	cpu/numa,numa/cell if /maxMemory !/cpu/numa/cell
	numa/cell@cpus,memory if /maxMemory !/cpu/numa/cell
	numa/cell@id
	cell/distances,distances/sibling if /cpu/numa/cell/distances
	distances/sibling@id,value

	# Devices that every machine of a kind has, or that others imply.
	domain/devices,devices/emulator
	devices/emulator@
	devices/controller if @type=pci
	devices/controller if @type={$implied} $needed-controller
	devices/controller if @index=0 @type=usb $machine=q35|i440fx|pseries|other
	devices/controller if @index=0 @type=usb @model=none $machine=s390 $libvirt!=9.*|10.*|11.* # 12.8 dumps one
	devices/controller if @index=0 @type=sata $machine=q35
	devices/controller@type,index
	controller@model if @type=pci
	controller@model=piix3-uhci if @type=usb $machine!=q35
	controller@model=piix3-uhci if @type=usb $declared-controller
	controller@model=qemu-xhci if @type=usb $machine!=i440fx|q35
	controller@model=qemu-xhci if @type=usb $machine=q35 !$declared-controller
	controller@model=none|pci-ohci if @type=usb $machine=s390|other
	controller@model=lsilogic if @type=scsi $machine=q35|i440fx|other
	controller@model=lsilogic if @type=scsi $machine=arm-virt|riscv-virt|loongarch-virt $libvirt!=12.*
	controller@model=ibmvscsi if @type=scsi $machine=pseries
	controller@model=virtio-scsi if @type=scsi $machine!=q35|i440fx
	controller@model={/devices/controller/@model} if @type=scsi
	controller@model=ncr53c90 if $machine=other
	controller/model,controller/target if ../@type=pci
	controller/model@name
	controller/target@chassis,chassisNr,port,busNr,index
	controller/master if ../@model=ich9-uhci*
	controller/master@startport
	controller/serial if ../@type=nvme
	controller/serial@={/devices/disk/serial}
	devices/memballoon if $machine!=arm-virt|loongarch-virt|riscv-virt
	devices/memballoon if $machine=riscv-virt $libvirt!=12.*
	memballoon@model=virtio|xen
	devices/input if @bus=ps2|xen $machine=q35|i440fx|other $first-of-type
	devices/input if @bus=ps2 $machine=q35|i440fx $declared-without-bus $libvirt!=9.0 # It adds one before it fills in the bus.
	devices/input if @bus=usb @type=keyboard $machine=pseries /devices/graphics $first-of-type
	devices/input if @bus=usb @type=mouse $machine=pseries /devices/graphics !/devices/input/@type=tablet $first-of-type
	input@type=mouse|keyboard
	input@bus=ps2|xen
	input@bus=usb if @type=tablet
	input@bus=usb|virtio if $machine!=q35|i440fx
	input@bus=virtio if @type=passthrough
	devices/audio if !/devices/audio
	audio@id=1
	audio@type if $default-backend
	audio@type=sdl|dbus if @type={../graphics/@type}
	devices/watchdog if @model=itco $machine=q35
	watchdog@model=itco
	watchdog@action=reset
	watchdog@action={/devices/watchdog/@action} if @model=itco
	devices/panic if @model=pseries|s390
	panic@model=isa|pseries|s390
	panic@model=pvpanic if $machine!=q35|i440fx
	devices/hub if $implied=hub $used-hub
	hub@type=usb
	devices/iommu,iommu/driver if $implied=iommu
	iommu@model=intel if $implied=iommu
	iommu/driver@intremap,eim=on if $implied=iommu
	features/ioapic if $implied=iommu
	features/ioapic@driver=qemu if $implied=iommu
	features/ioapic if /devices/iommu/driver/@intremap=on
	features/ioapic@driver=qemu if /devices/iommu/driver/@intremap=on
	devices/video if /devices/graphics !/devices/video
	video/model
	video/model@type=cirrus if $machine=q35|i440fx|other
	video/model@type=vga if $machine=pseries|other
	video/model@type=virtio if $machine!=q35|i440fx|pseries
	video/model@heads=1
	video/model@primary=yes
	video/model@vram=16384 if @type!=qxl
	video/model@ram,vram=65536 if @type=qxl
	video/model@vgamem=16384
	video/model@device

	# Addresses.
	devices/*/address,address/zpci
	devices/*/address@type,domain,bus,slot,function,multifunction,controller,target,unit,port,cssid,ssid,devno,reg,base
	address/zpci@uid,fid
	source/address@domain,bus,slot,function=0

	# Disks and file systems.
	disk@type=file
	disk@device=disk
	disk@snapshot=no if readonly
	disk@snapshot=no if @type=vhostuser
	disk@model=usb-storage|usb-bot
	disk/readonly if ../@device=cdrom
	disk/target@bus if $bus-by-name
	disk/driver
	disk/driver@name=qemu
	disk/driver@type=raw
	backingStore@type=file
	source@managed=yes if ../@type=nvme
	encryption@engine=qemu
	source/host@port=80|443|21|990|69|22|3260|7000|9999|10809|24007
	filesystem@type=mount
	filesystem@accessmode=passthrough
	filesystem/source@units=KiB
	hostdev@managed=no
	hostdev@mode=subsystem
	hostdev@display=off

	# Networks.
	interface@type=user
	interface/mac,interface/model
	interface/mac@address
	interface/model@type=rtl8139 if $machine=q35|i440fx|pseries|other
	interface/model@type=virtio if $machine!=q35|i440fx|pseries
	interface/model@type=virtio if ../@type=vdpa|vhostuser
	interface/model@type=lan9118|smc91c111 if $machine=other
	interface/source@mode=vepa
	interface/ip,source/ip,route@family
	virtualport/parameters
	virtualport/parameters@interfaceid,instanceid
	interface/vlan@trunk=yes

	# Character devices. Habits.mirrors has the serial port that is also a console.
	` + chardevs + `@type=pty
	` + chardevTargets + `,serial/target/model
	` + chardevTargets + `@port
	console/target@type=serial
	serial/target@type=isa-serial|spapr-vio-serial|system-serial|sclp-serial
	serial/target/model@name
	protocol
	protocol@type=raw
	` + chardevSources + `@mode=connect
	redirdev@bus=usb
	redirdev/source if ../@type=dbus
	redirdev/source@channel=org.qemu.usbredir

	# Displays. The attributes of <graphics> repeat its first <listen>.
	graphics/listen
	graphics/listen@type=address
	graphics/listen@type=socket if /devices/graphics/@socket
	graphics/listen@type=none if ../@type=spice !/devices/graphics/@autoport=yes
	graphics/listen@address={../@listen} if /devices/graphics/@listen
	graphics/listen@socket={../@socket} if /devices/graphics/@socket
	graphics@listen={listen/@address} if /devices/graphics/listen/@address
	graphics@socket={listen/@socket} if /devices/graphics/listen/@socket
	graphics@port=-1
	graphics@autoport=yes
	graphics@autoport=no if @port
	graphics@autoport=no if /devices/graphics/@port=0
	graphics@autoport=no if @tlsPort

	# The other devices.
	rng/backend@=/dev/random
	tpm@model=tpm-tis|tpm-spapr
	tpm/backend@version=1.2|2.0
	tpm/backend/device
	tpm/backend/device@path=/dev/tpm0
	pstore/path
	pstore/path@=*_PSTORE.raw
	audio/*/settings if ../@fixedSettings=yes
	sound@streams=2
	vsock@model=virtio
	vsock/cid
	vsock/cid@auto=yes if !@address
	vsock/cid@auto=no if @address
	shmem/model,shmem/msi,shmem/size
	shmem/model@type=ivshmem
	shmem/msi@ioeventfd=on
	shmem/size@=4
	devices/memory@access=shared if @model=virtio-pmem
	memory/uuid if $machine=pseries
	memory/uuid@
	memory/target/node,memory/target/requested
	memory/target/node,memory/target/requested@=0
`)

// runtimeState is in a running domain's dump only, and differs from start to start.
const runtimeState = `
	domain@id
	source,backingStore@index
	channel/target@state
	console,serial,parallel@tty
	` + chardevSources + `@path if ../@type=pty
	channel/source@path=*/qemu/channel/*
	alias if @name!=ua-*
	alias@name if @name!=ua-*
	interface/source@portid
	interface/source@bridge if ../@type=network
	interface/source@network,portgroup if ../@type=bridge
	interface/mac@currentAddress
	interface/bandwidth@classID
	seclabel/imagelabel
	seclabel/imagelabel@
	domain/seclabel/label if ../@type!=static
	domain/seclabel/label@ if ../@type!=static
	source/seclabel@labelskip
	memory/target/current
	memory/target/current@,unit
	backend/profile@name
`

// addedAtStart is what a running domain's dump has besides.
var addedAtStart = lazyRows(runtimeState + `
	domain/resource,resource/partition,domain/iothreadids,iothreadids/iothread
	resource/partition@=/machine
	domain/seclabel
	domain/seclabel@type=dynamic|none
	vcpus/vcpu@order
	cpu@check=full
	cpu/model@
	cpu/model@fallback=forbid
	cpu/vendor,cpu/feature
	cpu/vendor@
	cpu/feature@name,policy
	backingStore,backingStore/format,backingStore/source
	backingStore,backingStore/format@type
	backingStore/source@file,dev
	disk/mirror,disk/mirror/*
	disk/mirror,disk/mirror/*@*
	interface/source@bridge,dev,mode if @network
	interface/target
	interface/target@dev
	` + chardevSources + `
	` + chardevSources + `@path,mode
	graphics@port,tlsPort,websocket,socket
	graphics/listen@socket
	graphics,graphics/listen@listen,address=127.0.0.1|::1
	graphics@listen if listen/@type=network
	graphics/listen@address if @type=network
	graphics/listen@type=socket # read
	vsock/cid@address,auto
	hostdev/driver,hostdev/source/address # read
	hostdev/driver@name=vfio # read
	hostdev/source/address@bus,device if ../vendor # read
`)

// omitted is what libvirt does not write out, though nothing is lost: defaults and state.
// An element that is listed goes with all that is in it.
var omitted = lazyRows(runtimeState + `
	disk/mirror
	source/seclabel if @labelskip
	domain/vcpu@current={.}
	iothreads,cputune/*,blkiotune/weight,blkiotune/device/*,iotune/*,throttlegroup/*@=0
	memtune/*,max_size,maxpagesize,tb-cache,pagesize@=0
	memtune/*@=9007199254740991
	memtune/*,max_size,maxpagesize,tb-cache,pagesize@unit
	shmem/size,pcihole64,requested@unit if !.
	numatune/memory@placement=static
	memoryBacking/allocation@threads=0
	hugepages/page@nodeset=0 if !/cpu/numa
	timer@frequency=0
	timer/catchup,blockio@*=0
	stimer/direct,tlbflush/*@state=off
	cpu@match if @mode=host-model|host-passthrough|maximum
	latency,bandwidth@cache=0
	cpu/model@fallback if !.
	cpu/model@fallback=allow
	cell/cache@associativity,policy=none
	bios/entry,system/entry,baseBoard/entry,chassis/entry@name if !.
	disk@snapshot=no if readonly
	disk@snapshot=no if @device=cdrom
	disk/target@tray=closed
	disk/driver@cache=default
	disk/driver@type if ../@device=cdrom|floppy !../source/@file !../source/@dev !../source/@dir !../source/@protocol !../source/@pool
	source/host@transport=tcp
	source/host@port=0
	driver@queues,queue,queue_size,rx_queue_size,tx_queue_size,cmd_per_lun,max_sectors,iothread,aw_bits=0
	disk/target@rotation_rate=0
	disk/transient@shareBacking=no
	filesystem@multidevs=default
	hostdev/source@protocol=adapter
	hostdev/source/adapter@type=scsi_host
	interface@managed=no
	interface/backend@type=default
	interface/mtu@size=0
	interface/vlan@trunk=no
	interface/driver@queues=1
	rx/frames@max=0
	bandwidth/inbound,bandwidth/outbound@average,peak,burst,floor=0
	channel/source@mode if ../@type=unix !@path
	channel/source@mode if @path=*/qemu/channel/*
	protocol@type=raw
	graphics@port,tlsPort=0
	graphics@port,tlsPort=-1 if @type!=spice
	graphics@port,tlsPort=-1 if @port=-1 @tlsPort=-1
	graphics@port,tlsPort=-1 if listen/@type=none|socket
	graphics@port,tlsPort if @autoport=yes
	graphics@websocket=0
	graphics@fullscreen,p2p=no
	graphics@autoport=no if @type!=vnc
	graphics@connected=keep if !@passwd
	graphics@autoport if listen/@type=none|socket
	graphics@autoport if @socket
	graphics@defaultMode=any
	graphics/channel@name,mode if @mode=any
	video/model@primary=no
	video/model@heads,ram,vram,vram64,vgamem=0
	video/driver@vgaconf=io
	sound@multichannel=no
	audio/*@latency=0
	shmem/msi@vectors=0
	lease/target@offset=0
	tpm/backend@persistent_state=no
	tpm/backend@debug=0
	memballoon/stats@period=0
	redirfilter/usbdev@class,vendor,product,version=-1
`)

// replaced is a declared value that leaves the choice to libvirt, or that it writes in another way.
var replaced = lazyRows(runtimeState + `
	console/target@port if /devices/serial
	console/target@port -> 0|1
	controller@model=auto
	clock@offset=utc|localtime -> variable if @adjustment @adjustment!=reset
	video/model@primary=no -> yes if !/devices/video/model/@primary=yes
	channel/address@bus -> 0 if !@port
	disk@type -> file if !source/@file !source/@dev !source/@dir !source/@protocol !source/@pool !source/@type
	serial/target@type=isa-serial -> system-serial|spapr-vio-serial|sclp-serial
	graphics@port,tlsPort if @autoport=yes
	graphics@port,tlsPort=0 -> -1
`)

// replacedAtStart is a declared value that libvirt resolves when the domain starts.
var replacedAtStart = lazyRows(`
	cpu@mode=host-model -> custom
	cpu@check -> full
	cpu@match -> exact
	cpu/model@fallback -> forbid
	features/gic@version=host
	clock@basis=localtime -> utc
	clock@adjustment if @basis=localtime
	graphics@port,tlsPort,websocket=-1
`)

// flags are the elements that say something though they hold nothing, and could hold
// something. Those that can hold nothing always do. libvirt drops any other that is empty.
var flags = lazyRows(`
	domain/genid,capabilities/*,memoryBacking/hugepages
	apic,hap,hyperv,kvm,xen,pvspinlock,pmu,vmport,gic,smm,vmcoreinfo,async-teardown
	disk/backingStore,backingStore/backingStore,disk/transient,shmem/server,shmem/msi,interface/virtualport
	domain/seclabel,domain/launchSecurity,os/nvram,os/loader
`)
