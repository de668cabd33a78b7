package domain

import "github.com/domkeep/domkeep/internal/syntax"

// Resource is something on a host that two VMs must not both use.
type Resource struct {
	Kind  ResourceKind
	Value string
}

// ResourceKind names a kind of Resource for a person.
type ResourceKind string

// The values of ResourceKind.
const (
	DiskImage  ResourceKind = "image"
	NVRAMFile  ResourceKind = "NVRAM file"
	MACAddress ResourceKind = "MAC"
)

// Use is the way in which a VM uses a Resource.
type Use uint8

// The values of Use.
const (
	Exclusive Use = iota
	Shared        // a disk with <shareable/>
	Backing       // an image below an overlay, which nobody may write to
)

// Claim is a VM's use of a Resource.
type Claim struct {
	Resource
	Use Use
}

// Conflicts reports whether two uses of one resource rule each other out.
func (u Use) Conflicts(other Use) bool { return u == Exclusive || u != other }

// ClaimsOf returns what a disk, a NIC or the element that NVRAMOf returns claims.
func ClaimsOf(n *syntax.Node) (claims []Claim) {
	add := func(kind ResourceKind, value string, use Use) {
		if value != "" {
			claims = append(claims, Claim{Resource{kind, value}, use})
		}
	}
	switch {
	case n.Is("interface"):
		add(MACAddress, MACOf(n), Exclusive)
	case !IsDevice(n):
		add(NVRAMFile, ImageOf(n).Place, Exclusive)
	case Writable(n) && n.Child("shareable") != nil:
		add(DiskImage, ImageOf(n).Place, Shared)
	case Writable(n):
		add(DiskImage, ImageOf(n).Place, Exclusive)
	}
	for _, place := range BackingPlaces(n) {
		add(DiskImage, place, Backing)
	}
	return claims
}

// Claimants returns the elements of a domain that may have claims.
func Claimants(domain *syntax.Node) (nodes []*syntax.Node) {
	if nvram := NVRAMOf(domain); nvram != nil {
		nodes = append(nodes, nvram)
	}
	for device := range Devices(domain) {
		if device.Is("disk") || device.Is("interface") {
			nodes = append(nodes, device)
		}
	}
	return nodes
}

// Ledger holds the claims of several VMs. The zero value is empty.
type Ledger struct{ holders map[Claim][]string }

// Add enters the claims of the VM of that name.
func (l *Ledger) Add(vm string, claims []Claim) {
	if l.holders == nil {
		l.holders = map[Claim][]string{}
	}
	for _, claim := range claims {
		// Two holders are enough, since at least one of them is a rival to any VM.
		if holders := l.holders[claim]; len(holders) == 0 || len(holders) == 1 && holders[0] != vm {
			l.holders[claim] = append(holders, vm)
		}
	}
}

// Rival returns the name of another VM whose claim rules this one out, or "".
func (l *Ledger) Rival(vm string, claim Claim) string {
	for _, use := range [...]Use{Exclusive, Shared, Backing} {
		for _, holder := range l.holders[Claim{claim.Resource, use}] {
			if holder != vm && use.Conflicts(claim.Use) {
				return holder
			}
		}
	}
	return ""
}

// AllClaims returns what a domain claims.
func AllClaims(domain *syntax.Node) (claims []Claim) {
	for _, n := range Claimants(domain) {
		claims = append(claims, ClaimsOf(n)...)
	}
	return claims
}
