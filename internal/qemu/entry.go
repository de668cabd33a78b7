package qemu

import (
	"errors"
	"fmt"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// The names under which Ignition looks for its config.
const (
	CoreOSName  = "opt/com.coreos/config"
	FlatcarName = "opt/org.flatcar-linux/config"
)

// IsIgnition reports whether Ignition reads the entry called name.
func IsIgnition(name string) bool { return name == CoreOSName || name == FlatcarName }

const maxName = 55

// Entry is a named piece of data with one of three origins.
type Entry struct{ Name, File, Data, GenID string }

// Check returns why QEMU would refuse the entry.
func (e Entry) Check() error {
	origins := 0
	for _, origin := range [...]string{e.File, e.Data, e.GenID} {
		if origin != "" {
			origins++
		}
	}
	switch {
	case e.Name == "":
		return errors.New("the entry has no name; give one such as opt/com.example/config")
	case len(e.Name) > maxName:
		return fmt.Errorf("the name has %d bytes and QEMU allows %d; shorten it", len(e.Name), maxName)
	case origins == 0:
		return errors.New("the entry has no content, and QEMU refuses empty inline data; give a file or some data")
	case origins > 1:
		return errors.New("the entry has more than one of a file, inline data and a generator; keep one")
	}
	return nil
}

// CheckSysinfo returns why libvirt would refuse or corrupt the entry in <sysinfo type='fwcfg'>.
// It passes such entries to QEMU XML-escaped and with their commas as they are
// (qemuBuildSysinfoCommandLine).
func (e Entry) CheckSysinfo() error {
	const remedy = "use a file with a plain absolute path, or the command line"
	switch {
	case !strings.HasPrefix(e.Name, "opt/") || strings.HasPrefix(e.Name, "opt/ovmf/") ||
		strings.HasPrefix(e.Name, "opt/org.qemu/"):
		return errors.New("libvirt wants a sysinfo entry's name under opt/, but not under opt/ovmf/ or opt/org.qemu/; rename it or use the command line")
	case e.GenID != "":
		return errors.New("sysinfo cannot name a generator; " + remedy)
	case e.Data != "" && strings.TrimSpace(e.Data) == "":
		return errors.New("libvirt takes blank sysinfo text for none; " + remedy)
	case e.File != "" && e.File[0] != '/':
		return errors.New("QEMU cannot open a relative sysinfo path; " + remedy)
	case strings.ContainsAny(e.Name+e.File+e.Data, `<>&"'`):
		return errors.New(`libvirt corrupts < > & " and ' in a sysinfo entry, and so any JSON; ` + remedy)
	case strings.Contains(e.Data, "\r"):
		return errors.New("libvirt turns a carriage return in sysinfo text into a line feed; " + remedy)
	case strings.Contains(e.Name+e.File+e.Data, ","):
		return errors.New("libvirt does not escape commas in a sysinfo entry, so QEMU misreads it; " + remedy)
	}
	return nil
}

// Option returns the value of the entry's -fw_cfg option.
func (e Entry) Option() string {
	option := "name=" + Escape(e.Name)
	for _, item := range [...][2]string{{",file=", e.File}, {",string=", e.Data}, {",gen_id=", e.GenID}} {
		if item[1] != "" {
			option += item[0] + Escape(item[1])
		}
	}
	return option
}

// WriteTo gives the entry to an element that holds one: a sysinfo's <entry>, or the value of a -fw_cfg option.
func (e Entry) WriteTo(source Source, n *syntax.Node) error {
	if source == CommandLine {
		return SetProp(n, "value", e.Option())
	}
	file := syntax.Plain("file")
	set, unset := []syntax.Attr{{Name: syntax.Plain("name"), Value: e.Name}}, []syntax.Name{file}
	if e.File != "" {
		set, unset = append(set, syntax.Attr{Name: file, Value: e.File}), nil
	}
	return errors.Join(n.EditAttrs(set, unset), n.SetText(e.Data))
}

// ParseEntry reads the value of a -fw_cfg option. With an error it still
// returns what it could make out. The error quotes nothing from the value.
func ParseEntry(option string) (Entry, error) {
	var e Entry
	var fault error
	position, hasID := 0, false
	for item := range Items(option, "name") {
		position++
		switch item.Key {
		case "name":
			e.Name = item.Value
		case "file":
			e.File = item.Value
		case "string":
			e.Data = item.Value
		case "gen_id":
			e.GenID = item.Value
		case "id":
			if fault == nil && !hasID && !validID(item.Value) {
				fault = fmt.Errorf("item %d: an id is a letter followed by letters, digits, - . and _; correct or remove it",
					position)
			}
			hasID = true
		default:
			if fault == nil {
				fault = fmt.Errorf("item %d is not name=, file=, string= or gen_id=; write a comma inside a value as two, and put no space after one", position)
			}
		}
	}
	if fault == nil {
		fault = e.Check()
	}
	return e, fault
}

func validID(id string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return id != "" && strings.Contains(letters, id[:1]) && strings.Trim(id, letters+"0123456789-._") == ""
}
