//go:build linux

package e2e

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/internal/launcher"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
	"github.com/domkeep/domkeep/qemuns"
)

const config = "{\"ignition\":{\"version\":\"3.4.0\"},\n\t\"passwd\":{\"users\":[{\"name\":\"core\",\"gecos\":\"Zoë <a&b>,, 'c'\"}]}}\n"

func TestTheMainJob(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	dump, err := libvirt.Dump(t, []byte(Domain(Devices("<interface type='user'><model type='virtio'/></interface>"))))
	Must(t, err)
	var reserved []byte
	for _, e := range []fwcfg.Entry{
		{Data: config, Name: fwcfg.FlatcarName},
		{File: libvirt.Write(t, "plain.ign", []byte(config)), Name: fwcfg.CoreOSName},
		{File: libvirt.Write(t, "a,b & c.ign", []byte(config)), Name: fwcfg.CoreOSName},
	} {
		d := Parse(t, dump)
		Must(t, fwcfg.SetIgnition(d, e))
		_, err := pcie.Reserve(d, 4)
		Must(t, err)
		reserved = d.Bytes()
		Must(t, diff.Check(dump, reserved))
		Same(t, OnlyAdds(string(dump), strings.Replace(d.String(), " "+QEMU, "", 1)), true)

		name, err := libvirt.Create(t, reserved, "--validate", "--paused")
		Must(t, err)
		data, _ := libvirt.FwCfg(t, name, e.Name)
		Same(t, string(data), config)
		Same(t, libvirt.HotplugUntilFull(t, name), 4)
		libvirt.Destroy(name)
	}

	damaged, err := launcher.Rewrite(reserved, xml.Unmarshal)
	Must(t, err)
	Fails(t, diff.Check(reserved, damaged), "Ignition config opt/com.coreos/config removed")
	name, err := libvirt.Create(t, damaged, "--paused")
	Must(t, err)
	_, found := libvirt.FwCfg(t, name, fwcfg.CoreOSName)
	Same(t, found, false)
}

// nastyText returns short text that is thick with QEMU's and XML's special characters.
func nastyText(r *rand.Rand) string {
	parts := []string{",", ",", ",,", "=", " ", "a", "é", "'", `"`, "&", "<", "\\", "name=", "file=", "string=", "id=", "no"}
	text := ""
	for range 1 + r.IntN(6) {
		text += parts[r.IntN(len(parts))]
	}
	return text
}

func TestQEMUReadsOptionsAsWeDo(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	r := rand.New(rand.NewPCG(3, 3))
	// As many as fit: half are formatted by us, half are raw options that we accept.
	d := Parse(t, Domain())
	for i := 0; i < 17; {
		name := fmt.Sprintf("opt/%d", i)
		if i%2 == 0 {
			Must(t, fwcfg.Set(d, fwcfg.Entry{Name: name + nastyText(r), Data: nastyText(r)}))
			i++
			continue
		}
		option := name + ",string=" + nastyText(r)
		if e, err := fwcfg.ParseOption(option); err == nil && e.Name == name && e.Data != "" {
			Must(t, qemuns.SetArgs(d, append(qemuns.Args(d), "-fw_cfg", option)))
			i++
		}
	}
	domain, err := libvirt.Create(t, d.Bytes(), "--validate", "--paused")
	Must(t, err)
	entries, err := fwcfg.List(d)
	Must(t, err)
	Same(t, len(entries), 17)
	for _, e := range entries {
		data, _ := libvirt.FwCfg(t, domain, e.Name)
		Same(t, string(data), e.Data)
	}
}

func TestLibvirtKeepsWhatTheSettersWrite(t *testing.T) {
	t.Parallel()
	d := Parse(t, strings.Replace(Domain(), " "+QEMU, "", 1))
	Must(t, qemuns.SetDeprecation(d, "omit"))
	Must(t, qemuns.SetOverrides(d, []qemuns.Override{{Alias: "ua-a", Name: "b", Type: "remove"}, {Alias: "ua-a", Name: "c", Type: "signed", Value: "-1"}}))
	Must(t, qemuns.SetCapabilities(d, qemuns.CapabilityChanges{Add: []string{"vnc"}, Del: []string{"sdl"}}))
	Must(t, qemuns.SetEnv(d, []qemuns.EnvVar{{Name: "A", Value: "<'&\">"}}))
	Must(t, qemuns.SetArgs(d, []string{"-name", "é,,'"}))
	dump, err := libvirttest.Start(t).Dump(t, d.Bytes(), "--validate")
	Must(t, err)
	Must(t, diff.Check(d.Bytes(), dump))
}

func TestIgnitionReachesAnS390xGuestAsADisk(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	d := Parse(t, OnS390x(Domain(Args("-fw_cfg", "name=opt/com.coreos/config,file=/old"))))
	Must(t, fwcfg.SetIgnition(d, fwcfg.Entry{File: libvirt.Write(t, "node.ign", []byte(config))}))
	name, err := libvirt.Create(t, d.Bytes(), "--validate", "--paused")
	Must(t, err)
	Contains(t, libvirt.Monitor(t, name, "info qtree"), "virtio-blk-ccw", `serial = "ignition"`)
	Contains(t, libvirt.Monitor(t, name, "info block"), "node.ign", "read-only")
}

func TestAppArmorLetsQEMUReadTheDefaultIgnitionFile(t *testing.T) {
	t.Parallel()
	const helper, uuid = "/usr/lib/libvirt/virt-aa-helper", "6f1c2a7e-3b58-4d09-9a41-52c7e0d8b3f6"
	if _, err := os.Stat(helper); err != nil {
		Missing(t, "libvirt's AppArmor helper")
	}
	profile := func(e fwcfg.Entry) (string, error) {
		d := Parse(t, Domain("<uuid>"+uuid+"</uuid>"))
		Must(t, fwcfg.SetIgnition(d, e))
		dryRun := exec.Command(helper, "--dryrun", "--create", "--uuid", "libvirt-"+uuid)
		dryRun.Stdin = bytes.NewReader(d.Bytes())
		rules, err := dryRun.CombinedOutput()
		return string(rules), err
	}
	for _, dir := range strings.Fields(`/var/lib/ignition /srv /home/a /opt /boot /usr/local/share /usr/share/OVMF /etcetera /usr/etc /bin /etc
		/etc/libvirt /lib /library /lost+found /proc /sbin /selinux /sys /usr/bin /usr/libexec /usr/sbin /usr/share /usr/local/bin /usr/local/etc /usr/local/lib /usr/local/sbin`) {
		file := dir + "/node.ign"
		_, inSysinfo := profile(fwcfg.Entry{File: file, Source: fwcfg.Sysinfo})
		rules, err := profile(fwcfg.Entry{File: file})
		if err != nil || strings.Contains(rules, `"`+file+`" r`) != (inSysinfo == nil) {
			t.Errorf("%s: in sysinfo the helper says %v; by default %v, with the rules\n%s", file, inSysinfo, err, rules)
		}
	}
}
