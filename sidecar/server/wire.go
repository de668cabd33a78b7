package server

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is an encoded protocol buffer. Generated types would register KubeVirt's
// names, and stop a program that has KubeVirt's own at its start.
type message []byte

// with adds a field that is a string, bytes or a message.
func (m message) with(number protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), value)
}

// fields returns the fields that with can add, and passes over the others.
func (m message) fields() (map[protowire.Number][]byte, error) {
	fields := map[protowire.Number][]byte{}
	for len(m) > 0 {
		number, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		if _, _, tag := protowire.ConsumeTag(m); kind == protowire.BytesType {
			fields[number], _ = protowire.ConsumeBytes(m[tag:])
		}
		m = m[size:]
	}
	return fields, nil
}

// rawCodec hands gRPC's messages on as they are. It only ever gets a *message.
type rawCodec struct{}

func (rawCodec) Name() string                  { return "proto" }
func (rawCodec) Marshal(v any) ([]byte, error) { return *v.(*message), nil }

func (rawCodec) Unmarshal(data []byte, v any) error {
	*v.(*message) = bytes.Clone(data)
	return nil
}
