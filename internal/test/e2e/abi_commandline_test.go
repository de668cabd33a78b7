//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// hostProperties are those of QEMU's devices and machines that name or tune a backend, or that only matter at a boot.
var hostProperties = strings.Fields(`id drive netdev chardev memdev audiodev rng tpmdev fsdev cryptodev vhostfd evdev bootindex loadparm
	iothread iothread-vq-mapping ioeventfd tx share-rw write-cache werror rerror max-bytes period host hostdevice sysfsdev prealloc
	cert1 cert2 cert3 db pflash0 pflash1 dump-guest-core mem-merge memory-backend graphics`)

var (
	word      = regexp.MustCompile(`(?:'[^']*'|\\.|[^\s'\\])+`)
	predicate = regexp.MustCompile(`\[\d+\]`)
)

// hardware returns what a QEMU command line builds for the guest, one thing a line.
func hardware(t *testing.T, commandLine string) (things []string) {
	words := word.FindAllString(commandLine, -1)
	for i := 1; i < len(words); i++ {
		flag, value := words[i-1], strings.Trim(words[i], "'")
		properties := map[string]any{}
		switch {
		case flag == "-device" && value[0] == '{':
			Must(t, json.Unmarshal([]byte(strings.ReplaceAll(value, `'\''`, "'")), &properties))
		case flag == "-device" || flag == "-machine":
			for _, item := range strings.Split(value, ",") {
				key, _, _ := strings.Cut(item, "=")
				properties[key] = item
			}
		case flag == "-kernel": // it brings an option ROM
			things = append(things, flag)
		case slices.Contains([]string{"-cpu", "-m", "-smp", "-smbios", "-global", "-numa"}, flag) && !strings.Contains(value, "lost_tick_policy") && !strings.Contains(value, "isa-fdc.bootindex"):
			things = append(things, flag+" "+value)
		}
		if _, has := properties["pflash1"]; has {
			things = append(things, "a second flash chip")
		}
		// A bus is named after its controller's alias, which the guest does not see.
		maps.DeleteFunc(properties, func(key string, _ any) bool {
			return slices.Contains(hostProperties, key) || key == "bus" || key == "masterbus" || key == "multifunction" && properties[key] == false
		})
		if len(properties) > 0 {
			things = append(things, fmt.Sprint(flag, properties))
		}
	}
	slices.Sort(things)
	return things
}

// variantOf describes the element that a change is about by its own selecting attributes, and by those around it.
func variantOf(domain *etree.Document, what string) string {
	path, change, _ := strings.Cut(what, " ")
	variant := predicate.ReplaceAllString(path, "") + " " + change
	for e := domain.FindElement(path); e != nil && e.Tag != "domain"; e = e.Parent() {
		variant += " " + e.SelectAttrValue("type", "") + e.SelectAttrValue("model", "")
	}
	return variant
}

// libvirt's own check misses some changes, so its command line has the last word. DOMKEEP_ALL=1 tries the whole corpus.
func TestWhatTheABICheckPassesGivesQEMUTheSameHardware(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	build := func(xml []byte) (string, error) {
		return libvirt.Run("domxml-to-native qemu-argv --xml " + libvirt.Write(t, "native.xml", xml))
	}
	seen, same := map[string]bool{}, 0
	for _, file := range append(People(t), Corpus(t)...) {
		if !All() && crc32.ChecksumIEEE([]byte(file.Name))%40 != 0 || bytes.Contains(file.Data, []byte("script")) {
			continue
		}
		dump, err := libvirt.Dump(t, file.Data)
		if err != nil {
			continue
		}
		commandLine, err := build(dump)
		if err != nil {
			continue
		}
		before, tree := hardware(t, commandLine), etree.NewDocument()
		Must(t, tree.ReadFromBytes(dump))
		for what, change := range singleChanges(t, dump) {
			variant := variantOf(tree, what)
			if seen[variant] || strings.Contains(what, "script") || strings.Contains(what, "emulator") || !All() && crc32.ChecksumIEEE([]byte(variant))%4 != 0 {
				continue
			}
			seen[variant] = true
			changed := change()
			if (diff.Policy{ABI: true}).Check(dump, changed) != nil {
				continue
			}
			if commandLine, err = build(changed); err != nil {
				continue
			}
			after := hardware(t, commandLine)
			if same++; !slices.Equal(before, after) {
				only := func(a, b []string) []string {
					return slices.DeleteFunc(slices.Clone(a), func(thing string) bool { return slices.Contains(b, thing) })
				}
				t.Errorf("%s PASSES, but %v becomes %v, in %s", variant, only(before, after), only(after, before), file.Name)
			}
		}
	}
	t.Logf("FIGURE libvirt %s: %d kinds of change pass check --abi, and give QEMU the same hardware", libvirt.Version, same)
	Same(t, same > 100, true)
}
