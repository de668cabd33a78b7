package bench

import (
	"encoding/xml"
	"fmt"
	"slices"
	"testing"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/etreexml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/internal/launcher"
	"github.com/domkeep/domkeep/internal/test/shapes"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/qemuns"
)

// items returns the elements of a shape.
func items(d *domainxml.Document) []*domainxml.Element {
	var all []*domainxml.Element
	for _, top := range d.Root().Children("") {
		all = append(append(all, top), top.Children("")...)
	}
	return all
}

// calls are those that no command makes, and loops of small ones. cmd/domkeep has the growth of the rest.
var calls = map[string]func(tb testing.TB, d *domainxml.Document, variant []byte){
	"Update": func(_ testing.TB, d *domainxml.Document, variant []byte) {
		_ = domainxml.Update(d, func(v *libvirtxml.Domain) error { // a refusal is a result too
			*v = libvirtxml.Domain{}
			return xml.Unmarshal(variant, v)
		})
	},
	"Unmarshal": func(tb testing.TB, _ *domainxml.Document, variant []byte) {
		Must(tb, domainxml.Unmarshal(variant, new(launcher.Spec)))
	},
	"etree": func(tb testing.TB, d *domainxml.Document, _ []byte) {
		Must(tb, etreexml.Update(d, func(tree *etree.Document) error {
			for _, e := range tree.FindElements("/domain/*/*") {
				e.CreateAttr("z", "1")
			}
			return nil
		}))
	},
	"each Path": func(_ testing.TB, d *domainxml.Document, _ []byte) {
		for _, e := range items(d) {
			e.Path()
		}
	},
	"each SetAttr": func(tb testing.TB, d *domainxml.Document, _ []byte) {
		for _, e := range items(d) {
			Must(tb, e.SetAttr("z", "1"))
		}
	},
	"each Remove": func(tb testing.TB, d *domainxml.Document, _ []byte) {
		for _, e := range slices.Backward(items(d)) {
			Must(tb, e.Remove())
		}
	},
	"each Add": func(tb testing.TB, d *domainxml.Document, _ []byte) {
		for _, e := range items(d) {
			_, err := e.Parent().Add("disk")
			Must(tb, err)
		}
	},
	"setters": func(tb testing.TB, d *domainxml.Document, variant []byte) {
		other := Parse(tb, variant)
		Must(tb, qemuns.SetArgs(d, qemuns.Args(other)))
		Must(tb, qemuns.SetEnv(d, qemuns.Env(other)))
		Must(tb, qemuns.SetOverrides(d, qemuns.Overrides(other)))
	},
}

// loops make a large domain call by call.
var loops = map[string]func(d *domainxml.Document, i int) error{
	"SetAttr on one element": func(d *domainxml.Document, i int) error { return d.Root().SetAttr(fmt.Sprint("a", i), "1") },
	"fwcfg.Set": func(d *domainxml.Document, i int) error {
		return fwcfg.Set(d, fwcfg.Entry{Name: fmt.Sprint("opt/e", i), Data: "x"})
	},
}

// BenchmarkGrowth gives the time of each call at 10 and 100 times an ordinary size, as a ratio to that for a tenth: 10 is linear.
func BenchmarkGrowth(b *testing.B) {
	grow := func(name string, sized func(b *testing.B, size int) runner) {
		for _, size := range []int{10 * shapes.Ordinary, 100 * shapes.Ordinary} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) { versus(b, sized(b, size), sized(b, size/10)) })
		}
	}
	for _, shape := range shapes.All {
		for name, call := range calls {
			grow(shape.Name+"/"+name, func(b *testing.B, size int) runner {
				variant := shape.Domain(size, true)
				return runner{inputs: [][]byte{shape.Domain(size, false)}, job: func(domain []byte) ([]byte, error) {
					call(b, Parse(b, domain), variant)
					return nil, nil
				}}
			})
		}
	}
	for name, step := range loops {
		grow("loop/"+name, func(b *testing.B, size int) runner {
			return runner{inputs: [][]byte{[]byte("<domain/>")}, job: func(domain []byte) (_ []byte, err error) {
				for d, i := Parse(b, domain), 0; i < size && err == nil; i++ {
					err = step(d, i)
				}
				return nil, err
			}}
		})
	}
}

func TestMemoryOfEveryCallIsNearLinear(t *testing.T) {
	for _, shape := range shapes.All {
		for name, call := range calls {
			allocated := func(size int) uint64 {
				d, variant := Parse(t, shape.Domain(size, false)), shape.Domain(size, true)
				return shapes.Allocated(func() { call(t, d, variant) })
			}
			if tenth, whole := allocated(4*shapes.Ordinary), allocated(40*shapes.Ordinary); whole > 20*tenth+1<<16 {
				t.Errorf("%s, %s: %d bytes for a tenth, %d for the whole", shape.Name, name, tenth, whole)
			}
		}
	}
}
