package domain

import "github.com/domkeep/domkeep/internal/libvirt"

// securityElements are labels, and the settings of confidential guests.
var securityElements = []libvirt.Element{
	{
		Path: "domain/seclabel",
		Derived: []libvirt.Derivation{
			{Values: "@relabel @model", From: "@type @model"},
		},
		Facts: []fact{
			{AddedAtStart: always, Flag: always, Unseen: always},
			{If: "@type=static @model!=none", Needs: "label/."},
			{At: "@relabel", If: "@model=none", Dropped: "yes", Why: noSecurityModel},
			{At: "@type", Added: "dynamic", AddedAtStart: "dynamic|none"},
			{At: "@type", If: "@model=none", Dropped: "dynamic", Becomes: "none", Why: noSecurityModel},
			{At: "imagelabel", State: always},
			{At: "imagelabel/.", State: always},
			{At: "label", If: "../@type!=static", State: always},
			{At: "label/.", If: "../@type!=static", State: always},
		},
	},
	{
		Path:    "*/seclabel",
		Variant: variant("type", "label", "imagelabel", "baselabel"),
		Keys:    keys{key("@model")},
		Facts: []fact{
			{If: "!@model ../devices", Unless: isSole, Refused: always,
				Why: because("of several labels, each must say which driver it is for", "add a model, such as selinux or dac")},
			{At: "@model", Added: always},
			{At: "@relabel", If: "@type=dynamic", Added: "yes"},
			{At: "@relabel", If: "@type=static", Added: "no"},
		},
	},
	{Path: "seclabel/label", Single: true},
	{
		Path:      "domain/keywrap",
		Container: true,
		Facts: []fact{
			{Unchecked: always},
			{At: "cipher", Needs: "@name @state"},
		},
	},
	{Path: "keywrap/cipher", Keys: keys{key("@name")}},
	{Path: "domain/launchSecurity", Facts: []fact{{Flag: always, Unchecked: always}}},
	{Path: "*/session */dhCert */idAuth */hostData", Facts: []fact{{At: ". @value", Secret: always}}},
}

var (
	noSecurityModel = because("there is no security model to label with",
		"name a model, or write type='none' alone")
)
