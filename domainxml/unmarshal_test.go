package domainxml_test

import (
	"fmt"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/launcher"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestUnmarshalDecodesTheText(t *testing.T) {
	var spec launcher.Spec
	Must(t, domainxml.Unmarshal([]byte(latin1+"<domain "+QEMU+"><name>\xe9</name>"+Args("a", "\xe9")+"</domain>"), &spec))
	Same(t, fmt.Sprint(spec.Name, spec.CommandLine.Args), "é[{a} {é}]")
}
