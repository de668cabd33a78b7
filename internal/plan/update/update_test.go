package update_test

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/domkeep/domkeep/internal/plan/update"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/internal/tree"
)

// view sees a title, and the name and the serial number of each disk.
type view struct {
	XMLName xml.Name `xml:"domain"`
	Title   string   `xml:"title,omitempty"`
	Disks   []disk   `xml:"devices>disk"`
}

type disk struct {
	Target struct {
		Dev string `xml:"dev,attr"`
	} `xml:"target"`
	Serial string `xml:"serial,omitempty"`
}

func TestEdits(t *testing.T) {
	const a, b = "<disk a='1'><target dev='vda'/><iotune/></disk>", "<disk><target dev='vdb' bus='usb'/><serial>s</serial></disk>"
	for _, c := range []struct {
		name string
		edit func(*view)
		want string // It is "" if the edit is refused.
	}{
		{"nothing", func(*view) {}, Devices(a, b)},
		{"a new element", func(v *view) { v.Title = "x" }, "<title>x</title>" + Devices(a, b)},
		{"a cleared field", func(v *view) { v.Disks[1].Serial = "" }, Devices(a, "<disk><target dev='vdb' bus='usb'/></disk>")},
		{"a removal takes its hidden content", func(v *view) { v.Disks = v.Disks[1:] }, Devices(b)},
		{"a swap moves hidden content", func(v *view) { slices.Reverse(v.Disks) }, Devices(b, a)},
		{"a value that XML cannot hold", func(v *view) { v.Title = "\x00" }, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var tracer update.Tracer
			root := tree.Root(Parse(t, "<domain>"+Devices(a, b)+"</domain>"))
			err := update.Codec[*view]{
				Decode: func(data []byte) (*view, error) { v := new(view); return v, xml.Unmarshal(data, v) },
				Encode: func(v *view) ([]byte, error) {
					data, err := xml.Marshal(v)
					return bytes.ReplaceAll(data, []byte("\uFFFD"), []byte{0}), err
				},
				Shape: func(v *view, beforeEdit bool) *update.Shape { return tracer.Shape(reflect.ValueOf(v), beforeEdit) },
			}.Run(root, func(v *view) error { c.edit(v); return nil })
			if errors.Is(err, update.ErrNotApplied) != (c.want == "") {
				t.Errorf("the error is %v", err)
			}
			Same(t, root.String(), "<domain>"+cmp.Or(c.want, Devices(a, b))+"</domain>")
		})
	}
}
