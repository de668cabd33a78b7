package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/qemuns"
	"github.com/domkeep/domkeep/redact"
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
	options, capabilities := qemuns.Split(qemuns.Args(d)), qemuns.Capabilities(d)
	if !a.showSecrets {
		d = redact.Values(d)
	}
	listing := qemuListing{
		Args: append([]string{}, qemuns.Args(d)...), Env: []envItem{}, Overrides: []overrideItem{}, Deprecation: qemuns.Deprecation(d),
		Capabilities: capabilityList{append([]string{}, capabilities.Add...), append([]string{}, capabilities.Del...)},
	}
	line := func(kind, text string) { listing.text = append(listing.text, fmt.Sprintf("%-14s %s", kind, text)) }
	args := slices.Clone(listing.Args) // A mask may hide a flag, so the arguments were grouped before.
	for i := range args {
		args[i] = cmp.Or(args[i], `""`)
	}
	for _, option := range options {
		line("arg", strings.Join(args[:len(option)], " "))
		args = args[len(option):]
	}
	for _, v := range qemuns.Env(d) {
		listing.Env = append(listing.Env, envItem(v))
		line("env", v.Name+"="+v.Value)
	}
	for _, name := range capabilities.Add {
		line("capability", name)
	}
	for _, name := range capabilities.Del {
		line("no-capability", name)
	}
	for _, o := range qemuns.Overrides(d) {
		listing.Overrides = append(listing.Overrides, overrideItem(o))
		line("override", o.Alias+"."+o.Name+":"+o.Type+"="+o.Value)
	}
	if listing.Deprecation != "" {
		line("deprecation", listing.Deprecation)
	}
	return listing
}
