package host_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	rpc "github.com/digitalocean/go-libvirt"

	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestAWriteInTheWindowIsRecoveredOrReported(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	image := libvirt.Dir + "/a.qcow2"
	Must(t, libvirt.Command("qemu-img", "create", "-f", "qcow2", image, "1M").Run())
	writes := map[string][]string{
		"urn:theirs":  {"metadata", "a", "urn:theirs", "--key", "t", "--set", "<t/>", "--config"},
		"their words": {"desc", "a", "--config", "their words"},
		"/theirs.raw": {"define", "theirs.xml"},
		"a.overlay":   {"snapshot-create-as", "a", "overlay", "--disk-only"},
	}
	for mark, write := range writes {
		// A define that the proxy holds back lets the dump for the event overtake it, as the daemon's workers may.
		for _, overtaken := range []bool{true, false} {
			_, _ = libvirt.Virsh("undefine", "a", "--snapshots-metadata") // at first there is none
			_ = libvirt.Command("rm", "-f", libvirt.Dir+"/a.overlay").Run()
			file := func(vcpus int) string {
				return named("a", fmt.Sprint("<vcpu>", vcpus, "</vcpu>"), Devices(diskXML("vda", image)))
			}
			syncOne(t, connect(t, libvirt.URI), file(1))
			libvirt.Write(t, "theirs.xml", []byte(strings.Replace(libvirt.Definition(t, "a"), "</devices>", diskXML("vdb", "/theirs.raw")+"</devices>", 1)))
			var done atomic.Bool
			uri := libvirt.Delay(t, overtaken, func(procedure uint32) {
				if procedure == libvirttest.ProcDefine && !done.Swap(true) {
					_, _ = libvirt.Virsh(write...) // the dump shows whether it worked
					time.Sleep(300 * time.Millisecond)
				} else if done.Load() && !overtaken {
					time.Sleep(200 * time.Millisecond) // until the define is through
				}
			})
			r := trySync(t, connect(t, uri), file(2))
			if overtaken && mark != "a.overlay" { // a snapshot sends no event
				Must(t, r.Err)
				Contains(t, libvirt.Definition(t, "a"), mark, ">2</vcpu>")
			} else if !errors.Is(r.Err, host.ErrRace) {
				t.Errorf("%s was overwritten in silence: %v", mark, r.Err)
			}
		}
	}
}

func TestARecordAloneIsWrittenWithoutADefine(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	libvirt.Define(t, named("a"))
	conn := connect(t, libvirt.Proxy(t, func(procedure uint32, _ []byte) bool { return procedure != libvirttest.ProcDefine }))
	Same(t, syncOne(t, conn, named("a")).Action, host.Recorded)
	Contains(t, recordIn(t, libvirt.Definition(t, "a")), "<name>a</name>")
}

// Another writer sets metadata at random moments, each time under a new namespace, while syncs define the VM back to back.
func TestNoRacingWriteIsLostInSilence(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	syncOne(t, conn, named("a"))
	uri, err := url.Parse(libvirt.URI)
	Must(t, err)
	other, err := rpc.ConnectToURI(uri)
	Must(t, err)
	defer other.Disconnect() //nolint:errcheck // the test is over
	vm, err := other.DomainLookupByName("a")
	Must(t, err)

	const writes = 150
	writing, finish := context.WithCancel(ctx)
	go func() {
		defer finish()
		for i := range writes {
			time.Sleep(time.Duration(20+i*7%23) * time.Millisecond)
			err := other.DomainSetMetadata(vm, int32(rpc.DomainMetadataElement), rpc.OptString{"<w/>"}, rpc.OptString{"w"},
				rpc.OptString{fmt.Sprintf("urn:w:%d:", i)}, rpc.DomainAffectConfig)
			if err != nil {
				t.Error(err)
			}
		}
	}()
	reported, syncs := "", 0
	for ; writing.Err() == nil; syncs++ {
		reported += fmt.Sprintln(trySync(t, conn, named("a", fmt.Sprintf("<vcpu>%d</vcpu>", 1+syncs%2))).Err)
	}
	dump, lost := libvirt.Definition(t, "a"), 0
	for i := range writes {
		if space := fmt.Sprintf("urn:w:%d:", i); !strings.Contains(dump, space) {
			lost++
			Contains(t, reported, space)
		}
	}
	t.Logf("FIGURE libvirt %s: of %d metadata writes that raced %d syncs, %d were lost, and sync named each", libvirt.Version, writes, syncs, lost)
}
