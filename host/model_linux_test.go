package host_test

import (
	"encoding/xml"
	"testing"

	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// element is any XML as encoding/xml reads it. The judges read libvirt's dumps through it, and so share no code with the product.
type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []element  `xml:",any"`
}

func dumpOf(t *testing.T, libvirt *libvirttest.Daemon, name string) element {
	t.Helper()
	return elementOf(t, libvirt.Definition(t, name))
}

func elementOf(t *testing.T, text string) (e element) {
	t.Helper()
	Must(t, xml.Unmarshal([]byte(text), &e))
	return e
}

func (e element) all(name string) (found []element) {
	for _, child := range e.Children {
		if child.XMLName.Local == name {
			found = append(found, child)
		}
	}
	return found
}

// at returns the first element on a path, or an empty one.
func (e element) at(path ...string) element {
	for _, name := range path {
		e = append(e.all(name), element{})[0]
	}
	return e
}

func (e element) attr(name string) string {
	for _, a := range e.Attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
