package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/schema"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

// shape makes a large domain. Its variant has the items shuffled, and every hundredth changed.
type shape struct {
	name string
	size int
	wrap func(items string) string
	item func(i int, changed bool) string
}

func (s shape) domain(size int, variant bool) []byte {
	items := make([]string, size)
	for i := range items {
		items[i] = s.item(i, variant && i%100 == 0)
	}
	if variant {
		rand.New(rand.NewPCG(1, 1)).Shuffle(size, func(i, j int) { items[i], items[j] = items[j], items[i] })
	}
	return []byte(Domain(s.wrap(strings.Join(items, ""))))
}

func inDevices(items string) string { return Devices(items) }

func onOneElement(items string) string {
	return "<metadata><a xmlns='urn:a'" + items + "><b/></a></metadata>"
}

var shapes = []shape{
	{"disks", 20000, inDevices, func(i int, changed bool) string {
		return fmt.Sprintf("\n<disk type='file' device='disk'><source file='/srv/%d-%v'/><target dev='%s' bus='virtio'/><alias name='ua-%[1]d'/></disk>", i, changed, schema.DiskName("vd", i))
	}},
	{"twins", 20000, inDevices, func(_ int, changed bool) string {
		return fmt.Sprintf("\n<sound model='%s'/>", map[bool]string{false: "ich6", true: "ac97"}[changed])
	}},
	{"arguments", 50000, func(items string) string { return "<qemu:commandline>" + items + "</qemu:commandline>" }, func(i int, changed bool) string {
		return fmt.Sprintf("\n<qemu:arg value='-flag%d-%v'/>", i, changed)
	}},
	{"attributes", 50000, onOneElement, func(i int, changed bool) string { return fmt.Sprintf(" a%d='%v'", i, changed) }},
	{"declarations", 50000, onOneElement, func(i int, changed bool) string {
		return fmt.Sprintf(" xmlns:p%d='urn:%[1]d' p%[1]d:a='%v'", i, changed)
	}},
}

// operations each take a domain and its variant.
var operations = []struct {
	name string
	run  func(tb testing.TB, domain, variant []byte)
}{
	{"Parse", func(tb testing.TB, domain, _ []byte) { Parse(tb, domain) }},
	{"Compare", func(tb testing.TB, domain, variant []byte) {
		Same(tb, len(diff.Compare(Parse(tb, domain), Parse(tb, variant))) > 0, true)
	}},
	{"Update", func(tb testing.TB, domain, variant []byte) {
		d := Parse(tb, domain)
		Must(tb, domainxml.Update(d, func(v *libvirtxml.Domain) error {
			*v = libvirtxml.Domain{}
			return domainxml.Unmarshal(variant, v)
		}))
		Same(tb, d.String() != string(domain), true)
	}},
	{"Apply", func(tb testing.TB, domain, variant []byte) {
		changes, err := reconcile.Apply(Parse(tb, domain), Parse(tb, variant), reconcile.Options{Prune: true})
		Must(tb, err)
		Same(tb, len(changes) > 0, true)
	}},
}

// BenchmarkLarge runs each operation on a tenth of each shape and on the whole: linear is 10 times the time.
func BenchmarkLarge(b *testing.B) {
	for _, s := range shapes {
		for _, op := range operations {
			b.Run(s.name+"/"+op.name, func(b *testing.B) {
				sized := func(size int) runner {
					variant := s.domain(size, true)
					return runner{inputs: [][]byte{s.domain(size, false)}, job: func(domain []byte) ([]byte, error) {
						op.run(b, domain, variant)
						return nil, nil
					}}
				}
				versus(b, sized(s.size), sized(s.size/10))
			})
		}
	}
}

func TestMemoryIsNearLinear(t *testing.T) {
	for _, s := range shapes {
		for _, op := range operations {
			allocated := func(size int) uint64 {
				domain, variant := s.domain(size, false), s.domain(size, true)
				return allocatedBy(func() { op.run(t, domain, variant) })
			}
			if tenth, whole := allocated(s.size/10), allocated(s.size); whole > 16*tenth || whole > 1<<30 {
				t.Errorf("%s, %s: %d bytes for a tenth, %d for the whole", s.name, op.name, tenth, whole)
			}
		}
	}
}
