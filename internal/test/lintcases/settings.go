package lintcases

import (
	"strings"

	"github.com/domkeep/domkeep/internal/test/testkit"
)

func onPC(domain string) string { return strings.Replace(domain, "'q35'", "'pc'", 1) }

// domain is testkit.Domain, but content that belongs in <devices>, <os> or <features> goes there.
func domain(content string) string {
	for _, parent := range []string{"os", "features"} {
		if inner, ok := strings.CutPrefix(content, parent+":"); ok {
			inner, rest, _ := strings.Cut(inner, "|")
			return strings.Replace(domain(rest), "</"+parent+">", inner+"</"+parent+">", 1)
		}
	}
	outer, devices, _ := strings.Cut(content, "devices:")
	return testkit.Domain(outer, testkit.Devices(devices))
}

func disk(bus, content string) string {
	return "devices:<disk type='file'><source file='/a'/><target dev='sda' bus='" + bus + "'/>" + content + "</disk>"
}

func nic(kind, content string) string {
	return "devices:<interface type='" + kind + "'><source bridge='b'/>" + content + "</interface>"
}

// settings returns the mistakes in ordinary elements: one at least for each cause in the tables of package domain.
// libDir is where libvirt keeps the sockets of running domains.
func settings(libDir string) (all []Mistake) {
	add := func(rule string, outcome Outcome, domain, setting, libvirt string) {
		all = append(all, Mistake{Rule: rule, Outcome: outcome, Domain: domain, Setting: setting, Libvirt: libvirt})
	}
	add("unknown-attribute", Drops, domain(disk("scsi", "<driver cahce='MARK'/>")), "", "")
	add("unknown-element", Drops, domain(disk("scsi", "<Serial>MARK</Serial>")), "", "")
	add("unknown-value", Refused, domain(disk("scsi", "<driver cache='wrietback'/>")), "", "")
	add("unknown-value", Refused, domain("<on_crash>Restart</on_crash>"), "", "")
	add("unknown-value", Fails, domain("devices:<interface type='user'><model type='virito'/></interface>"), "", "")
	add("unknown-element", Refused, domain("features:<kvm><hiden state='on'/></kvm>"), "", "")
	add("duplicate-element", Drops, domain("<title>a</title><title>MARK</title>"), "", "")
	add("newer-than-libvirt", Alters, domain(disk("scsi", "<blockio discard_granularity='4096'/>")), "granularity", "9.0")
	add("newer-than-libvirt", Refused, domain("devices:<sound model='virtio'/>"), "", "9.0")
	add("discarded-setting", Alters, domain("features:<hyperv mode='passthrough'><relaxed state='on'/></hyperv>"), "relaxed", "11.3")
	add("discarded-setting", Alters, domain(nic("bridge", "<mac address='00:00:00:00:00:00'/>")), "00:00:00:00:00:00", "11.3")

	add("discarded-setting", Alters, domain("devices:<shmem name='a'><model type='ivshmem-plain'/><size unit='K'>1536</size></shmem>"), "1536", "9.0")

	for setting, content := range map[string]string{
		"/dev/a":              "devices:<disk type='file' device='cdrom'><source dev='/dev/a'/><target dev='sda'/></disk>",
		">no<":                disk("scsi", "<readonly>no</readonly>"),
		"vnet0":               nic("bridge", "<target dev='vnet0'/>"),
		"vcpupin":             "<vcpu>2</vcpu><cputune><vcpupin vcpu='2' cpuset='1'/></cputune>",
		"priority":            "<cputune><vcpusched vcpus='0' scheduler='batch' priority='5'/></cputune>",
		"timeout":             "os:<bootmenu enable='no' timeout='3000'/>",
		"nodeset":             "<numatune><memory placement='auto' nodeset='0'/></numatune>",
		"Nehalem":             "<cpu mode='host-passthrough'><model>Nehalem</model></cpu>",
		"filterref":           nic("user", "<filterref filter='a'/>"),
		"queues":              nic("bridge", "<model type='e1000'/><driver queues='2'/>"),
		"outbound":            nic("bridge", "<bandwidth><outbound average='0' peak='5'/></bandwidth>"),
		"5901":                "devices:<graphics type='vnc' port='5901'><listen type='none'/></graphics>",
		"10.0.0.1":            "devices:<graphics type='spice' listen='10.0.0.1'/>",
		"2030":                "devices:<graphics type='vnc' passwdValidTo='2030-01-01T00:00:00'/>",
		"autoport='no'":       "devices:<graphics type='spice' port='-1' tlsPort='-1' autoport='no'/>",
		"type='socket'":       "devices:<graphics type='vnc'><listen type='socket' socket='" + libDir + "/domain-1-t/vnc.sock'/></graphics>",
		"'0x1' multifunction": "devices:<hostdev mode='subsystem' type='pci'><source><address bus='0xe7' slot='1' function='0x1' multifunction='on'/></source></hostdev>",
		"heads":               "devices:<video><model type='none' heads='2'/></video>",
		"codec":               "devices:<sound model='ac97'><codec type='micro'/></sound>",
		"geometry":            disk("scsi", "<geometry cyls='1024'/>"),
		"/base":               disk("scsi", "<backingStore><format type='raw'/><source file='/base'/></backingStore>"),
		"binary":              "devices:<filesystem><binary path='/a'/><source dir='/a'/><target dir='a'/></filesystem>",
		"readonly":            "devices:<hostdev mode='subsystem' type='pci'><source><address bus='0xe7' slot='1'/></source><readonly/></hostdev>",
		"append":              "devices:<serial type='unix'><source mode='bind' path='/a' append='on'/></serial>",
		"/log":                "devices:<serial type='pty'/><console type='file'><source path='/log'/></console>",
		"version='2.0'":       "devices:<tpm><backend type='passthrough' version='2.0'/></tpm>",
		"dynamic":             "<seclabel type='dynamic' model='none' relabel='yes'/>",
		"9216":                "devices:<video><model type='vga' vram='9216'/></video>",
		">(64|65536)</memor":  "<cpu><numa><cell cpus='0' memory='1' unit='GiB'/></numa></cpu>",
		">(128|131072)<":      "<currentMemory unit='MiB'>128</currentMemory>",
	} {
		add("discarded-setting", Alters, domain(content), setting, "")
	}
	for _, content := range []string{
		"<on_reboot>preserve</on_reboot>",
		"<vcpu current='3'>2</vcpu>",
		"<vcpu>0</vcpu>",
		"<vcpu>4</vcpu><cpu><topology sockets='1' cores='4' threads='2'/></cpu>",
		"<maxMemory slots='1' unit='MiB'>32</maxMemory>",
		"<maxMemory slots='1' unit='Gigs'>32</maxMemory>",
		"<cpu mode='host-model' migratable='on'/>",
		"<uuid>00000000-0000-4000-8000-000000000001</uuid><sysinfo type='smbios'><system><entry name='uuid'>00000000-0000-4000-8000-000000000002</entry></system></sysinfo>",
		"os:<boot dev='hd'/>|" + disk("scsi", "<boot order='1'/>"),
		"os:<bios useserial='yes'/>",
		disk("ide", ""),
		disk("sata", "<readonly/>"),
		disk("scsi", "<driver io='native'/>"),
		disk("scsi", "<driver type='qcow2'/><shareable/>"),
		disk("virtio", "<wwn>5000c50015ea71ad</wwn>"),
		disk("scsi", "<driver queues='2'/>"),
		disk("scsi", "<iotune><total_bytes_sec>5</total_bytes_sec><write_bytes_sec>5</write_bytes_sec></iotune>"),
		disk("scsi", "<iotune><total_iops_sec>5</total_iops_sec><read_iops_sec>5</read_iops_sec></iotune>"),
		disk("scsi", "<iotune><total_bytes_sec_max>5</total_bytes_sec_max><read_bytes_sec_max>5</read_bytes_sec_max></iotune>"),
		disk("scsi", "<iotune><total_iops_sec_max>5</total_iops_sec_max><write_iops_sec_max>5</write_iops_sec_max></iotune>"),
		"devices:<graphics type='vnc' passwd='123456789'/>",
		"devices:<graphics type='vnc' listen='127.0.0.2'><listen type='address' address='127.0.0.1'/></graphics>",
		disk("virtio", "<driver iothread='1'/>"),
		disk("scsi", "<boot order='1'/>") + "<interface type='user'><boot order='1'/></interface>",
		disk("scsi", "") + strings.TrimPrefix(disk("sata", ""), "devices:"),
		nic("bridge", "<model type='virtio'/><driver rx_queue_size='1000'/>"),
		nic("user", "<mtu size='9000'/>"),
		"devices:<filesystem><driver type='virtiofs'/><source socket='/a'/><target dir='a'/></filesystem>",
		"devices:<channel type='spicevmc'><target type='virtio'/></channel>",
		"devices:<controller type='usb' model='none'/><input type='tablet' bus='usb'/>",
		"devices:<controller type='usb' model='none'/><controller type='usb'/>",
		"devices:<watchdog model='i6300esb' action='pause'/><watchdog model='ib700'/>",
		"devices:<input type='tablet' bus='ps2'/>",
		"os:<nvram>/a</nvram>",
		"os:<loader type='rom'/>",
		"os:<firmware><feature enabled='no' name='secure-boot'/></firmware>",
		"os:<loader stateless='no' type='rom'>/a</loader>",
		"os:<loader stateless='yes' readonly='yes' type='pflash'>/a</loader><nvram>/b</nvram>",
		"devices:<graphics type='vnc' passwd='a' connected='fail'/>",
		disk("virtio", "<address type='drive'/>"),
		disk("sata", "") + "<disk type='file' device='cdrom'><target dev='hda' bus='sata'/></disk>",
		"devices:" + strings.Repeat("<interface type='user'><address type='pci' slot='5'/></interface>", 2),
		"devices:<interface type='user'><address type='pci' slot='0x1f' bus='1'/></interface><controller type='pci' index='1' model='pcie-root-port'/>",
		"devices:<controller type='pci' index='0' model='pci-root'/>",
		"devices:<serial type='pty'><target type='usb-serial'><model name='isa-serial'/></target></serial>",
		"devices:<disk type='file' device='lun'><source file='/a'/><target dev='sda'/></disk>",
		"<numatune><memnode cellid='0' nodeset='0'/></numatune>",
		"<numatune><memory mode='strict'/></numatune>",
		"<vcpu>\n2\n</vcpu>",
		disk("scsi", "<iotune><total_iops_sec>5 </total_iops_sec></iotune>"),
		"<title>a\nb</title>",
		"<cpu><feature name='vmx'/></cpu>",
		"<cpu><topology sockets='1' cores='2' threads='1'/></cpu>",
		"<cpu><numa><cell cpus='0-3' memory='65536'/></numa></cpu>",
		disk("scsi", "<boot order='0'/>"),
		disk("virtio", "<address type='pci' slot='0x1f' function='2'/>"),
		"devices:" + strings.Repeat("<controller type='scsi' index='0'/>", 2),
		"devices:<disk type='file' device='cdrom'><target dev='vda'/></disk>",
		"devices:<disk type='file'><source file='/a'/><target dev='vda1'/></disk>",
		"devices:<watchdog model='ib700'><address type='pci' slot='5'/></watchdog>",
		nic("bridge", "<vlan><tag id='5000'/></vlan>"),
		nic("bridge", "<mac address=''/>"),
		"<seclabel type='none'/><seclabel type='none' model='dac'/>",
		"<maxMemory slots='1' unit='GiB'>1</maxMemory><cpu><numa><cell cpus='0' memory='65536'/></numa></cpu>" +
			"devices:<memory model='dimm'><target><size>65536</size><node>1</node></target></memory>",
		"devices:" + strings.Repeat("<video><model type='virtio' primary='yes'/></video>", 2),
		"devices:<video><model type='none'/></video><video><model type='qxl'/></video>",
	} {
		add("refused-setting", Refused, domain(content), "", "")
	}
	add("refused-setting", Refused, strings.Replace(domain(""), ">t<", ">a/b<", 1), "", "")
	add("refused-setting", Refused, strings.Replace(domain("os:<loader readonly='yes' type='pflash'>/a</loader>"), "<acpi/>", "", 1), "", "")
	efi := func(content string) string { return strings.Replace(domain(content), "<os>", "<os firmware='efi'>", 1) }
	add("refused-setting", Refused, efi("os:<firmware><feature enabled='no' name='secure-boot'/><feature enabled='yes' name='enrolled-keys'/></firmware>"), "", "")
	add("refused-setting", Refused, strings.Replace(domain("os:<loader readonly='yes' secure='yes' type='pflash'>/a</loader>"), "<acpi/>", "<acpi/><smm state='off'/>", 1), "", "")
	add("refused-setting", Refused, strings.NewReplacer("x86_64", "aarch64", "'q35'", "'virt'").Replace(domain("")), "", "")
	add("discarded-setting", Alters, domain("os:<loader readonly='yes' type='pflash'>/a</loader><nvram type='file'>/text<source file='/b'/></nvram>"), "/text", "")
	add("refused-setting", Refused, strings.Replace(domain(""), ">64<", ">0<", 1), "", "")
	add("refused-setting", Refused, domain("os:<loader readonly='yes' secure='yes' type='pflash'>/a</loader>"), "", "9.0")
	add("refused-setting", Refused, efi("os:<loader readonly='yes' type='pflash'>/a</loader>"), "", "9.0")
	add("refused-setting", Refused, domain("<maxMemory slots='1' unit='GiB'>1</maxMemory>"), "", "9.0")
	add("refused-setting", Refused, domain("<maxMemory unit='GiB'>1</maxMemory><cpu><numa><cell cpus='0' memory='65536'/></numa></cpu>"), "", "9.0")
	add("missing-setting", Refused, domain("devices:<disk type='file'><source file='/a'/></disk>"), "", "")
	add("missing-setting", Refused, domain("devices:<interface type='network'/>"), "", "")
	add("missing-setting", Refused, strings.Replace(domain(""), "<name>t</name>", "", 1), "", "")
	add("invalid-value", Refused, domain(nic("bridge", "<mac address='53:54:00:00:00:01'/>")), "", "")
	add("invalid-value", Refused, domain("<vcpu>two</vcpu>"), "", "")
	add("invalid-value", Refused, domain("<uuid>1234</uuid>"), "", "")
	add("invalid-value", Refused, domain("devices:<graphics type='vnc' passwd='a' passwdValidTo='tomorrow'/>"), "", "")
	add("refused-setting", Refused, onPC(domain("devices:<iommu model='intel'/>")), "", "")
	add("refused-setting", Refused, domain(nic("bridge", "<rom bar='on'/><address type='isa'/>")), "", "")
	add("refused-setting", Refused, strings.NewReplacer("<os>", "<os firmware='bios'>", "</os>", "<loader>/dev/null</loader></os>").Replace(domain("")), "", "9.0")
	return all
}
