package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/secret"
	"github.com/domkeep/domkeep/internal/syntax"
)

const mayBeNewer = "if it is from a libvirt newer than domkeep knows, all is well; otherwise correct or remove it"

// hasTooMany reports whether there are more problems than anyone will read. The search for what
// was meant is then not worth its time.
func (in *inspector) hasTooMany() bool { return len(in.problems) > 1000 }

// unknownElement reports an element that no libvirt reads in its place, with what was probably meant.
func (in *inspector) unknownElement(rule string, n *syntax.Node) {
	holder, name := libvirt.RuleOf(n.Parent()).Content(), libvirt.FormatName(n.Name())
	if domain.OnlyInStatus(n, name) {
		return
	}
	message := "libvirt drops " + tag(n) + ", which it does not know inside " + tag(n.Parent())
	if n.Parent().Is("features") || n.Parent().Parent().Is("features") {
		message = strings.Replace(message, "drops", "refuses or drops", 1)
	}
	if holder.Attr(name) != nil {
		in.report(rule, n, message, fmt.Sprintf("write it as the attribute %s of %s", name, tag(n.Parent())), nil)
		return
	}
	if in.hasTooMany() {
		in.report(rule, n, message, "correct its name or its place", nil)
		return
	}
	meant, home := vocabulary.Nearest(name, holder.Names(false)), homeOf(name, n.Parent(), 4)
	switch {
	case meant != "" && home != "":
		in.reportSlip(rule, n, "", meant, message, "did you mean <"+meant+">? If not, move it into "+home)
	case meant != "":
		in.reportSlip(rule, n, "", meant, message, "did you mean <"+meant+">?")
	case home != "":
		in.reportSlip(rule, n, "", name, message, "move it into "+home)
	case n.Name().Space == libvirt.QEMUSpace || n.Parent().Name().Space == libvirt.QEMUSpace:
		in.report(rule, n, message, "correct its name or its place", nil)
	default:
		in.reportSoftly(rule, n, "", tag(n)+" resembles nothing that libvirt reads inside "+tag(n.Parent()), mayBeNewer)
	}
}

// unknownAttr is unknownElement for an attribute of n.
func (in *inspector) unknownAttr(rule string, n *syntax.Node, name string) {
	if domain.OnlyInStatus(n, name) {
		return
	}
	holder := libvirt.RuleOf(n).Content()
	message := fmt.Sprintf("libvirt drops the attribute %.40s of %s", name, tag(n))
	if in.hasTooMany() {
		in.reportAttr(rule, n, name, message, "correct its name, or remove it")
		return
	}
	meant, home := vocabulary.Nearest(name, holder.Names(true)), homeOf("@"+name, n, 1)
	switch {
	case holder.Term(name) != nil:
		in.reportAttr(rule, n, name, message, "write it as the element <"+name+">")
	case meant != "":
		in.reportSlip(rule, n, name, meant, message, "did you mean "+meant+"?")
	case home != "":
		in.reportAttr(rule, n, name, message, "move it to "+home)
	case n.Name().Space == libvirt.QEMUSpace:
		in.reportAttr(rule, n, name, message, "correct its name, or remove it")
	default:
		in.reportSoftly(rule, n, name,
			fmt.Sprintf("the attribute %.40s resembles nothing that libvirt reads on %s", name, tag(n)), mayBeNewer)
	}
}

// homeOf returns the path of the nearest element, from n on, that has a term called name; or "".
// The search goes up to depth levels away.
func homeOf(name string, n *syntax.Node, depth int) string {
	for ; n != nil && depth >= 0; n, depth = n.Parent(), depth-1 {
		content := libvirt.RuleOf(n).Content()
		path := content.Home(name, depth)
		if content.Term(name) != nil {
			path = []string{}
		}
		if path != nil {
			for step := n; step != nil; step = step.Parent() {
				path = slices.Insert(path, 0, libvirt.FormatName(step.Name()))
			}
			return "/" + strings.Join(path, "/")
		}
	}
	return ""
}

// enumerated checks an attribute of n, or its text if attr is "", against the values that the schema lists.
func (in *inspector) enumerated(n *syntax.Node, t *vocabulary.Term, attr, value string) {
	if meant := domain.MeantNICModel(libvirt.ValueAt(n, attr, value)); meant != "" {
		in.reportSoftly("unknown-value", n, attr,
			"QEMU has no NIC like "+setting(n, attr, value)+", and fails at start", "did you mean "+meant+"?")
	}
	if t.Types != nil || value == "" || in.libvirt.IsBeyondSchema(libvirt.ValueAt(n, attr, value)) {
		return
	}
	listed, known := t.Value(value)
	if known && in.libvirt.Lacks(listed) {
		in.reportAttr("newer-than-libvirt", n, attr, "libvirt refuses or ignores "+setting(n, attr,
			value)+": it came after libvirt "+listed.After, "upgrade libvirt, or choose another value")
	}
	if known {
		return
	}
	message := "libvirt does not know " + setting(n, attr, value) + ", and refuses or ignores it"
	switch meant := vocabulary.Nearest(syntax.Trim(value), t.Texts()); {
	case meant != "":
		in.reportAttr("unknown-value", n, attr, message, "did you mean "+meant+"?")
	case len(t.Values) <= 2: // A setting that is yes or no gains no third value in a newer libvirt.
		in.reportAttr("unknown-value", n, attr, message, "use "+libvirt.OneOf(t.Texts()))
	default:
		in.reportSoftly("unknown-value", n, attr, setting(n, attr, value)+" resembles no value that libvirt knows",
			"use "+libvirt.OneOf(t.Texts())+", unless it is from a libvirt newer than domkeep knows")
	}
}

// setting names an attribute of n, or its text if attr is "", with its value unless that is secret.
func setting(n *syntax.Node, attr, value string) string {
	value = secret.Redact(n, attr, value)
	if attr == "" {
		return fmt.Sprintf("the text %.40q of %s", value, tag(n))
	}
	return fmt.Sprintf("%.40s=%.40q of %s", attr, value, tag(n))
}
