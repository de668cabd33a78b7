package frozen

import (
	"fmt"
	"strconv"
)

// steps are what a byte of entropy can add. Users' corpora depend on this list
// and on every choice below, so none of it may change; TestDomainIsFrozen checks that.
var steps = []func(*generator){
	(*generator).ignition, (*generator).option, (*generator).env, (*generator).capability,
	(*generator).override, (*generator).deprecation, (*generator).fwCfg, (*generator).metadata,
	(*generator).disk, (*generator).nic, (*generator).topology, (*generator).device,
	(*generator).setting, (*generator).option, (*generator).disk, (*generator).ignition,
}

func (g *generator) args(args ...string) {
	for _, arg := range args {
		g.add("args", "<qemu:arg value='"+escape(arg)+"'/>")
	}
}

func (g *generator) ignition() {
	if !g.first("ignition") {
		g.option()
		return
	}
	const file = "/var/lib/ignition/node.ign"
	name := g.pick("opt/com.coreos/config", "opt/org.flatcar-linux/config")
	switch form := g.below(5); {
	case g.machine.arch == "s390x":
		g.add("devices", "<disk type='file' device='disk'><driver name='qemu' type='raw'/><source file='"+file+"'/><target dev='"+
			g.nextDisk("vd")+"' bus='virtio'/><readonly/><serial>ignition</serial></disk>")
	case form == 0:
		g.args("-fw_cfg", "name="+name+",file="+file)
	case form == 1:
		g.add("fwcfg", "<entry name='"+name+"' file='"+file+"'/>")
	case form == 2:
		g.args("--fw_cfg", name+",file=/srv/a,,b/node.ign")
	default:
		config := `{"ignition":{"version":"3.4.0"},` + g.pick("",
			"\n") + `"passwd":{"users":[{"name":"core","gecos":` + strconv.Quote(g.text()) + `}]}}`
		g.args("-fw_cfg", "name="+name+",string="+doubleCommas(config))
	}
}

func (g *generator) fwCfg() {
	n := g.next("fw_cfg")
	if g.machine.arch == "s390x" || n >= 8 {
		return
	}
	name := fmt.Sprint("opt/com.example/item", n)
	switch g.below(3) {
	case 0:
		g.args("-fw_cfg", "name="+name+",string="+doubleCommas(g.text()))
	case 1:
		g.args("-fw_cfg", "file=/srv/item.bin,name="+name)
	default:
		g.add("fwcfg", "<entry name='"+name+"'>plain text</entry>")
	}
}

func (g *generator) option() {
	n := g.next("option")
	switch g.below(6) {
	case 0:
		g.args(g.pick("-no-reboot", "-no-shutdown", "-no-user-config"))
	case 1:
		g.args("-chardev", fmt.Sprintf("file,id=log%d,path=/var/log/%s", n, doubleCommas(g.text())))
	case 2:
		g.args("-global", fmt.Sprintf("virtio-blk-device.queue-size=%d", 128<<(n%3)))
	case 3:
		g.args("-object", fmt.Sprintf(`{"qom-type":"iothread","id":"extra%d"}`, n))
	case 4:
		g.args("-object", fmt.Sprintf("rng-builtin,id=rng%d", n))
	default:
		g.args("-msg", "timestamp=on")
	}
}

func (g *generator) env() {
	value := ""
	if g.below(4) < 3 {
		value = " value='" + escape(g.text()) + "'"
	}
	g.add("env", fmt.Sprintf("<qemu:env name='NODE_VAR%d'%s/>", g.next("env"), value))
}

func (g *generator) capability() {
	if name, verb := g.pick("vnc", "spice", "sdl", "seccomp-sandbox"), g.pick("add", "del"); g.first(name) {
		g.add(verb, "<qemu:"+verb+" capability='"+name+"'/>")
	}
}

func (g *generator) override() {
	alias := fmt.Sprint("ua-tuned", g.next("override"))
	g.virtioDisk("file", "<source file='/srv/"+alias+".img'/><alias name='"+alias+"'/>")
	properties := []string{
		"name='queue-size' type='unsigned' value='256'", "name='serial' type='string' value='" + escape(g.text()) + "'",
		"name='bootindex' type='signed' value='-1'", "name='discard' type='bool' value='false'", "name='write-cache' type='remove'",
	}
	xml := ""
	for _, property := range properties[:1+g.below(len(properties))] {
		xml += "<qemu:property " + property + "/>"
	}
	g.add("override", "<qemu:device alias='"+alias+"'><qemu:frontend>"+xml+"</qemu:frontend></qemu:device>")
}

func (g *generator) deprecation() {
	if g.first("deprecation") {
		g.add("deprecation", "<qemu:deprecation behavior='"+g.pick("omit", "reject", "crash", "none")+"'/>")
	}
}

func (g *generator) metadata() {
	applications := []string{
		"<kubevirt xmlns='http://kubevirt.io'><uid>0b7e5c1a</uid><graceperiod><deletionGracePeriodSeconds>30</deletionGracePeriodSeconds></graceperiod></kubevirt>",
		"<libosinfo:libosinfo xmlns:libosinfo='http://libosinfo.org/xmlns/libvirt/domain/1.0'><libosinfo:os id='http://fedoraproject.org/coreos/stable'/></libosinfo:libosinfo>",
		"<fleet:owner xmlns:fleet='urn:example:fleet' fleet:rev='7' team='" + escape(g.text()) +
			"'><fleet:tag>a</fleet:tag><fleet:tag>b</fleet:tag></fleet:owner>",
		"<note xmlns='urn:example:notes'>" + escape(g.text()) + " <b>and</b> more</note>",
	}
	if i := g.below(len(applications)); g.first(fmt.Sprint("application", i)) {
		g.add("metadata", applications[i])
	}
}

// port declares a root port, in a place of its own or in one that libvirt chooses.
func (g *generator) port(content string) int {
	index := g.bus()
	if g.below(2) == 1 {
		n := g.next("placed port")
		content += fmt.Sprintf("<address type='pci' domain='0x0000' bus='0x00' slot='%#02x' function='%#x'/>", 4+n/8, n%8)
	}
	g.add("devices", fmt.Sprintf("<controller type='pci' index='%d' model='pcie-root-port'>%s</controller>", index, content))
	return index
}

// bus returns the next index for a PCI controller.
func (g *generator) bus() int { return g.next("bus") + 1 }

// address returns a PCI address for an Express device, or leaves it to libvirt.
func (g *generator) address() string {
	if !g.machine.express || g.below(2) == 0 {
		return ""
	}
	return pciAddress(g.port(""))
}

func pciAddress(bus int) string {
	return fmt.Sprintf("<address type='pci' domain='0x0000' bus='%#02x' slot='0x00' function='0x0'/>", bus)
}

func (g *generator) topology() {
	if !g.machine.express || g.next("topology") >= 12 {
		return
	}
	controller := func(model, content string) {
		g.add("devices", fmt.Sprintf("<controller type='pci' index='%d' model='%s'>%s</controller>", g.bus(), model, content))
	}
	switch g.below(5) {
	case 0:
		g.port("")
	case 1:
		g.port("<target hotplug='off'/>")
	case 2:
		g.next("bus") // Skipping a bus leaves a gap, which libvirt fills.
		g.port("")
	case 3:
		controller("pcie-to-pci-bridge", pciAddress(g.port("")))
	default:
		controller("pcie-switch-upstream-port", pciAddress(g.port("")))
		controller("pcie-switch-downstream-port", "")
	}
}

func (g *generator) virtioDisk(kind, content string) {
	g.add("devices", "<disk type='"+kind+"' device='disk'><driver name='qemu' type='raw'/>"+content+
		"<target dev='"+g.nextDisk("vd")+"' bus='virtio'/>"+g.address()+"</disk>")
}

func (g *generator) disk() {
	n := g.next("disk")
	switch kind := g.below(5); kind {
	case 0:
		g.virtioDisk("file", fmt.Sprintf("<source file='/srv/disk%d %s.img'/>", n, escape(g.text())))
	case 1:
		g.virtioDisk("block", fmt.Sprintf("<source dev='/dev/vg/lv%d'/><serial>SN%d</serial><alias name='ua-disk%[1]d'/>", n, n))
	case 2:
		g.virtioDisk("network", fmt.Sprintf("<source protocol='rbd' name='pool/image%d'><host name='mon1.example' port='6789'/><host name='mon2.example' port='6789'/></source>", n))
	case 3:
		g.virtioDisk("file", fmt.Sprintf("<source file='/srv/sealed%d.img'><encryption format='luks'><secret type='passphrase' uuid='0a81f5b2-8403-7b23-c8d6-21ccc2f8%04x'/></encryption></source>", n, n))
	default:
		bus := "scsi"
		if g.machine.name == "q35" {
			bus = g.pick("sata", "scsi")
		}
		if bus == "scsi" {
			g.once("scsi", "devices", "<controller type='scsi' index='0' model='virtio-scsi'/>")
		}
		g.add("devices", fmt.Sprintf("<disk type='file' device='cdrom'><driver name='qemu' type='raw'/><source file='/srv/media%d.iso'/><target dev='%s' bus='%s'/><readonly/></disk>",
			n, g.nextDisk("sd"), bus))
	}
}

func (g *generator) nic() {
	n := g.next("nic")
	open := g.pick("<interface type='network'><source network='default'/>",
		"<interface type='bridge'><source bridge='br0'/><mtu size='9000'/>", "<interface type='user'>")
	if g.below(4) < 3 {
		open += fmt.Sprintf("<mac address='52:54:00:AB:cd:%02x'/>", n)
	}
	if g.machine.arch == "x86_64" && g.below(4) == 3 {
		g.add("devices", open+"<model type='e1000'/></interface>")
		return
	}
	g.add("devices", fmt.Sprintf("%s<model type='virtio'/><alias name='ua-net%d'/>%s</interface>", open, n, g.address()))
}

func (g *generator) device() {
	switch kind := g.below(6); {
	case kind == 0:
		g.add("devices", "<rng model='virtio'><backend model='random'>/dev/urandom</backend>"+g.address()+"</rng>")
	case kind == 1:
		g.add("devices", fmt.Sprintf("<channel type='pty'><target type='virtio' name='org.example.port%d'/></channel>",
			g.next("channel")))
	case kind == 2:
		g.once("console", "devices", "<console type='pty'/>")
	case kind == 3:
		g.once("balloon", "devices", "<memballoon model='none'/>", "<memballoon model='virtio'><stats period='10'/></memballoon>")
	case g.machine.arch != "x86_64":
		return
	case kind == 4:
		g.once("graphics", "devices", "<graphics type='vnc' autoport='yes' passwd='hunter2'/><video><model type='vga'/></video>")
	default:
		g.add("devices", fmt.Sprintf("<hostdev mode='subsystem' type='pci' managed='yes'><source><address domain='0x0000' bus='%#x' slot='0x00' function='0x0'/></source>%s</hostdev>",
			0x80+g.next("hostdev"), g.address()))
	}
}

func (g *generator) setting() {
	switch g.below(8) {
	case 0:
		g.once("memory", "memory", "<memory>4194304</memory>",
			"<memory unit='GiB'>16</memory>", "<memory unit='b'>8589934592</memory>")
	case 1:
		g.once("uuid", "head", "<uuid>6F1C2A7E-3b58-4d09-9a41-52c7e0d8b3f6</uuid>")
	case 2:
		g.once("description", "head", "<description>"+escape(g.text())+"&#10;second line</description>")
	case 3:
		g.once("boot", "os", "<boot dev='hd'/><boot dev='network'/>", "<boot dev='cdrom'/><boot dev='hd'/>")
	case 4:
		g.once("clock", "settings", "<clock offset='utc'/>", "<clock offset='localtime'/>")
	case 5:
		g.once("vcpu", "settings", "<vcpu placement='static' cpuset='0-3'>4</vcpu><iothreads>2</iothreads>", "<vcpu>2</vcpu>")
	case 6:
		g.once("smbios", "settings", "<sysinfo type='smbios'><system><entry name='serial'>A1</entry></system></sysinfo>")
	default:
		g.next("early") // The mark puts the qemu blocks ahead of <devices>.
	}
}
