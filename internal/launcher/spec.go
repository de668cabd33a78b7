// Package launcher stands in for KubeVirt's virt-launcher in tests and examples.
// Its struct is our own, with the traits that make the real one lose data: it
// holds a fraction of the schema, one element where XML may have several, and
// tags with literal prefixes; it always writes some elements, and respells aliases.
package launcher

import (
	"encoding/xml"
	"strings"
)

// Spec is a domain.
type Spec struct {
	XMLName     xml.Name     `xml:"domain"`
	Type        string       `xml:"type,attr"`
	QEMUPrefix  string       `xml:"xmlns:qemu,attr,omitempty"`
	Name        string       `xml:"name"`
	UUID        string       `xml:"uuid,omitempty"`
	Memory      Memory       `xml:"memory"`
	OS          OS           `xml:"os"`
	Sysinfo     *Sysinfo     `xml:"sysinfo"`
	Devices     Devices      `xml:"devices"`
	Clock       *Clock       `xml:"clock"`
	CommandLine *CommandLine `xml:"qemu:commandline"`
	Metadata    Metadata     `xml:"metadata"`
	Features    *Features    `xml:"features"`
	CPU         CPU          `xml:"cpu"`
	VCPU        *VCPU        `xml:"vcpu"`
}

// The parts of a Spec other than devices.
type (
	// Memory is <memory>.
	Memory struct {
		Value uint64 `xml:",chardata"`
		Unit  string `xml:"unit,attr"`
	}
	// OS is <os>.
	OS struct {
		Type OSType `xml:"type"`
		Boot []Boot `xml:"boot"`
	}
	// OSType is <os><type>.
	OSType struct {
		Kind    string `xml:",chardata"`
		Arch    string `xml:"arch,attr,omitempty"`
		Machine string `xml:"machine,attr,omitempty"`
	}
	// Boot is <os><boot>.
	Boot struct {
		Dev string `xml:"dev,attr"`
	}
	// Sysinfo is one <sysinfo>, of which a domain may have two.
	Sysinfo struct {
		Type   string  `xml:"type,attr"`
		System []Entry `xml:"system>entry"`
	}
	// Entry is an SMBIOS string.
	Entry struct {
		Name  string `xml:"name,attr"`
		Value string `xml:",chardata"`
	}
	// Clock is <clock>.
	Clock struct {
		Offset string  `xml:"offset,attr,omitempty"`
		Timers []Timer `xml:"timer"`
	}
	// Timer is <clock><timer>.
	Timer struct {
		Name    string `xml:"name,attr"`
		Present string `xml:"present,attr,omitempty"`
	}
	// CommandLine is written by encoding/xml, but never read.
	CommandLine struct {
		Env  []Env `xml:"qemu:env"`
		Args []Arg `xml:"qemu:arg"`
	}
	// Env is <qemu:env>.
	Env struct {
		Name  string `xml:"name,attr"`
		Value string `xml:"value,attr"`
	}
	// Arg is <qemu:arg>.
	Arg struct {
		Value string `xml:"value,attr"`
	}
	// Metadata holds the launcher's own metadata and nobody else's.
	Metadata struct {
		KubeVirt struct {
			UID string `xml:"uid"`
		} `xml:"http://kubevirt.io kubevirt"`
	}
	// Features is <features>.
	Features struct {
		ACPI *struct{} `xml:"acpi"`
		APIC *struct{} `xml:"apic"`
		SMM  *struct{} `xml:"smm"`
	}
	// CPU is <cpu>.
	CPU struct {
		Mode     string       `xml:"mode,attr,omitempty"`
		Model    string       `xml:"model,omitempty"`
		Features []CPUFeature `xml:"feature"`
	}
	// CPUFeature is <cpu><feature>.
	CPUFeature struct {
		Name   string `xml:"name,attr"`
		Policy string `xml:"policy,attr,omitempty"`
	}
	// VCPU is <vcpu>.
	VCPU struct {
		Placement string `xml:"placement,attr"`
		Count     uint32 `xml:",chardata"`
	}
)

// Devices groups the devices by kind.
type Devices struct {
	Emulator    string       `xml:"emulator,omitempty"`
	Interfaces  []Interface  `xml:"interface"`
	Channels    []Channel    `xml:"channel"`
	Controllers []Controller `xml:"controller"`
	Videos      []Video      `xml:"video"`
	Balloon     *Simple      `xml:"memballoon"`
	Disks       []Disk       `xml:"disk"`
	Inputs      []Input      `xml:"input"`
	Watchdogs   []Simple     `xml:"watchdog"`
	RNG         *RNG         `xml:"rng"`
}

// The devices and their parts.
type (
	// Device is what all devices have.
	Device struct {
		Alias   *Alias   `xml:"alias"`
		Address *Address `xml:"address"`
	}
	// Address is a device's place on its bus.
	Address struct {
		Type       string `xml:"type,attr"`
		Domain     string `xml:"domain,attr,omitempty"`
		Bus        string `xml:"bus,attr"`
		Slot       string `xml:"slot,attr,omitempty"`
		Function   string `xml:"function,attr,omitempty"`
		Controller string `xml:"controller,attr,omitempty"`
		Target     string `xml:"target,attr,omitempty"`
		Unit       string `xml:"unit,attr,omitempty"`
		Port       string `xml:"port,attr,omitempty"`
		CSSID      string `xml:"cssid,attr,omitempty"`
		SSID       string `xml:"ssid,attr,omitempty"`
		DevNo      string `xml:"devno,attr,omitempty"`
	}
	// Disk is <disk>.
	Disk struct {
		Kind     string      `xml:"device,attr"`
		Type     string      `xml:"type,attr"`
		Source   Source      `xml:"source"`
		Target   DiskTarget  `xml:"target"`
		Serial   string      `xml:"serial,omitempty"`
		Driver   *DiskDriver `xml:"driver"`
		ReadOnly *struct{}   `xml:"readonly"`
		Device
	}
	// Source is the <source> of a disk or interface. It holds one <host> of several.
	Source struct {
		Dev      string `xml:"dev,attr,omitempty"`
		File     string `xml:"file,attr,omitempty"`
		Protocol string `xml:"protocol,attr,omitempty"`
		Name     string `xml:"name,attr,omitempty"`
		Network  string `xml:"network,attr,omitempty"`
		Bridge   string `xml:"bridge,attr,omitempty"`
		Host     *Host  `xml:"host"`
	}
	// Host is <source><host>.
	Host struct {
		Name string `xml:"name,attr"`
		Port string `xml:"port,attr,omitempty"`
	}
	// DiskTarget is <disk><target>.
	DiskTarget struct {
		Bus string `xml:"bus,attr,omitempty"`
		Dev string `xml:"dev,attr,omitempty"`
	}
	// DiskDriver is <disk><driver>.
	DiskDriver struct {
		Cache string `xml:"cache,attr,omitempty"`
		Name  string `xml:"name,attr"`
		Type  string `xml:"type,attr"`
	}
	// Interface is <interface>.
	Interface struct {
		Type   string `xml:"type,attr"`
		Source Source `xml:"source"`
		Model  *Typed `xml:"model"`
		MAC    *MAC   `xml:"mac"`
		Device
	}
	// MAC is <interface><mac>.
	MAC struct {
		Address string `xml:"address,attr"`
	}
	// Typed is an element of which only the type is held.
	Typed struct {
		Type string `xml:"type,attr"`
	}
	// Channel is <channel>.
	Channel struct {
		Type   string `xml:"type,attr"`
		Target *struct {
			Name string `xml:"name,attr,omitempty"`
			Type string `xml:"type,attr"`
		} `xml:"target"`
	}
	// Controller is <controller>.
	Controller struct {
		Type  string `xml:"type,attr"`
		Index string `xml:"index,attr"`
		Model string `xml:"model,attr,omitempty"`
		Device
	}
	// Video is <video>.
	Video struct {
		Model Typed `xml:"model"`
	}
	// Input is <input>.
	Input struct {
		Type string `xml:"type,attr"`
		Bus  string `xml:"bus,attr"`
		Device
	}
	// Simple is a device of which only the model is held.
	Simple struct {
		Model string `xml:"model,attr"`
		Device
	}
	// RNG is one <rng>, of which a domain may have several.
	RNG struct {
		Simple
		Backend struct {
			Model  string `xml:"model,attr"`
			Source string `xml:",chardata"`
		} `xml:"backend"`
	}
)

// Alias is a device's name without the prefix that libvirt wants on users' aliases.
type Alias struct{ Name string }

type aliasXML struct {
	Name string `xml:"name,attr"`
}

// MarshalXML adds the prefix, whether or not the alias had it.
func (a Alias) MarshalXML(e *xml.Encoder, start xml.StartElement) error {
	return e.EncodeElement(aliasXML{"ua-" + a.Name}, start)
}

// UnmarshalXML strips the prefix.
func (a *Alias) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	var written aliasXML
	err := d.DecodeElement(&written, &start)
	a.Name = strings.TrimPrefix(written.Name, "ua-")
	return err
}

// Marshal writes the spec as the launcher does, with double quotes and tabs.
func (s *Spec) Marshal() ([]byte, error) { return xml.MarshalIndent(s, "", "\t") }

// Rewrite passes a domain through a Spec with the given decoder, changing nothing on purpose.
func Rewrite(domain []byte, unmarshal func([]byte, any) error) ([]byte, error) {
	var spec Spec
	if err := unmarshal(domain, &spec); err != nil {
		return nil, err
	}
	return spec.Marshal()
}
