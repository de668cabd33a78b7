package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func parse(t *testing.T, uri string) *Target {
	t.Helper()
	target, err := Resolve(uri)
	Must(t, err)
	return target
}

func TestRefusedURIs(t *testing.T) {
	for uri, cause := range map[string]string{
		"system":                             "such as qemu:///system",
		"qemu:system":                        "such as qemu:///system",
		"qemu://host":                        "such as qemu:///system",
		"qemu:///system?socket=/a#b":         "such as qemu:///system",
		"qemu+ssh://me:hunter2@%zz/system":   "such as qemu:///system",
		"qemu+ssh://me:hunter2@host/system":  "holds a password",
		"qemu+http://host/system":            `"http" is no transport`,
		"qemu+unix://host/system":            "takes no host",
		"qemu://me@host/system":              "takes no user",
		"qemu+ssh://host:70000/system":       "out of range",
		"qemu+ext:///system":                 "command=",
		"qemu:///system?sokcet=/a":           `"sokcet" is not one that domkeep honours over unix`,
		"qemu:///system?keyfile=/a":          `"keyfile" is not one`,
		"qemu://host/system?tls_priority=A":  `"tls_priority" is not one`,
		"qemu:///system?socket=":             "socket= is empty",
		"qemu:///system?socket=/100%":        "stray %",
		"qemu:///system?socket=/a%0Ab":       "control character",
		"qemu:///system?mode=modular":        "auto, direct, legacy",
		"qemu+ssh://host/system?no_verify=x": "0, 1",

		"qemu+ssh://-oProxyCommand=x/system":            "could pass for an option",
		"qemu+ssh://-me@host/system":                    "could pass for an option",
		"qemu+ssh://a%60id%60@host/system":              "shell code",
		"qemu+ssh://$(id)/system":                       "shell code",
		"qemu+ssh://host/system?socket=-e":              "begins with a dash",
		"qemu+ssh://host/system?known_hosts=/a%22b":     "ssh would expand",
		"qemu+ssh://host/system?mode=direct":            "only on a local socket",
		"qemu+ssh://host/system?proxy=native&netcat=nc": "no effect",
		"qemu+ssh://host/sess%69on?proxy=netcat":        "a session's socket",
		"qemu+ssh://host?no_tty=1":                      "no path",
		"qemu+ssh://host/session?proxy=netcat":          "a session's socket",
	} {
		_, err := Resolve(uri)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error with %q and no password", uri, err, cause)
		}
	}
}

func TestTheDefaultURIIsVirshs(t *testing.T) {
	t.Setenv("VIRSH_DEFAULT_CONNECT_URI", "")
	t.Setenv("LIBVIRT_DEFAULT_URI", "qemu+tcp://library/system")
	Same(t, parse(t, "").URI, "qemu+tcp://library/system")
	t.Setenv("VIRSH_DEFAULT_CONNECT_URI", "qemu+tcp://virsh/system")
	Same(t, parse(t, "").URI, "qemu+tcp://virsh/system")
	Same(t, parse(t, "qemu+tcp://given/system").Name, "qemu:///system")
}

func TestLibvirtConf(t *testing.T) {
	const text = "# uri_default = \"no\"\nuri_aliases = [\n  \"a=qemu+ssh://a/system?socket=/x\", # \"b=no\"\n  'b=qemu:///system',\n]\n" +
		"keepalive = 5; uri_default=\"a\"\nuri_default = \"second\"\n"
	for _, variant := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSpace(text)} {
		c, err := parseConf([]byte(variant))
		Must(t, err)
		Same(t, c.resolveAlias(c.value("uri_default")), "qemu+ssh://a/system?socket=/x")
		Same(t, c.resolveAlias("b"), "qemu:///system")
	}
	_, err := parseConf([]byte("a = 1\n\nuri_default = qemu:///system\n"))
	Fails(t, err, "line 3", `name = "value"`)
	_, err = parseConf([]byte(`remote_proxy = "socat"`))
	Fails(t, err, "remote_proxy", "native")
}

func TestTheLocalSocket(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_RUNTIME_DIR", dir)
	legacy, direct := filepath.Join(dir, "libvirt", "libvirt-sock"), filepath.Join(dir, "libvirt", "virtqemud-sock")
	Same(t, parse(t, "qemu:///session").localSocket(), legacy)
	Same(t, parse(t, "qemu:///session?mode=direct").localSocket(), direct)
	Must(t, os.Mkdir(filepath.Dir(direct), 0o700))
	Must(t, os.WriteFile(direct, nil, 0o600))
	Same(t, parse(t, "qemu:///session").localSocket(), direct)
	Same(t, parse(t, "qemu:///session?mode=legacy").localSocket(), legacy)
	Same(t, parse(t, "qemu:///system?mode=legacy").localSocket(), "/var/run/libvirt/libvirt-sock")
	Same(t, parse(t, "qemu:///system?socket=/a;SOCKET=/b+c%20d").localSocket(), "/b+c d")
}

func TestSSHsArguments(t *testing.T) {
	args := parse(t, "qemu+ssh://me@[::1]:2222/system?keyfile=/a%20b&no_tty=1&no_verify=1").sshArgs()
	Same(t, strings.Join(args[:len(args)-1], "|"),
		"-p|2222|-l|me|-i|/a b|-T|-e|none|-o|BatchMode=yes|-o|StrictHostKeyChecking=no|--|::1")
}

// A real shell runs the far side's command, with stand-ins that print their arguments.
func TestTextFromAURIStaysTextOnTheFarSide(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		Missing(t, "sh")
	}
	dir := t.TempDir()
	for _, name := range []string{helperName, "my nc"} {
		Must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\nprintf '[%s]' \"$@\"\n"), 0o700))
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	for uri, want := range map[string]string{
		"qemu+ssh://h/system":                                                      "[qemu:///system]",
		"qemu+ssh://h/session?mode=legacy":                                         "[qemu:///session?mode=legacy]",
		"qemu+ssh://h/system?proxy=native&socket=/a%20b":                           "[qemu:///system?socket=%2Fa%20b]",
		"qemu+ssh://h/system?name=a'$(id)'%5C!":                                    `[a'$(id)'\!]`,
		"qemu+ssh://h/system?netcat=my%20nc":                                       "[-U][/var/run/libvirt/libvirt-sock]",
		"qemu+ssh://h/system?netcat=my%20nc&socket=/a'%3Bid%3B'%22%60id%60%22%20*": "[-U][/a';id;'\"`id`\" *]",
	} {
		out, err := exec.Command(shell, "-c", parse(t, uri).farCommand()).Output()
		Must(t, err)
		Same(t, string(out), want)
	}
}

func TestAProgramsFailureIsToldInItsOwnWords(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		Missing(t, "sh")
	}
	for script, want := range map[string]string{
		"echo 'No route to host' >&2; exit 255": "the connection was closed; far says: No route to host",
		"exit 3":                                "the connection was closed; far ended with exit status 3",
		"echo Welcome; exec cat":                `the answer is not libvirt's, but "Welcome\n"`,
		`printf '\0\0\0\1'; exec sleep 600`:     `the answer is not libvirt's, but "\x00\x00\x00\x01"`,
	} {
		program := filepath.Join(t.TempDir(), "far")
		Must(t, os.WriteFile(program, []byte("#!/bin/sh\n"+script), 0o700))
		link, err := parse(t, "qemu+ext:///system?command="+program).Dial(context.Background(), false)
		Must(t, err)
		passed, _ := io.ReadAll(link)
		Same(t, fmt.Sprint(len(passed), " ", link.Cause()), "0 "+want)
	}
}

func TestAProgramThatHangsIsEndedWithItsChildren(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		Missing(t, "sh")
	}
	// The child holds a named pipe open, so reading that ends when the child does.
	dir := t.TempDir()
	Must(t, exec.Command("mkfifo", dir+"/pipe").Run())
	Must(t, os.WriteFile(dir+"/far", []byte("#!/bin/sh\nsleep 600 >"+dir+"/pipe 2>&1 &\nwait"), 0o700))
	link, err := parse(t, "qemu+ext:///system?command="+dir+"/far").Dial(context.Background(), false)
	Must(t, err)
	pipe, err := os.Open(dir + "/pipe")
	Must(t, err)
	Must(t, link.Close())
	Must(t, pipe.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadAll(pipe)
	Must(t, errors.Join(err, pipe.Close()))
}
