// Package etreexml lets code written for github.com/beevik/etree query and edit
// a domain without losing its formatting.
//
// etree matches names by prefix. The tree that it gets here therefore gives
// libvirt's namespaces their well-known prefixes, so that //qemu:arg finds the
// arguments however the document spells them. Attribute values are as libvirt reads them.
package etreexml

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/plan/update"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Update calls edit with the domain as an etree document, and carries over only
// what edit changed, as [domainxml.Update] does. A new element may use libvirt's
// prefixes without declaring them.
//
// Indentation and the order of elements with different names are not carried
// over. Changing the comments of an existing element is refused with
// [domainxml.ErrNotApplied]. On any error the document is unchanged.
func Update(d *domainxml.Document, edit func(*etree.Document) error) error {
	if edit == nil {
		return errors.New("etreexml: Update needs a function that is not nil")
	}
	var keep []*etree.Element
	defer runtime.KeepAlive(&keep)
	shape := func(tree *etree.Document, _ bool) *update.Shape {
		address := func(e *etree.Element) uintptr {
			keep = append(keep, e)
			return reflect.ValueOf(e).Pointer()
		}
		return update.TreeShape(tree.Root(), address, func(e *etree.Element) string { return e.Tag },
			(*etree.Element).ChildElements)
	}
	return update.Codec[*etree.Document]{Decode: decode, Encode: encode, Shape: shape}.Run(tree.Root(d),
		func(tree *etree.Document) error {
			before := map[*etree.Element][]string{}
			walk(&tree.Element, func(e *etree.Element) { before[e] = comments(e) })
			if err := edit(tree); err != nil {
				return err
			}
			if tree.Root() == nil {
				return fmt.Errorf("etreexml: %w: the root element cannot be removed", domainxml.ErrNotApplied)
			}
			var err error
			walk(&tree.Element, func(e *etree.Element) {
				if old, existed := before[e]; existed && !slices.Equal(old, comments(e)) {
					err = fmt.Errorf("etreexml: %s: %w: comments cannot be changed; add them inside a new element",
						e.GetPath(), domainxml.ErrNotApplied)
				}
			})
			return err
		})
}

// Find returns the elements that an etree path selects, such as
// //disk[@device='cdrom']/source, as handles into d.
func Find(d *domainxml.Document, path string) (found []*domainxml.Element, err error) {
	root := tree.Root(d)
	if root == nil {
		return nil, errors.New("etreexml: no document; get one from domainxml.Parse")
	}
	defer func() {
		// etree panics on some malformed paths.
		if cause := recover(); cause != nil {
			found, err = nil, fmt.Errorf("etreexml: path %q is malformed: %v", path, cause)
		}
	}()
	compiled, err := etree.CompilePath(path)
	if err != nil {
		return nil, fmt.Errorf("etreexml: path %q: %w", path, err)
	}
	handles := map[*etree.Element]*syntax.Node{}
	for _, e := range convert(root, handles).FindElementsPath(compiled) {
		if n := handles[e]; n != nil {
			found = append(found, (*domainxml.Element)(n))
		}
	}
	return found, nil
}

func decode(data []byte) (*etree.Document, error) {
	tree, err := syntax.Parse(data)
	if err != nil {
		return nil, err
	}
	return convert(tree.Root, map[*etree.Element]*syntax.Node{}), nil
}

func encode(tree *etree.Document) ([]byte, error) {
	var err error
	check := func(e *etree.Element, text string) {
		// etree would write U+FFFD in silence.
		if fault := syntax.CheckText(text); fault != nil {
			err = fmt.Errorf("%s: %w", e.GetPath(), fault)
		}
	}
	walk(&tree.Element, func(e *etree.Element) {
		check(e, e.Text())
		for _, a := range e.Attr {
			check(e, a.Value)
		}
	})
	if err != nil {
		return nil, err
	}
	// By default etree writes a line end in an attribute raw, and so turns it into a space.
	tree.WriteSettings = etree.WriteSettings{CanonicalAttrVal: true, CanonicalText: true}
	return tree.WriteToBytes()
}

// convert builds the etree document, and notes where each element came from.
func convert(root *syntax.Node, handles map[*etree.Element]*syntax.Node) *etree.Document {
	var build func(parent *etree.Element, n *syntax.Node)
	build = func(parent *etree.Element, n *syntax.Node) {
		e := parent.CreateElement(spell(n, n.Name(), n.Tag()))
		handles[e] = n
		// CreateAttr searches the list each time, which is slow for very many.
		addAttr := func(written, value string) {
			if len(e.Attr) == 0 {
				e.CreateAttr(written, value)
				return
			}
			a := e.Attr[0] // A copy of an attribute keeps the pointer to its element, which etree does not let us set.
			a.Space, a.Key = syntax.SplitTag(written)
			a.Value = value
			e.Attr = append(e.Attr, a)
		}
		for prefix, uri := range n.Declarations() {
			addAttr(strings.TrimSuffix("xmlns:"+prefix, ":"), uri)
		}
		for a := range n.Attrs() {
			addAttr(spell(n, a.Name, a.Written()), a.Value)
		}
		for p := range n.Content() {
			switch p.Kind {
			case syntax.ElementPiece:
				build(e, p.Element)
			case syntax.TextPiece:
				e.CreateText(p.Value())
			case syntax.CDATAPiece:
				e.CreateCData(p.Value())
			case syntax.CommentPiece:
				e.CreateComment(p.Value())
			}
		}
	}
	tree := etree.NewDocument()
	build(&tree.Element, root)
	return tree
}

// spell gives a name in one of libvirt's namespaces its well-known prefix, unless that means something else here.
func spell(n *syntax.Node, name syntax.Name, written string) string {
	if prefix := libvirt.WellKnown.Prefix(name.Space); prefix != "" &&
		(n.Scope().URI(prefix) == "" || n.Scope().URI(prefix) == name.Space) {
		return prefix + ":" + name.Local
	}
	return written
}

func walk(e *etree.Element, visit func(*etree.Element)) {
	visit(e)
	for _, child := range e.ChildElements() {
		walk(child, visit)
	}
}

func comments(e *etree.Element) []string {
	var texts []string
	for _, token := range e.Child {
		if comment, ok := token.(*etree.Comment); ok {
			texts = append(texts, comment.Data)
		}
	}
	return texts
}
