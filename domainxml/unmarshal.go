package domainxml

import (
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/xmlns"
)

// Unmarshal is [xmlns.Unmarshal] for any of the encodings that [Parse] reads. Like xml.Unmarshal, it keeps only
// what v has fields for, but it also fills those with a prefix in their tag, such as `xml:"qemu:commandline"`.
func Unmarshal(data []byte, v any) error {
	data, err := syntax.AsUTF8(data)
	if err != nil {
		return asSyntaxError(err)
	}
	return xmlns.Unmarshal(data, v)
}
