package laws

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
)

type placed struct {
	Index   string `xml:"index,attr"`
	Model   string `xml:"model,attr"`
	Address struct {
		Bus      string `xml:"bus,attr"`
		Slot     string `xml:"slot,attr"`
		Function string `xml:"function,attr"`
	} `xml:"address"`
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 0, 0)
	return n
}

func (p placed) devFn() int { return int(number(p.Address.Slot)*8 + number(p.Address.Function)) }

// guestOf returns the bus on which the guest sees each NIC, and the free ports. Firmware numbers root ports by slot and function.
func guestOf(t *testing.T, text string) (buses []int, free int) {
	v := decode[struct {
		Controllers []placed `xml:"devices>controller"`
		NICs        []placed `xml:"devices>interface"`
	}](t, text)
	ports := slices.DeleteFunc(v.Controllers, func(c placed) bool { return c.Model != "pcie-root-port" })
	slices.SortFunc(ports, func(a, b placed) int { return a.devFn() - b.devFn() })
	for i := 1; i < len(ports); i++ {
		Same(t, ports[i].devFn() != ports[i-1].devFn(), true)
	}
	for _, nic := range v.NICs {
		buses = append(buses, 1+slices.IndexFunc(ports, func(c placed) bool { return number(c.Index) == number(nic.Address.Bus) }))
	}
	return buses, len(ports) - len(v.NICs)
}

// Reserving and pinning renumber no NIC, and leave the ports that were asked for.
func FuzzPorts(f *testing.F) {
	fuzzScripts(f, func(t *testing.T, s *script) {
		devices, slots := "<controller type='usb' model='none'/><memballoon model='none'/>", []int{1, 2, 3, 9, 29}
		for index := range 1 + s.pick(3) {
			at := s.pick(len(slots))
			devices += fmt.Sprintf("<controller type='pci' index='%d' model='pcie-root-port'><address type='pci' bus='0' slot='%d'%s/></controller>",
				index+1, slots[at], oneOf(s, "", " multifunction='on'", " multifunction='off'"))
			if slots = slices.Delete(slots, at, at+1); s.pick(3) > 0 {
				devices += fmt.Sprintf("<interface type='user'><model type='virtio'/><address type='pci' bus='%d' slot='0'/></interface>", index+1)
			}
		}
		before := "<domain type='qemu'><os><type arch='x86_64' machine='q35'>hvm</type></os>" + Devices(devices) + "</domain>"
		wantBuses, wantFree := guestOf(t, before)
		d, o := Parse(t, before), pcie.Options{Libvirt: oneOf(s, "9.0", "11.3", "12.8")}
		for range 2 + s.pick(2) {
			if free := s.pick(6); free == 0 {
				Must(t, o.Pin(d))
			} else {
				added, err := o.Reserve(d, free)
				Must(t, err)
				Same(t, added, max(0, free-wantFree))
				wantFree = max(wantFree, free)
			}
		}
		buses, free := guestOf(t, d.String())
		Same(t, fmt.Sprint(buses, free), fmt.Sprint(wantBuses, wantFree))
		Same(t, strings.Count(d.String(), "multifunction='off'"), strings.Count(before, "multifunction='off'"))
	})
}
