package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/redact"
)

func (a *app) ignitionCommand() *cobra.Command {
	get := a.reports(command("get FILE", `Show the Ignition config.

The exit status is 1 if there is none.`, `  domkeep ignition get node.xml --show-secrets`,
		func(args []string) error {
			return a.list(args[0], func(d *domainxml.Document) (listing, error) {
				e, found, err := fwcfg.Ignition(d)
				if err != nil {
					return nil, err
				}
				if found {
					item := a.entryItem(e)
					a.noteMasked(item.Data != e.Data || item.File != e.File)
					return item, nil
				}
				a.found()
				if !a.json {
					a.stderr.text("the domain has no Ignition config that libvirt reads; domkeep lint finds one that it ignores")
				}
				return entryList(nil), nil
			})
		}))

	var name string
	content := entryFlags{ignition: true}
	set := command("set FILE", `Give the domain exactly one Ignition config.

On s390x and ppc64le the config becomes a virtio disk, and must be a file.`,
		`  domkeep ignition set node.xml --file /var/lib/ignition/node.ign -w
  butane node.bu | domkeep ignition set node.xml --inline -
  domkeep ignition set node.xml --file /srv/node.ign --source sysinfo --name opt/org.flatcar-linux/config`,
		func(args []string) error {
			e, err := content.entry(a, name)
			if err != nil {
				return err
			}
			return a.edit(args[0], func(d *domainxml.Document) error {
				if err := fwcfg.SetIgnition(d, e); err != nil {
					return err
				}
				written, _, err := fwcfg.Ignition(d)
				a.noteUnlabelled(d, e, written)
				return err
			})
		})
	content.register(set)
	set.Flags().StringVar(&name, "name", "",
		"the fw_cfg `NAME`: "+fwcfg.CoreOSName+" or "+fwcfg.FlatcarName+" (default: the domain's, or else the first)")

	remove := command("remove FILE", "Remove the Ignition config.", `  domkeep ignition remove node.xml -w`,
		func(args []string) error { return a.removing(args[0], "Ignition config", fwcfg.RemoveIgnition) })
	return group("ignition", "Get, set or remove the Ignition config", get, a.edits(set), a.edits(remove))
}

func (a *app) fwcfgCommand() *cobra.Command {
	list := a.reports(command("list FILE", "List the fw_cfg entries.", `  domkeep fwcfg list node.xml --json`,
		func(args []string) error {
			return a.list(args[0], func(d *domainxml.Document) (listing, error) {
				entries, err := fwcfg.List(d)
				items := entryList{}
				for _, e := range entries {
					items = append(items, a.entryItem(e))
				}
				return items, err
			})
		}))

	var content entryFlags
	set := command("set NAME FILE", "Set a fw_cfg entry.",
		`  domkeep fwcfg set opt/com.example/role node.xml --string worker -w
  domkeep fwcfg set opt/com.example/config node.xml --inline node.ign
  domkeep fwcfg set opt/com.example/logo node.xml --file /srv/logo.png --source sysinfo`,
		func(args []string) error {
			e, err := content.entry(a, args[0])
			if err != nil {
				return err
			}
			return a.edit(args[1], func(d *domainxml.Document) error {
				if err := fwcfg.Set(d, e); err != nil {
					return err
				}
				written, _, err := fwcfg.Lookup(d, e.Name)
				a.noteUnlabelled(d, e, written)
				return err
			})
		})
	set.Flags().StringVar(&content.text, "string", "", "the content is `TEXT`")
	content.register(set, "string")

	remove := command("remove NAME FILE", "Remove a fw_cfg entry.",
		`  domkeep fwcfg remove opt/com.example/role node.xml -w`,
		func(args []string) error {
			return a.removing(args[1], "entry "+args[0], func(d *domainxml.Document) (bool, error) {
				return fwcfg.Remove(d, args[0])
			})
		})
	return group("fwcfg", "List, set or remove fw_cfg entries", list, a.edits(set), a.edits(remove))
}

// removing runs a removal, which succeeds with a note if there is nothing to remove.
func (a *app) removing(file, what string, remove func(*domainxml.Document) (bool, error)) error {
	return a.edit(file, func(d *domainxml.Document) error {
		found, err := remove(d)
		if !found && err == nil {
			a.stderr.line(plain, "nothing removed: the domain has no "+what)
		}
		return err
	})
}

// entryFlags say what an entry holds and where it goes.
type entryFlags struct {
	file, inline, text, source string
	ignition                   bool
}

func (f *entryFlags) register(cmd *cobra.Command, otherOrigins ...string) {
	cmd.Flags().StringVar(&f.file, "file", "", "QEMU reads the content from `PATH` on the hypervisor's host")
	cmd.Flags().StringVar(&f.inline, "inline", "", "copy the content of the local `FILE` into the domain")
	cmd.Flags().StringVar(&f.source, "source", "",
		"`WHERE` the entry goes: commandline or sysinfo (default: where it is, or else sysinfo for a file that can be there)")
	origins := append([]string{"file", "inline"}, otherOrigins...)
	cmd.MarkFlagsMutuallyExclusive(origins...)
	cmd.MarkFlagsOneRequired(origins...)
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("source",
		cobra.FixedCompletions([]string{"commandline", "sysinfo"}, cobra.ShellCompDirectiveNoFileComp))
}

func (f *entryFlags) entry(a *app, name string) (fwcfg.Entry, error) {
	e := fwcfg.Entry{Name: name, File: f.file, Data: f.text}
	switch f.source {
	case "":
	case "sysinfo":
		e.Source = fwcfg.Sysinfo
	case "commandline":
		e.Source = fwcfg.CommandLine
	default:
		return e, fmt.Errorf("unknown --source %q; use commandline or sysinfo", f.source)
	}
	if f.file != "" && !strings.HasPrefix(f.file, "/") {
		a.stderr.line(yellow, "warning: --file is not an absolute path, so QEMU will hardly find it")
	}
	if f.inline == "" {
		return e, nil
	}
	data, err := a.read(f.inline)
	if err == nil {
		if e.Data, _, err = transform.String(unicode.BOMOverride(encoding.UTF8Validator), string(data)); err != nil {
			err = errors.New("it is not UTF-8 or UTF-16 text; save it as UTF-8, or leave it on the host and use --file")
			if f.ignition {
				err = cmp.Or(fwcfg.CheckIgnition(data), err) // This error is the more exact one, above all for a gzipped config.
			}
		}
	}
	return e, about(f.inline, err)
}

// noteUnlabelled warns of a file that had to go on the command line, though the user did
// not ask for that, and of one in sysinfo that AppArmor does not take.
func (a *app) noteUnlabelled(d *domainxml.Document, asked, written fwcfg.Entry) {
	const unlabelled = "warning: libvirt labels no file on QEMU's command line, so AppArmor or SELinux may keep QEMU from reading it; "
	const plainPath = "under a plain path such as /var/lib/libvirt/images"
	switch access := fwcfg.AccessTo(d, written); {
	case access == fwcfg.RefusedByAppArmor:
		a.stderr.line(yellow, "warning: libvirt's AppArmor helper refuses a domain with this path in sysinfo, so the VM "+
			"does not start under AppArmor; keep the file "+plainPath)
	case access == fwcfg.Unlabelled && asked.Source == fwcfg.Auto:
		a.stderr.line(yellow, unlabelled+"give --source sysinfo")
	case access == fwcfg.UnfitForSysinfo && asked.Source == fwcfg.Auto:
		a.stderr.line(yellow, unlabelled+"keep it "+plainPath+", and give --source sysinfo")
	}
}

type entryItem struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	File   string `json:"file,omitempty"`
	Data   string `json:"data,omitempty"`
	GenID  string `json:"genId,omitempty"`
}

func (a *app) entryItem(e fwcfg.Entry) entryItem {
	if !a.showSecrets {
		e = redact.Entry(e)
	}
	return entryItem{e.Name, e.Source.String(), e.File, e.Data, e.GenID}
}

type entryList []entryItem

func (l entryList) lines() (lines []string) {
	for _, e := range l {
		lines = append(lines, e.lines()...)
	}
	return lines
}

func (e entryItem) lines() []string {
	content := "file " + domainxml.Printable(e.File)
	if e.Data != "" {
		content = "inline " + e.Data
	} else if e.GenID != "" {
		content = "generator " + domainxml.Printable(e.GenID)
	}
	return strings.Split(strings.TrimLeft(domainxml.Printable(e.Name)+" ("+e.Source+"): "+content, " "), "\n")
}
