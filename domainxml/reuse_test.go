package domainxml_test

import (
	"encoding/xml"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/launcher"
	"github.com/domkeep/domkeep/internal/test/shapes"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
)

// Calls hand their working memory on to later ones. No result may depend on that, nor may an error that is read late.
func TestConcurrentCallsThatReuseMemoryAgreeWithFreshOnes(t *testing.T) {
	people := People(t)
	results := func(i int) []any {
		d := Parse(t, people[i].Data)
		_, tooMany := pcie.Reserve(d, 300)
		added, reserved := pcie.Reserve(d, 4)
		unread := domainxml.UpdateWith(d, func(data []byte) (*launcher.Spec, error) {
			s := new(launcher.Spec)
			return s, xml.Unmarshal(data, s)
		}, (*launcher.Spec).Marshal, func(s *launcher.Spec) error {
			s.CommandLine = &launcher.CommandLine{Args: []launcher.Arg{{Value: "a"}}}
			return nil
		})
		updated := domainxml.Update(d, func(v *libvirtxml.Domain) error {
			if v.Devices != nil && len(v.Devices.Disks) > 0 {
				v.Devices.Disks = v.Devices.Disks[1:]
			}
			return nil
		})
		return []any{tooMany, added, reserved, unread, updated, d, diff.Check(people[i].Data, d.Bytes()), diff.Check(people[(i+1)%len(people)].Data, d.Bytes())}
	}
	fresh, reused := make([]string, len(people)), make([][]any, len(people))
	for i := range people {
		runtime.GC() // two collections empty a sync.Pool
		runtime.GC()
		fresh[i] = fmt.Sprintln(results(i)...)
	}
	var running sync.WaitGroup
	for i := range people {
		running.Add(1)
		go func() {
			defer running.Done()
			reused[i] = results(i)
		}()
	}
	running.Wait()
	for i := range people {
		Same(t, fmt.Sprintln(reused[i]...), fresh[i])
	}
	Contains(t, fmt.Sprint(fresh), "/domain/qemu:commandline/qemu:arg: edit not applied", "free ports fit", "in the guest")
}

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
