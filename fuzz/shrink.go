package fuzz

import (
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// shrink removes from a domain all that it can while the same law stays broken.
func (h *harness) shrink(domain []byte, found *failure) ([]byte, *failure) {
	d, err := domainxml.Parse(domain)
	if err != nil {
		return domain, found
	}
	const maxTries = 2000
	for tries, shrunk := 0, true; shrunk; {
		shrunk = false
		for i := 0; tries < maxTries; tries++ {
			smaller := d.Clone()
			parts := removable((*syntax.Node)(smaller.Root()))
			if i >= len(parts) {
				break
			}
			for _, n := range parts[i] {
				n.Remove()
			}
			if again, _ := h.judge(smaller.Bytes()); again != nil && again.law == found.law {
				d, found, shrunk = smaller, again, true
			} else {
				i++
			}
		}
	}
	return []byte(d.String()), found
}

// removable lists the parts without which a domain is still one that libvirt would take.
func removable(root *syntax.Node) [][]*syntax.Node {
	var parts [][]*syntax.Node
	for n := range root.Walk() {
		parent := n.Parent()
		if parent == nil || n.Name() == schema.QEMU("arg") || parent == root && slices.ContainsFunc([]string{"name", "memory", "os"}, n.Is) {
			continue
		}
		if parent == root || schema.RuleOf(parent).Container || parent.Is("sysinfo") {
			parts = append(parts, []*syntax.Node{n})
		}
	}
	for _, o := range qemu.Options(root) {
		parts = append(parts, o.Nodes)
	}
	return parts
}
