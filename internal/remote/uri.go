// Package remote reads libvirt's URIs as virsh does, and opens the stream over which its RPC flows:
// a local socket, TCP, TLS, the system's ssh, or another program.
//
// It follows doRemoteOpen in libvirt's remote_driver.c, but refuses each parameter that would have no effect.
package remote

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

type transport string

const (
	overUnix transport = "unix"
	overTCP  transport = "tcp"
	overTLS  transport = "tls"
	overSSH  transport = "ssh"
	overExt  transport = "ext"
)

// transports holds each transport by its names in a URI. The system's ssh stands in for libvirt's two SSH libraries.
var transports = map[string]transport{
	"unix": overUnix, "tcp": overTCP, "tls": overTLS, "ext": overExt, "ssh": overSSH, "libssh": overSSH, "libssh2": overSSH,
}

// parameters holds the parameters that each transport honours.
var parameters = map[transport][]string{
	overUnix: {"name", "socket", "mode"},
	overTCP:  {"name"},
	overTLS:  {"name", "pkipath", "no_verify", "no_sanity"},
	overExt:  {"name", "command"},
	overSSH: {"name", "socket", "mode", "proxy", "command", "netcat", "keyfile",
		"no_verify", "no_tty", "known_hosts", "known_hosts_verify"},
}

// choices holds the values of each parameter that is not free text.
var choices = map[string][]string{
	"mode":               {"auto", "direct", "legacy"},
	"proxy":              {"auto", "native", "netcat"},
	"known_hosts_verify": {"normal", "auto", "ignore"},
	"no_verify":          {"0", "1"},
	"no_sanity":          {"0", "1"},
	"no_tty":             {"0", "1"},
}

// Target is a daemon, and the way to it.
type Target struct {
	// URI is the URI that was given, or the one that the default or an alias stands for.
	URI string
	// Name is the URI that the daemon is asked to open, such as qemu:///system.
	Name string

	transport        transport
	driver, path     string
	user, host, port string
	params           map[string]string
}

// Resolve reads a URI, an alias from libvirt.conf, or for "" the URI that virsh would take.
// An error never quotes a URI that may hold a password.
func Resolve(uri string) (*Target, error) {
	conf, err := readConf()
	if err != nil {
		return nil, err
	}
	standard := "qemu:///session"
	if os.Geteuid() == 0 {
		standard = "qemu:///system"
	}
	uri = cmp.Or(uri, os.Getenv("VIRSH_DEFAULT_CONNECT_URI"), os.Getenv("LIBVIRT_DEFAULT_URI"), conf.value("uri_default"),
		standard)
	uri = conf.resolveAlias(uri)

	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme == "" || parsed.Opaque != "" || parsed.Path+parsed.RawQuery == "" ||
		strings.Contains(uri, "#") {
		return nil, errors.New("the URI is neither one of libvirt's nor an alias in libvirt.conf; " +
			"write one such as qemu:///system or qemu+ssh://root@host/system")
	}
	if _, has := parsed.User.Password(); has {
		return nil, errors.New("the URI holds a password, which libvirt never uses; leave it out, and let ssh ask for it or use a key")
	}
	t := &Target{URI: uri, path: parsed.Path, user: parsed.User.Username(), host: parsed.Hostname(), port: parsed.Port()}
	if err := t.readScheme(parsed.Scheme); err != nil {
		return nil, fmt.Errorf("in the URI, %w", err)
	}
	if err := t.readParams(parsed.RawQuery, conf); err != nil {
		return nil, fmt.Errorf("in the URI, %w", err)
	}
	t.Name = cmp.Or(t.params["name"], t.driver+"://"+parsed.EscapedPath())
	if err := t.check(); err != nil && conf.value("remote_mode")+conf.value("remote_proxy") != "" {
		return nil, fmt.Errorf("in the URI, with the mode and proxy of libvirt.conf, %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("in the URI, %w", err)
	}
	return t, nil
}

func (t *Target) readScheme(scheme string) error {
	driver, name, stated := strings.Cut(scheme, "+")
	t.driver, t.transport = driver, transports[name]
	switch {
	case stated && t.transport == "":
		return fmt.Errorf("%q is no transport; write one of %s", name,
			strings.Join(slices.Sorted(maps.Keys(transports)), ", "))
	case !stated && t.host == "":
		t.transport = overUnix
	case !stated:
		t.transport = overTLS
	}
	return nil
}

// readParams reads a query as virURIParseParams does: ";" separates as "&" does, and "+" is no space.
func (t *Target) readParams(query string, conf conf) error {
	t.params = map[string]string{}
	for _, pair := range strings.FieldsFunc(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, escaped, _ := strings.Cut(pair, "=")
		name = strings.ToLower(name)
		value, err := url.PathUnescape(escaped)
		switch {
		case !slices.Contains(parameters[t.transport], name):
			return fmt.Errorf("the parameter %q is not one that domkeep honours over %s; leave it out, or use one of %s",
				name, t.transport, strings.Join(parameters[t.transport], ", "))
		case err != nil || strings.ContainsFunc(value, unicode.IsControl):
			return fmt.Errorf("%s= has a control character or a stray %%; write %%25 for a percent sign", name)
		case value == "": // An unset variable in a script must not select the default daemon.
			return fmt.Errorf("%s= is empty; give it a value, or leave it out", name)
		case choices[name] != nil && !slices.Contains(choices[name], value):
			return fmt.Errorf("%s= is %q; write one of %s", name, value, strings.Join(choices[name], ", "))
		}
		t.params[name] = value
	}
	for _, name := range []string{"mode", "proxy"} {
		t.params[name] = cmp.Or(t.params[name], conf.value("remote_"+name))
	}
	return nil
}

// check refuses the parts of a URI that its transport cannot use.
func (t *Target) check() error {
	port, _ := strconv.Atoi(t.port)
	switch {
	case t.path == "" && t.params["name"] == "":
		return errors.New("there is no path; add /system or /session")
	case (t.transport == overUnix || t.transport == overExt) && t.host+t.port != "":
		return fmt.Errorf("the transport %s takes no host; leave the host out, or use ssh", t.transport)
	case t.transport != overSSH && t.user != "":
		return fmt.Errorf("the transport %s takes no user; leave the user out, or write %s+ssh://", t.transport, t.driver)
	case t.port != "" && (port < 1 || port > 65535):
		return errors.New("the port is out of range; write a number from 1 to 65535")
	case t.transport == overExt && t.params["command"] == "":
		return errors.New("the transport ext needs a program; name it with command=")
	case t.transport == overSSH:
		return t.checkSSH()
	}
	return nil
}

func (t *Target) isSession() bool { return t.path == "/session" }

func (t *Target) isSet(flag string) bool { return t.params[flag] == "1" }

// MayPrompt reports whether connecting may wait for a person to type a password.
func (t *Target) MayPrompt() bool { return t.transport == overSSH && !t.isSet("no_tty") }
