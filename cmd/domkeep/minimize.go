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
				if err == nil && !o.ShowSecrets && !a.json {
					a.warnOfSecrets("", secretsIn(d))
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

// warnOfSecrets names each element that holds one of some secrets, and counts those past a screenful.
func (a *app) warnOfSecrets(prefix string, secrets []domainxml.Node) {
	const named = 20
	secrets = slices.CompactFunc(secrets, func(a, b domainxml.Node) bool { return a.Element == b.Element })
	for _, secret := range secrets[:min(len(secrets), named)] {
		a.stderr.line(yellow, "note: "+prefix+secret.Element.Path()+" may hold a secret; "+
			"before you commit the result, move that into a file on the host")
	}
	if len(secrets) > named {
		a.stderr.line(yellow, "note: "+prefix+count(len(secrets)-named, "more element")+" may hold one too")
	}
}
