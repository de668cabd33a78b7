package qemuns

import (
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Override changes one property of the QEMU device that libvirt makes for a device of the domain.
type Override struct {
	Alias string // of the device, such as ua-disk0
	Name  string // of the property
	Type  string // string, signed, unsigned, bool or remove
	Value string // "" for remove
}

func properties(device *syntax.Node) []*syntax.Node {
	return qemu.Elements(device, "frontend", "property")
}

// Overrides returns the properties in <qemu:override>, in document order.
func Overrides(d *domainxml.Document) []Override {
	var overrides []Override
	for _, device := range qemu.Elements(tree.Root(d), "override", "device") {
		for _, n := range properties(device) {
			overrides = append(overrides, Override{device.Get("alias"), n.Get("name"), n.Get("type"), n.Get("value")})
		}
	}
	return overrides
}

// SetOverrides sets the properties in <qemu:override>, grouped by device. A number
// given as 0x10 is written in decimal, since libvirt reads no other.
func SetOverrides(d *domainxml.Document, overrides []Override) error {
	return edit(d, func(root *syntax.Node) error {
		var aliases []string
		byAlias := map[string][]values{}
		overrides := slices.Clone(overrides)
		for i, o := range overrides {
			o.Value = qemu.InDecimal(o.Type, o.Value)
			overrides[i] = o
			if o.Alias == "" || o.Name == "" {
				return fmt.Errorf("override %d lacks the device's alias or the property's name; give both", i+1)
			}
			if err := qemu.CheckProperty(o.Type, o.Value); err != nil {
				return fmt.Errorf("override %d: %w", i+1, err)
			}
			if byAlias[o.Alias] == nil {
				aliases = append(aliases, o.Alias)
			}
			byAlias[o.Alias] = append(byAlias[o.Alias], values{o.Name, o.Type, o.Value})
		}
		if slices.Equal(Overrides(d), overrides) {
			return nil
		}
		if err := blockList(root, "override", "device", "alias").set(singles(aliases)); err != nil {
			return err
		}
		var err error
		for _, device := range qemu.Elements(root, "override", "device") {
			l := list{name: libvirt.QEMU("property"), attrs: []string{"name", "type", "value"}, current: properties(device)}
			l.parent = func() (*syntax.Node, error) { return xmledit.Ensure(device, libvirt.QEMU("frontend")) }
			err = errors.Join(err, l.set(byAlias[device.Get("alias")]))
		}
		return err
	})
}
