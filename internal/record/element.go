package record

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

const version = "2"

// Prefix is the one under which the record's element is written.
const Prefix = "domkeep"

var name = syntax.Name{Space: libvirt.RecordSpace, Local: "sync"}

// pack compresses a text, so that no XPath, grep or sed over a dump takes it for the domain's own settings.
func pack(text string) (string, error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := io.WriteString(packer, text)
	err = cmp.Or(err, packer.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}

// Element returns the record with a text as virDomainSetMetadata takes it: without its namespace.
func Element(text string) (string, error) {
	packed, err := pack(text)
	return fmt.Sprintf(`<%s version="%s">%s</%[1]s>`, name.Local, version, packed), err
}

// Fits reports whether libvirt keeps a record in a document. It drops the <metadata> of a storage pool.
func Fits(root *syntax.Node) bool { return libvirt.RuleOf(root).Child(libvirt.Metadata).Term != nil }

// Write puts the record with a text into a domain, in the place of any that it has.
func Write(domain *syntax.Node, text string) error {
	packed, err := pack(text)
	if err != nil {
		return err
	}
	element, err := syntax.Template(name, Prefix, xmledit.Attrs("version", version)...)
	if err != nil {
		return err
	}
	if old := libvirt.RecordIn(domain); old != nil {
		old.Remove()
	}
	metadata, err := xmledit.Ensure(domain, libvirt.Metadata)
	if err == nil {
		element, err = xmledit.Append(metadata, element)
	}
	if err != nil {
		return err
	}
	return element.SetText(packed)
}

// load reads a domain's record of any version. Without one, the text is "".
func load(domain *syntax.Node) (text string, stored content, _ error) {
	element := libvirt.RecordIn(domain)
	if element == nil {
		return "", stored, nil
	}
	// A version that is no number gives 0, which no record has.
	stated, _ := libvirt.Decimal.Number(element.Get("version"))
	switch {
	case stated > 2:
		return "", stored, fmt.Errorf("sync's record has the version %d, which is newer than this domkeep reads; upgrade domkeep", stated)
	case element.Name() != name || stated == 0 || element.First() != nil:
		return "", stored, damaged(errors.New("it is not a <sync> with a version and only text in it"))
	}
	unpacked, err := unpack(element.Text())
	if err == nil && stated == 1 {
		stored.Owners = []entry{{Domain: string(unpacked)}}
	} else if err == nil {
		err = json.Unmarshal(unpacked, &stored)
	}
	if err == nil && len(stored.Owners) == 0 {
		err = errors.New("it has no owners")
	}
	if err != nil {
		return "", stored, damaged(err)
	}
	return string(unpacked), stored, nil
}

func unpack(packed string) ([]byte, error) {
	encoded := strings.NewReader(strings.Join(strings.Fields(packed), ""))
	unpacker, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, encoded))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(unpacker, 4*syntax.MaxSize))
}
