package reconcile

import (
	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/qemuopt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// mendHalves puts back the flag or the value of each option whose other half
// survived. Until then that half pairs with its neighbours into options nobody wrote.
func mendHalves(damaged, original *syntax.Node) error {
	olds, news := qemuopt.Entries(original, "commandline", "arg"), qemuopt.Entries(damaged, "commandline", "arg")
	partners := align.By(nil, olds, news, func(n *syntax.Node) string { return "=" + n.Get("value") })
	kept := align.InOrder(partners)
	// survivor tells of each argument, and of the two ends, whether it is the original's.
	survivor := map[int]bool{-1: true, len(news): true}
	for i, j := range partners {
		survivor[j] = survivor[j] || kept[i]
	}
	i := 0
	for _, o := range qemuopt.Options(original) {
		flag, value := i, i+1
		var err error
		switch i += len(o.Nodes); {
		case len(o.Nodes) == 1:
		case kept[flag] && partners[value] == align.None && survivor[partners[flag]+1]:
			_, err = qemuopt.InsertArg(damaged, olds[value], news[partners[flag]])
		case kept[value] && partners[flag] == align.None && survivor[partners[value]-1]:
			_, err = news[partners[value]].Parent().Insert(olds[flag], news[partners[value]].Prev(), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
