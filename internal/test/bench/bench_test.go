package bench

import (
	"encoding/xml"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/internal/launcher"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/test/shapes"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
	"github.com/domkeep/domkeep/pcie"
	"github.com/domkeep/domkeep/reconcile"
)

type job func([]byte) ([]byte, error)

func parseAndPrint(data []byte) ([]byte, error) {
	d, err := domainxml.Parse(data)
	return d.Bytes(), err
}

// etreeRoundTrip uses the settings under which etree keeps the most bytes of libvirt's files.
func etreeRoundTrip(data []byte) ([]byte, error) {
	tree := etree.NewDocument()
	tree.ReadSettings.PreserveCData = true
	tree.WriteSettings = etree.WriteSettings{CanonicalText: true, CanonicalAttrVal: true, AttrSingleQuote: !strings.Contains(string(data[:min(len(data), 16)]), `"`)}
	if err := tree.ReadFromBytes(data); err != nil {
		return nil, err
	}
	return tree.WriteToBytes()
}

func libvirtxmlRoundTrip(data []byte) ([]byte, error) {
	var dom libvirtxml.Domain
	if err := dom.Unmarshal(string(data)); err != nil {
		return nil, err
	}
	text, err := dom.Marshal()
	return []byte(text), err
}

func mainJob(data []byte) ([]byte, error) {
	d, err := domainxml.Parse(data)
	if err != nil {
		return nil, err
	}
	if err := fwcfg.SetIgnition(d, fwcfg.Entry{File: "/var/lib/ignition/node.ign"}); err != nil {
		return nil, err
	}
	if _, err := pcie.Reserve(d, 4); err != nil {
		return nil, err
	}
	after := d.Bytes()
	return after, diff.Check(data, after)
}

func unmarshalWith[T any](unmarshal func([]byte, any) error) job {
	return func(data []byte) ([]byte, error) { return nil, unmarshal(data, new(T)) }
}

func update(data []byte) ([]byte, error) {
	d, err := domainxml.Parse(data)
	if err == nil {
		err = domainxml.Update(d, func(dom *libvirtxml.Domain) error { dom.Name = "renamed"; return nil })
	}
	return d.Bytes(), err
}

func lintJob(data []byte) ([]byte, error) {
	d, err := domainxml.Parse(data)
	lint.Check(d)
	return nil, err
}

// kubeVirtDomain returns a domain in virt-launcher's manner. With a scale of 1 it
// has the size of a real one; each step adds as many devices again.
func kubeVirtDomain(tb testing.TB, scale int) []byte {
	var devices []string
	for i := range 8 * scale {
		bus, name, address := "virtio", domain.DiskName("vd", i/2), ""
		if i%2 == 1 {
			bus, name, address = "scsi", domain.DiskName("sd", i/2), fmt.Sprintf("<address type='drive' controller='0' bus='0' unit='%d'/>", i/2)
		}
		devices = append(devices, fmt.Sprintf("<disk device='disk' type='file'><source file='/var/run/kubevirt-private/vmi-disks/volume%d/disk.img'/><target bus='%s' dev='%s'/>"+
			"<serial>SERIAL%[1]d</serial><driver cache='none' name='qemu' type='raw'/><alias name='ua-volume%[1]d'/>%[4]s</disk>", i, bus, name, address))
	}
	for i := range 2 * scale {
		devices = append(devices, fmt.Sprintf("<interface type='ethernet'><model type='virtio-non-transitional'/><mac address='52:54:00:00:%02x:%02x'/><alias name='ua-net%d'/></interface>", i/256, i%256, i),
			fmt.Sprintf("<channel type='unix'><target type='virtio' name='org.example.port%d'/></channel>", i))
	}
	devices = append(devices, "<controller type='usb' index='0' model='none'/><controller type='scsi' index='0' model='virtio-non-transitional'/>",
		"<controller type='virtio-serial' index='0' model='virtio-non-transitional'/>",
		"<video><model type='vga'/></video><memballoon model='virtio-non-transitional'/><rng model='virtio'><backend model='random'>/dev/urandom</backend></rng>")
	data, err := launcher.Rewrite([]byte(Domain(
		"<sysinfo type='smbios'><system><entry name='uuid'>e4686d2c-6e8d-4335-b8fd-81bee22f4814</entry><entry name='manufacturer'>KubeVirt</entry></system></sysinfo>",
		"<clock offset='utc'><timer name='rtc' present='yes'/><timer name='hpet' present='no'/></clock><cpu mode='host-model'/><vcpu placement='static'>4</vcpu>",
		Devices(devices...), Args("-chardev", "file,id=firmwarelog,path=/var/run/kubevirt-private/firmware.log"))), domainxml.Unmarshal)
	Must(tb, err)
	return data
}

// workable returns the inputs on which all jobs succeed.
func workable(files []File, jobs ...job) (inputs [][]byte) {
files:
	for _, file := range files {
		for _, j := range jobs {
			if _, err := j(file.Data); err != nil {
				continue files
			}
		}
		inputs = append(inputs, file.Data)
	}
	return inputs
}

// runner is a job with its inputs, and what it has cost so far.
type runner struct {
	job    job
	inputs [][]byte

	times                       []float64 // for one input, by turn
	runs, read, allocs, garbage float64
}

// turn repeats the job for long enough to take in its share of garbage collection.
func (r *runner) turn(b *testing.B) float64 {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	runs, start := 0.0, time.Now()
	for time.Since(start) < 100*time.Millisecond {
		for _, input := range r.inputs {
			if _, err := r.job(input); err != nil {
				b.Fatal(err)
			}
			runs, r.read = runs+1, r.read+float64(len(input))
		}
	}
	r.times = append(r.times, time.Since(start).Seconds()/runs)
	runtime.ReadMemStats(&after)
	r.runs, r.allocs, r.garbage = r.runs+runs, r.allocs+float64(after.Mallocs-before.Mallocs), r.garbage+float64(after.TotalAlloc-before.TotalAlloc)
	return r.times[len(r.times)-1]
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// versus lets ours and base take b.N turns each, so that a busy machine slows
// both alike, and reports the median ratio with the figures for ours.
func versus(b *testing.B, ours, base runner) {
	ratios := make([]float64, b.N)
	for i := range ratios {
		ratios[i] = ours.turn(b) / base.turn(b)
	}
	b.ReportMetric(0, "ns/op")
	if ratio := median(ratios); ratio < 0.9 {
		b.ReportMetric(1/ratio, "x-faster")
	} else {
		b.ReportMetric(ratio, "x-the-time")
	}
	b.ReportMetric(median(ours.times)*1e6, "µs")
	b.ReportMetric(median(base.times)*1e6, "µs-base")
	b.ReportMetric(ours.read/ours.runs/median(ours.times)/1e6, "MB/s")
	b.ReportMetric(ours.allocs/ours.runs, "allocs")
	b.ReportMetric(ours.garbage/ours.read, "memory/input")
}

var contests = []struct {
	name, peerName string
	ours, peer     job
	only           string // what a corpus domain must hold
}{
	{"ParseAndPrint", "etree", parseAndPrint, etreeRoundTrip, ""},
	{"MainJob", "libvirtxml", mainJob, libvirtxmlRoundTrip, "q35"},
	{"Unmarshal", "encoding-xml", unmarshalWith[launcher.Spec](domainxml.Unmarshal), unmarshalWith[launcher.Spec](xml.Unmarshal), ""},
	{"Update", "libvirtxml", update, libvirtxmlRoundTrip, ""},
	{"Lint", "libvirtxml", lintJob, libvirtxmlRoundTrip, ""},
}

func BenchmarkAgainstPeers(b *testing.B) {
	for _, c := range contests {
		contest := func(b *testing.B, inputs [][]byte) {
			versus(b, runner{job: c.ours, inputs: inputs}, runner{job: c.peer, inputs: inputs})
		}
		b.Run(c.name+"/"+c.peerName+"/corpus", func(b *testing.B) {
			var files []File
			for _, file := range Corpus(b) {
				if strings.Contains(string(file.Data), c.only) {
					files = append(files, file)
				}
			}
			contest(b, workable(files, c.ours, c.peer))
		})
		b.Run(c.name+"/"+c.peerName+"/kubevirt", func(b *testing.B) { contest(b, [][]byte{kubeVirtDomain(b, 1)}) })
	}
}

// Drift parses a corpus domain and libvirt 12.8's dump of it. The peer has the dump alone.
func BenchmarkDriftAgainstPeer(b *testing.B) {
	declared, dumps := map[*byte][]byte{}, []File{}
	for _, pair := range Dumps(b) {
		declared[&pair.Dump[0]], dumps = pair.Data, append(dumps, File{Data: pair.Dump})
	}
	drift := func(dump []byte) ([]byte, error) {
		live, err := domainxml.Parse(dump)
		desired, other := domainxml.Parse(declared[&dump[0]])
		if found, err := reconcile.Drift(live, desired, reconcile.Options{}); err != nil || len(found) > 0 {
			return nil, errors.New(found.String())
		}
		return nil, errors.Join(err, other)
	}
	inputs := workable(dumps, libvirtxmlRoundTrip)
	versus(b, runner{job: drift, inputs: inputs}, runner{job: libvirtxmlRoundTrip, inputs: inputs})
}

func BenchmarkTenTimesTheDevices(b *testing.B) {
	for _, c := range contests {
		b.Run(c.name, func(b *testing.B) {
			versus(b, runner{job: c.ours, inputs: [][]byte{kubeVirtDomain(b, 20)}}, runner{job: c.ours, inputs: [][]byte{kubeVirtDomain(b, 2)}})
		})
	}
}

func TestParseAndPrintAllocateLittle(t *testing.T) {
	check := func(files []File) {
		var size, allocated uint64
		for _, file := range files {
			if allocations := testing.AllocsPerRun(10, func() { _, _ = parseAndPrint(file.Data) }); allocations > 11 {
				t.Errorf("%s takes %v allocations", file.Name, allocations)
			}
			size += uint64(len(file.Data))
		}
		allocated = shapes.Allocated(func() { workable(files, parseAndPrint) })
		if allocated > 5*size {
			t.Errorf("%d bytes of input take %d of memory", size, allocated)
		}
	}
	check([]File{{Name: "KubeVirt's domain", Data: kubeVirtDomain(t, 1)}})
	check(Corpus(t))
}

func TestFidelity(t *testing.T) {
	corpus := Corpus(t)
	for _, c := range []struct {
		name string
		job  job
	}{
		{"domkeep", parseAndPrint}, {"etree", etreeRoundTrip}, {"libvirtxml", libvirtxmlRoundTrip},
		{"launcher", func(data []byte) ([]byte, error) { return launcher.Rewrite(data, xml.Unmarshal) }},
	} {
		var sameBytes, nothingDropped, withQEMU, keptQEMU, failed int
		for _, file := range corpus {
			out, err := c.job(file.Data)
			if err != nil {
				failed++
				continue
			}
			dropped, lostQEMU := false, false
			for _, change := range diff.Compare(Parse(t, file.Data), Parse(t, out)) {
				dropped, lostQEMU = dropped || change.Kind == diff.Removed, lostQEMU || change.Loss == diff.LossQEMU
			}
			hasQEMU := strings.Contains(string(file.Data), libvirt.QEMUSpace) && strings.Contains(string(file.Data), ":commandline>")
			for counter, counts := range map[*int]bool{&sameBytes: string(out) == string(file.Data), &nothingDropped: !dropped, &withQEMU: hasQEMU, &keptQEMU: hasQEMU && !lostQEMU} {
				if counts {
					*counter++
				}
			}
		}
		t.Logf("%-10s of %d: %d byte for byte, %d with nothing dropped, %d unreadable; qemu content kept in %d of %d", c.name, len(corpus), sameBytes, nothingDropped, failed, keptQEMU, withQEMU)
		if c.name == "domkeep" {
			Same(t, sameBytes, len(corpus))
		}
	}
}
