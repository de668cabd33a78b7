package main

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// These trials give the figures of docs/comparison.md. They need Debian's packages virtinst, ansible and python3-lxml.
func withPeers(t *testing.T) *libvirttest.Daemon {
	if os.Getenv("DOMKEEP_PEERS") == "" {
		t.Skip("DOMKEEP_PEERS=1 compares domkeep with virt-xml and Ansible")
	}
	return libvirttest.StartSystem(t)
}

func TestPeersEditOneValue(t *testing.T) {
	libvirt, counts := withPeers(t), map[string]int{}
	title, comment := regexp.MustCompile(`\s*<title>.*</title>`), regexp.MustCompile(`(?s)<!--.*?-->`)
	for _, file := range People(t) {
		before := string(file.Data)
		cmd := exec.Command("virt-xml", "--connect", libvirt.URI, "--edit", "--metadata", "title=new")
		cmd.Stdin = strings.NewReader(before)
		edited, _ := cmd.Output()
		for tool, after := range map[string]string{"virt-xml": string(edited), "domkeep": domkeep(before, "edit", "-", "--ensure", "/domain/title=new").stdout} {
			for what, holds := range map[string]bool{
				"edits":                    true,
				"keeps each other byte of": title.ReplaceAllString(after, "") == title.ReplaceAllString(before, ""),
				"keeps the comments of":    len(comment.FindAllString(after, -1)) == len(comment.FindAllString(before, -1)),
				"drops nothing of":         domkeep(before, "check", "--strict", "-", write(t, t.TempDir(), "after.xml", after)).status == 0,
			} {
				if holds && strings.Contains(after, "<title>new</title>") {
					counts[tool+" "+what]++
				}
			}
		}
	}
	t.Logf("FIGURE of %d domains: %v", len(People(t)), counts)
	Same(t, counts["domkeep keeps each other byte of"], len(People(t)))
}

func TestPeersKeepAHost(t *testing.T) {
	const uuid = "<uuid>11111111-2222-3333-4444-555555555555</uuid>"
	devices := Devices("<disk type='file'><source file='/a.img'/><target dev='vda'/></disk><interface type='user'/>")
	vm, vmWithUUID := named("a", devices), named("a", uuid, devices)
	network := "<network><name>a</name><ip address='10.0.0.1' prefix='24'><dhcp><range start='10.0.0.2' end='10.0.0.9'/></dhcp></ip></network>"
	pool := "<pool type='dir'><name>a</name><target><path>/srv/a</path><permissions><mode>0700</mode></permissions></target></pool>"
	libvirt := withPeers(t)
	tools := map[string]func(module, xml string) (succeeded bool){
		"domkeep": func(_, xml string) bool {
			return domkeep("", "sync", "-c", libvirt.URI, write(t, t.TempDir(), "a.xml", xml)).status == 0
		},
		"Ansible": func(module, xml string) bool {
			args, err := json.Marshal(map[string]string{"command": "define", "name": "a", "uri": libvirt.URI, "xml": xml})
			Must(t, err)
			cmd := exec.Command("ansible", "localhost", "-m", "community.libvirt."+module, "-a", string(args))
			cmd.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "HOME="+t.TempDir())
			return cmd.Run() == nil
		},
	}
	for _, c := range []struct {
		what, module, file string
		byHand, edit       [2]string
		want               string // a pattern for the dump; by default, the MAC that it had
	}{
		{what: "more memory, in a file without a UUID", file: vm, edit: [2]string{">64<", ">128<"}, want: ">131072</memory>"},
		{what: "more memory, in a file with one", file: vmWithUUID, edit: [2]string{">64<", ">128<"}, want: ">131072</memory>"},
		{what: "the MAC stays", file: vmWithUUID},
		{what: "another writer's disk stays", file: vmWithUUID, want: "/b.img",
			byHand: [2]string{"</devices>", "<disk type='file'><source file='/b.img'/><target dev='vdb'/></disk></devices>"}},
		{what: "a moved disk stays on its image", file: vmWithUUID, byHand: [2]string{"/a.img", "/copy.img"}, want: "/copy.img"},
		{what: "a network's new range", module: "virt_net", file: network, edit: [2]string{"0.9", "0.99"}, want: "10.0.0.99"},
		{what: "a pool's new mode", module: "virt_pool", file: pool, edit: [2]string{"0700", "0750"}, want: "0750"},
	} {
		module, prefix := cmp.Or(c.module, "virt"), map[string]string{"virt_net": "net-", "virt_pool": "pool-"}[c.module]
		for name, run := range tools {
			Same(t, run(module, c.file), true)
			before := libvirt.Must(t, prefix+"dumpxml", "a")
			if c.byHand[0] != "" {
				libvirt.Define(t, strings.Replace(before, c.byHand[0], c.byHand[1], 1))
			}
			succeeded := run(module, strings.Replace(c.file, c.edit[0], c.edit[1], 1))
			right := strings.Contains(libvirt.Must(t, prefix+"dumpxml", "a"), cmp.Or(c.want, regexp.MustCompile(`<mac .*`).FindString(before)))
			t.Logf("FIGURE %s: %s: right %t, reports success %t", c.what, name, right, succeeded)
			Same(t, right || name != "domkeep", true)
			libvirt.Must(t, prefix+"undefine", "a")
		}
	}
}
