package main

import (
	"slices"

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
				if secrets := secretsIn(d); len(secrets) > 0 && err == nil && !o.ShowSecrets && !a.json {
					a.warnOfSecret("", secrets[0].Element)
				}
				return err
			}
			return a.editDocument(args[0], func(d *domainxml.Document) error { return eachDefinition(d, minimize) })
		}))
}

// secretsIn returns the values that a report would mask, and that a VM cannot do without.
func secretsIn(d *domainxml.Document) []domainxml.Node {
	return slices.DeleteFunc(redact.Find(d), func(n domainxml.Node) bool { return n.Element.Name() == "graphics" && n.Attr != "" })
}

func (a *app) warnOfSecret(prefix string, holder *domainxml.Element) {
	a.stderr.line(yellow, "note: "+prefix+holder.Path()+" may hold a secret; "+
		"before you commit the result, move that into a file on the host")
}
