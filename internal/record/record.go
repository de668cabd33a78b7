// Package record keeps in a domain's <metadata> what sync declared there last, so that a removal sticks.
//
// The record is stored data, and docs/hosts.md gives its format. Any read-only client can read it, so
// it has a mark in the place of each value that may be secret; withheld.go finds those values again.
package record

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

const version = "1"

var name = syntax.Name{Space: schema.RecordSpace, Local: "sync"}

// Forget is the remedy for a record that cannot be used.
const Forget = "remove the record with virsh metadata VM " + schema.RecordSpace +
	" --remove --config, and the VM is adopted afresh"

// Of returns the text that records a declared domain. It is the same however the domain is spelled.
func Of(declared *syntax.Node) (string, error) {
	var text strings.Builder
	encoder := xml.NewEncoder(&text)
	err := errors.Join(encode(encoder, declared, withholder(declared)), encoder.Close())
	return text.String(), err
}

func encode(encoder *xml.Encoder, n *syntax.Node, withhold func(n *syntax.Node, attr, value string) string) error {
	start := xml.StartElement{Name: xml.Name(n.Name())}
	switch {
	case n.Parent() == nil:
		start.Name.Local = "domain"
	case n.Name().Space == schema.RecordSpace:
		return nil
	case schema.RuleOf(n).Foreign(): // an application's element is owned whole, so its name says all
		return errors.Join(encoder.EncodeToken(start), encoder.EncodeToken(start.End()))
	}
	for a := range n.Attrs() {
		start.Attr = append(start.Attr, xml.Attr{Name: xml.Name(a.Name), Value: withhold(n, a.Name.Local, a.Value)})
	}
	slices.SortFunc(start.Attr, func(a, b xml.Attr) int { return cmp.Compare(a.Name.Local, b.Name.Local) })
	err := encoder.EncodeToken(start)
	if n.HasText() {
		err = cmp.Or(err, encoder.EncodeToken(xml.CharData(withhold(n, "", n.Text()))))
	}
	for child := range n.Children() {
		err = cmp.Or(err, encode(encoder, child, withhold))
	}
	return cmp.Or(err, encoder.EncodeToken(start.End()))
}

// Write puts a text from Of into a domain, in the place of any record that it has. The text is
// packed, so that no XPath, grep or sed over a dump takes it for the domain's own settings.
func Write(domain *syntax.Node, text string) error {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := io.WriteString(packer, text)
	if err := cmp.Or(err, packer.Close()); err != nil {
		return err
	}
	element, err := syntax.Template(name, "domkeep", schema.Attrs("version", version)...)
	if err != nil {
		return err
	}
	if old := schema.RecordIn(domain); old != nil {
		old.Remove()
	}
	metadata, err := schema.Ensure(domain, schema.Metadata)
	if err == nil {
		element, err = schema.Append(metadata, element)
	}
	if err != nil {
		return err
	}
	return element.SetText(base64.StdEncoding.EncodeToString(packed.Bytes()))
}

// Read returns the text that a domain's record holds. It is "" if there is no record, or only
// one that came with a clone or a new name, and so is another VM's.
func Read(domain *syntax.Node) (string, error) {
	element := schema.RecordIn(domain)
	if element == nil {
		return "", nil
	}
	if stated, _ := schema.Decimal.Number(element.Get("version")); stated > 1 {
		return "", fmt.Errorf("sync's record has the version %d, which is newer than this domkeep reads; upgrade domkeep", stated)
	}
	text, recorded, err := unpack(element)
	if err != nil {
		return "", fmt.Errorf("sync's record is damaged (%w), so it is unknown what was declared before; %s", err, Forget)
	}
	if recorded.Child("name").Text() != domain.Child("name").Text() {
		return "", nil
	}
	return string(text), nil
}

func unpack(element *syntax.Node) (text []byte, recorded *syntax.Node, err error) {
	if element.Name() != name || element.Get("version") != version || element.First() != nil {
		return nil, nil, errors.New("it is not <sync version='1'> with only text in it")
	}
	encoded := strings.NewReader(strings.Join(strings.Fields(element.Text()), ""))
	unpacker, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, encoded))
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(unpacker, syntax.MaxSize+1))
	}
	if err != nil {
		return nil, nil, err
	}
	tree, err := syntax.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	return text, tree.Root, schema.NeedDomain(tree.Root)
}
