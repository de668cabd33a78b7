package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

const helperName = "virt-ssh-helper"

// These scripts join standard input and output to the daemon's socket on the far side. Their arguments are the URI
// for libvirt's helper, netcat's name and the socket, so no text from a URI is ever a part of a script.
const (
	helperScript = `exec ` + helperName + ` "$1"`
	// Without -q0, Debian's netcat stays when its input ends. Other netcats lack the option.
	netcatScript = `if "$2" -q 2>&1 | grep "requires an argument" >/dev/null; ` +
		`then exec "$2" -q0 -U "$3"; else exec "$2" -U "$3"; fi`
	eitherScript = `if command -v ` + helperName + ` >/dev/null; then ` + helperScript + `; else ` + netcatScript + `; fi`
)

var (
	// ssh puts the host and the user into a ProxyCommand unquoted, so they must mean nothing to a shell.
	plainName = regexp.MustCompile(`^(?:[\pL\pN_:][\pL\pN_.:@%+=-]*)?$`)
	// A single quote ends a quoted word, fish reads a backslash in one, and csh an exclamation mark.
	shellQuoter = strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`, `!`, `'\!'`)
)

func (t *Target) checkSSH() error {
	for _, name := range []string{"name", "socket", "command", "netcat", "keyfile"} {
		if strings.HasPrefix(t.params[name], "-") {
			return fmt.Errorf("%s= begins with a dash, and would pass for an option; put ./ before it", name)
		}
	}
	switch socket := t.params["socket"]; {
	case !plainName.MatchString(t.host) || !plainName.MatchString(t.user):
		return errors.New("the host or the user could pass for an option or for shell code; give it an alias in ssh's config")
	case strings.ContainsAny(t.params["known_hosts"], `"\%$`):
		return errors.New("known_hosts= has a character that ssh would expand; rename the file")
	case t.isSet("no_verify") && t.params["known_hosts_verify"] != "":
		return errors.New("no_verify= and known_hosts_verify= say the same thing; leave one of them out")
	case t.params["mode"] == "direct" && socket == "":
		return errors.New("mode=direct works only on a local socket; leave it out, or name the daemon's socket with socket=")
	case t.proxy() == "native" && t.params["netcat"] != "":
		return errors.New("netcat= has no effect with proxy=native; leave one of them out")
	case t.proxy() == "netcat" && t.opensSession() && socket == "":
		return errors.New("netcat cannot find a session's socket; name it with socket=")
	}
	return nil
}

func (t *Target) opensSession() bool {
	name, err := url.Parse(t.Name)
	return err != nil || name.Path == "/session"
}

// proxy returns the program that reaches the socket on the far side: "native" for libvirt's
// helper, "netcat", or "auto".
func (t *Target) proxy() string {
	switch stated := t.params["proxy"]; {
	case stated != "" && stated != "auto":
		return stated
	case t.params["netcat"] != "", stated == "" && t.params["socket"] != "":
		return "netcat"
	case t.opensSession() && t.params["socket"] == "": // The fallback would reach the system's daemon.
		return "native"
	}
	return "auto"
}

// sshArgs returns ssh's arguments, in the order of virNetSocketNewConnectSSH.
func (t *Target) sshArgs() (args []string) {
	add := func(wanted bool, words ...string) {
		if wanted {
			args = append(args, words...)
		}
	}
	verify := t.params["known_hosts_verify"]
	add(t.port != "", "-p", t.port)
	add(t.user != "", "-l", t.user)
	add(t.params["keyfile"] != "", "-i", t.params["keyfile"])
	args = append(args, "-T", "-e", "none")
	add(t.isSet("no_tty"), "-o", "BatchMode=yes")
	add(t.isSet("no_verify") || verify == "ignore", "-o", "StrictHostKeyChecking=no")
	add(verify == "normal", "-o", "StrictHostKeyChecking=ask")
	add(verify == "auto", "-o", "StrictHostKeyChecking=accept-new")
	add(t.params["known_hosts"] != "", "-o", `UserKnownHostsFile="`+t.params["known_hosts"]+`"`)
	return append(args, "--", t.hostname(), t.farCommand())
}

// farCommand returns the command for the login shell on the far side, which may be any shell.
func (t *Target) farCommand() string {
	script := map[string]string{"native": helperScript, "netcat": netcatScript, "auto": eitherScript}[t.proxy()]
	netcat, socket := cmp.Or(t.params["netcat"], "nc"), cmp.Or(t.params["socket"], systemSockets+"libvirt-sock")
	command := "sh -c"
	for _, word := range []string{script, "sh", t.helperURI(), netcat, socket} {
		command += " '" + shellQuoter.Replace(word) + "'"
	}
	return command
}

// helperURI returns the URI from which libvirt's helper chooses the socket.
func (t *Target) helperURI() string {
	var query []string
	for _, name := range []string{"mode", "socket"} {
		if value := t.params[name]; value != "" {
			query = append(query, name+"="+strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
		}
	}
	switch {
	case query == nil:
		return t.Name
	case strings.Contains(t.Name, "?"):
		return t.Name + "&" + strings.Join(query, "&")
	}
	return t.Name + "?" + strings.Join(query, "&")
}

// ErrOldHelper says that the connection may lead to another socket than the URI names.
var ErrOldHelper = errors.New("before libvirt 9.1, " + helperName + " ignores socket=, and may have reached another daemon")

// CheckVersion fails if the host's libvirt, whose version is a number such as 9001000, may have ignored a parameter.
func (t *Target) CheckVersion(version uint64) error {
	const helperTakesSocket = 9_001_000
	if t.transport == overSSH && t.params["socket"] != "" && t.proxy() != "netcat" && version < helperTakesSocket {
		return ErrOldHelper
	}
	return nil
}
