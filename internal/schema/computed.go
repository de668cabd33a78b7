package schema

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// computed holds the conditions of rows that take arithmetic.
var computed map[string]func(domain, n *syntax.Node) bool

func init() { // the functions lead back to the rows, which a plain initialiser may not
	number := func(n *syntax.Node, attr string) uint64 {
		value, _ := Decimal.Number(n.Get(attr)) // 0 if there is none
		return value
	}
	computed = map[string]func(domain, n *syntax.Node) bool{
		"$overridden-console": func(_, n *syntax.Node) bool { return overriddenConsole(n) },
		"$bus-by-name":        func(_, n *syntax.Node) bool { return n.Get("bus") == busByName(n.Parent()) },
		"$no-such-vcpu": func(domain, n *syntax.Node) bool {
			return domain.Child("vcpu") != nil && number(n, "vcpu") >= vcpuCount(domain)
		},
		"$above-maximum": func(domain, n *syntax.Node) bool { return number(n, "current") > vcpuCount(domain) },
		"$wrong-topology": func(domain, n *syntax.Node) bool {
			product := uint64(1)
			for _, attr := range []string{"sockets", "dies", "clusters", "cores", "threads"} {
				product *= max(1, number(n, attr))
			}
			return (domain.Child("vcpu") != nil || isWhole(domain)) && product != vcpuCount(domain)
		},
		"$below-memory": func(domain, n *syntax.Node) bool {
			return domain.Child("cpu").Child("numa") == nil && bytesOf(n) != 0 && bytesOf(n) < bytesOf(domain.Child("memory"))
		},
		"$other-uuid": func(domain, n *syntax.Node) bool {
			own := domain.Child("uuid")
			return own.HasText() && UUID.canonical(own.Text()) != UUID.canonical(n.Text())
		},
		"$no-such-iothread": func(domain, n *syntax.Node) bool {
			count, _ := Decimal.Number(domain.Child("iothreads").Text())
			return domain.Child("iothreadids").First() == nil && number(n, "iothread") > count
		},
		"$space-after": func(_, n *syntax.Node) bool {
			return n.HasText() && !strings.HasSuffix(n.Text(), syntax.Trim(n.Text()))
		},
		"$line-end":   func(_, n *syntax.Node) bool { return strings.Contains(n.Text(), "\n") },
		"$above-vlan": func(_, n *syntax.Node) bool { return number(n, "id") > 4095 },
		"$empty-address": func(_, n *syntax.Node) bool {
			value, stated := n.Lookup(syntax.Plain("address"))
			return stated && value == ""
		},
		"$partition": func(_, n *syntax.Node) bool {
			return MatchesAny("hd*|sd*|vd*", n.Get("dev")) && strings.ContainsAny(n.Get("dev"), "123456789")
		},
		"$cells-above-vcpus": func(domain, n *syntax.Node) bool {
			count := uint64(0)
			for cell := range n.Named(syntax.Plain("cell")) {
				if cpus, ok := parseCPUSet(cell.Get("cpus")); ok {
					count += uint64(strings.Count(cpus.Text(2), "1"))
				}
			}
			return (domain.Child("vcpu") != nil || isWhole(domain)) && count > vcpuCount(domain)
		},
		"$index-taken": func(_, n *syntax.Node) bool {
			if n.Get("index") == "" || MatchesAny("usb|pci", n.Get("type")) { // These two have rules of their own.
				return false
			}
			for earlier := n.Prev(); earlier != nil; earlier = earlier.Prev() {
				if earlier.Is("controller") && earlier.Get("type") == n.Get("type") && earlier.Get("index") == n.Get("index") {
					return true
				}
			}
			return false
		},
		"$on-q35-chipset": func(domain, n *syntax.Node) bool {
			return MachineOf(domain, 0) == Q35 && !n.Parent().Is("controller") && AddressOf(n.Parent()) == "pci 0 0 31 2"
		},
		"$long-password": func(_, n *syntax.Node) bool { return len(n.Get("passwd")) > MaxVNCPassword },
		"$odd-queue-size": func(_, n *syntax.Node) bool {
			return bits.OnesCount64(number(n, "rx_queue_size")) > 1 || bits.OnesCount64(number(n, "tx_queue_size")) > 1
		},
		"$declared-controller": func(domain, n *syntax.Node) bool {
			return slices.ContainsFunc(slices.Collect(domain.Child("devices").Children()), func(c *syntax.Node) bool {
				return c.Is("controller") && c.Get("type") == n.Get("type") &&
					(c.Get("index") == "" || number(c, "index") == number(n, "index"))
			})
		},
		// libvirt adds controllers up to the highest that an address names.
		"$needed-controller": func(_, n *syntax.Node) bool {
			return number(n, "index") == 0 || slices.ContainsFunc(slices.Collect(n.Parent().Children()), func(device *syntax.Node) bool {
				address := device.Child("address")
				return slices.Contains(implies(device), n.Get("type")) &&
					(address.Get("controller") == "" || number(address, "controller") >= number(n, "index"))
			})
		},
		"$first-of-type": func(_, n *syntax.Node) bool {
			for earlier := n.Prev(); earlier != nil; earlier = earlier.Prev() {
				if earlier.Name() == n.Name() && earlier.Get("type") == n.Get("type") && earlier.Get("bus") == n.Get("bus") {
					return false
				}
			}
			return true
		},
		"$declared-without-bus": func(domain, n *syntax.Node) bool {
			return slices.ContainsFunc(slices.Collect(DevicesOf(domain)), func(input *syntax.Node) bool {
				return input.Is("input") && input.Get("type") == n.Get("type") && input.Get("bus") == ""
			})
		},
		"$default-backend": func(_, n *syntax.Node) bool { return n.Get("type") == defaultAudio(n.Parent().Parent()) },
		"$used-hub": func(_, n *syntax.Node) bool {
			own := n.Child("address")
			return slices.ContainsFunc(slices.Collect(n.Parent().Children()), func(device *syntax.Node) bool {
				address := device.Child("address")
				return address.Get("bus") == own.Get("bus") && strings.HasPrefix(address.Get("port"), own.Get("port")+".")
			})
		},
		"$beside-usb": func(_, n *syntax.Node) bool {
			for c := range n.Parent().Named(n.Name()) {
				if c != n && c.Get("type") == "usb" {
					return true
				}
			}
			return false
		},
		"$redundant": func(domain, n *syntax.Node) bool {
			f := &facts{declared: domain, machine: MachineOf(domain, 0)}
			return allValues(n, func(n *syntax.Node, attr, value string) bool {
				return redundant().find(f, valueAt(n, attr, value), nil) != nil
			})
		},
		"$other-action": func(_, n *syntax.Node) bool {
			return cmp.Or(n.Get("action"), "reset") != cmp.Or(n.Parent().Child("watchdog").Get("action"), "reset")
		},
		"$secure-boot-off": func(_, n *syntax.Node) bool {
			return slices.ContainsFunc(slices.Collect(n.Parent().Children()), func(feature *syntax.Node) bool {
				return feature.Get("name") == "secure-boot" && feature.Get("enabled") == "no"
			})
		},
		"$second-primary": func(_, n *syntax.Node) bool {
			for earlier := n.Parent().Prev(); earlier != nil; earlier = earlier.Prev() {
				if earlier.Is("video") && earlier.Child("model").Get("primary") == "yes" {
					return true
				}
			}
			return false
		},
		"$beside-video": func(domain, n *syntax.Node) bool {
			for video := range domain.Child("devices").Named(syntax.Plain("video")) {
				if video != n.Parent() {
					return true
				}
			}
			return false
		},
	}
	redundancyConditions(computed)
}

// isWhole reports whether a domain says all that a define needs, and so is more than a part for another to complete.
func isWhole(domain *syntax.Node) bool {
	return domain.Child("os").Child("type").HasText() && domain.Child("memory") != nil
}
