package merge_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

const qemuNS = ` xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'`

// file returns a domain with one line for each part between bars.
func file(lines string) string {
	return "<domain type='qemu'" + qemuNS + ">\n  <name>a</name>\n  <features><acpi/></features>\n  " + strings.ReplaceAll(lines, "|", "\n  ") + "\n</domain>\n"
}

func disk(target, image, more string) string {
	return "<disk type='file'><source file='/" + image + "'/><target dev='" + target + "'/>" + more + "</disk>"
}

func devices(lines string) string {
	return "<devices>|  " + strings.ReplaceAll(lines, "|", "|  ") + "|</devices>"
}

func args(values ...string) string {
	return "<qemu:commandline>|  <qemu:arg value='" + strings.Join(values, "'/>|  <qemu:arg value='") + "'/>|</qemu:commandline>"
}

func sysinfo(entry string) string { return "<sysinfo type='fwcfg'>|  " + entry + "|</sysinfo>" }

func merge(t *testing.T, base, ours, theirs string) *reconcile.Merged {
	t.Helper()
	m, err := reconcile.Merge(ParseAny(t, base), ParseAny(t, ours), ParseAny(t, theirs), reconcile.MergeOptions{})
	Must(t, err)
	return m
}

var (
	vda, vdb, vdc = disk("vda", "a", ""), disk("vdb", "b", ""), disk("vdc", "c", "")
	lan, dmz, wan = nicOn("lan", ""), nicOn("dmz", ""), nicOn("wan", "")
)

func nicOn(bridge, more string) string {
	return "<interface type='bridge'><source bridge='" + bridge + "'/><model type='virtio'/>" + more + "</interface>"
}

func TestWhatMergesCleanly(t *testing.T) {
	const ignition = "opt/com.coreos/config"
	for name, c := range map[string][4]string{
		"two disks, in the order of their names": {devices(vda), devices(vda + "|" + vdc), devices(vda + "|" + vdb), devices(vda + "|" + vdb + "|" + vdc)},
		"one disk in two places":                 {devices(vda), devices(vda + "|" + vdb), devices(vdb + "|" + vda), devices(vda + "|" + vdb)},
		"two attributes on one line":             {"<vcpu>2</vcpu>", "<vcpu current='1'>2</vcpu>", `<vcpu cpuset="0">4</vcpu>`, "<vcpu current='1' cpuset='0'>4</vcpu>"},
		"another unit is no change":              {"<memory>1048576</memory>", "<memory>2097152</memory>", "<memory unit='GiB'>1</memory>", "<memory>2097152</memory>"},
		"a renamed disk keeps the other's edit": {devices(vdb), devices(disk("vdc", "b", "")), devices(disk("vdb", "b", "<readonly/>")),
			devices(disk("vdc", "b", "<readonly/>"))},
		"an addition brings its comments": {devices(vda + "|<!-- end -->"), devices("<!-- root -->|" + vda + "|<!-- end -->"),
			devices(vda + "|<!-- data -->|" + vdb + " <!-- 1 TB -->|<!-- end -->"), devices("<!-- root -->|" + vda + "|<!-- data -->|" + vdb + " <!-- 1 TB -->|<!-- end -->")},
		"a removal takes its comments": {devices(vda + "|<!-- data -->|" + vdb + " <!-- 1 TB -->|" + vdc), devices(vda + " <!-- root -->|<!-- data -->|" + vdb + " <!-- 1 TB -->|" + vdc),
			devices(vda + "|" + vdc), devices(vda + " <!-- root -->|" + vdc)},
		"a comment and its element":              {"<!-- two -->|<vcpu>2</vcpu>", "<!-- two -->|<vcpu>4</vcpu>", "<!-- enough -->|<vcpu>2</vcpu>", "<!-- enough -->|<vcpu>4</vcpu>"},
		"two lines of one comment":               {"<!-- a|b|c -->|<os/>", "<!-- A|b|c -->|<os/>", "<!-- a|b|C -->|<os/>", "<!-- A|b|C -->|<os/>"},
		"the last option goes and another comes": {args("-no-reboot"), "<vcpu>1</vcpu>", args("-no-reboot", "-no-shutdown"), args("-no-shutdown") + "|<vcpu>1</vcpu>"},
		"the keys of one option":                 {args("-boot", "menu=on"), args("-boot", "menu=off"), args("-boot", "menu=on,strict=on"), args("-boot", "menu=off,strict=on")},
		"one option twice":                       {args("-S"), args("-S", "-no-reboot"), args("-S", "-no-reboot", "-snapshot"), args("-S", "-no-reboot", "-snapshot")},
		"an entry moves and changes": {args("-fw_cfg", "name="+ignition+",file=/a"), sysinfo("<entry name='" + ignition + "' file='/a'/>"),
			args("-fw_cfg", "name="+ignition+",file=/b"), sysinfo("<entry name='" + ignition + "' file='/b'/>")},
		"two applications": {"<os/>", "<metadata>|  <a xmlns='urn:a'/>|</metadata>|<os/>", "<metadata>|  <b:b xmlns:b='urn:b'/>|</metadata>|<os/>",
			"<metadata>|  <a xmlns='urn:a'/>|  <b:b xmlns:b='urn:b'/>|</metadata>|<os/>"},
		"two settings of one application": {"<metadata><a xmlns='urn:a'><x>1</x><y>1</y></a></metadata>", "<metadata><a xmlns='urn:a'><x>2</x><y>1</y></a></metadata>",
			"<metadata><a xmlns='urn:a'><x>1</x><y>2</y></a></metadata>", "<metadata><a xmlns='urn:a'><x>2</x><y>2</y></a></metadata>"},
		"an order and an edit": {devices(lan + "|" + dmz), devices(nicOn("lan", "<mtu size='9000'/>") + "|" + dmz), devices("<!-- first -->|" + dmz + "|" + lan),
			devices("<!-- first -->|" + dmz + "|" + nicOn("lan", "<mtu size='9000'/>"))},
	} {
		t.Run(name, func(t *testing.T) {
			m := merge(t, file(c[0]), file(c[1]), file(c[2]))
			Same(t, fmt.Sprint(m.Conflicts), "[]")
			Same(t, string(m.Marked), file(c[3]))
		})
	}
}

func TestWhatIsInConflict(t *testing.T) {
	const q35 = "<os><type arch='x86_64' machine='q35'>hvm</type></os>|"
	slot := func(number string) string { return "<address type='pci' bus='0' slot='" + number + "'/>" }
	for name, c := range map[string][4]string{
		"two values":              {"<vcpu>2</vcpu>", "<vcpu>4</vcpu>", "<vcpu>8</vcpu>", "value /domain/vcpu"},
		"a removal and an edit":   {devices(vda + "|" + vdb), devices(vda), devices(vda + "|" + disk("vdb", "b", "<readonly/>")), "removal /domain/devices/disk[target/@dev='vdb']"},
		"a removal and a comment": {devices(vda + "|" + vdb), devices(vda), devices(vda + "|" + disk("vdb", "b", "<!-- keep -->")), "removal /domain/devices/disk[target/@dev='vdb']"},
		"one comment":             {"<!-- a -->|<os/>", "<!-- b -->|<os/>", "<!-- c -->|<os/>", "comment /domain"},
		"one target":              {devices(vda), devices(vda + "|" + vdb), devices(disk("vdb", "x", "") + "|" + vda), "clash /domain/devices/disk[target/@dev='vdb']"},
		"one image":               {devices(vda), devices(vda + "|" + vdb), devices(vda + "|" + disk("vdc", "b", "")), "clash /domain/devices/disk[target/@dev='vdb']"},
		"one address": {devices(vda), devices(vda + "|" + disk("vdb", "b", slot("9"))), devices(vda + "|" + nicOn("lan", slot("0x09"))),
			"clash /domain/devices/disk[target/@dev='vdb']"},
		"one boot order": {devices(vda + "|" + vdb), devices(disk("vda", "a", "<boot order='1'/>") + "|" + vdb), devices(vda + "|" + disk("vdb", "b", "<boot order='1'/>")),
			"clash /domain/devices/disk[target/@dev='vda']/boot"},
		"halves of an address": {devices(disk("vda", "a", slot("9"))), devices(disk("vda", "a", slot("8"))),
			devices(disk("vda", "a", "<address type='pci' bus='1' slot='9'/>")), "value /domain/devices/disk[target/@dev='vda']/address"},
		"vCPUs and a topology":    {"<vcpu>2</vcpu>", "<vcpu>4</vcpu>", "<vcpu>2</vcpu>|<cpu><topology sockets='2' cores='1' threads='1'/></cpu>", "clash /domain/cpu"},
		"one id":                  {args("-S"), args("-S", "-object", "rng-builtin,id=a"), args("-object", "iothread,id=a", "-S"), "clash /domain/qemu:commandline/qemu:arg[1]"},
		"the last one wins":       {args("-S"), args("-S", "-cpu", "a"), args("-S", "-cpu", "b"), "clash /domain/qemu:commandline/qemu:arg[2]"},
		"one key":                 {args("-boot", "strict=on"), args("-boot", "strict=on,menu=on"), args("-boot", "strict=on", "-boot", "menu=off"), "clash /domain/qemu:commandline/qemu:arg[2]"},
		"one entry in two places": {"<os/>", args("-fw_cfg", "name=opt/a,string=x"), sysinfo("<entry name='opt/a'>y</entry>"), "clash /domain/qemu:commandline/qemu:arg[1]"},
		"one namespace": {"<os/>", "<metadata><a xmlns='urn:a'/></metadata>", "<metadata><b xmlns='urn:a'/></metadata>",
			"clash /domain/metadata/*[local-name()='a' and namespace-uri()='urn:a']"},
		"two boot lists": {"<os><boot dev='hd'/></os>", "<os><boot dev='hd'/><boot dev='cdrom'/></os>", "<os><boot dev='network'/><boot dev='hd'/></os>", "value /domain/os/boot"},
		"two orders":     {devices(lan + "|" + dmz + "|" + wan), devices(dmz + "|" + lan + "|" + wan), devices(lan + "|" + wan + "|" + dmz), "order /domain/devices/interface[3]"},
		"an edit of what may be another NIC": {devices(lan + "|" + dmz), devices(nicOn("lan", "<mtu size='9000'/>") + "|" + dmz), devices(dmz + "|" + wan),
			"value /domain/devices/interface[1]"},
		"a bus and a setting of the old one": {devices(vda), devices(disk("sda", "a", "")), devices(disk("vda", "a", "<driver packed='on'/>")),
			"value /domain/devices/disk[target/@dev='vda']"},
		"each replaces a NIC, and the disk moves": {q35 + devices(nicOn("lan", "<mac address='52:54:00:00:00:01'/>")+"|"+vda), q35 + devices("<controller type='virtio-serial'/>|"+vda),
			q35 + devices("<controller type='scsi' model='virtio-scsi'/>|"+vda), "move /domain/devices/controller"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, m := range []*reconcile.Merged{merge(t, file(c[0]), file(c[1]), file(c[2])), merge(t, file(c[0]), file(c[2]), file(c[1]))} {
				var found []string
				for _, conflict := range m.Conflicts {
					found = append(found, string(conflict.Kind)+" "+conflict.Path)
				}
				Same(t, strings.Join(found, "\n"), c[3])
				Contains(t, string(m.Marked), "\n<<<<<<< ours\n", "\n=======\n", "\n>>>>>>> theirs\n")
			}
		})
	}
}

// To take one side of a conflict must not give a device that neither side has, nor lose one that this side kept.
func TestAConflictCoversAllThatIsInDispute(t *testing.T) {
	nic := func(network, more string) string {
		return "<interface type='network'><source network='" + network + "'/>" + more + "</interface>"
	}
	image := func(name, format string) string { return devices(disk("vda", name, "<driver type='"+format+"'/>")) }
	for name, c := range map[string][3]string{
		"either NIC may be the edited one": {devices(nic("lan", "") + "|" + nic("dmz", "")), devices(nic("dmz2", "")), devices(nic("lan", "<mtu size='9000'/>") + "|" + nic("dmz", ""))},
		"an image and a conversion":        {image("a", "raw"), image("b", "raw"), image("c", "qcow2")},
		"an image and a format":            {image("a", "raw"), image("b", "raw"), image("a", "qcow2")},
		"a removal and an edited comment":  {devices("<!-- data -->|" + vdb + "|" + vda), devices(vda), devices("<!-- keep -->|" + vdb + "|" + vda)},
		"a removal and a new comment":      {devices(vdb + "|" + vda), devices(vda), devices("<!-- keep -->|" + vdb + "|" + vda)},
		"what only an old libvirt refuses": {"<os>|</os>", "<os firmware='bios'>|</os>", "<os>|  <loader>/rom</loader>|</os>"},
		"a backend and its new user":       {args("-S", "-netdev", "user,id=n"), args("-S"), args("-S", "-netdev", "user,id=n", "-device", "e1000,netdev=n,addr=0x1e")},
	} {
		t.Run(name, func(t *testing.T) {
			m := merge(t, file(c[0]), file(c[1]), file(c[2]))
			Same(t, len(m.Conflicts), 1)
			Same(t, m.Document.String(), file(c[1]))
			Same(t, m.Theirs.String(), file(c[2]))
		})
	}
}

func TestASidesOwnFaultIsNoConflict(t *testing.T) {
	once, twice := sysinfo("<entry name='opt/a'>x</entry>"), strings.Repeat(sysinfo("<entry name='opt/b'>x</entry>"), 2)
	Same(t, len(merge(t, file(once), file(once+"|<vcpu>2</vcpu>"), file(twice)).Conflicts), 0)
}

func TestAnAmountComesWithItsUnit(t *testing.T) {
	unit, amount := file("<os/>|<memory unit='GiB'/>"), file("<os/>|<memory>4096</memory>")
	Same(t, string(merge(t, file("<os/>"), unit, amount).Marked), amount)
	Same(t, string(merge(t, file("<os/>"), amount, unit).Marked), amount)
}

func TestASubnetWithAnotherAddressIsTheSameOne(t *testing.T) {
	network := func(address, hosts string) string {
		return "<network><name>a</name><ip address='" + address + "' prefix='24'><dhcp><host name='a' ip='10.0.0.2'/>" + hosts + "</dhcp></ip></network>"
	}
	const b = "<host name='b' ip='10.0.0.3'/>"
	Same(t, string(merge(t, network("10.0.0.1", ""), network("10.0.0.254", ""), network("10.0.0.1", b)).Marked), network("10.0.0.254", b))
}

func TestMarkersStandAroundTheElementAlone(t *testing.T) {
	long := func(image, more string) string {
		return devices("<disk type='file'>|  <source file='/" + image + "'/> <!-- root -->|  <target dev='vda'/>" + more + "|</disk>")
	}
	m := merge(t, file(long("a", "")), file(long("b", "")), file(long("c", "|  <readonly/>")))
	Same(t, string(m.Marked), strings.Replace(file(long("b", "|  <readonly/>")), "      <source file='/b'/> <!-- root -->\n",
		"<<<<<<< ours\n      <source file='/b'/> <!-- root -->\n=======\n      <source file='/c'/> <!-- root -->\n>>>>>>> theirs\n", 1))
	Same(t, m.Theirs.String(), file(long("c", "|  <readonly/>")))

	crlf := strings.NewReplacer("\n", "\r\n").Replace
	m = merge(t, "<domain type='a'>\n</domain>", crlf("<domain type='b'>\n</domain>"), "<domain type='c'>\n</domain>")
	Same(t, string(m.Marked), crlf("<<<<<<< ours\n<domain type='b'>\n=======\n<domain type='c'>\n>>>>>>> theirs\n</domain>"))
}

func TestCommentsAroundTheRootMerge(t *testing.T) {
	const declaration = "<?xml version='1.0'?>\n"
	m := merge(t, declaration+file("<os/>"), declaration+"<!-- ours -->\n"+file("<os/>"), declaration+"<!-- theirs -->\n"+file("<os/>")+"<!-- vim: ts=2 -->\n")
	Same(t, string(m.Marked), declaration+"<!-- ours -->\n<!-- theirs -->\n"+file("<os/>")+"<!-- vim: ts=2 -->\n")
}

func TestAConflictShowsNoSecret(t *testing.T) {
	with := func(secret string) string {
		return file(devices("<graphics type='vnc' passwd='"+secret+"'/>") + "|" + args("-fw_cfg", "name=opt/a,string="+secret))
	}
	m := merge(t, with("hunter1"), with("hunter2"), with("hunter3"))
	Same(t, len(m.Conflicts), 2)
	Same(t, strings.Contains(fmt.Sprintf("%#v", m.Conflicts), "hunter"), false)
}

func TestOtherDocumentsMerge(t *testing.T) {
	network := func(hosts string) string {
		return "<network><name>n</name><ip address='10.0.0.1' prefix='24'><dhcp>" + hosts + "</dhcp></ip></network>"
	}
	host := func(mac, ip string) string { return "<host mac='52:54:00:00:00:" + mac + "' ip='10.0.0." + ip + "'/>" }
	Same(t, string(merge(t, network(""), network(host("0a", "2")), network(host("0A", "2")+host("0b", "3"))).Marked), network(host("0a", "2")+host("0b", "3")))
	Same(t, merge(t, network(""), network(host("0a", "2")), network(host("0b", "2"))).Conflicts[0].Kind, reconcile.ConflictClash)

	snapshot := func(lines string) string { return "<domainsnapshot>" + file(lines) + "</domainsnapshot>" }
	Same(t, string(merge(t, snapshot(args("-S")), snapshot(args("-S", "-s")), snapshot(args("-no-reboot", "-S"))).Marked), snapshot(args("-no-reboot", "-S", "-s")))

	added, err := reconcile.Merge(nil, Parse(t, file(devices(vda))), Parse(t, file(devices(vda+"|"+vdb))), reconcile.MergeOptions{})
	Must(t, err)
	Same(t, string(added.Marked), file(devices(vda+"|"+vdb)))

	for _, other := range []string{"<project/>", "<interface><object/></interface>", network("")} {
		_, err := reconcile.Merge(nil, ParseAny(t, file("<os/>")), ParseAny(t, other), reconcile.MergeOptions{})
		Same(t, errors.Is(err, reconcile.ErrNotMergeable), true)
	}
}

// FuzzMergeOfAnyText asserts the laws that need no model.
func FuzzMergeOfAnyText(f *testing.F) {
	f.Add(file(devices(vda)), file(devices("<!-- a -->|"+vda+"|"+vdb)), file(devices(vdc)+"|"+args("-boot", "menu=on")))
	f.Add(file(args("-fw_cfg", "name=opt/a,string=x")), file(sysinfo("<entry name='opt/a'>x</entry>")), file("<metadata><a xmlns='urn:a'>x<b/></a></metadata>"))
	f.Fuzz(func(t *testing.T, base, ours, theirs string) {
		var documents [3]*domainxml.Document
		for i, text := range [...]string{base, ours, theirs} {
			documents[i], _ = domainxml.ParseAny([]byte(text))
		}
		m, err := reconcile.Merge(documents[0], documents[1], documents[2], reconcile.MergeOptions{})
		if err != nil {
			return
		}
		if m.Conflicts == nil {
			Same(t, string(m.Marked), string(m.Document.Bytes()))
		}
		unchanged, err := reconcile.Merge(documents[1], documents[2], documents[1], reconcile.MergeOptions{})
		Must(t, err)
		Same(t, string(unchanged.Marked), theirs)
	})
}
