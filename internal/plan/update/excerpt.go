package update

import (
	"encoding"
	"encoding/xml"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Decoding the result again is the dearest step of an update. But encoding/xml fills each field of a plain
// struct from the elements of one name, whatever the others hold. So where neither the document's
// bytes nor the view's have changed for a name, it reads back as it did, and can be left out:
//
//	document  <domain><name/><os/><devices><disk/><disk/><video/></devices></domain>, with one disk edited
//	excerpt   <domain><devices><disk/><disk/></devices></domain>

// section is the elements of one local name, in the root or in its devices.
type section struct {
	inDevices bool
	local     string
}

func sectionOf(n *syntax.Node) section {
	_, local := syntax.SplitTag(n.Tag())
	return section{n.Parent().Parent() != nil, local}
}

// fingerprint has a hash of the bytes of each section. That of the devices as a whole has only their number.
type fingerprint []sectionHash

type sectionHash struct {
	section
	hash uint64
}

func fingerprintOf(root *syntax.Node) fingerprint {
	hashes := make(fingerprint, 0, 32)
	add := func(n *syntax.Node, text string) {
		if s, last := sectionOf(n), len(hashes)-1; last >= 0 && hashes[last].section == s {
			hashes[last].hash = match.Hash(hashes[last].hash, text)
		} else {
			hashes = append(hashes, sectionHash{s, match.Hash(1, text)})
		}
	}
	for n := range root.Children() {
		if n.Name() != schema.Devices {
			add(n, n.String())
			continue
		}
		add(n, "")
		for device := range n.Children() {
			add(device, device.String())
		}
	}
	return hashes
}

// differences adds the sections that are not the same in both.
func (f fingerprint) differences(other fingerprint, changed map[section]bool) {
	for len(f) > 0 && len(other) > 0 && f[0] == other[0] {
		f, other = f[1:], other[1:]
	}
	for len(f) > 0 && len(other) > 0 && f[len(f)-1] == other[len(other)-1] {
		f, other = f[:len(f)-1], other[:len(other)-1]
	}
	for _, h := range slices.Concat(f, other) {
		changed[h.section] = true
	}
}

// changesReadBack reports whether the changed sections of the document read back as edited has them.
// If not, verify has the last word.
func (c Codec[T]) changesReadBack(root, edited *syntax.Node, changed map[section]bool, scope *syntax.Scope) bool {
	excerpt := func(n *syntax.Node, scope *syntax.Scope) *syntax.Node {
		part, _ := syntax.ParseElement(n.Excerpt(func(child *syntax.Node) (keep, whole bool) {
			s := sectionOf(child)
			isDevices := !s.inDevices && child.Name() == schema.Devices
			return isDevices || changed[s], !isDevices
		}), scope) // it was well formed as a whole
		return part
	}
	view, err := c.read(excerpt(root, nil))
	if err != nil {
		return false
	}
	readBack, err := c.tree(view, scope)
	return err == nil && mismatch(excerpt(readBack, scope), excerpt(edited, scope), false) == nil
}

var separable sync.Map // by reflect.Type

// Separable reports whether encoding/xml reads and writes the sections of a domain in this
// struct apart from one another.
func Separable(t reflect.Type) bool {
	verdict, known := separable.Load(t)
	if !known {
		verdict, _ = separable.LoadOrStore(t, isPlain(t, true))
	}
	return verdict.(bool)
}

var ownCoding = []reflect.Type{
	reflect.TypeFor[xml.Marshaler](), reflect.TypeFor[xml.Unmarshaler](), reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
}

// isPlain reports whether t is a struct that has no coding of its own, and only fields for
// attributes and named elements.
func isPlain(t reflect.Type, isRoot bool) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || slices.ContainsFunc(ownCoding, reflect.PointerTo(t).Implements) {
		return false
	}
	for i := range t.NumField() {
		f := t.Field(i)
		path, tag := elementPath(f), f.Tag.Get("xml")
		catchesAll := path == nil && tag != "-" && !strings.Contains(tag, ",attr")
		isDevices := isRoot && slices.Equal(path, []string{schema.Devices.Local})
		if catchesAll || isDevices && !isPlain(f.Type, false) {
			return false
		}
	}
	return true
}
