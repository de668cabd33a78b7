package domainxml_test

import (
	"fmt"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/test/shapes"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestAnElementMadeByAnUndoneEditIsRemoved(t *testing.T) {
	const source = "<domain><devices><disk/><video/></devices></domain>"
	for _, parentGoes := range []bool{false, true} {
		d := Parse(t, source)
		var made *domainxml.Element
		err := domainxml.Update(d, func(*libvirtxml.Domain) (err error) {
			devices := d.Root().Child("devices")
			Must(t, devices.Child("video").Remove())
			made, err = devices.Add("rng")
			if parentGoes {
				Must(t, devices.Remove())
			}
			return err
		})
		Contains(t, fmt.Sprint(err), "the document was changed during Update")
		if made.SetAttr("model", "virtio") == nil || made.Parent() != nil {
			t.Errorf("the new element is still in the document (its parent was removed: %t)", parentGoes)
		}
		_ = made.Remove() // whatever it says, it must not reach the document
		Same(t, d.String(), source)
	}
}

func TestInputThatIsTooLargeIsNotCopied(t *testing.T) {
	huge := make([]byte, 17<<20)
	allocated := shapes.Allocated(func() {
		_, err := domainxml.Parse(huge)
		Contains(t, fmt.Sprint(err, diff.Check(huge, huge)), "larger than 16 MiB")
		Fails(t, diff.Policy{Allow: func(diff.Change) bool { return true }}.Check(huge, huge), "larger than 16 MiB")
	})
	if allocated > 1<<20 {
		t.Errorf("refusing took %d bytes", allocated)
	}
}
