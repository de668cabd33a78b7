package policy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/syntax"
)

const keep = "keep"

// standIn is what a file has in the place of a password. Since it has expired, a
// plain virsh define of the file gives a console that lets nobody in.
var standIn = []syntax.Attr{
	{Name: domain.Passwd, Value: "expired"},
	{Name: domain.PasswdValidTo, Value: "1970-01-01T00:00:01"},
}

// ErrNoPassword says that a display is to keep its password, and the VM has none.
var ErrNoPassword = errors.New("dk:passwd is keep, but the VM has no password to keep")

func isSource(value string) bool {
	scheme, name, _ := strings.Cut(value, ":")
	return value == keep || (scheme == "env" || scheme == "file") && name != ""
}

func isTime(value string) bool {
	_, err := time.Parse("2006-01-02T15:04:05", value)
	return err == nil
}

// sourceOf returns a display's dk:passwd, or "".
func sourceOf(display *syntax.Node) string {
	source, _ := display.Lookup(passwdAttr)
	return source
}

// Withhold replaces each display's password by dk:passwd='keep' and a stand-in.
func Withhold(dom *syntax.Node) error {
	for display := range domain.Devices(dom) {
		if !domain.HasPassword(display) || !domain.TakesPassword(display) {
			continue
		}
		if err := KeepPassword(display); err != nil {
			return err
		}
	}
	return nil
}

// KeepPassword is Withhold for one display, which need not have a password.
func KeepPassword(display *syntax.Node) error {
	attrs := standIn[:len(standIn):len(standIn)]
	if _, stated := display.Lookup(passwdAttr); !stated {
		attrs = append(attrs, syntax.Attr{Name: passwdAttr, Prefix: Prefix, Value: keep})
	}
	attrs = append(attrs, expiryOf(display)...) // The stand-in takes its place.
	if display.Scope().Prefix(Space) == "" && display.Scope().URI(Prefix) == "" {
		if err := display.Root().Declare(Prefix, Space); err != nil {
			return err
		}
	}
	return display.EditAttrs(attrs, nil)
}

// expiryOf returns the dk:expires for a display's passwdValidTo, if it has another than the stand-in's.
func expiryOf(display *syntax.Node) []syntax.Attr {
	if expiry, _ := display.Lookup(domain.PasswdValidTo); isTime(expiry) && expiry != standIn[1].Value {
		return []syntax.Attr{{Name: expiresAttr, Prefix: Prefix, Value: expiry}}
	}
	return nil
}

// NoteExpiry gives a declared display that keeps its password the dk:expires of the VM's display.
func NoteExpiry(declared, live *syntax.Node) error {
	switch attrs := expiryOf(live); {
	case sourceOf(declared) != keep:
		return nil
	case attrs == nil:
		return declared.EditAttrs(nil, []syntax.Name{expiresAttr})
	default:
		return declared.EditAttrs(attrs, nil)
	}
}

// SetExpiry makes a declared display, which may be nil, state an expiry, or none, in the form that it uses.
// It leaves one alone that has no password, or that keeps the VM's together with its expiry.
func SetExpiry(declared *syntax.Node, expiry string) error {
	name := expiresAttr
	switch source := sourceOf(declared); {
	case source == "" && domain.HasPassword(declared), source != "" && statesOwnExpiry(declared):
		name = domain.PasswdValidTo
	case source == "", source == keep:
		return nil
	}
	if expiry == "" {
		return declared.EditAttrs(nil, []syntax.Name{name})
	}
	return declared.EditAttrs([]syntax.Attr{{Name: name, Prefix: Prefix, Value: expiry}}, nil)
}

// statesOwnExpiry reports whether a display with dk:passwd has a passwdValidTo that is not the stand-in's.
func statesOwnExpiry(display *syntax.Node) bool {
	expiry, expires := display.Lookup(domain.PasswdValidTo)
	return expires && !domain.HasPassword(display) && !strings.HasPrefix(expiry, "1970-")
}

// SaysPassword reports whether a declared display has a password, or says where that is.
func SaysPassword(display *syntax.Node) bool {
	_, stated := display.Lookup(passwdAttr)
	return stated || domain.HasPassword(display)
}

// CopyPassword makes one display say of its password what another does.
func CopyPassword(to, from *syntax.Node) error {
	var set []syntax.Attr
	var unset []syntax.Name
	for _, name := range [...]syntax.Name{domain.Passwd, domain.PasswdValidTo, passwdAttr, expiresAttr} {
		if value, has := from.Lookup(name); has {
			set = append(set, syntax.Attr{Name: name, Value: value})
		} else {
			unset = append(unset, name)
		}
	}
	return to.EditAttrs(set, unset)
}

// Anchor makes the relative paths of password files start at a folder.
func Anchor(dom *syntax.Node, folder string) error {
	for display := range domain.Devices(dom) {
		if path, isFile := strings.CutPrefix(sourceOf(display), "file:"); isFile && path != "" && !filepath.IsAbs(path) {
			anchored := syntax.Attr{Name: passwdAttr, Value: "file:" + filepath.Join(folder, path)}
			if err := display.EditAttrs([]syntax.Attr{anchored}, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// Supply gives each display that has dk:passwd its password. live is nil for a new VM.
// A display whose password is not to be had gets a stand-in, and the error says why.
// It wraps ErrNoPassword only if there is no other fault.
func Supply(dom, live *syntax.Node) error {
	return eachSource(dom, func(display *syntax.Node, source string) ([]syntax.Attr, error) {
		if source == keep {
			return kept(display, live)
		}
		password, err := fetch(source)
		// libvirt's own refusal would give the length away.
		if len(password) > domain.MaxVNCPassword && display.Get("type") == "vnc" {
			err = fmt.Errorf("dk:passwd names %q, which holds more than the 8 bytes of a VNC password; shorten it", source)
		}
		return []syntax.Attr{{Name: domain.Passwd, Value: password}}, err
	})
}

// Recall is Supply for a previous domain. Its sources may have changed since, so the VM's passwords stand for them.
func Recall(previous, live *syntax.Node) {
	// If the VM has no password, a stand-in still records that one was declared.
	_ = eachSource(previous, func(display *syntax.Node, _ string) ([]syntax.Attr, error) { return kept(display, live) })
}

// TakeLivePasswords is Recall that also removes each dk:passwd, so that nothing is read from where that points.
func TakeLivePasswords(dom, live *syntax.Node) (err error) {
	Recall(dom, live)
	for display := range domain.Devices(dom) {
		if _, stated := display.Lookup(passwdAttr); stated {
			err = cmp.Or(err, display.EditAttrs(nil, []syntax.Name{passwdAttr, expiresAttr}))
		}
	}
	return err
}

func eachSource(dom *syntax.Node, get func(display *syntax.Node, source string) ([]syntax.Attr, error)) error {
	var fault, missing error
	for display := range domain.Devices(dom) {
		source, stated := display.Lookup(passwdAttr)
		if !stated {
			continue
		}
		expiry, ownExpiry := display.Get(domain.PasswdValidTo.Local), statesOwnExpiry(display)
		if noted, isNoted := display.Lookup(expiresAttr); isNoted && !ownExpiry && source != keep {
			expiry, ownExpiry = noted, true
		}
		attrs, err := get(display, source)
		switch {
		case errors.Is(err, ErrNoPassword):
			attrs, missing = standIn[:1], cmp.Or(missing, fmt.Errorf("%s: %w", locate.Path(display), err))
		case err != nil:
			attrs, fault = standIn[:1], cmp.Or(fault, fmt.Errorf("%s: %w", locate.Path(display), err))
		case ownExpiry:
			attrs = append(attrs[:1:1], syntax.Attr{Name: domain.PasswdValidTo, Value: expiry})
		}
		fault = cmp.Or(fault, display.EditAttrs(nil, []syntax.Name{domain.PasswdValidTo}), display.EditAttrs(attrs, nil))
	}
	return cmp.Or(fault, missing)
}

// kept returns the password, and its expiry, of the VM's display of the same type. If the
// VM has no display of that type, the password moves over from one of another.
func kept(display, live *syntax.Node) (attrs []syntax.Attr, _ error) {
	var from *syntax.Node
	for other := range domain.Devices(live) {
		if other.Is("graphics") && other.Get("type") == display.Get("type") {
			from = other
			break
		}
		if from == nil && domain.HasPassword(other) {
			from = other
		}
	}
	if !domain.HasPassword(from) {
		return nil, fmt.Errorf("%w; write env:NAME or file:PATH in its place, or set a password on the VM. "+
			"A dump shows passwords only with --security-info", ErrNoPassword)
	}
	for _, name := range [...]syntax.Name{domain.Passwd, domain.PasswdValidTo} {
		if value, has := from.Lookup(name); has {
			attrs = append(attrs, syntax.Attr{Name: name, Value: value})
		}
	}
	return attrs, nil
}

// fetch reads a password from env:NAME or file:PATH. No error quotes it.
func fetch(source string) (password string, err error) {
	scheme, name, _ := strings.Cut(source, ":")
	if scheme == "env" {
		password = os.Getenv(name)
	} else if password, err = readFile(name); err != nil {
		return "", fmt.Errorf("the password cannot be read: %w; correct dk:passwd, or put the password there", err)
	}
	switch {
	case password == "":
		return "", fmt.Errorf("dk:passwd names %q, which is empty or not set; put the password there", source)
	case syntax.CheckText(password) != nil || strings.ContainsAny(password, "\t\r\n"):
		return "", fmt.Errorf("dk:passwd names %q, which holds more than one line of plain text; put only the password there", source)
	}
	return password, nil
}

func readFile(path string) (string, error) {
	const largest = 4096
	// Opening a named pipe would wait for a writer.
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > largest) {
		return "", fmt.Errorf("%s is no regular file of up to 4 KiB", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, err := syntax.DecodeText(data)
	return strings.TrimRight(text, "\r\n"), err
}
