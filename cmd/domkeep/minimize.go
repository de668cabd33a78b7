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
			o := reconcile.MinimizeOptions{ShowSecrets: a.showSecrets || a.write && a.isVM(args[0])}
			return a.edit(args[0], func(d *domainxml.Document) error {
				_, err := o.Minimize(d)
				if err == nil && !o.ShowSecrets && !a.json {
					a.warnOfSecrets(d)
				}
				return err
			})
		}))
}

// warnOfSecrets names the first value that a report would mask, and that a VM cannot do without.
func (a *app) warnOfSecrets(d *domainxml.Document) {
	for _, found := range redact.Find(d) {
		if found.Element.Name() != "graphics" || found.Attr == "" {
			a.stderr.line(yellow, "note: "+found.Element.Path()+" may hold a secret; "+
				"before you commit the result, move that into a file on the host")
			return
		}
	}
}
