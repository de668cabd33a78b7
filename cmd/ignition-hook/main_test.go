package main

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/sidecar"
	"github.com/domkeep/domkeep/sidecar/ignition"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_HOOK") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func hook(env, vmi, domain string, more ...string) (stdout, stderr string, err error) {
	cmd := exec.Command(os.Args[0], append([]string{"--vmi", vmi, "--domain", domain}, more...)...)
	var log bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), "BE_THE_HOOK=1", "EPHEMERAL_DISK_DIR="+env), &log
	out, err := cmd.Output()
	return string(out), log.String(), err
}

const withIgnition = `{"metadata":{"name":"alder","namespace":"team","annotations":{"kubevirt.io/ignitiondata":"{\"ignition\":{}}"}}}`

func TestHook(t *testing.T) {
	before, after := Case(t, "second-define-drops-ignition/before").String(), Case(t, "second-define-drops-ignition/after").String()
	_, block, _ := strings.Cut(before, "</devices>\n")
	restored := strings.Replace(after, "</domain>\n", block, 1)
	restored = strings.Replace(restored, "'kvm'", "'kvm' "+QEMU, 1)
	elsewhere := strings.Replace(restored, "/var/run/kubevirt-ephemeral-disks", "/e,,1", 1)
	for _, c := range []struct {
		env, vmi, domain, want string
		flags                  []string
	}{
		{"", withIgnition, after, restored, nil},
		{"", withIgnition, restored, restored, nil},
		{"", withIgnition, elsewhere, elsewhere, nil},
		{"/e,1/", withIgnition, after, elsewhere, nil},
		{"/x", withIgnition, after, elsewhere, []string{"--ephemeral-disk-dir", "/e,1"}},
		{"", `{"metadata":{"name":"alder"}}`, after, after, nil},
		{"", `{"metadata":{"annotations":{"kubevirt.io/ignitiondata":"#cloud-config"}}}`, after, after, nil},
	} {
		stdout, stderr, err := hook(c.env, c.vmi, c.domain, c.flags...)
		Must(t, err)
		Same(t, stdout+stderr, c.want)
	}
}

func TestAnErrorPrintsNoDomain(t *testing.T) {
	for want, c := range map[string][3]string{
		"line 1":                {"", withIgnition, "<domain"},
		"not a Kubernetes name": {"", strings.Replace(withIgnition, "alder", "../x", 1), Domain()},
		"not absolute":          {"relative", withIgnition, Domain()},
	} {
		stdout, stderr, err := hook(c[0], c[1], c[2])
		Fails(t, err, "exit status 1")
		Same(t, stdout, "")
		Contains(t, stderr, want)
	}
}

func TestUnderTheShimItFailsAheadOfABinding(t *testing.T) {
	vmi := strings.Replace(withIgnition, "{", `{"spec":{"domain":{"devices":{"interfaces":[{"binding":{"name":"passt"}}]}}},`, 1)
	run := func(domain string) ([]byte, error) {
		return sidecar.Run([]string{"--vmi", vmi, "--domain", domain}, ignition.UnderShim("/e"), nil)
	}
	_, err := run(Domain())
	Fails(t, err, "passt binding runs after this hook", "serve --wait 2m")
	domain, err := run(Domain(Devices("<interface type='user'><backend type='passt'/></interface>")))
	Must(t, err)
	Contains(t, string(domain), "data.ign")
}
