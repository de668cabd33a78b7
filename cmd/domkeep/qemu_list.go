package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/qemuns"
)

type qemuListing struct {
	Args         []string       `json:"args"`
	Env          []envItem      `json:"env"`
	Capabilities capabilityList `json:"capabilities"`
	Overrides    []overrideItem `json:"overrides"`
	Deprecation  string         `json:"deprecation"`

	text []string
}

func (l qemuListing) lines() []string { return l.text }

type envItem struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type capabilityList struct {
	Add []string `json:"add"`
	Del []string `json:"del"`
}

type overrideItem struct {
	Alias string `json:"alias"`
	Name  string `json:"name"`
	Type  string `json:"type"`
	Value string `json:"value"`
}

func (a *app) qemuListCommand() *cobra.Command {
	return a.reports(command("list FILE", "List the content of the qemu namespace that libvirt acts on.",
		`  domkeep qemu list node.xml`,
		func(args []string) error {
			return a.list(args[0], func(d *domainxml.Document) (listing, error) { return a.listQEMU(d), nil })
		}))
}

func (a *app) listQEMU(d *domainxml.Document) qemuListing {
	root, shown, capabilities := tree.Root(d), report.Options{Secrets: a.showSecrets}, qemuns.Capabilities(d)
	listing := qemuListing{
		Args: []string{}, Env: []envItem{}, Overrides: []overrideItem{}, Deprecation: qemuns.Deprecation(d),
		Capabilities: capabilityList{append([]string{}, capabilities.Add...), append([]string{}, capabilities.Del...)},
	}
	line := func(kind, text string) { listing.text = append(listing.text, fmt.Sprintf("%-14s %s", kind, text)) }
	for _, o := range qemu.Options(root) {
		for _, n := range o.Nodes {
			listing.Args = append(listing.Args, shown.Value(n, "value", n.Get("value")))
		}
		line("arg", shown.Args(o.Nodes))
	}
	for _, n := range qemu.Elements(root, "commandline", "env") {
		v := envItem{shown.Value(n, "name", n.Get("name")), shown.Value(n, "value", n.Get("value"))}
		listing.Env = append(listing.Env, v)
		line("env", v.Name+"="+v.Value)
	}
	for _, name := range capabilities.Add {
		line("capability", name)
	}
	for _, name := range capabilities.Del {
		line("no-capability", name)
	}
	for _, device := range qemu.Elements(root, "override", "device") {
		for _, n := range qemu.Elements(device, "frontend", "property") {
			o := overrideItem{device.Get("alias"), n.Get("name"), n.Get("type"), shown.Value(n, "value", n.Get("value"))}
			listing.Overrides = append(listing.Overrides, o)
			line("override", o.Alias+"."+o.Name+":"+o.Type+"="+o.Value)
		}
	}
	if listing.Deprecation != "" {
		line("deprecation", listing.Deprecation)
	}
	return listing
}
