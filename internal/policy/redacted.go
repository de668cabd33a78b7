package policy

import (
	"cmp"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Unredact makes a desired domain agree with a live one in all that libvirt leaves out of a dump without
// --security-info: the displays' passwords and the disks' cookies. It changes both, and reads no password's source.
func Unredact(live, desired *syntax.Node) (err error) {
	for display := range domain.Devices(desired) {
		password, literal := display.Lookup(domain.Passwd)
		if source, stated := display.Lookup(passwdAttr); stated && isSource(source) {
			password = "unseen"
			err = cmp.Or(err, display.EditAttrs([]syntax.Attr{{Name: passwdAttr, Value: keep}}, nil))
		} else if !literal {
			continue
		}
		for other := range domain.Devices(live) {
			if other.Is("graphics") && other.Get("type") == display.Get("type") {
				err = cmp.Or(err, other.EditAttrs([]syntax.Attr{{Name: domain.Passwd, Value: password}}, nil))
			}
		}
	}
	var cookies []*syntax.Node
	for n := range desired.Walk() {
		if n.Is("cookies") && n.Parent().Is("source") {
			cookies = append(cookies, n)
		}
	}
	for _, n := range cookies {
		n.Remove()
	}
	return err
}
