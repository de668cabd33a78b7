package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/pcie"
)

func (a *app) portsCommand() *cobra.Command {
	list := command("list FILE", `Show the PCI topology and the free hotplug ports.

Each device has the address and the by-path name that the guest will see. What the
domain leaves to libvirt is marked as predicted. An i440fx has slots and no ports.`, `  domkeep ports list node.xml`,
		func(args []string) error {
			return a.list(args[0], func(d *domainxml.Document) (listing, error) {
				topology, err := a.pcie().Ports(d)
				if err != nil {
					return nil, err
				}
				return portsListing{topology.Free(), topology}, nil
			})
		})
	var slots int
	reserve := command("reserve N FILE", `Make sure that at least N PCIe ports are free for hotplug.

No device moves, in the XML or in the guest. It works on q35 and virt
domains, with or without addresses, and the result holds on every libvirt that
domkeep knows. A port takes only PCI Express devices; --slots keeps room for others.`,
		`  domkeep ports reserve 4 node.xml -w
  domkeep ports reserve 2 node.xml --slots 1`,
		func(args []string) error {
			free, err := strconv.Atoi(args[0])
			if err != nil {
				return fmt.Errorf("%q is not a number of ports; write domkeep ports reserve N FILE", args[0])
			}
			return a.edit(args[1], func(d *domainxml.Document) error {
				if _, err := a.pcie().Reserve(d, free); err != nil || slots == 0 {
					return err
				}
				return a.pcie().ReserveSlots(d, slots)
			})
		})
	reserve.Flags().IntVar(&slots, "slots", 0, "also keep `N` slots free for conventional PCI devices, such as an rtl8139")
	pin := command("pin FILE", `Write out the PCI addresses that libvirt would assign.

After that no later edit, and no upgrade of libvirt, moves a device.`, `  domkeep ports pin node.xml --libvirt 9.0 -w`,
		func(args []string) error { return a.edit(args[0], a.pcie().Pin) })
	commands := []*cobra.Command{a.reports(list), a.edits(reserve), a.edits(pin)}
	for _, cmd := range commands {
		a.versioned(cmd, pcie.DefaultLibvirt())
	}
	return group("ports", "List or reserve PCIe hotplug ports, or pin addresses", commands...)
}

func (a *app) pcie() pcie.Options { return pcie.Options{Libvirt: string(a.libvirt)} }

type portsListing struct {
	Free  int           `json:"free"`
	Ports pcie.Topology `json:"ports"`
}

func (l portsListing) lines() []string {
	return strings.Split(strings.TrimSuffix(l.Ports.String(), "\n"), "\n")
}
