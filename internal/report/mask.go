package report

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/secret"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Options says whether secrets are shown.
type Options struct {
	Secrets bool
	// WholeDump says that the live domain was read from its host, and so does not lack a password by mistake.
	WholeDump bool
}

// Value returns the value of an attribute of n, or of its text if attr is "".
func (o Options) Value(n *syntax.Node, attr, value string) string {
	if o.Secrets {
		return value
	}
	if isArg(n) && attr == "value" {
		return maskArg(previousArg(n).Get("value"), value)
	}
	if _, local := syntax.SplitTag(n.Tag()); local == "property" && attr == "value" {
		return maskItem(n.Get("name"), value)
	}
	return secret.Redact(n, attr, value)
}

func isArg(n *syntax.Node) bool {
	_, local := syntax.SplitTag(n.Tag())
	return local == "arg"
}

// previousArg returns the argument before n, which may be in an earlier block; or nil.
func previousArg(n *syntax.Node) *syntax.Node {
	previous := n.Prev()
	if previous == nil {
		previous = n.Parent().Prev().Last()
	}
	if !isArg(previous) {
		return nil
	}
	return previous
}

// Args returns the values of qemu:arg elements as a command line.
func (o Options) Args(nodes []*syntax.Node) string {
	args := make([]string, len(nodes))
	for i, n := range nodes {
		args[i] = o.Value(n, "value", n.Get("value"))
		if args[i] == "" {
			args[i] = `""`
		}
	}
	return strings.Join(args, " ")
}

// Data returns an inline payload.
func (o Options) Data(data string) string {
	if o.Secrets || data == "" {
		return data
	}
	return secret.Mask
}

// File returns a path, which someone may have taken a URL for.
func (o Options) File(path string) string {
	if o.Secrets {
		return path
	}
	return secret.MaskURLs(path)
}

// Entry returns a fw_cfg entry as its source has it, or "" for nil.
func (o Options) Entry(f *qemu.Found) string {
	switch {
	case f == nil:
		return ""
	case f.Source == qemu.Disk:
		return "disk with file " + o.Value(f.Node(), "file", f.File)
	case f.Source == qemu.Sysinfo:
		return o.XML(f.Node())
	case f.Fault != nil || f.Data == "" || o.Secrets:
		return o.Args(f.Nodes)
	}
	return "-fw_cfg name=" + qemu.Escape(f.Name) + ",string=" + o.Data(f.Data)
}

// entryName returns the entry's name, or "" if that may be a stray piece of its payload.
func entryName(f qemu.Found) string {
	if f.Fault != nil && (!strings.HasPrefix(f.Name, "opt/") || strings.ContainsAny(f.Name, ` "{=`)) {
		return ""
	}
	return f.Name
}

var (
	textEscaper  = strings.NewReplacer("&", "&amp;", "<", "&lt;")
	valueEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", "'", "&apos;")
)

// XML returns elements without indentation, comments and namespace declarations.
func (o Options) XML(nodes ...*syntax.Node) string {
	var out strings.Builder
	for _, n := range nodes {
		o.writeXML(&out, n)
	}
	return out.String()
}

func (o Options) writeXML(out *strings.Builder, n *syntax.Node) {
	out.WriteString("<" + n.Tag())
	for a := range n.Attrs() {
		out.WriteString(" " + a.Written() + "='" + valueEscaper.Replace(o.Value(n, a.Name.Local, a.Value)) + "'")
	}
	if n.First() == nil && !n.HasText() {
		out.WriteString("/>")
		return
	}
	out.WriteString(">")
	if text := n.Text(); n.HasText() {
		if n.First() != nil {
			text = syntax.Trim(text)
		}
		out.WriteString(textEscaper.Replace(o.Value(n, "", text)))
	}
	for c := range n.Children() {
		o.writeXML(out, c)
	}
	out.WriteString("</" + n.Tag() + ">")
}

var remark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<!--.*?-->|<\?.*?\?>`) })

// Masked returns an element as the document spells it, but with a mask for each value that
// may be secret, and for each comment.
func Masked(n *syntax.Node) string {
	copied := n.Clone()
	MaskValues(copied, n)
	return remark().ReplaceAllLiteralString(copied.String(), "<!-- "+secret.Mask+" -->")
}

// Secrets returns the attributes of n that need a mask, with their masked values, and the masked
// text if that needs one.
func Secrets(n *syntax.Node) (attrs []syntax.Attr, text string) {
	for a := range n.Attrs() {
		if masked := (Options{}).Value(n, a.Name.Local, a.Value); masked != a.Value {
			attrs = append(attrs, syntax.Attr{Name: a.Name, Value: masked})
		}
	}
	if masked := (Options{}).Value(n, "", n.Text()); n.HasText() && masked != n.Text() {
		text = masked
	}
	return attrs, text
}

// MaskValues masks the secrets in the copy of an element. The original's place in its document tells which they are.
func MaskValues(copied, original *syntax.Node) {
	twins := slices.Collect(copied.Walk())
	for n := range original.Walk() {
		// A mask, and what is left of a value that was parsed, can always be written.
		attrs, text := Secrets(n)
		if attrs != nil {
			_ = twins[0].EditAttrs(attrs, nil)
		}
		if text != "" {
			_ = twins[0].SetMixedText(text)
		}
		twins = twins[1:]
	}
}

// hidesDifference reports whether the masks in a change's old and new value stand for different texts.
func (o Options) hidesDifference(c Worded, f change.Change) bool {
	if o.Secrets || f.Kind != change.Modified || !strings.Contains(c.Old, secret.Mask) ||
		!strings.Contains(c.New, secret.Mask) {
		return false
	}
	shown := Options{Secrets: true}
	switch f.Topic {
	case change.Value:
		return !slices.Equal(behindMasks(c.Old, f.Old.Value), behindMasks(c.New, f.New.Value))
	case change.Option:
		return !slices.Equal(behindMasks(c.Old, shown.Args(f.Before)), behindMasks(c.New, shown.Args(f.After)))
	case change.Entry:
		return f.OldEntry.Payload() != f.NewEntry.Payload()
	}
	return false
}

// behindMasks returns the parts of a text that its masked form does not show.
func behindMasks(masked, text string) (hidden []string) {
	for _, visible := range strings.Split(masked, secret.Mask) {
		if before, after, found := strings.Cut(text, visible); found {
			hidden, text = append(hidden, before), after
		}
	}
	return append(hidden, text)
}
