// Package shapes makes domains that are large in one way each, to show how time and memory grow.
package shapes

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/test/testkit"
)

// Ordinary is the number of items in a large real domain.
const Ordinary = 40

// Shape makes a domain of any size.
type Shape struct {
	Name string
	wrap func(items string) string
	item func(i int, changed bool) string
}

// Domain returns a domain with size items. Its variant has them shuffled, and every tenth changed.
func (s Shape) Domain(size int, variant bool) []byte {
	items := make([]string, size)
	for i := range items {
		items[i] = s.item(i, variant && i%10 == 0)
	}
	if variant {
		rand.New(rand.NewPCG(1, 1)).Shuffle(size, func(i, j int) { items[i], items[j] = items[j], items[i] })
	}
	return []byte(testkit.Domain(s.wrap(strings.Join(items, ""))))
}

func in(tag string) func(string) string {
	return func(items string) string { return "<" + tag + ">" + items + "</" + tag + ">" }
}

func atTop(items string) string { return items }

func onOneElement(items string) string {
	return "<metadata><a xmlns='urn:a'" + items + "><b/></a></metadata>"
}

// numbered makes an item from a format, in which %[1]d is its number and %[2]v whether it has changed.
func numbered(format string) func(int, bool) string {
	return func(i int, changed bool) string { return fmt.Sprintf(format+"%.0[3]s", i, changed, "") }
}

// All lists the shapes.
var All = []Shape{
	{"disks", in("devices"), func(i int, changed bool) string {
		return fmt.Sprintf("\n<disk type='file' device='disk'><source file='/srv/%d-%v'/><target dev='%s' bus='scsi'/><alias name='ua-%[1]d'/></disk>",
			i, changed, domain.DiskName("sd", i))
	}},
	{"twins", in("devices"), func(_ int, changed bool) string {
		return fmt.Sprintf("\n<!-- a port -->\n<serial type='%s'/>", map[bool]string{false: "pty", true: "null"}[changed])
	}},
	{"keyless", in("devices"), numbered("\n<interface type='bridge'><source bridge='b%[1]d-%[2]v'/></interface>")},
	{"strings", in("qemu:commandline"),
		numbered("\n<qemu:arg value='-smbios'/><qemu:arg value='type=11,value=%[1]d-%[2]v'/>")},
	{"channels", in("devices"), numbered("\n<channel type='pty'><target type='virtio' name='c%[1]d.%[2]v'/></channel>")},
	{"controllers", in("devices"),
		numbered("\n<controller type='scsi' index='%[1]d'><alias name='ua-%[1]d%[2]v'/></controller>")},
	{"arguments", in("qemu:commandline"),
		numbered("\n<qemu:arg value='-device'/><qemu:arg value='x,id=d%[1]d,on=%[2]v'/>")},
	{"entries", in("qemu:commandline"),
		numbered("\n<qemu:arg value='-fw_cfg'/><qemu:arg value='name=opt/e%[1]d,string=%[2]v'/>")},
	{"blocks", atTop, numbered("\n<qemu:commandline><qemu:env name='E%[1]d' value='%[2]v'/></qemu:commandline>")},
	{"overrides", in("qemu:override"), numbered("\n<qemu:device alias='ua-%[1]d'><qemu:frontend><qemu:property name='p' type='bool' value='%[2]v'/></qemu:frontend></qemu:device>")},
	{"applications", in("metadata"), numbered("\n<a xmlns='urn:%[1]d' on='%[2]v'/>")},
	{"unknown", atTop, numbered("<a%[2]v/>")},
	{"attributes", onOneElement, numbered(" a%[1]d='%[2]v'")},
	{"declarations", onOneElement, numbered(" xmlns:p%[1]d='urn:%[1]d' p%[1]d:a='%[2]v'")},
}

// Allocated returns the bytes that work allocates. Nothing else may run meanwhile.
func Allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
