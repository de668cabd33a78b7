package main

import (
	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/reconcile"
)

func (a *app) minimizeCommand() *cobra.Command {
	return a.edits(command("minimize FILE", `Turn a dump into the short file that you would keep in git.

It drops what libvirt puts back just as it was. The UUID, the MACs and all comments
stay, and no device moves.`,
		`  virsh dumpxml --inactive --security-info node-1 | domkeep minimize - > short.xml`,
		func(args []string) error {
			return a.edit(args[0], func(d *domainxml.Document) error {
				_, err := reconcile.Minimize(d)
				return err
			})
		}))
}
