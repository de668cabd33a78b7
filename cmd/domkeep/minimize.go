package main

import (
	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/reconcile"
	"github.com/domkeep/domkeep/redact"
)

func (a *app) minimizeCommand() *cobra.Command {
	return a.edits(command("minimize FILE", `Turn a dump into the short file that you would keep in git.

It drops what libvirt puts back just as it was. The UUID, the MACs and all comments
stay, and no device moves. A display's password gives way to dk:passwd='keep',
unless you give --show-secrets.`,
		`  virsh dumpxml --inactive --security-info node-1 | domkeep minimize - > short.xml`,
		func(args []string) error {
			o := reconcile.MinimizeOptions{ShowSecrets: a.showSecrets || a.write && a.isOnHost(args[0])}
			minimize := func(d *domainxml.Document) error {
				_, err := o.Minimize(d)
				if secret := firstSecret(d); secret != nil && err == nil && !o.ShowSecrets && !a.json {
					a.warnOfSecret("", secret)
				}
				return err
			}
			return a.editDocument(args[0], func(d *domainxml.Document) error { return eachDefinition(d, minimize) })
		}))
}

// firstSecret returns the first element with a value that a report would mask, and that a VM cannot do without; or nil.
func firstSecret(d *domainxml.Document) *domainxml.Element {
	for _, found := range redact.Find(d) {
		if found.Element.Name() != "graphics" || found.Attr == "" {
			return found.Element
		}
	}
	return nil
}

func (a *app) warnOfSecret(prefix string, holder *domainxml.Element) {
	a.stderr.line(yellow, "note: "+prefix+holder.Path()+" may hold a secret; "+
		"before you commit the result, move that into a file on the host")
}
