package specimen

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
)

// samplesByType gives a value for the schema's types. # stands for a number that counts the values
// at one place, so that devices can be told apart. No value is 0 or empty, since structs leave those out,
// and the unit is nowhere the default.
var samplesByType = table(map[string]string{
	"/srv/sample#":                         "absFilePath absDirPath filePath",
	"sample#":                              "text string genericName objectName objectNameWithSlash deviceName volName sysinfo-value diskSerial featureName profileName NCName virtualPortProfileID filter-param-name filter-param-value type",
	"ua-sample#":                           "aliasName",
	"host#.example":                        "dnsName",
	"192.0.2.9":                            "ipv4Addr",
	"2001:db8::9":                          "ipv6Addr",
	"MiB":                                  "unit",
	"1-3":                                  "cpuset",
	"500":                                  "weight",
	"10000":                                "cpuperiod cpuquota",
	"1048576":                              "memoryKB",
	"20":                                   "numaDistanceValue ipv4Prefix ipv6Prefix",
	"644":                                  "createMode",
	"0x1234":                               "usbId usbIdDefault hexuint spaprvioReg ccwDevnoRange",
	"0x08":                                 "usbClass",
	"2.00":                                 "usbVersion",
	"0xfe":                                 "ccwCssidRange",
	"0x1":                                  "ccwSsidRange",
	"5000c50015ea71ad":                     "wwn",
	"0a81f5b2-8403-4b23-88d6-21ccc2f80d6f": "UUID",
	"Europe/Oslo":                          "timeZone",
	"2030-01-02T03:04:05":                  "dateTime",
	"unix:path=/run/bus":                   "dbusAddr",
	"ipv4":                                 "addr-family",
	"bridge":                               "bridgeMode",
	"[store] sample.vmdk":                  "vmwarePath",
})

// samplesByPlace gives values by the ends of paths: for what makes the domain an ordinary
// one, and for strings that have a pattern.
var samplesByPlace = table(map[string]string{
	"hvm":                  "os/type/.",
	"x86_64":               "os/type/@arch",
	"q35":                  "os/type/@machine",
	"1048576":              "domain/memory/. domain/currentMemory/. domain/maxMemory/.",
	"kvm":                  "domain/@type",
	"0x3f8":                "address/@iobase",
	"0x4":                  "address/@irq",
	"GenuineIntel":         "model/@vendor_id",
	"naa.5001405df3e54061": "source/@wwpn",
	"LOAD":                 "boot/@loadparm",
})

const sampleMetadata = "<app:settings xmlns:app='urn:example:app' rev='7'><app:owner>team</app:owner></app:settings><note xmlns='urn:example:notes'>text</note>"

func table(keysByValue map[string]string) func() map[string]string {
	return sync.OnceValue(func() map[string]string {
		values := map[string]string{}
		for value, keys := range keysByValue {
			for _, key := range strings.Fields(keys) {
				values[key] = value
			}
		}
		return values
	})
}

func sampleAt(p *place) string {
	for end, q := p.Name, p.parent; q != nil && strings.Count(end, "/") < 2; q = q.parent {
		end = q.Name + "/" + end
		if samplesByPlace()[end] != "" {
			return samplesByPlace()[end]
		}
	}
	return ""
}

// sampleOf returns the nth value of a type. One that the tables lack is taken for a small number.
func sampleOf(kind string, n int) string {
	switch sample, listed := samplesByType()[kind]; {
	case listed:
		return strings.ReplaceAll(sample, "#", strconv.Itoa(n+1))
	case kind == "diskTargetDev":
		return domain.DiskName("vd", n)
	case kind == "uniMacAddr":
		return fmt.Sprintf("52:54:00:00:%02x:%02x", n/256%256, n%256)
	}
	return strconv.Itoa(1 + n%7)
}
